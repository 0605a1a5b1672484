//! Whole pipelines through the Rust API. What becomes of each varying is in `tests/fixtures/stages`.

use spirv_hone::{
    DisassembleOptions, ErrorKind, MapEntry, PipelineOptions, PipelineStage, Specializer, TargetEnv, assemble,
    disassemble, optimize_pipeline,
};

const ENV: TargetEnv = TargetEnv::Vulkan1_3;
/// Reads its input only if constant 0 is true.
const FRAGMENT: &str = r#"
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint Fragment %main "main" %fog %colour
OpExecutionMode %main OriginUpperLeft
OpDecorate %has_fog SpecId 0
OpDecorate %fog Location 3
OpDecorate %colour Location 0
%void = OpTypeVoid
%fn = OpTypeFunction %void
%bool = OpTypeBool
%float = OpTypeFloat 32
%in = OpTypePointer Input %float
%out = OpTypePointer Output %float
%has_fog = OpSpecConstantTrue %bool
%one = OpConstant %float 1
%fog = OpVariable %in Input
%colour = OpVariable %out Output
%main = OpFunction %void None %fn
%entry = OpLabel
%thickness = OpLoad %float %fog
%result = OpSelect %float %has_fog %thickness %one
OpStore %colour %result
OpReturn
OpFunctionEnd"#;
/// Looks its output up in a table, and reads it back after a branch.
const VERTEX: &str = r#"
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint Vertex %main "main" %index %fog %size %table
OpDecorate %index Location 0
OpDecorate %fog Location 3
OpDecorate %size BuiltIn PointSize
%void = OpTypeVoid
%fn = OpTypeFunction %void
%bool = OpTypeBool
%uint = OpTypeInt 32 0
%float = OpTypeFloat 32
%two = OpConstant %uint 2
%Table = OpTypeArray %float %two
%thin = OpConstant %float 0.25
%thick = OpConstant %float 0.75
%values = OpConstantComposite %Table %thin %thick
%in = OpTypePointer Input %uint
%out = OpTypePointer Output %float
%whole = OpTypePointer Private %Table
%element = OpTypePointer Private %float
%table = OpVariable %whole Private %values
%index = OpVariable %in Input
%fog = OpVariable %out Output
%size = OpVariable %out Output
%main = OpFunction %void None %fn
%entry = OpLabel
%i = OpLoad %uint %index
OpStore %fog %thin
%is_inside = OpULessThan %bool %i %two
OpSelectionMerge %end None
OpBranchConditional %is_inside %inside %end
%inside = OpLabel
%at = OpAccessChain %element %table %i
%value = OpLoad %float %at
OpStore %fog %value
OpBranch %end
%end = OpLabel
%back = OpLoad %float %fog
OpStore %size %back
OpReturn
OpFunctionEnd"#;

fn module(text: &str) -> Vec<u32> {
    assemble(text, ENV, &Default::default()).unwrap()
}

fn texts(stages: &[PipelineStage]) -> Vec<String> {
    let mut options = PipelineOptions::default();
    options.optimizer.validate_after_each = true;
    let text = |words: &Vec<u32>| disassemble(words, &DisassembleOptions::default()).unwrap();
    optimize_pipeline(stages, ENV, &options).unwrap().iter().map(text).collect()
}

#[test]
fn a_feature_that_is_switched_off_takes_its_varying_with_it() {
    let prepare = |text: &str| Specializer::new(&module(text), ENV, &Default::default()).unwrap();
    let (vertex, fragment) = (prepare(VERTEX), prepare(FRAGMENT));
    let entries = [MapEntry { constant_id: 0, offset: 0, size: 4 }];
    for has_fog in [true, false] {
        let data = u32::from(has_fog).to_ne_bytes();
        let stages =
            [PipelineStage::specialized(&fragment, &entries, &data), PipelineStage::specialized(&vertex, &[], &[])];
        for text in texts(&stages) {
            assert_eq!(text.contains("Location 3"), has_fog, "{text}");
            assert!(!text.contains("OpSpecConstant") && !text.contains("Private"), "{text}");
        }
    }
}

#[test]
fn a_constant_that_is_still_open_keeps_the_varying() {
    let (vertex, fragment) = (module(VERTEX), module(&FRAGMENT.replace("ConstantTrue", "ConstantFalse")));
    let texts = texts(&[PipelineStage::new(&vertex), PipelineStage::new(&fragment)]);
    assert!(texts.iter().all(|text| text.contains("Location 3")) && texts[1].contains("SpecId 0"), "{texts:?}");
}

#[test]
fn the_declarations_behind_an_output_go() {
    let vertex = module(&VERTEX.replace("OpStore %size %back", ""));
    let fragment = module(&FRAGMENT.replace("%colour %result", "%colour %one"));
    let texts = texts(&[PipelineStage::new(&vertex), PipelineStage::new(&fragment)]);
    assert!(!texts[0].contains("OpTypeArray") && !texts[0].contains("0.75"), "{}", texts[0]);
}

#[test]
fn the_last_stage_keeps_its_outputs() {
    assert!(texts(&[PipelineStage::new(&module(VERTEX))])[0].contains("Location 3"));
}

#[test]
fn an_error_says_which_stage_it_is_about() {
    let error = |stages: &[PipelineStage]| optimize_pipeline(stages, ENV, &Default::default()).unwrap_err();
    let (vertex, fragment) = (module(VERTEX), module(FRAGMENT));
    let cut = error(&[PipelineStage::new(&fragment), PipelineStage::new(&vertex[..3])]);
    assert_eq!((cut.kind(), cut.input()), (ErrorKind::InvalidBinary, Some(1)));
    assert_eq!(error(&[PipelineStage::new(&fragment)]).message(), "a pipeline cannot start with a Fragment stage");
    assert_eq!(error(&[]).input(), None);
}

#[test]
fn damaged_stages_give_a_result_or_an_error() {
    let (mut random, mut options) = (fastrand::Rng::with_seed(1), PipelineOptions::default());
    (options.optimizer.validate, options.pack_varyings) = (false, true);
    let files = ["aggregates", "five-stages", "mesh", "pair"].map(|name| {
        let path = format!("{}/tests/fixtures/stages/{name}.spvasm", env!("CARGO_MANIFEST_DIR"));
        let text = std::fs::read_to_string(path).unwrap();
        let stage = |rest: &str| module(&format!("OpCapability Shader {rest}"));
        text.split("\nOpCapability Shader").skip(1).map(stage).collect::<Vec<_>>()
    });
    let rounds = std::env::var("SEEDS").ok().and_then(|count| count.parse().ok()).unwrap_or(400);
    let results = (0..rounds).filter(|round| {
        let mut modules = files[round % files.len()].clone();
        let stage = random.usize(..modules.len());
        let words = &mut modules[stage];
        // Operands, and not opcodes, so that most still load.
        let operands: Vec<usize> = (5..words.len()).filter(|&at| words[at] >> 16 == 0).collect();
        for _ in 0..random.usize(1..3) {
            let (at, word) = (operands[random.usize(..operands.len())], random.u32(..words[3]));
            words[at] = word;
        }
        let stages: Vec<PipelineStage> = modules.iter().map(|words| PipelineStage::new(words)).collect();
        optimize_pipeline(&stages, ENV, &options).is_ok()
    });
    assert!(results.count() > rounds / 10, "nearly all were refused, so little was tested");
}
