//! Random shaders must stay valid, compute the same, and stay readable by what comes after the optimizer.
//!
//! `docs/testing.md` lists the properties, and says how to try more seeds or shrink one.

mod case;
mod choices;
mod generator;
mod interpreter;
mod module;
mod properties;
mod reduce;
mod reference;

use std::collections::BTreeMap;
use std::env;
use std::error::Error;
use std::ops::Range;

use case::{Case, Job};
use fastrand::Rng;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const PASSES: [&str; 42] = [
    "--ccp",
    "--cfg-cleanup",
    "--code-sink",
    "--combine-access-chains",
    "--compact-ids",
    "--convert-local-access-chains",
    "--copy-propagate-arrays",
    "--eliminate-dead-branches",
    "--eliminate-dead-code-aggressive",
    "--eliminate-dead-const",
    "--eliminate-dead-functions",
    "--eliminate-dead-inserts",
    "--eliminate-dead-members",
    "--eliminate-dead-variables",
    "--eliminate-local-single-block",
    "--eliminate-local-single-store",
    "--flatten-decorations",
    "--fold-spec-const-op-composite",
    "--if-conversion",
    "--inline-entry-points-exhaustive",
    "--local-redundancy-elimination",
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
    "--private-to-local",
    "--reduce-load-size",
    "--redundancy-elimination",
    "--remove-duplicates",
    "--scalar-replacement",
    "--simplify-instructions",
    "--ssa-rewrite",
    "--strength-reduction",
    "--unify-const",
    "--vector-dce",
    "--workaround-1209",
];

#[test]
fn recipes_keep_the_meaning() {
    check_seeds(300, |random| {
        // Some decisions are close only on code that is tight already.
        let tidy: &[&str] =
            &["--ssa-rewrite", "--simplify-instructions", "--eliminate-dead-code-aggressive", "--merge-blocks"];
        let first = random.choice([&[][..], &[], &[], &["-Os"], tidy]).unwrap();
        vec![Job::Optimize([first, &[random.choice(["-O", "-Os", "--legalize-hlsl"]).unwrap()]].concat())]
    });
}

#[test]
fn sequences_of_passes_keep_the_meaning() {
    check_seeds(40, |random| {
        let mut passes = PASSES;
        random.shuffle(&mut passes);
        // A loop pass only knows a counter that is a phi.
        passes.chunks(7).map(|list| Job::Optimize([&["--ssa-rewrite"], list].concat())).collect()
    });
}

/// A list leaves out a pass that it knows to have nothing to do, and compacts ids only once.
#[test]
fn lists_with_repeats_keep_the_meaning() {
    check_seeds(30, |random| {
        let few = [(); 4].map(|()| random.choice(PASSES).unwrap());
        let choices = [&few[..], &["--eliminate-dead-code-aggressive", "--ssa-rewrite", "--compact-ids"]].concat();
        let list = (0..14).map(|_| choices[random.usize(..choices.len())]);
        vec![Job::Optimize(list.chain(["--compact-ids"]).collect())]
    });
}

#[test]
fn specializing_keeps_the_meaning() {
    check_seeds(50, |_| vec![Job::Specialize]);
}

#[test]
fn specializing_an_uber_shader_keeps_the_meaning() {
    check_shaders(250, generator::uber_shader, |_| vec![Job::Specialize]);
}

#[test]
fn each_choice_gets_its_resource() {
    // The second is how glslang legalizes, in short.
    let named = [
        "--merge-return",
        "--inline-entry-points-exhaustive",
        "--eliminate-dead-functions",
        "--interpolate-fixup",
        "--eliminate-dead-code-aggressive",
    ];
    for seed in seeds(60) {
        let mut random = Rng::with_seed(seed);
        let (text, inputs) = (choices::shader(&mut random), [(); 3].map(|()| case::any_inputs(&mut random)));
        if env::var("SEED").is_ok() {
            println!("{text}");
        }
        for flags in [&["--legalize-hlsl"][..], &named] {
            case::check_legalizing(&text, &inputs, flags)
                .unwrap_or_else(|error| panic!("SEED={seed} {flags:?}: {error}"));
        }
    }
}

/// A fault that this reports is in the generator, in the interpreter, or in SPIRV-Tools.
#[test]
#[ignore = "needs SPIRV-Tools, at SPIRV_TOOLS_PREFIX"]
fn control_with_spirv_tools() {
    check_seeds(100, |_| vec![Job::Control]);
}

fn seeds(default_count: u64) -> Range<u64> {
    let number = |text: &str| text.parse::<u64>().expect("SEED is a number, and SEEDS a number or FIRST..END");
    match (env::var("SEED"), env::var("SEEDS")) {
        (Ok(seed), _) => number(&seed)..number(&seed) + 1,
        (_, Ok(seeds)) => {
            let (first, end) = seeds.split_once("..").unwrap_or(("0", &seeds));
            number(first)..number(end)
        }
        _ => 0..default_count,
    }
}

fn check_seeds(default_count: u64, jobs: fn(&mut Rng) -> Vec<Job>) {
    check_shaders(default_count, generator::shader, jobs);
}

/// Goes on after a fault, and reports the smallest shaders that show each kind.
fn check_shaders(default_count: u64, generate: fn(&mut Rng) -> generator::Shader, jobs: fn(&mut Rng) -> Vec<Job>) {
    let mut faults: BTreeMap<String, Vec<(usize, String)>> = BTreeMap::new();
    let is_alone = env::var("SEED").is_ok();
    for seed in seeds(default_count) {
        let mut random = Rng::with_seed(seed);
        let shader = generate(&mut random);
        let inputs = case::inputs(&mut random, &shader);
        if is_alone {
            println!("{}", shader.text);
        }
        let case = Case::new(&shader.text, &inputs).unwrap_or_else(|error| panic!("seed {seed} is no good: {error}"));
        for job in jobs(&mut random) {
            for fault in case.faults(&job) {
                if is_alone {
                    println!("{}", shrink(&shader.text, &case, job.clone(), kind(&fault)));
                }
                faults
                    .entry(kind(&fault).into())
                    .or_default()
                    .push((shader.text.len(), format!("SEED={seed} {job}: {fault}")));
            }
        }
    }
    let mut report = String::new();
    for (kind, mut found) in faults {
        found.sort();
        report += &format!("\n{kind} ({} times)\n", found.len());
        report.extend(found.iter().take(8).map(|(_, fault)| format!("    {fault}\n")));
    }
    assert!(report.is_empty(), "{report}");
}

fn kind(fault: &str) -> &str {
    fault.split(':').next().unwrap()
}

/// A smaller module and a shorter job with the same kind of fault, as assembly.
fn shrink(text: &str, case: &Case, mut job: Job, wanted: &str) -> String {
    let find = |case: &Case, job: &Job| case.faults(job).into_iter().find(|fault| kind(fault) == wanted);
    while let Some(shorter) = job.shorter().into_iter().find(|job| find(case, job).is_some()) {
        job = shorter;
    }
    let fault_in = |text: &str| find(&Case::new(text, case.inputs).ok()?, &job);
    let text = reduce::reduce(text, |text| fault_in(text).is_some());
    format!("; {job}\n; {}\n{text}", fault_in(&text).unwrap().replace('\n', "\n; "))
}
