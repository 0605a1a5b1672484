//! What the validator's errors hold, and how it reports several at once.

use spirv_hone::{
    AssembleOptions, Error, ErrorKind, Optimizer, OptimizerOptions, TargetEnv, ValidatorOptions, assemble, validate,
    validate_all,
};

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

/// The messages of every error in a compute shader with these parts. Its function is `%main`.
fn messages(entries: &str, annotations: &str, globals: &str, body: &str) -> Vec<String> {
    let text = format!(
        r#"OpCapability Shader OpMemoryModel Logical GLSL450 {entries}
        OpExecutionMode %main LocalSize 1 1 1 {annotations}
        %void = OpTypeVoid %fn = OpTypeFunction %void %uint = OpTypeInt 32 0 %float = OpTypeFloat 32
        %zero = OpConstant %uint 0 %one = OpConstant %uint 1 {globals}
        %main = OpFunction %void None %fn %entry = OpLabel {body} OpReturn OpFunctionEnd"#
    );
    let words = assemble(text, ENV, &AssembleOptions::default()).unwrap();
    validate_all(&words, ENV, &ValidatorOptions::default()).iter().map(|error| error.message().into()).collect()
}

const MAIN: &str = r#"OpEntryPoint GLCompute %main "main""#;

#[track_caller]
fn assert_one(messages: &[String], text: &str) {
    assert!(matches!(messages, [message] if message.contains(text)), "{messages:#?}");
}

fn repeated(count: u32, line: impl Fn(u32) -> String) -> String {
    (0..count).map(|n| line(n) + "\n").collect()
}

#[test]
fn the_size_of_a_vast_matrix_does_not_overflow() {
    let annotations = "OpDecorate %S Block OpMemberDecorate %S 0 Offset 0 OpMemberDecorate %S 0 RowMajor
        OpMemberDecorate %S 0 MatrixStride 4294967295";
    let globals = "%V = OpTypeVector %float 4294967295 %M = OpTypeMatrix %V 4294967295 %S = OpTypeStruct %M
        %p = OpTypePointer PushConstant %S %v = OpVariable %p PushConstant";
    let all = messages(MAIN, annotations, globals, "");
    assert!(all.last().unwrap().contains("MatrixStride of 4294967295, but needs a multiple of 16"), "{all:#?}");
}

#[test]
fn decoration_groups_have_a_budget() {
    let run = |count| {
        let stated = repeated(count, |_| "OpDecorate %g UserSemantic \"a\"".into());
        let targets = repeated(count, |n| format!("%k{n}"));
        let constants = repeated(count, |n| format!("%k{n} = OpConstant %uint {n}"));
        messages(MAIN, &format!("{stated} %g = OpDecorationGroup OpGroupDecorate %g {targets}"), &constants, "")
    };
    assert_eq!(run(100), [""; 0]);
    assert_one(&run(1100), "the decoration groups stand for more than 1084032 decorations");
}

