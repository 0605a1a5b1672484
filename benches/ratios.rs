//! Prints our speed and output size as ratios to an installed SPIRV-Tools.
//!
//! `cargo bench --bench ratios -- PREFIX [FOLDER [FLAG...]]`, where FOLDER holds `.spv` files, and the flags are a list of
//! passes. `OURS` in the environment names another build of our library, such as an archive's.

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
        [prefix] => compare(prefix.as_ref(), "examples/shaders".as_ref(), &[]),
        [prefix, folder, ref list @ ..] => compare(prefix.as_ref(), folder.as_ref(), list),
        _ => Err("usage: cargo bench --bench ratios -- SPIRV_TOOLS_PREFIX [FOLDER [FLAG...]]".into()),
    };
    outcome.inspect_err(|problem| eprintln!("{problem}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn find_library(prefix: &Path) -> Result<PathBuf, String> {
    let name = format!("libSPIRV-Tools-opt{DLL_SUFFIX}");
    let mut candidates = ["lib", "lib64", ""].into_iter().map(|folder| prefix.join(folder).join(&name));
    candidates.find(|path| path.exists()).ok_or(format!("{} has no lib/{name}", prefix.display()))
}

fn compare(prefix: &Path, folder: &Path, list: &[&str]) -> Result<(), String> {
    let theirs = find_library(prefix)?;
    let ours = std::env::var_os("OURS").map_or_else(c::shared_library, PathBuf::from);
    let mut modules = if folder.is_dir() { files::files(folder, "spv") } else { Vec::new() };
    modules.sort_by_cached_key(|module| std::cmp::Reverse(module.metadata().map_or(0, |file| file.len())));
    let driver = c::compile("benches/driver.c", "-ldl".as_ref());
    let mut tasks: Vec<(String, Vec<Pair>)> = Vec::new();
    for module in &modules {
        // One process for each module, so that a crash in either library costs that module alone.
        let output = Command::new(&driver).args([&ours, &theirs, module]).args(list).output().unwrap();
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
    print_cells(
        ["task", "mean speed", "largest tenth", "total speed", "mean size", "failed (theirs)"].map(String::from),
    );
    tasks.iter().for_each(|(task, pairs)| print_row(task, pairs));
    Ok(())
}

fn print_cells([task, cells @ ..]: [String; 6]) {
    println!("{task:<10}{}", cells.map(|cell| format!("{cell:>16}")).concat());
}

/// The largest modules come first.
fn print_row(task: &str, pairs: &[Pair]) {
    let [failed, they_failed] = [0, 1].map(|side| pairs.iter().filter(|pair| pair[side].bytes < 0.0).count());
    let pairs: Vec<&Pair> = pairs.iter().filter(|pair| pair.iter().all(|side| side.bytes >= 0.0)).collect();
    let mean = |count: usize, ratio: fn(&Pair) -> f64| {
        (pairs.iter().take(count).map(|pair| ratio(pair).ln()).sum::<f64>() / count as f64).exp()
    };
    let speed = |count: usize| format!("{:.1}x", mean(count, |[ours, theirs]| theirs.seconds / ours.seconds));
    let [our_time, their_time] = [0, 1].map(|side| pairs.iter().map(|pair| pair[side].seconds).sum::<f64>());
    let size = mean(pairs.len(), |[ours, theirs]| ours.bytes / theirs.bytes);
    print_cells([
        task.into(),
        speed(pairs.len()),
        speed(pairs.len().div_ceil(10)),
        format!("{:.1}x", their_time / our_time),
        if size.is_nan() { "-".into() } else { format!("{size:.3}") },
        format!("{failed} ({they_failed})"),
    ]);
}
