//! Modules that a naive optimizer blows up, and the budgets that `docs/limits.md` states. Nothing here is timed.

use spirv_hone::{
    AssembleOptions, DisassembleOptions, Event, Optimizer, OptimizerOptions, Result, TargetEnv, ValidatorOptions,
    assemble, disassemble, validate,
};

const ENV: TargetEnv = TargetEnv::Vulkan1_1;
const NUMBERS: usize = 400;

fn each(count: usize, text: impl Fn(usize) -> String) -> String {
    (0..count).map(text).collect::<Vec<String>>().join("\n")
}

fn words(text: &str) -> Vec<u32> {
    assemble(text, ENV, &AssembleOptions::default()).unwrap_or_else(|error| panic!("{error}"))
}

/// Compute shaders `%main0` and on. `%cell` is a buffer, and `%n0` and on are numbers. A `%Material` is an image and 100
/// numbers, which is illegal, so it is declared only where it is used.
fn module(entry_points: usize, functions: &str) -> Vec<u32> {
    let material = format!(
        "%Material = OpTypeStruct %image {} %local_material = OpTypePointer Function %Material
         %mutator = OpTypeFunction %void %local_material",
        "%uint ".repeat(100)
    );
    words(&format!(
        "OpCapability Shader OpCapability SampledBuffer OpMemoryModel Logical GLSL450 {} {}
         OpDecorate %map DescriptorSet 0 OpDecorate %map Binding 0
         OpDecorate %cell DescriptorSet 0 OpDecorate %cell Binding 1 OpDecorate %Cell Block OpMemberDecorate %Cell 0 Offset 0
         %void = OpTypeVoid %bool = OpTypeBool %uint = OpTypeInt 32 0 %uvec4 = OpTypeVector %uint 4
         %image = OpTypeImage %uint Buffer 0 0 0 1 Unknown %Cell = OpTypeStruct %uint
         %local = OpTypePointer Function %uint %local_image = OpTypePointer Function %image
         %buffer = OpTypePointer StorageBuffer %Cell %shared = OpTypePointer StorageBuffer %uint %bound = OpTypePointer UniformConstant %image
         %cell = OpVariable %buffer StorageBuffer %map = OpVariable %bound UniformConstant
         %procedure = OpTypeFunction %void {} {} {functions}",
        each(entry_points, |k| format!("OpEntryPoint GLCompute %main{k} \"main{k}\"")),
        each(entry_points, |k| format!("OpExecutionMode %main{k} LocalSize 1 1 1")),
        if functions.contains("%local_material") { &material[..] } else { "" },
        each(NUMBERS, |k| format!("%n{k} = OpConstant %uint {k}")),
    ))
}

fn procedure(name: &str, body: &str) -> String {
    format!("%{name} = OpFunction %void None %procedure %{name}_entry = OpLabel {body} OpReturn OpFunctionEnd\n")
}

/// A function that takes `%{name}_material`.
fn mutator(name: &str, body: &str) -> String {
    format!(
        "%{name} = OpFunction %void None %mutator %{name}_material = OpFunctionParameter %local_material
         %{name}_entry = OpLabel {body} OpReturn OpFunctionEnd\n"
    )
}

/// Adds `value` to the cell, and defines `%{name}` as what it held. It neither folds nor goes.
fn effect(name: &str, value: &str) -> String {
    format!("%{name}_at = OpAccessChain %shared %cell %n0 %{name} = OpAtomicIAdd %uint %{name}_at %n1 %n0 %{value}\n")
}

/// An `if` on the cell. `body` ends in a terminator, and may branch to `%{name}_end`.
fn when(name: &str, body: &str) -> String {
    format!(
        "{} %{name}_test = OpIEqual %bool %{name} %n1 OpSelectionMerge %{name}_end None
         OpBranchConditional %{name}_test %{name}_then %{name}_end %{name}_then = OpLabel {body} %{name}_end = OpLabel\n",
        effect(name, "n1")
    )
}

fn nest(name: &str, depth: usize, body: &str) -> String {
    (0..depth).fold(body.into(), |inner, k| when(&format!("{name}_{k}"), &format!("{inner} OpBranch %{name}_{k}_end")))
}

/// Declares the material `%{name}`, and puts the map in it.
fn material(name: &str) -> String {
    format!(
        "%{name} = OpVariable %local_material Function %{name}_map = OpLoad %image %map
         %{name}_slot = OpAccessChain %local_image %{name} %n0 OpStore %{name}_slot %{name}_map\n"
    )
}

