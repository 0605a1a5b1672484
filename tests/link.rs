//! The linker, through the public API.

use spirv_hone::{
    AssembleOptions, DisassembleOptions, ErrorKind, LinkOptions, Result, TargetEnv, ValidatorOptions, assemble,
    disassemble, link, validate,
};

const ENV: TargetEnv = TargetEnv::Universal1_6;
const HEAD: &str = "OpCapability Linkage OpCapability Kernel OpCapability Addresses OpMemoryModel Physical64 OpenCL";
const TYPES: &str = "%void = OpTypeVoid %int = OpTypeInt 32 0 %float = OpTypeFloat 32";

fn module(text: &str, env: TargetEnv) -> Vec<u32> {
    assemble(text, env, &AssembleOptions::default()).unwrap()
}

/// The text of the result, which must be valid.
fn link_words(modules: &[Vec<u32>], set: impl FnOnce(&mut LinkOptions)) -> Result<String> {
    let mut options = LinkOptions::default();
    options.verify_ids = true;
    set(&mut options);
    let modules: Vec<&[u32]> = modules.iter().map(Vec::as_slice).collect();
    let linked = link(&modules, ENV, &options, &mut |warning| panic!("{warning}"))?;
    let mut style = DisassembleOptions::default();
    style.friendly_names = true;
    let text = disassemble(&linked, &style).unwrap();
    // Few of these modules have the entry point that a complete one needs.
    let library = [&linked[..5], &module("OpCapability Linkage", ENV)[5..], &linked[5..]].concat();
    validate(&library, ENV, &ValidatorOptions::default()).unwrap_or_else(|error| panic!("{error}\n{text}"));
    Ok(text)
}

fn linked(texts: &[&str], set: impl FnOnce(&mut LinkOptions)) -> Result<String> {
    link_words(&texts.iter().map(|text| module(&format!("{HEAD} {text}"), ENV)).collect::<Vec<_>>(), set)
}

fn refusal(texts: &[&str]) -> String {
    linked(texts, |_| {}).unwrap_err().to_string()
}

/// `%v`, linked as "v", of the type `%t` that `types` declares.
fn variable(linkage: &str, decorations: &str, types: &str) -> String {
    format!(
        "OpName %v \"{linkage}\" OpDecorate %v LinkageAttributes \"v\" {linkage} {decorations} {TYPES} {types}
        %pointer = OpTypePointer CrossWorkgroup %t %v = OpVariable %pointer CrossWorkgroup"
    )
}

const PAIR: &str = "%t = OpTypeVector %int 2";

/// `%f`, linked as "f", which takes a pointer to `pointee`, and a function that calls it.
fn function(linkage: &str, pointee: &str) -> String {
    let body = if linkage == "Import" { "" } else { "%1 = OpLabel OpReturn" };
    format!(
        "OpName %f \"{linkage}\" OpName %a \"a\" OpDecorate %f LinkageAttributes \"f\" {linkage} OpDecorate %a Restrict
        {TYPES} %pointer = OpTypePointer Function {pointee} %signature = OpTypeFunction %void %pointer
        %f = OpFunction %void None %signature %a = OpFunctionParameter %pointer {body} OpFunctionEnd
        %caller = OpFunction %void None %signature %b = OpFunctionParameter %pointer %2 = OpLabel
        %3 = OpFunctionCall %void %f %b OpReturn OpFunctionEnd"
    )
}

#[test]
fn an_import_becomes_its_export() {
    let text = linked(&[&function("Import", "%int"), &function("Export", "%int")], |_| {}).unwrap();
    assert_eq!(text.matches("OpFunctionCall %void %Export ").count(), 2);
    assert_eq!(["OpTypeInt", "OpTypeFunction", "Restrict", "\"a\""].map(|word| text.matches(word).count()), [1; 4]);
    assert!(!text.contains("Import") && !text.contains("Linkage"));
}

#[test]
fn a_library_keeps_exports_and_a_partial_link_keeps_imports() {
    let (export, import) = (variable("Export", "", PAIR), function("Import", "%int"));
    assert!(refusal(&[&export, &import]).contains("'f' is imported, but no input exports it"));
    let partial = linked(&[&import, &export, &import], |o| o.allow_partial_linkage = true).unwrap();
    assert!(partial.contains("\"f\" Import") && !partial.contains("\"v\" Export"));
    assert!(linked(&[&export], |o| o.create_library = true).unwrap().contains("\"v\" Export"));
}

#[test]
fn one_definition_of_a_name_is_chosen() {
    let [export, once, import] = ["Export", "LinkOnceODR", "Import"].map(|linkage| function(linkage, "%int"));
    let text = linked(&[&once, &import, &once], |_| {}).unwrap();
    assert_eq!(text.matches("OpFunctionCall %void %LinkOnceODR ").count(), 3);
    let text = linked(&[&function("WeakAMD", "%int"), &export], |_| {}).unwrap();
    assert_eq!(text.matches("OpFunctionCall %void %Export ").count(), 2);
    assert!(refusal(&[&export, &export]).contains("exported 2 times"));
    assert!(refusal(&[&export, &once]).contains("both as Export and as LinkOnceODR"));
}

