//! What holds for the pass table as a whole, and for the recipes on every shader that ships with the project.

#[path = "support/files.rs"]
mod files;

use std::path::Path;

use spirv_hone::{Optimizer, OptimizerOptions, TargetEnv, passes, validate};

const INTRODUCTION: &str = "# Passes

<!-- @generated from src/passes/table.rs by tests/passes.rs. -->

Passes run in the order of their flags, and each does its own job and no other's. A pass keeps the ids of what
survives, and names, decorations and debug information follow what they describe. One that leaves something alone for
a reason says so in a warning. [Limits](limits.md) has the budgets.

| Flag | What it does |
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