fn fetch(name: &str, material: &str) -> String {
    format!(
        "%{name}_from = OpAccessChain %local_image %{material} %n0 %{name}_image = OpLoad %image %{name}_from
         %{name}_texel = OpImageFetch %uvec4 %{name}_image %n0 %{name}_x = OpCompositeExtract %uint %{name}_texel 0 {}",
        effect(name, &format!("{name}_x"))
    )
}

struct Outcome {
    words: Vec<u32>,
    text: String,
    warnings: String,
}

impl Outcome {
    fn count(&self, op: &str) -> usize {
        self.text.matches(op).count()
    }
}

/// The output must be valid.
fn run_nested_to(depth: u32, input: &[u32], flags: &[&str]) -> Result<Outcome> {
    let (mut optimizer, mut options, mut warnings) = (Optimizer::new(ENV), OptimizerOptions::default(), String::new());
    flags.iter().for_each(|flag| _ = optimizer.add_flag(flag).unwrap());
    options.validator.limits.control_flow_nesting_depth = depth;
    let rules = options.validator.clone();
    options.validator.before_hlsl_legalization = flags == ["--legalize-hlsl"];
    let words = optimizer.run_with(input, &options, &mut |event| {
        if let Event::Warning(text) = event {
            warnings += text;
        }
    })?;
    validate(&words, ENV, &rules).unwrap_or_else(|error| panic!("{flags:?}: {error}"));
    Ok(Outcome { text: disassemble(&words, &DisassembleOptions::default()).unwrap(), words, warnings })
}

fn run(input: &[u32], flags: &[&str]) -> Outcome {
    run_nested_to(1023, input, flags).unwrap()
}

/// A switch whose cases each write a variable of their own. They are read afterwards if `is_read` says so.
fn wide_switch(name: &str, cases: usize, is_read: impl Fn(usize) -> bool) -> String {
    let read = |k| {
        format!("%{name}_r{k} = OpLoad %uint %{name}_v{k} {}", effect(&format!("{name}_e{k}"), &format!("{name}_r{k}")))
    };
    let body = format!(
        "{} {} OpSelectionMerge %{name}_end None OpSwitch %{name}_on %{name}_end {} {} %{name}_end = OpLabel {}",
        each(cases, |k| format!("%{name}_v{k} = OpVariable %local Function %n0")),
        effect(&format!("{name}_on"), "n1"),
        each(cases, |k| format!("{k} %{name}_c{k}")),
        each(cases, |k| format!("%{name}_c{k} = OpLabel OpStore %{name}_v{k} %{name}_on OpBranch %{name}_end")),
        each(cases, |k| if is_read(k) { read(k) } else { String::new() }),
    );
    procedure(name, &body)
}

#[test]
fn variables_that_need_too_many_phis_stay_in_memory() {
    let input = module(1, &wide_switch("main0", 300, |_| true));
    for flag in ["-O", "--ssa-rewrite", "--legalize-hlsl"] {
        let outcome = run(&input, &[flag]);
        assert!(outcome.warnings.contains("making phis would pass its budget"), "{flag}");
        assert_eq!(outcome.count("OpPhi"), 0, "{flag}");
    }
}

#[test]
fn phis_that_nothing_needs_are_not_counted() {
    let outcome = run(&module(1, &wide_switch("main0", 300, |k| k < 3)), &["--ssa-rewrite"]);
    assert_eq!((outcome.count("OpPhi"), outcome.count("OpStore"), &outcome.warnings[..]), (3, 0, ""));
}

#[test]
fn functions_share_the_budget_for_phis() {
    let outcome = run(&module(5, &each(5, |k| wide_switch(&format!("main{k}"), 80, |_| true))), &["-O"]);
    assert_eq!(outcome.count("OpPhi"), 80);
}

#[test]
fn writes_deep_inside_do_not_multiply() {
    let body = format!(
        "{} {} {}",
        each(3000, |k| format!("%v{k} = OpVariable %local Function %n0")),
        nest("if", 300, &each(3000, |k| format!("OpStore %v{k} %if_0"))),
        each(3000, |k| format!("%r{k} = OpLoad %uint %v{k} {}", effect(&format!("e{k}"), &format!("r{k}")))),
    );
    let input = module(1, &procedure("main0", &body));
    assert!(run(&input, &["--ssa-rewrite"]).words.len() <= input.len());
}

