//! Counts the tests that `reduce` and an installed `spirv-reduce` run, and the bytes that they leave.
//!
//! `cargo bench --bench reducers -- PREFIX MODULE OPCODE [MODULE OPCODE]...`, with opcodes such as `OpKill`. This program
//! is also the test, which asks whether a module still has the opcode: as it is, or after `-O`.

use std::env::consts::EXE_SUFFIX;
use std::error::Error;
use std::io::Write;
use std::path::Path;
use std::process::{Command, ExitCode};

use spirv_hone::{Optimizer, TargetEnv};

const TESTS: [&str; 2] = ["as-is", "after-O"];

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match &arguments.iter().map(String::as_str).collect::<Vec<&str>>()[..] {
        [test, tally, opcode, module] if TESTS.contains(test) => {
            std::fs::File::options().append(true).open(tally)?.write_all(b".")?;
            return Ok(u8::from(!has_opcode(module, opcode, test)?).into());
        }
        [prefix, cases @ .., "--bench"] if !cases.is_empty() && cases.len() % 2 == 0 => {
            TESTS.iter().try_for_each(|test| compare(prefix.as_ref(), cases.as_chunks().0, test))?;
        }
        [.., "--bench"] => Err("usage: cargo bench --bench reducers -- SPIRV_TOOLS_PREFIX MODULE OPCODE...")?,
        // `cargo test --all-targets` starts benchmarks too, without that flag.
        _ => {}
    }
    Ok(ExitCode::SUCCESS)
}

fn has_opcode(module: &str, opcode: &str, test: &str) -> Result<bool, Box<dyn Error>> {
    let mut words: Vec<u32> = std::fs::read(module)?.as_chunks().0.iter().copied().map(u32::from_ne_bytes).collect();
    if test == "after-O" {
        words = Optimizer::new(TargetEnv::Universal1_6).add_flag("-O")?.run(&words, &Default::default())?;
    }
    Ok(spirv_hone::disassemble(&words, &Default::default())?.split_whitespace().any(|word| word == opcode))
}

fn compare(prefix: &Path, cases: &[[&str; 2]], test: &str) -> Result<(), Box<dyn Error>> {
    println!("\n{:>13} {:>13}   {test}: ours, then theirs", "tests", "bytes");
    let mut logs = [0.0; 2];
    for &[module, opcode] in cases {
        let ours =
            reduce(Command::new(env!("CARGO_BIN_EXE_spirv-hone")).args(["reduce", "-j1"]), module, opcode, test)?;
        let theirs =
            reduce(&mut Command::new(prefix.join(format!("bin/spirv-reduce{EXE_SUFFIX}"))), module, opcode, test)?;
        println!("{:>6} {:>6} {:>6} {:>6}   {module} {opcode}", ours[0], theirs[0], ours[1], theirs[1]);
        logs = [0, 1].map(|at| logs[at] + (ours[at] as f64 / theirs[at] as f64).ln());
    }
    let [tests, bytes] = logs.map(|sum| (sum / cases.len() as f64).exp());
    println!("{tests:>13.3} {bytes:>13.3}   geometric mean of ours over theirs");
    Ok(())
}

/// Runs a reducer to its end, and gives its tests and the bytes of its result.
fn reduce(reducer: &mut Command, module: &str, opcode: &str, test: &str) -> Result<[u64; 2], Box<dyn Error>> {
    let scratch = tempfile::tempdir()?;
    let [tally, output] = ["tally", "out.spv"].map(|name| scratch.path().join(name));
    std::fs::write(&tally, "")?;
    reducer.current_dir(&scratch).arg("--step-limit=1000000").arg(std::path::absolute(module)?).arg("-o").arg(&output);
    let done = reducer.arg("--").arg(std::env::current_exe()?).arg(test).arg(&tally).arg(opcode).output()?;
    if !done.status.success() {
        Err(format!("{:?} failed on {module}: {}", reducer.get_program(), String::from_utf8_lossy(&done.stderr)))?;
    }
    Ok([tally.metadata()?.len(), output.metadata()?.len()])
}
