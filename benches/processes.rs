//! Times whole runs of `spirv-opt -O` and `spirv-val`, one for each shader, beside an installed SPIRV-Tools.
//!
//! `cargo bench --bench processes -- PREFIX [FOLDER [OURS...]]`, where FOLDER holds `.spv` files. OURS are prefixes of
//! spirv-hone, such as an unpacked release archive, to time beside the program that Cargo has built.

#[path = "../tests/support/files.rs"]
mod files;

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

const ROUNDS: usize = 15;
/// Start-up is the time for this module. It gets more rounds, as there is only one of it.
const EMPTY_SHADER: &str = r#"OpCapability Shader OpMemoryModel Logical GLSL450 OpEntryPoint Vertex %main "main"
    %void = OpTypeVoid %fn = OpTypeFunction %void %main = OpFunction %void None %fn %entry = OpLabel OpReturn OpFunctionEnd"#;
const START_UP_ROUNDS: usize = 301;

fn main() -> ExitCode {
    let mut arguments: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    // `cargo test --all-targets` starts benchmarks too, without this flag.
    let Some(flag) = arguments.iter().position(|argument| argument == "--bench") else { return ExitCode::SUCCESS };
    arguments.remove(flag);
    let outcome = match &arguments[..] {
        [] => Err("usage: cargo bench --bench processes -- SPIRV_TOOLS_PREFIX [FOLDER [SPIRV_HONE_PREFIX...]]".into()),
        [theirs] => compare(theirs, "examples/shaders".as_ref(), &[]),
        [theirs, folder, ours @ ..] => compare(theirs, folder, ours),
    };
    outcome.inspect_err(|problem| eprintln!("{problem}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn compare(theirs: &Path, folder: &Path, ours: &[PathBuf]) -> Result<(), Box<dyn std::error::Error>> {
    let modules = if folder.is_dir() { files::files(folder, "spv") } else { Vec::new() };
    let scratch = tempfile::tempdir()?;
    let (empty, output) = (scratch.path().join("empty.spv"), scratch.path().join("out.spv"));
    let words = spirv_hone::assemble(EMPTY_SHADER, spirv_hone::TargetEnv::Vulkan1_0, &Default::default())?;
    std::fs::write(&empty, words.iter().flat_map(|word| word.to_ne_bytes()).collect::<Vec<u8>>())?;

    println!("Milliseconds, and their time over ours: geometric means of each shader's best time.");
    let mut names = vec!["SPIRV-Tools".to_string(), "Cargo's build".to_string()];
    names.extend(ours.iter().map(|prefix| prefix.display().to_string()));
    for tool in ["opt", "val"] {
        let commands = |module: &PathBuf| {
            let installed = |prefix: &Path| Command::new(prefix.join(format!("bin/spirv-{tool}{EXE_SUFFIX}")));
            let mut commands = vec![installed(theirs), Command::new(env!("CARGO_BIN_EXE_spirv-hone"))];
            commands[1].arg(tool);
            commands.extend(ours.iter().map(|prefix| installed(prefix)));
            for command in &mut commands {
                // Cargo's own folders on the library path would slow the loading of some programs and not of others.
                command.env_remove("LD_LIBRARY_PATH").arg(module).stderr(Stdio::null());
                if tool == "opt" {
                    command.arg("-O").arg("-o").arg(&output);
                }
            }
            commands
        };
        let start_up =
            best_times(commands(&empty), START_UP_ROUNDS, &output).ok_or(format!("a spirv-{tool} does not run"))?;
        let rows: Vec<Vec<f64>> =
            modules.iter().filter_map(|module| best_times(commands(module), ROUNDS, &output)).collect();
        if rows.is_empty() {
            return Err(format!("{} has no valid .spv file to measure", folder.display()).into());
        }
        let mean = |side: usize| (rows.iter().map(|row| row[side].ln()).sum::<f64>() / rows.len() as f64).exp();
        println!("\n{:>17} {:>17}   spirv-{tool}", "an empty shader", format!("{} shaders", rows.len()));
        for (side, name) in names.iter().enumerate() {
            let cell = |own: f64, theirs: f64| format!("{own:>9.2} {:>6.1}x", theirs / own);
            println!("{} {}   {name}", cell(start_up[side], start_up[0]), cell(mean(side), mean(0)));
        }
    }
    Ok(())
}

/// Runs the commands by turns, each with no `output` yet. `None` if one fails.
fn best_times(mut commands: Vec<Command>, rounds: usize, output: &Path) -> Option<Vec<f64>> {
    let mut times = vec![f64::INFINITY; commands.len()];
    let mut random = fastrand::Rng::with_seed(0);
    let mut turns: Vec<_> = commands.iter_mut().zip(&mut times).collect();
    for _ in 0..rounds {
        // A large program leaves the caches cold for the one that follows it.
        random.shuffle(&mut turns);
        for (command, best) in &mut turns {
            let _ = std::fs::remove_file(output);
            let start = Instant::now();
            command.status().ok().filter(|status| status.success())?;
            **best = best.min(start.elapsed().as_secs_f64() * 1e3);
        }
    }
    Some(times)
}
