//! Which way a call takes, and what the quick one leaves. `tests/random_shaders` checks that both keep the meaning.

use super::{MapEntry, Specializer};
use crate::{DisassembleOptions, OptimizerOptions, TargetEnv, assemble, disassemble, validate};

const ENV: TargetEnv = TargetEnv::Vulkan1_3;
const START: &str = r#"
OpCapability Shader
OpCapability ShaderNonUniform
%glsl = OpExtInstImport "GLSL.std.450"
%debug = OpExtInstImport "NonSemantic.Shader.DebugInfo.100"
OpMemoryModel Logical GLSL450
OpEntryPoint Fragment %main "main" %in %out %count_in %count_out %shared
OpExecutionMode %main OriginUpperLeft
%file = OpString "a"
OpName %out "out"
OpDecorate %count SpecId 0
OpDecorate %in Location 0
OpDecorate %out Location 0
OpDecorate %count_in Location 1
OpDecorate %count_in Flat
OpDecorate %count_out Location 1
; Decorations
%void = OpTypeVoid
%fn = OpTypeFunction %void
%bool = OpTypeBool
%int = OpTypeInt 32 1
%uint = OpTypeInt 32 0
%float = OpTypeFloat 32
%vec2 = OpTypeVector %float 2
%0 = OpConstant %int 0
%1 = OpConstant %int 1
%count = OpSpecConstant %int 9
%on = OpSpecConstantOp %bool INotEqual %count %0
%u1 = OpConstant %uint 1
%u4 = OpConstant %uint 4
%half = OpConstant %float 0.5
%Row = OpTypeArray %float %u4
%in_float = OpTypePointer Input %float
%in_int = OpTypePointer Input %int
%out_float = OpTypePointer Output %float
%out_int = OpTypePointer Output %int
%to_row = OpTypePointer Function %Row
%to_cell = OpTypePointer Function %float
%out_row = OpTypePointer Output %Row
%in = OpVariable %in_float Input
%count_in = OpVariable %in_int Input
%out = OpVariable %out_float Output
%count_out = OpVariable %out_int Output
%shared = OpVariable %out_row Output
%source = OpExtInst %void %debug DebugSource %file
%unit = OpExtInst %void %debug DebugCompilationUnit %u1 %u4 %source %u1
%basic = OpExtInst %void %debug DebugTypeBasic %file %u4 %u1 %u1
%local = OpExtInst %void %debug DebugLocalVariable %file %basic %source %u1 %u1 %unit %u4
%expression = OpExtInst %void %debug DebugExpression
%main = OpFunction %void None %fn
%entry = OpLabel
%row = OpVariable %to_row Function
%x = OpLoad %float %in
%n = OpLoad %int %count_in
"#;

fn prepare(decorations: &str, code: &str) -> Specializer {
    let start = START.replace("; Decorations", &format!("OpDecorate %shared Location 2\n{decorations}"));
    let words = assemble(format!("{start}{code}\nOpReturn\nOpFunctionEnd"), ENV, &Default::default()).unwrap();
    Specializer::new(&words, ENV, &OptimizerOptions::default()).unwrap()
}

/// The opcodes of the function's body, if the quick way gives a result.
fn quickly(specializer: &Specializer, count: i32) -> Option<String> {
    let (entries, data) = ([MapEntry { constant_id: 0, offset: 0, size: 4 }], count.to_ne_bytes());
    validate(&specializer.specialize(&entries, &data).unwrap(), ENV, &Default::default()).unwrap();
    let text = disassemble(&specializer.quickly(&entries, &data).unwrap()?, &DisassembleOptions::default()).unwrap();
    let names = text
        .split_whitespace()
        .filter_map(|word| word.strip_prefix("Op").or(word.starts_with("Debug").then_some(word)));
    let body = names.skip_while(|&op| op != "Label").skip(1).take_while(|&op| op != "FunctionEnd");
    Some(body.collect::<Vec<&str>>().join(" ").replace("ExtInst Debug", "Debug"))
}

fn when_on(name: &str, code: &str) -> String {
    format!(
        "OpSelectionMerge %{name}_end None
        OpBranchConditional %on %{name} %{name}_end
        %{name} = OpLabel
        {code}
        OpBranch %{name}_end
        %{name}_end = OpLabel\n"
    )
}