/// A loop of two trips with `count` exits, and as many values that are used after it.
fn loop_with_exits(count: usize, exit: &str, after: &str) -> String {
    format!(
        "OpBranch %head %head = OpLabel %i = OpPhi %uint %n0 %f_entry %j %next OpLoopMerge %done %next Unroll
         OpBranch %body %body = OpLabel {} {} OpBranch %next
         %next = OpLabel %j = OpIAdd %uint %i %n1 %more = OpULessThan %bool %j %n2 OpBranchConditional %more %head %done
         %done = OpLabel {after}",
        each(count, |k| effect(&format!("v{k}"), "i")),
        each(count, |k| when(&format!("exit{k}"), exit)),
    )
}

#[test]
fn exits_of_a_loop_do_not_multiply_its_values() {
    let main = procedure("main0", "%call = OpFunctionCall %void %f");
    let uses = |prefix: &str| each(300, |k| effect(&format!("e{k}"), &format!("{prefix}{k}")));
    let phis = each(300, |k| format!("%p{k} = OpPhi %uint %v{k} %next"));
    for (exit, after, flag) in [
        ("OpReturn", format!("{phis} {}", uses("p")), "--merge-return"),
        ("OpReturn", uses("v"), "--merge-return"),
        ("OpBranch %done", uses("v"), "--loop-unroll"),
    ] {
        let input = module(1, &(procedure("f", &loop_with_exits(300, exit, &after)) + &main));
        let outcome = run(&input, &[flag]);
        assert!(outcome.words.len() < 4 * input.len(), "{exit} {flag}");
        assert_eq!(outcome.count("OpReturn"), 2);
    }
}

#[test]
fn inlining_stops_at_the_limit_on_nesting() {
    let link = |k: usize| {
        let call = if k > 0 { format!("%call{k} = OpFunctionCall %void %f{}", k - 1) } else { effect("last", "n1") };
        procedure(&format!("f{k}"), &nest(&format!("if{k}"), 100, &call))
    };
    let input = module(1, &(each(25, link) + &procedure("main0", "%call = OpFunctionCall %void %f24")));
    for flag in ["-O", "--legalize-hlsl", "--inline-entry-points-exhaustive"] {
        let outcome = run(&input, &[flag, "--eliminate-dead-functions"]);
        assert!(outcome.warnings.contains("inlining would pass the limit on nesting"), "{flag}");
        assert_eq!(outcome.count("OpFunctionCall"), 2, "{flag}");
    }
}

#[test]
fn the_constructs_that_inlining_adds_count_as_nesting() {
    // A single exit takes a switch.
    let returns = procedure("f", &nest("if", 3, &format!("{} OpBranch %on %on = OpLabel", when("early", "OpReturn"))));
    let returns = returns + &procedure("main0", "%call = OpFunctionCall %void %f");
    // A call in a loop's header moves into its body.
    let one_block = "OpBranch %head %head = OpLabel %call = OpFunctionCall %void %f %again = OpIEqual %bool %x %n1
        OpLoopMerge %done %head None OpBranchConditional %again %head %done %done = OpLabel";
    let in_header =
        procedure("f", &nest("if", 4, &effect("y", "n1"))) + &procedure("main0", &(effect("x", "n1") + one_block));
    for text in [returns, in_header] {
        let input = module(1, &text);
        for flags in [&["-O"][..], &["--merge-return", "--inline-entry-points-exhaustive"]] {
            assert_eq!(run_nested_to(4, &input, flags).unwrap().count("OpFunctionCall"), 1, "{flags:?}");
            assert_eq!(run_nested_to(5, &input, flags).unwrap().count("OpFunctionCall"), 0, "{flags:?}");
        }
    }
}

#[test]
fn a_struct_with_a_texture_is_split_however_often_it_is_copied() {
    let functions = each(320, |k| mutator(&format!("f{k}"), &fetch(&format!("t{k}"), &format!("f{k}_material"))));
    let call = |k| {
        format!(
            "%in{k} = OpLoad %Material %m OpStore %p{k} %in{k} %call{k} = OpFunctionCall %void %f{k} %p{k}
             %out{k} = OpLoad %Material %p{k} OpStore %m %out{k}"
        )
    };
    let copies = each(320, |k| format!("%p{k} = OpVariable %local_material Function"));
    let main = procedure("main0", &format!("{copies} {} {}", material("m"), each(320, call)));
    let outcome = run(&module(1, &(functions + &main)), &["--legalize-hlsl"]);
    assert_eq!((outcome.count("OpVariable"), &outcome.warnings[..]), (2, ""));
}

