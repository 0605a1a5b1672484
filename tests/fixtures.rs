//! Runs `tests/fixtures` through the Rust API. `FIXTURE=substring` picks some of the files.

mod harness;
mod support;

use harness::{parse, run_case};

/// Engines call the library from job threads with stacks this small.
const STACK_BYTES: usize = 256 * 1024;

/// One line, or more, for each case that fails.
fn failures(path: &std::path::Path) -> Vec<String> {
    let file = std::fs::read_to_string(path).unwrap();
    let assembly = parse::assembly(&file);
    let failure = |case: &parse::Case| {
        // The name shows in the report of a panic or a stack overflow.
        let name = format!("{} [{}]", path.display(), case.name);
        let thread = std::thread::Builder::new().name(name.clone()).stack_size(STACK_BYTES);
        let outcome =
            std::thread::scope(|scope| thread.spawn_scoped(scope, || run_case(&assembly, case)).unwrap().join());
        outcome.unwrap_or(Err("panicked".into())).err().map(|problem| format!("FAILED {name}: {problem}"))
    };
    parse::cases(&file).iter().filter_map(failure).collect()
}

#[test]
fn fixtures_hold() {
    let failures: Vec<String> = support::fixtures().iter().flat_map(|path| failures(path)).collect();
    assert!(failures.is_empty(), "\n{}\n\n{} cases failed", failures.join("\n\n"), failures.len());
}

#[test]
fn the_harness_catches_every_wrong_expectation() {
    for path in support::files("tests/harness", "spvasm") {
        let cases = parse::cases(&std::fs::read_to_string(&path).unwrap()).len();
        let failures = failures(&path);
        assert_eq!(failures.len(), cases, "only these failed:\n{}", failures.join("\n"));
    }
}