/// `%sum` starts at `%x`, and `body` gives `%more`.
fn repeat(bound: &str, control: &str, body: &str) -> String {
    format!(
        "OpBranch %header
        %header = OpLabel
        %sum = OpPhi %float %x %entry %more %latch
        %i = OpPhi %int %0 %entry %next %latch
        %goes_on = OpSLessThan %bool %i {bound}
        OpLoopMerge %done %latch {control}
        OpBranchConditional %goes_on %body %done
        %body = OpLabel
        {body}
        OpBranch %latch
        %latch = OpLabel
        %next = OpIAdd %int %i %1
        OpBranch %header
        %done = OpLabel\n"
    )
}

#[test]
fn a_feature_takes_its_code_and_what_feeds_it_along() {
    let code = repeat("%n", "None", "%more = OpFMul %float %sum %sum") + &when_on("a", "OpStore %out %sum");
    let specializer = prepare("", &code);
    assert_eq!(quickly(&specializer, 0).unwrap(), "Return");
    assert!(quickly(&specializer, 1).unwrap().ends_with("Branch Label Store Return"));
}

#[test]
fn a_loop_goes_once_it_only_hands_a_value_on() {
    let body = when_on("a", "%wave = OpDPdx %float %sum") + "%more = OpPhi %float %sum %body %wave %a";
    let specializer = prepare("", &(repeat("%n", "None", &body) + "OpStore %out %sum"));
    assert_eq!(quickly(&specializer, 0).unwrap(), "Load Store Return");
}

#[test]
fn features_share_what_both_compute() {
    let feature = |name: &str| {
        when_on(
            name,
            &format!("%{name}_x = OpFMul %float %x %x\n%{name}_y = OpDPdx %float %{name}_x\nOpStore %out %{name}_y"),
        )
    };
    let code = quickly(&prepare("", &(feature("a") + &feature("b"))), 1).unwrap();
    assert_eq!(code.matches("FMul").count(), 1, "{code}");
}

#[test]
fn floats_fold_only_as_their_controls_allow() {
    let code = "%k = OpConvertSToF %float %count\n%y = OpFMul %float %x %k\nOpStore %out %y";
    let shapes = |decorations: &str| [0, 1, 2].map(|count| quickly(&prepare(decorations, code), count).unwrap());
    assert_eq!(shapes(""), ["Store Return", "Load Store Return", "Load FMul Store Return"]);
    assert_eq!(shapes("OpDecorate %y NoContraction"), ["Load FMul Store Return"; 3]);
    assert_eq!(quickly(&prepare("OpDecorate %out Invariant", code), 0), None);
}

#[test]
fn vectors_and_functions_are_evaluated() {
    let code = "%k = OpConvertSToF %float %count
        %v = OpCompositeConstruct %vec2 %k %half
        %w = OpFMul %vec2 %v %v
        %root = OpExtInst %vec2 %glsl Sqrt %w
        %y = OpDot %float %root %v
        OpStore %out %y";
    let specializer = prepare("", code);
    assert_eq!(quickly(&specializer, 3).unwrap(), "Store Return");
    let words = specializer.specialize(&[], &[]).unwrap();
    assert!(words.contains(&81.25f32.to_bits()));
}

#[test]
fn a_loop_that_becomes_short_is_left_to_the_recipe() {
    let takes = |control: &str| {
        let specializer =
            prepare("", &(repeat("%count", control, "%more = OpFMul %float %sum %sum") + "OpStore %out %sum"));
        [0, 1, 2, 1000].map(|count| quickly(&specializer, count).is_some())
    };
    assert_eq!(takes("None"), [false, true, true, true]);
    assert_eq!(takes("Unroll"), [false, false, false, true]);
}

#[test]
fn a_local_that_can_leave_memory_is_left_to_the_recipe() {
    let code = "%cell = OpAccessChain %to_cell %row %count
        OpStore %cell %x
        %index = OpSelect %int %on %n %0
        %other = OpAccessChain %to_cell %row %index
        %y = OpLoad %float %other
        OpStore %out %y";
    let specializer = prepare("", code);
    assert_eq!([0, 1].map(|count| quickly(&specializer, count).is_some()), [false, true]);
}