#[test]
fn types_and_decorations_must_agree() {
    let array = |length| format!("%n = OpConstant %int {length} %t = OpTypeArray %float %n");
    let import = variable("Import", "OpDecorate %v Alignment 4", &array(2));
    let grouped = "OpDecorate %g Alignment 4 %g = OpDecorationGroup OpGroupDecorate %g %v";
    assert_eq!(
        linked(&[&import, &variable("Export", grouped, &array(2))], |_| {}).unwrap().matches("OpVariable").count(),
        1
    );
    assert!(refusal(&[&import, &variable("Export", grouped, &array(3))]).contains("different types in inputs 1 and 2"));
    assert!(refusal(&[&import, &variable("Export", "", &array(2))]).contains("different decorations"));
}

#[test]
fn recursive_types_are_compared_by_structure() {
    let list = |value, holder_is_first| {
        let holder = "%t = OpTypeStruct %next";
        let (before, after) = if holder_is_first { (holder, "") } else { ("", holder) };
        format!(
            "OpTypeForwardPointer %next CrossWorkgroup {before} %node = OpTypeStruct {value} %next
            %next = OpTypePointer CrossWorkgroup %node {after}"
        )
    };
    let import = variable("Import", "", &list("%int", false));
    let text = linked(&[&import, &variable("Export", "", &list("%int", true))], |_| {}).unwrap();
    assert_eq!((text.matches("OpTypeForwardPointer").count(), text.matches("OpTypeStruct").count()), (1, 2));
    assert!(refusal(&[&import, &variable("Export", "", &list("%float", false))]).contains("different types"));
}

#[test]
fn a_pointer_argument_is_cast_only_on_request() {
    let (import, export) = (function("Import", "%int"), function("Export", "%float"));
    assert!(refusal(&[&import, &export]).contains("different types"));
    let text = linked(&[&import, &export], |o| o.allow_pointer_mismatch = true).unwrap();
    assert_eq!(text.matches("OpBitcast %_ptr_Function_float").count(), 1);
}

#[test]
fn an_initializer_follows_the_variable_that_it_imports() {
    let holder = "%outer = OpTypePointer CrossWorkgroup %pointer %w = OpVariable %outer CrossWorkgroup %v";
    let text = linked(&[&format!("{} {holder}", variable("Import", "", PAIR)), &variable("Export", "", PAIR)], |_| {});
    assert!(text.unwrap().ends_with("CrossWorkgroup %Export\n"));
}

#[test]
fn an_interface_gains_the_variables_that_linked_code_uses() {
    let signature = "%signature = OpTypeFunction %void %f = OpFunction %void None %signature";
    let main = format!(
        "OpEntryPoint Kernel %main \"main\" OpDecorate %f LinkageAttributes \"f\" Import {TYPES} {signature} OpFunctionEnd
        %main = OpFunction %void None %signature %1 = OpLabel %2 = OpFunctionCall %void %f OpReturn OpFunctionEnd"
    );
    let counter = variable("Export", "OpDecorate %f LinkageAttributes \"f\" Export", PAIR);
    let library = format!("{counter} {signature} %1 = OpLabel %2 = OpLoad %t %v OpReturn OpFunctionEnd");
    assert!(linked(&[&main, &library], |_| {}).unwrap().contains("\"main\" %Export\n"));
    assert!(refusal(&[&main, &library, &main]).contains("inputs 1 and 3 both have the Kernel entry point 'main'"));
}

#[test]
fn headers_must_agree() {
    let versions = [module(HEAD, TargetEnv::Universal1_0), module(HEAD, TargetEnv::Universal1_2)];
    assert_eq!(link_words(&versions, |_| {}).unwrap_err().kind(), ErrorKind::Internal);
    let text = link_words(&versions, |o| (o.use_highest_version, o.create_library) = (true, true)).unwrap();
    assert!(text.contains("; Version: 1.2"));
    let narrow = [module(HEAD, ENV), module(&HEAD.replace("64", "32"), ENV)];
    assert!(link_words(&narrow, |_| {}).unwrap_err().message().contains("input 2 has OpMemoryModel Physical32"));
    assert_eq!(link_words(&[], |_| {}).unwrap_err().kind(), ErrorKind::InvalidBinary);
    assert!(refusal(&["", "!0"]).starts_with("input 2: "));
}

