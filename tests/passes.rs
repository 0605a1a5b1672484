//! What holds for the pass table as a whole, and for the recipes on every shader that ships with the project.

#[path = "support/files.rs"]
mod files;

use std::path::Path;

use spirv_hone::{Event, Optimizer, OptimizerOptions, TargetEnv, passes, steps, validate};

const INTRODUCTION: &str = "# Passes

<!-- @generated from src/pipeline/flags.rs and steps.rs by tests/passes.rs. -->

Passes run in the order of their flags, and each does its own job and no other's. A pass keeps the ids of what
survives, and names, decorations and debug information follow what they describe. One that leaves something alone for
a reason says so in a warning. [Limits](limits.md) has the budgets.

| Flag | What it does |
|---|---|
";

const STEPS: &str = "
## Steps

`-O` and `-Os` are made of these steps, which `--skip-step` can name. Those from `prune` to `skip-empty-blocks` run on
each function, in rounds. [The tools](cli.md#finding-the-step-at-fault) says how to find one that a driver mistakes.

| Step | What it does |
|---|---|
";

#[test]
fn the_list_of_passes_in_the_docs_is_current() {
    let mut page = INTRODUCTION.to_string();
    for pass in passes() {
        let dashes = if pass.flag().starts_with('O') { "-" } else { "--" };
        let help = pass.help().replace('<', "`<").replace('>', ">`");
        page += &format!("| `{dashes}{}{}` | {help} |\n", pass.flag(), pass.argument().replace('|', "\\|"));
    }
    page += STEPS;
    steps().for_each(|step| page += &format!("| `{}` | {} |\n", step.name(), step.help()));
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/passes.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, &page).unwrap();
    }
    let committed = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    assert!(committed == page, "docs/passes.md is stale: run this test with UPDATE_DOCS=1");
}

fn optimize(words: &[u32], flags: &[&str]) -> Vec<u32> {
    let mut optimizer = Optimizer::new(TargetEnv::Vulkan1_3);
    flags.iter().for_each(|flag| _ = optimizer.add_flag(flag).unwrap());
    let optimized = optimizer.run(words, &OptimizerOptions::default()).unwrap();
    validate(&optimized, TargetEnv::Vulkan1_3, &Default::default()).unwrap();
    optimized
}

/// The opcodes from the first function on.
fn code(words: &[u32]) -> Vec<u32> {
    let starts =
        std::iter::successors(Some(5), |&at| Some(at + (words[at] >> 16) as usize).filter(|&at| at < words.len()));
    starts.map(|at| words[at] & 0xFFFF).skip_while(|&opcode| opcode != 54).collect()
}

fn shaders(folder: &str) -> Vec<Vec<u32>> {
    let read =
        |path| std::fs::read(path).unwrap().as_chunks::<4>().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    let shaders: Vec<Vec<u32>> = files::files(folder, "spv").into_iter().map(read).collect();
    assert!(!shaders.is_empty());
    shaders
}

#[test]
fn recipes_shrink_real_shaders_and_repeat_themselves() {
    for words in shaders("examples/shaders") {
        for recipe in ["-O", "-Os", "--legalize-hlsl"] {
            let optimized = optimize(&words, &[recipe]);
            assert_eq!(optimized, optimize(&words, &[recipe]));
            assert!(recipe != "-Os" || code(&optimized).len() < code(&words).len());
        }
    }
}

#[test]
fn debug_information_never_changes_the_code() {
    for words in shaders("tests/debug") {
        for recipe in ["-O", "-Os", "--legalize-hlsl"] {
            let stripped_last = optimize(&words, &[recipe, "--strip-nonsemantic", "--strip-debug"]);
            assert_eq!(
                code(&stripped_last),
                code(&optimize(&words, &["--strip-nonsemantic", "--strip-debug", recipe]))
            );
        }
    }
}

#[test]
fn what_a_thread_ran_before_never_shows_in_its_output() {
    let named = ["--inline-entry-points-exhaustive", "--scalar-replacement", "--ssa-rewrite", "--ccp", "--vector-dce"];
    let lists: [&[&str]; 4] = [&["-O"], &["-Os"], &["--legalize-hlsl"], &named];
    let shaders = [shaders("examples/shaders"), shaders("tests/debug")].concat();
    for flags in lists {
        for words in shaders.iter().chain(shaders.iter().rev()) {
            let fresh = std::thread::scope(|scope| scope.spawn(|| optimize(words, flags)).join().unwrap());
            assert!(optimize(words, flags) == fresh, "{flags:?}");
        }
    }
}