#[test]
fn each_entry_point_of_a_function_lists_its_variables() {
    let entries = format!(r#"{MAIN} %v OpEntryPoint GLCompute %main "b" %v OpEntryPoint GLCompute %main "c""#);
    let globals = "%p = OpTypePointer Private %uint %v = OpVariable %p Private";
    assert_one(&messages(&entries, "", globals, "OpStore %v %one"), "'c' uses");
}

#[test]
fn a_built_in_is_used_through_a_chain_of_constants() {
    let entries = format!(r#"{MAIN} OpEntryPoint Vertex %other "other""#);
    let chain = repeated(3, |n| format!("%s{} = OpSpecConstantOp %uint IAdd %s{n} %one", n + 1));
    let globals = format!(
        "%v3 = OpTypeVector %uint 3 %size = OpSpecConstantComposite %v3 %one %one %one
        %s0 = OpSpecConstantOp %uint CompositeExtract %size 0 {chain}
        %other = OpFunction %void None %fn %start = OpLabel %x = OpCopyObject %uint %s3 OpReturn OpFunctionEnd"
    );
    assert_one(&messages(&entries, "OpDecorate %size BuiltIn WorkgroupSize", &globals, ""), "'other' uses it");
}

#[test]
fn a_pointer_is_traced_through_a_long_chain_and_past_many_decorations() {
    let annotations = repeated(40, |_| "OpDecorate %S UserSemantic \"a\"".into())
        + "OpDecorate %S Block OpMemberDecorate %S 0 Offset 0 OpDecorate %b DescriptorSet 0 OpDecorate %b Binding 0";
    let globals = "%S = OpTypeStruct %uint %pS = OpTypePointer Uniform %S %pu = OpTypePointer Uniform %uint
        %b = OpVariable %pS Uniform";
    let copies = repeated(100, |n| format!("%p{} = OpCopyObject %pu %p{n}", n + 1));
    let body = format!("%p0 = OpAccessChain %pu %b %zero {copies} OpStore %p100 %one");
    assert_one(&messages(&format!("{MAIN} %b"), &annotations, globals, &body), "which can only be read");
}

#[test]
fn a_built_in_member_is_found_in_a_very_wide_struct() {
    let offsets = repeated(300, |n| format!("OpMemberDecorate %S {n} Offset {}", 4 * n));
    let globals = format!("%S = OpTypeStruct{} %Outer = OpTypeStruct %S", " %float".repeat(300));
    assert_eq!(messages(MAIN, &offsets, &globals, ""), [""; 0]);
    let built_ins = repeated(300, |n| format!("OpMemberDecorate %S {n} BuiltIn PointSize"));
    assert_one(&messages(MAIN, &built_ins, &globals, ""), "has built-in members");
}

#[test]
fn a_logical_mismatch_is_found_each_time() {
    let globals = "%A = OpTypeStruct %uint %B = OpTypeStruct %uint %C = OpTypeStruct %float %a = OpUndef %A";
    let body = "%w = OpCopyLogical %B %a %x = OpCopyLogical %C %a %y = OpCopyLogical %C %a %z = OpCopyLogical %B %a";
    let all = messages(MAIN, "", globals, body);
    assert!(all.len() == 2 && all.iter().all(|message| message.contains("built alike")), "{all:#?}");
}

#[test]
fn a_huge_instruction_is_cut() {
    let globals = format!("%S = OpTypeStruct{} %void", " %uint".repeat(300));
    let all = messages(MAIN, "", &globals, "");
    assert!(all[0].ends_with(&format!("OpTypeStruct{} ...", " %uint".repeat(64))), "{all:#?}");
}

#[test]
fn a_quoted_string_keeps_its_percent_signs_and_is_cut_if_long() {
    let twice = |name: &str| messages(&format!("OpEntryPoint GLCompute %main \"{name}\" ").repeat(2), "", "", "");
    assert_one(&twice("a%2%%3%"), "are named 'a%2%%3%'\n");
    assert_one(&twice(&"a".repeat(2000)), &format!("are named '{}...'\n", "a".repeat(1024)));
}

#[test]
fn an_instruction_in_the_wrong_stage_is_reported_once() {
    let text = r#"OpCapability RayTracingKHR OpExtension "SPV_KHR_ray_tracing" OpMemoryModel Logical GLSL450
        OpEntryPoint MissKHR %main "main" %void = OpTypeVoid %fn = OpTypeFunction %void
        %main = OpFunction %void None %fn %entry = OpLabel OpIgnoreIntersectionKHR OpFunctionEnd"#;
    let words = assemble(text, ENV, &AssembleOptions::default()).unwrap();
    let errors = validate_all(&words, ENV, &ValidatorOptions::default());
    assert!(matches!(&errors[..], [error] if error.message().contains("AnyHitKHR")), "{errors:#?}");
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

/// Short lists are searched, and long ones go through tables.
#[test]
fn a_rule_holds_however_long_its_list_is() {
    for count in [1, 100] {
        let each = |line: &str| (0..count).map(|n| line.replace('#', &n.to_string()) + "\n").collect::<String>();
        let verdict = |extension: &str, listed: &str, declared: &str| {
            let text = format!(
                r#"OpCapability Shader
                {extensions} {extension}
                %printf = OpExtInstImport "NonSemantic.DebugPrintf"
                OpMemoryModel Logical GLSL450
                OpEntryPoint GLCompute %main "main" {interface} {listed}
                %void = OpTypeVoid
                %uint = OpTypeInt 32 0
                %fn = OpTypeFunction %void
                %pointer = OpTypePointer Private %uint
                %used = OpVariable %pointer Private
                {globals} {declared}
                %main = OpFunction %void None %fn
                %entry = OpLabel
                %value = OpLoad %uint %used
                OpReturn
                OpFunctionEnd"#,
                extensions = each(r#"OpExtension "SPV_test_#""#),
                interface = each("%v#"),
                globals = each("%p# = OpTypePointer Private %uint %v# = OpVariable %p# Private"),
            );
            let words = assemble(&text, TargetEnv::Universal1_4, &AssembleOptions::default()).unwrap();
            validate(&words, TargetEnv::Universal1_4, &ValidatorOptions::default()).map_err(|error| error.to_string())
        };
        let extension = r#"OpExtension "SPV_KHR_non_semantic_info""#;
        assert_eq!(verdict(extension, "%used", ""), Ok(()));
        assert!(verdict("", "%used", "").unwrap_err().contains("needs OpExtension"));
        assert!(verdict(extension, "", "").unwrap_err().contains("must list it"));
        assert!(verdict(extension, "%used %v0", "").unwrap_err().contains("twice"));
        assert!(verdict(extension, "%used", "%again = OpTypeInt 32 0").unwrap_err().contains("repeats an earlier"));
    }
}

#[test]
fn the_optimizer_applies_no_strict_rule() {
    let words = assemble(
        r#"OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint Vertex %main "main" %weights
        OpDecorate %count SpecId 0
        OpDecorate %weights Location 0
        %void = OpTypeVoid
        %uint = OpTypeInt 32 0
        %fn = OpTypeFunction %void
        %count = OpSpecConstant %uint 2
        %row = OpTypeArray %uint %count
        %rows = OpTypeArray %row %count
        %pointer = OpTypePointer Output %rows
        %zeros = OpConstantNull %rows
        %weights = OpVariable %pointer Output
        %main = OpFunction %void None %fn
        %entry = OpLabel
        OpStore %weights %zeros
        OpReturn
        OpFunctionEnd"#,
        ENV,
        &AssembleOptions::default(),
    )
    .unwrap();
    let (mut optimizer, mut options) = (Optimizer::new(ENV), OptimizerOptions::default());
    optimizer.add_flag("-O").unwrap();
    options.validate_after_each = true;
    let output = optimizer.run_with(&words, &options, &mut |_| {}).unwrap();
    for module in [words, output] {
        let errors = validate_all(&module, ENV, &ValidatorOptions::default());
        assert!(matches!(&errors[..], [only] if only.message().contains("Function-04681")), "{errors:?}");
    }
}