#[test]
fn variants_are_called_under_their_conditions() {
    let (base, variant) = (function("Export", "%int"), format!("OpCapability Int8 {}", function("Export", "%int")));
    let with_table = |table: &str| {
        linked(&[&base, &variant], |o| {
            (o.create_library, o.variant_targets_csv) = (true, table.into());
            o.input_names = vec!["base".into(), "fast".into()];
        })
    };
    let text = with_table("module,target,features\nfast,4,9/10\n").unwrap();
    for line in [
        "%fast = OpSpecConstantTargetINTEL %bool 4 9 10",
        "OpConditionalCapabilityINTEL %fast Int8",
        "OpDecorate %Export ConditionalINTEL %base",
        "OpDecorate %Export_0 ConditionalINTEL %fast",
    ] {
        assert!(text.contains(line), "{line}\n{text}");
    }
    assert_eq!(text.matches("OpFunctionCall %void %Export_0").count(), 2);
    assert!(with_table("module,target,features\nslow,4,\n").unwrap_err().message().contains("names no input"));
}

#[test]
fn a_logical_copy_between_merged_types_becomes_a_plain_one() {
    let text = format!(
        "{TYPES} %A = OpTypeStruct %int %B = OpTypeStruct %int %a = OpConstantNull %A %fn = OpTypeFunction %void
        %f = OpFunction %void None %fn %entry = OpLabel %b = OpCopyLogical %B %a OpReturn OpFunctionEnd"
    );
    assert!(linked(&[&text], |_| {}).unwrap().contains("OpCopyObject"));
}

#[test]
fn arrays_that_match_logically_keep_one_length() {
    let array = "%two = OpConstant %int 2 %A = OpTypeArray %int %two";
    let copy = format!(
        "OpCapability Shader OpDecorate %B ArrayStride 16 {TYPES} {array} %B = OpTypeArray %int %two %a = OpConstantNull %A
        %fn = OpTypeFunction %void
        %f = OpFunction %void None %fn %entry = OpLabel %b = OpCopyLogical %B %a OpReturn OpFunctionEnd"
    );
    assert!(linked(&[&format!("{TYPES} {array}"), &copy], |_| {}).unwrap().contains("OpCopyLogical"));
}

#[test]
fn decoration_groups_have_a_budget() {
    let (decorations, targets) = ("OpDecorate %group Restrict ".repeat(1001), "%int ".repeat(1001));
    let text = format!("{decorations} %group = OpDecorationGroup OpGroupDecorate %group {targets} {TYPES}");
    assert!(refusal(&[&text]).contains("too many decorations"));
}

/// A compute shader with the entry point `name`, and `size` among its modes, decorations and constants.
fn compute(name: &str, [modes, decorations, constants]: [&str; 3], env: TargetEnv) -> Vec<u32> {
    let text = format!(
        "OpCapability Shader OpMemoryModel Logical GLSL450 OpEntryPoint GLCompute %main \"{name}\" {modes}
        OpName %main \"{name}\" {decorations} {TYPES} %v3 = OpTypeVector %int 3 %one = OpConstant %int 1 {constants}
        %fn = OpTypeFunction %void %main = OpFunction %void None %fn %entry = OpLabel OpReturn OpFunctionEnd"
    );
    module(&text, env)
}

#[test]
fn each_compute_shader_keeps_its_workgroup_size() {
    const BUILT_IN: &str = "OpDecorate %size BuiltIn WorkgroupSize";
    const MODE: &str = "OpExecutionMode %main LocalSize 2 1 1";
    let fixed = |name, width: u32, env| {
        let constants = format!("%x = OpConstant %int {width} %size = OpConstantComposite %v3 %x %one %one");
        compute(name, [MODE, BUILT_IN, &constants], env)
    };
    let text =
        link_words(&[fixed("a", 8, ENV), fixed("b", 16, ENV), compute("c", [MODE, "", ""], ENV)], |_| {}).unwrap();
    for mode in ["%a LocalSize 8 1 1", "%b LocalSize 16 1 1", "%c LocalSize 2 1 1"] {
        assert!(text.contains(mode), "{text}");
    }
    assert!(text.matches("LocalSize").count() == 3 && !text.contains("BuiltIn"), "{text}");
    assert!(link_words(&[fixed("a", 8, ENV)], |_| {}).unwrap().contains("BuiltIn WorkgroupSize"));

    let with_specialized = |env| {
        let constants = "%x = OpSpecConstant %int 4 %size = OpSpecConstantComposite %v3 %x %one %one";
        let (modules, mut warnings) = ([compute("a", [MODE, BUILT_IN, constants], env), fixed("b", 16, env)], 0);
        let linked = link(&[&modules[0], &modules[1]], ENV, &LinkOptions::default(), &mut |_| warnings += 1)?;
        Ok((disassemble(&linked, &DisassembleOptions::default())?.matches("LocalSizeId").count(), warnings))
    };
    assert_eq!(with_specialized(ENV), Result::<_>::Ok((1, 1)));
    assert!(with_specialized(TargetEnv::Universal1_0).unwrap_err().message().contains("needs SPIR-V 1.2"));
}
