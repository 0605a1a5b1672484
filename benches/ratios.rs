//! Prints our speed and output size as ratios to an installed SPIRV-Tools.
//!
//! `cargo bench --bench ratios -- PREFIX [FOLDER]`, where FOLDER holds `.spv` files.

#[path = "../tests/support/c.rs"]
mod c;
#[path = "../tests/support/files.rs"]
mod files;

use std::env::consts::DLL_SUFFIX;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

/// One library's result for one task on one module. A negative size is a failure.
#[derive(Clone, Copy)]
struct Measure {
    seconds: f64,
    bytes: f64,
}

/// Ours, then theirs.
type Pair = [Measure; 2];

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    // `cargo test --all-targets` starts benchmarks too, without this flag.
    if !arguments.iter().any(|argument| argument == "--bench") {
        return ExitCode::SUCCESS;
    }
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).filter(|&word| word != "--bench").collect();
    let outcome = match arguments[..] {
        [prefix] => compare(prefix.as_ref(), "examples/shaders".as_ref()),
        [prefix, folder] => compare(prefix.as_ref(), folder.as_ref()),
        _ => Err("usage: cargo bench --bench ratios -- SPIRV_TOOLS_PREFIX [FOLDER]".into()),
    };
    outcome.inspect_err(|problem| eprintln!("{problem}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn find_library(prefix: &Path) -> Result<PathBuf, String> {
    let name = format!("libSPIRV-Tools-opt{DLL_SUFFIX}");
    let mut candidates = ["lib", "lib64", ""].into_iter().map(|folder| prefix.join(folder).join(&name));
    candidates.find(|path| path.exists()).ok_or(format!("{} has no lib/{name}", prefix.display()))
}

fn compare(prefix: &Path, folder: &Path) -> Result<(), String> {
    let theirs = find_library(prefix)?;
    let modules = if folder.is_dir() { files::files(folder, "spv") } else { Vec::new() };
    let driver = c::compile("benches/driver.c", "-ldl".as_ref());
    let mut tasks: Vec<(String, Vec<Pair>)> = Vec::new();
    for module in &modules {
        // One process for each module, so that a crash in either library costs that module alone.
        let output = Command::new(&driver).arg(c::shared_library()).arg(&theirs).arg(module).output().unwrap();
        if !output.status.success() {
            eprintln!("{}: {} {}", module.display(), output.status, String::from_utf8_lossy(&output.stderr));
            continue;
        }
        for (index, line) in String::from_utf8_lossy(&output.stdout).lines().enumerate() {
            let (task, numbers) = line.split_once(' ').unwrap();
            let numbers: Vec<f64> = numbers.split(' ').map(|number| number.parse().unwrap()).collect();
            if index == tasks.len() {
                tasks.push((task.into(), Vec::new()));
            }
            tasks[index].1.push([0, 2].map(|at| Measure { seconds: numbers[at], bytes: numbers[at + 1] }));
        }
    }
    let measured = tasks.first().ok_or(format!("{} has no valid .spv file to measure", folder.display()))?.1.len();
    println!("{measured} of {} modules measured, against {}", modules.len(), theirs.display());
    println!("Speed is their time over ours, and size is our bytes over theirs.\n");
    println!(
        "{:<10} {:>12} {:>12} {:>12} {:>16}",
        "task", "mean speed", "total speed", "total size", "failed (theirs)"
    );
    tasks.iter().for_each(|(task, pairs)| print_row(task, pairs));
    Ok(())
}

fn print_row(task: &str, pairs: &[Pair]) {
    let [failed, they_failed] = [0, 1].map(|side| pairs.iter().filter(|pair| pair[side].bytes < 0.0).count());
    let pairs: Vec<&Pair> = pairs.iter().filter(|pair| pair.iter().all(|side| side.bytes >= 0.0)).collect();
    let sum = |value: fn(&Pair) -> f64| pairs.iter().copied().map(value).sum::<f64>();
    let geometric_mean = (sum(|[ours, theirs]| (theirs.seconds / ours.seconds).ln()) / pairs.len() as f64).exp();
    let speed = sum(|[_, theirs]| theirs.seconds) / sum(|[ours, _]| ours.seconds);
    let size = sum(|[ours, _]| ours.bytes) / sum(|[_, theirs]| theirs.bytes);
    let size = if size.is_nan() { "-".into() } else { format!("{size:.3}") };
    println!(
        "{task:<10} {geometric_mean:>11.1}x {speed:>11.1}x {size:>12} {:>16}",
        format!("{failed} ({they_failed})")
    );
}