#[test]
fn what_needs_mending_is_left_to_the_recipe() {
    let indexed = prepare("", "%cell = OpAccessChain %out_float %shared %count\nOpStore %cell %x");
    assert_eq!([-1, 1].map(|count| quickly(&indexed, count).is_some()), [false, true]);
    let chosen = prepare("OpDecorate %index NonUniform", "%index = OpSelect %int %on %n %0\nOpStore %count_out %index");
    assert_eq!([0, 1].map(|count| quickly(&chosen, count).is_some()), [true, false]);
}

#[test]
fn a_break_keeps_the_constructs_around_it() {
    let body = "%is_large = OpSGreaterThan %bool %i %count
        OpSelectionMerge %stay None
        OpBranchConditional %is_large %maybe %stay
        %maybe = OpLabel
        %is_small = OpFOrdLessThan %bool %sum %half
        OpBranchConditional %is_small %done %stay
        %stay = OpLabel
        OpStore %out %sum
        %more = OpFMul %float %sum %sum";
    assert!(quickly(&prepare("", &repeat("%n", "None", body)), 3).unwrap().contains("FOrdLessThan BranchConditional"));
}

#[test]
fn a_switch_stays_while_code_breaks_out_of_it() {
    let code = "OpSelectionMerge %end None
        OpSwitch %count %end 1 %first 2 %second
        %first = OpLabel
        %is_small = OpFOrdLessThan %bool %x %half
        OpSelectionMerge %stay None
        OpBranchConditional %is_small %leave %stay
        %leave = OpLabel
        OpStore %count_out %n
        OpSelectionMerge %inner None
        OpBranchConditional %on %end %inner
        %inner = OpLabel
        OpBranch %stay
        %stay = OpLabel
        OpStore %count_out %1
        OpBranch %second
        %second = OpLabel
        OpStore %out %x
        OpBranch %end
        %end = OpLabel";
    let [none, first, second] = [0, 1, 2].map(|count| quickly(&prepare("", code), count).unwrap());
    assert_eq!([none, second], ["Return", "Load Store Return"]);
    assert!(first.contains("SelectionMerge Switch") && first.matches("Store").count() == 3, "{first}");
}

/// Until the `if` folds, its phi hides that the next value of `%sum` reads `%i`.
#[test]
fn phis_keep_a_safe_order_when_one_between_them_goes() {
    let body = |term: &str| when_on("a", term) + "%more = OpPhi %float %half %body %wave %a";
    let (sum, index) = ("%sum = OpPhi %float %x %entry %more %latch", "%i = OpPhi %int %0 %entry %next %latch");
    let code = repeat("%n", "None", &body("%k = OpConvertSToF %float %i\n%wave = OpDPdx %float %k"));
    let code = code.replace(sum, "").replace(index, &format!("{index}\n{sum}")) + "OpStore %out %sum";
    let specializer = prepare("", &code);
    let options = DisassembleOptions { friendly_names: true, ..DisassembleOptions::default() };
    let text = disassemble(&specializer.quickly(&[], &[]).unwrap().unwrap(), &options).unwrap();
    assert!(text.find("OpPhi %float").unwrap() < text.find("OpPhi %int").unwrap(), "{text}");

    // No order is safe where each reads the other.
    let crossed = code.replace("%next = OpIAdd %int %i %1", "%next = OpConvertFToS %int %sum");
    assert_eq!(quickly(&prepare("", &crossed), 1), None);
}

#[test]
fn debug_information_keeps_no_code_and_stays_true() {
    let code = "%y = OpDPdx %float %x\n%note = OpExtInst %void %debug DebugValue %local %y %expression\nOpLine %file 7 0\nOpStore %count_out %n\n";
    let specializer = prepare("", &(code.to_string() + &when_on("a", "OpStore %out %y")));
    assert_eq!(quickly(&specializer, 1).unwrap(), "Load Load DPdx DebugValue Line Store NoLine Store Return");
    assert_eq!(quickly(&specializer, 0).unwrap(), "Load DebugValue Line Store NoLine Return");
}
