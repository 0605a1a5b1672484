//! Random shaders with structured control flow, in forms that glslang never emits, must stay valid and compute the same.

mod generator;
mod interpreter;

use std::error::Error;
use std::panic::{RefUnwindSafe, catch_unwind};

use fastrand::Rng;
use interpreter::{Buffer, Program};
use spirv_hone::{Optimizer, OptimizerOptions, TargetEnv, assemble, disassemble, validate};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const ENV: TargetEnv = TargetEnv::Vulkan1_1;

const PASSES: [&str; 22] = [
    "--ccp",
    "--cfg-cleanup",
    "--code-sink",
    "--eliminate-dead-branches",
    "--eliminate-dead-code-aggressive",
    "--eliminate-local-single-store",
    "--if-conversion",
    "--inline-entry-points-exhaustive",
    "--loop-fission=1",
    "--loop-fusion=100",
    "--loop-invariant-code-motion",
    "--loop-peeling",
    "--loop-unroll",
    "--loop-unroll-partial=2",
    "--loop-unroll-partial=3",
    "--loop-unswitch",
    "--merge-blocks",
    "--merge-return",
    "--redundancy-elimination",
    "--simplify-instructions",
    "--ssa-rewrite",
    "--workaround-1209",
];

#[test]
fn recipes_keep_the_meaning() {
    check_seeds(500, |random| vec![vec![random.choice(["-O", "-Os", "--legalize-hlsl"]).unwrap()]]);
}

#[test]
fn sequences_of_passes_keep_the_meaning() {
    check_seeds(150, |random| {
        let mut passes = PASSES;
        random.shuffle(&mut passes);
        // A loop pass only knows a counter that is a phi.
        passes.chunks(6).map(|list| [&["--ssa-rewrite"], list].concat()).collect()
    });
}

fn check_seeds(default_count: u64, flag_lists: fn(&mut Rng) -> Vec<Vec<&'static str>>) {
    let seeds = std::env::var("SEEDS").map_or(default_count, |count| count.parse().expect("SEEDS is a number"));
    for seed in 0..seeds {
        let mut random = Rng::with_seed(seed);
        let text = generator::shader(&mut random);
        let inputs: [Buffer; 4] = std::array::from_fn(|_| std::array::from_fn(|_| random.u32(..4)));
        let input = format!("seed {seed}, before any pass");
        let words = require(&input, &text, || Ok(assemble(&text, ENV, &Default::default())?));
        let expected = require(&input, &text, || results(&words, &inputs));
        for flags in flag_lists(&mut random) {
            require(&format!("seed {seed}, {}", flags.join(" ")), &text, || {
                let Some(optimized) = optimize(&words, &flags)? else { return Ok(()) };
                if optimized != words {
                    assert_eq!(results(&optimized, &inputs)?, expected, "from {inputs:?}");
                }
                Ok(())
            });
        }
    }
}

/// Names the case and shows its module if the step fails or panics.
fn require<T>(case: &str, text: &str, step: impl Fn() -> Result<T> + RefUnwindSafe) -> T {
    let outcome = catch_unwind(&step).unwrap_or_else(|_| Err("see the panic above".into()));
    outcome.unwrap_or_else(|error| panic!("{case}: {error}\n\n{text}"))
}

/// `None` if `--merge-return` declines unreachable code, which it asks another pass to remove first.
fn optimize(words: &[u32], flags: &[&str]) -> Result<Option<Vec<u32>>> {
    let mut optimizer = Optimizer::new(ENV);
    for flag in flags {
        optimizer.add_flag(flag)?;
    }
    // The input is known to be valid, and a debug build would read the module again after every pass.
    let mut options = OptimizerOptions::default();
    options.validate = false;
    match optimizer.run(words, &options) {
        Err(error) if flags.contains(&"--merge-return") && error.to_string().contains("unreachable code") => Ok(None),
        outcome => Ok(Some(outcome?)),
    }
}

/// What a module, which must be valid, leaves in each buffer.
fn results(words: &[u32], inputs: &[Buffer]) -> Result<Vec<Buffer>> {
    validate(words, ENV, &Default::default())?;
    let text = disassemble(words, &Default::default())?;
    let program = Program::parse(&text);
    inputs.iter().map(|&input| program.run(input)).collect()
}