#[test]
fn legalization_inlines_what_it_needs_and_leaves_what_does_not_fit() {
    let lighting = procedure("lighting", &each(8000, |k| effect(&format!("e{k}"), "n1")));
    let shade = mutator("shade", &format!("{} %lit = OpFunctionCall %void %lighting", fetch("t", "shade_material")));
    let main = |k| {
        let call = format!("{} %call{k} = OpFunctionCall %void %shade %m{k}", material(&format!("m{k}")));
        procedure(&format!("main{k}"), &call)
    };
    let outcome = run(&module(80, &(lighting + &shade + &each(80, main))), &["--legalize-hlsl"]);
    assert!(outcome.warnings.contains("inlining would pass its budget"));
    assert_eq!((outcome.count("OpImageFetch"), outcome.count("OpFunctionCall")), (80, 80));
}

#[test]
fn legalization_fails_if_a_limit_keeps_a_call_that_it_needs() {
    let shade = mutator("shade", &nest("inner", 3, &fetch("t", "shade_material")));
    let call = nest("outer", 3, "%call = OpFunctionCall %void %shade %m");
    let input = module(1, &(shade + &procedure("main0", &(material("m") + &call))));
    assert!(run_nested_to(6, &input, &["--legalize-hlsl"]).is_ok());
    let error = run_nested_to(5, &input, &["--legalize-hlsl"]).err().unwrap();
    assert!(error.message().starts_with("legalize-hlsl: "), "{error}");
}

/// 200 fragment shaders that read an input of their own, and share a function that writes the depth.
fn fragment_shaders(interface: impl Fn(usize) -> String, replaces_depth: impl Fn(usize) -> bool) -> Vec<u32> {
    let modes = |k| if replaces_depth(k) { format!("OpExecutionMode %main{k} DepthReplacing") } else { String::new() };
    let main =
        |k| procedure(&format!("main{k}"), &format!("%x{k} = OpLoad %float %in{k} %c{k} = OpFunctionCall %void %f"));
    words(&format!(
        "OpCapability Shader OpMemoryModel Logical GLSL450 {} {} {} OpDecorate %depth BuiltIn FragDepth
         %void = OpTypeVoid %procedure = OpTypeFunction %void %float = OpTypeFloat 32 %one = OpConstant %float 1
         %input = OpTypePointer Input %float %output = OpTypePointer Output %float %depth = OpVariable %output Output
         {} {} {}",
        each(200, |k| format!("OpEntryPoint Fragment %main{k} \"main{k}\" {}", interface(k))),
        each(200, |k| format!("OpExecutionMode %main{k} OriginUpperLeft {}", modes(k))),
        each(200, |k| format!("OpDecorate %in{k} Location 0")),
        each(200, |k| format!("%in{k} = OpVariable %input Input")),
        procedure("f", "OpStore %depth %one"),
        each(200, main),
    ))
}

#[test]
fn each_of_many_entry_points_is_judged_for_itself() {
    let check =
        |words: Vec<u32>| validate(&words, ENV, &ValidatorOptions::default()).map_err(|error| error.to_string());
    let both = |k: usize| format!("%in{k} %depth");
    assert_eq!(check(fragment_shaders(both, |_| true)), Ok(()));
    assert!(check(fragment_shaders(both, |k| k != 150)).unwrap_err().contains("'main150' uses FragDepth"));
    for listed in ["%in150", "%depth"] {
        let input = fragment_shaders(|k| if k == 150 { listed.into() } else { both(k) }, |_| true);
        assert!(check(input).unwrap_err().contains("'main150' uses"));
    }
}

#[test]
fn each_of_many_entry_points_keeps_its_own_interface() {
    let input = fragment_shaders(|k| format!("%in{k} %depth"), |_| true);
    let wider = fragment_shaders(|k| format!("%in{k} %depth %in{}", (k + 1) % 200), |_| true);
    let mut options = OptimizerOptions::default();
    options.validate = false;
    let trimmed = Optimizer::new(ENV).add_flag("--remove-unused-interface-variables").unwrap().run(&wider, &options);
    assert_eq!(validate(&trimmed.as_ref().unwrap()[..], ENV, &ValidatorOptions::default()).ok(), Some(()));
    assert_eq!(trimmed.unwrap().len(), input.len());
}
