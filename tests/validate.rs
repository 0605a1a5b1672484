//! What the validator's errors hold, and how it reports several at once.

use spirv_hone::{AssembleOptions, Error, ErrorKind, TargetEnv, ValidatorOptions, assemble, validate, validate_all};

const ENV: TargetEnv = TargetEnv::Vulkan1_3;

/// A compute shader whose one block holds `body`, followed by `functions`.
fn shader(body: &str, functions: &str) -> Vec<u32> {
    let text = format!(
        r#"OpCapability Shader
        %info = OpExtInstImport "NonSemantic.Shader.DebugInfo.100"
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main"
        OpExecutionMode %main LocalSize 1 1 1
        %file = OpString "blur.comp"
        OpName %sum "sum"
        %void = OpTypeVoid
        %uint = OpTypeInt 32 0
        %float = OpTypeFloat 32
        %fn = OpTypeFunction %void
        %seven = OpConstant %uint 7
        %half = OpConstant %float 0.5
        %source = OpExtInst %void %info DebugSource %file
        %main = OpFunction %void None %fn
        %entry = OpLabel
        {body}
        OpReturn
        OpFunctionEnd
        {functions}"#
    );
    assemble(text, ENV, &AssembleOptions::default()).unwrap()
}

const BAD_SUM: &str = "%sum = OpIAdd %uint %seven %half";

fn first_error(body: &str) -> Error {
    validate(&shader(body, ""), ENV, &ValidatorOptions::default()).unwrap_err()
}

fn all_errors(body: &str, functions: &str) -> Vec<(ErrorKind, usize)> {
    let errors = validate_all(&shader(body, functions), ENV, &ValidatorOptions::default());
    errors.iter().map(|error| (error.kind(), error.position().index)).collect()
}

#[test]
fn an_error_shows_its_instruction_with_friendly_names() {
    let error = first_error(BAD_SUM);
    assert_eq!((error.kind(), error.position().index), (ErrorKind::InvalidData, 17));
    assert!(error.message().ends_with("\n  %sum = OpIAdd %uint %uint_7 %float_0_5"), "{error}");
}

#[test]
fn names_can_be_turned_off() {
    let mut options = ValidatorOptions::default();
    options.raw_ids = true;
    let error = validate(&shader(BAD_SUM, ""), ENV, &options).unwrap_err();
    assert!(error.message().ends_with("\n  %4 = OpIAdd %6 %9 %10"), "{error}");
}

#[test]
fn an_error_gives_the_source_line_while_one_is_in_force() {
    let debug_line = "%line = OpExtInst %void %info DebugLine %source %seven %seven %seven %seven";
    assert!(first_error(&format!("OpLine %file 12 0\n{BAD_SUM}")).message().ends_with("\n  at blur.comp:12"));
    assert!(first_error(&format!("{debug_line}\n{BAD_SUM}")).message().ends_with("\n  at blur.comp:7"));
    assert!(!first_error(&format!("OpLine %file 12 0\nOpNoLine\n{BAD_SUM}")).message().contains("blur.comp"));
}

#[test]
fn a_version_that_the_environment_lacks_is_refused() {
    let error = validate(&shader(BAD_SUM, ""), TargetEnv::Vulkan1_1, &ValidatorOptions::default()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::WrongVersion);
    assert_eq!(error.message(), "the module is SPIR-V 1.6, but vulkan1.1 accepts at most SPIR-V 1.3");
}

#[test]
fn a_valid_module_has_no_errors() {
    assert_eq!(all_errors("%sum = OpIAdd %uint %seven %seven", ""), []);
}

#[test]
fn independent_errors_are_all_reported() {
    let body = format!("{BAD_SUM}\n%product = OpFMul %float %seven %half");
    let cycle = "%f = OpFunction %void None %fn\n%a = OpLabel\nOpBranch %b\n%b = OpLabel\nOpBranch %b\nOpFunctionEnd";
    let expected = [(ErrorKind::InvalidData, 17), (ErrorKind::InvalidData, 18), (ErrorKind::InvalidCfg, 24)];
    assert_eq!(all_errors(&body, cycle), expected);
}

#[test]
fn the_users_of_a_faulty_result_are_not_blamed() {
    let body = "%sum = OpIAdd %float %seven %seven\n%twice = OpIAdd %uint %sum %sum";
    assert_eq!(all_errors(body, ""), [(ErrorKind::InvalidData, 17)]);
}

/// Going on after an error runs rules on modules that earlier rules would have kept from them.
#[test]
fn damaged_modules_give_the_same_first_error_in_both_modes() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut below = |n: usize| random.usize(..n);
    let (options, mut rejected) = (ValidatorOptions::default(), 0);
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/validate")).unwrap() {
        let Ok(text) = std::fs::read(entry.unwrap().path()) else { continue };
        let Ok(original) = assemble(text, ENV, &AssembleOptions::default()) else { continue };
        for _ in 0..150 {
            let mut words = original.clone();
            let small: Vec<usize> = (5..words.len()).filter(|&at| words[at] < words[3]).collect();
            for _ in 0..2 {
                words[small[below(small.len())]] = below(words[3] as usize) as u32;
            }
            let first = validate(&words, ENV, &options).err();
            assert_eq!(first.as_ref(), validate_all(&words, ENV, &options).first());
            rejected += usize::from(first.is_some());
        }
    }
    assert!(rejected > 1000, "{rejected}");
}