#[test]
fn every_prefix_of_a_recipe_is_valid_and_is_what_an_observer_sees() {
    for words in
        [shaders("examples/shaders"), shaders("tests/debug")].concat().iter().filter(|words| words.len() < 3000)
    {
        for recipe in ["-O", "-Os"] {
            let mut seen = vec![];
            let mut observer = |event: Event| {
                if let Event::StepStarting { number, module, .. } = event {
                    assert_eq!(number, Some(seen.len() as u32 + 1));
                    seen.push(module.words());
                }
            };
            let mut optimizer = Optimizer::new(TargetEnv::Vulkan1_3);
            let whole =
                optimizer.add_flag(recipe).unwrap().run_with(words, &Default::default(), &mut observer).unwrap();
            assert!(seen.len() > 5 && whole == optimize(words, &[recipe]));
            for (count, module) in seen.iter().chain([&whole]).enumerate() {
                assert_eq!(code(&optimize(words, &[recipe, &format!("--max-steps={count}")])), code(module), "{count}");
            }
        }
    }
}

#[test]
fn any_step_can_be_skipped() {
    for words in shaders("examples/shaders") {
        for step in steps() {
            let mut optimizer = Optimizer::new(TargetEnv::Vulkan1_3);
            optimizer.add_flag("-Os").unwrap().add_flag(&format!("--skip-step={}", step.name())).unwrap();
            let mut observer = |event: Event| {
                if let Event::StepStarting { name, .. } = event {
                    assert!(name != step.name() && steps().any(|listed| listed.name() == name), "{name}");
                }
            };
            let optimized = optimizer.run_with(&words, &Default::default(), &mut observer).unwrap();
            validate(&optimized, TargetEnv::Vulkan1_3, &Default::default()).unwrap();
        }
    }
}

#[test]
fn an_unknown_step_gets_the_list() {
    let error = Optimizer::new(TargetEnv::Vulkan1_3).add_flag("--skip-step=unrol").unwrap_err().to_string();
    assert!(steps().all(|step| error.contains(step.name())), "{error}");
}

/// The loop's merge block is an arm of its own `if`.
#[test]
fn a_broken_loop_is_no_crash_without_validation() {
    let text = "OpCapability Shader \n OpMemoryModel Logical GLSL450 \n OpEntryPoint Fragment %main \"main\" %in %out
        %void = OpTypeVoid \n %bool = OpTypeBool \n %int = OpTypeInt 32 1 \n %one = OpConstant %int 1
        %input = OpTypePointer Input %int \n %output = OpTypePointer Output %int \n %local = OpTypePointer Function %int
        %in = OpVariable %input Input \n %out = OpVariable %output Output \n %signature = OpTypeFunction %void
        %main = OpFunction %void None %signature \n %entry = OpLabel
        %n = OpVariable %local Function %one \n %total = OpVariable %local Function %one \n OpBranch %loop
        %loop = OpLabel \n OpLoopMerge %arm %next None \n OpBranch %test
        %test = OpLabel \n %i = OpLoad %int %n \n %end = OpLoad %int %in \n %more = OpSLessThan %bool %i %end
        OpBranchConditional %more %body %exit
        %body = OpLabel \n %late = OpSLessThan %bool %one %i \n OpSelectionMerge %join None
        OpBranchConditional %late %arm %join
        %arm = OpLabel \n %t = OpLoad %int %total \n %u = OpIMul %int %t %i \n OpStore %total %u \n OpBranch %join
        %join = OpLabel \n OpBranch %next
        %next = OpLabel \n %j = OpIAdd %int %i %one \n OpStore %n %j \n OpBranch %loop
        %exit = OpLabel \n %r = OpLoad %int %total \n OpStore %out %r \n OpReturn \n OpFunctionEnd";
    let words = spirv_hone::assemble(text, TargetEnv::Universal1_3, &Default::default()).unwrap();
    assert!(validate(&words, TargetEnv::Universal1_3, &Default::default()).is_err());
    let mut options = OptimizerOptions::default();
    options.validate = false;
    for recipe in ["-O", "-Os", "--legalize-hlsl"] {
        let outcome = Optimizer::new(TargetEnv::Universal1_3).add_flag(recipe).unwrap().run(&words, &options);
        assert!(outcome.map_or(true, |output| output[0] == words[0]));
    }
}

#[test]
fn the_example_in_the_docs_is_a_real_pass() {
    let (_, pass) = include_str!("../src/passes/values/strength.rs").split_once("pub fn").unwrap();
    assert!(include_str!("../docs/architecture.md").contains(pass));
}
