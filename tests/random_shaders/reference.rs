//! SPIRV-Tools' programs, as a control on the generator and the interpreter.

use std::fs;
use std::path::Path;
use std::process::Command;

use spirv_hone::ValidatorOptions;

use crate::Result;

/// Not `-O`, whose unroller drops the last run of a loop's header.
const PASSES: [&str; 10] = [
    "--eliminate-dead-branches",
    "--inline-entry-points-exhaustive",
    "--private-to-local",
    "--scalar-replacement",
    "--ssa-rewrite",
    "--ccp",
    "--simplify-instructions",
    "--redundancy-elimination",
    "--if-conversion",
    "--eliminate-dead-code-aggressive",
];

/// Validates and optimizes with the installation at `SPIRV_TOOLS_PREFIX`.
pub fn optimize(words: &[u32], rules: &ValidatorOptions) -> Result<Vec<u32>> {
    let prefix = std::env::var_os("SPIRV_TOOLS_PREFIX").expect("SPIRV_TOOLS_PREFIX is set");
    let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("control-{}.spv", std::process::id()));
    fs::write(&file, words.iter().flat_map(|word| word.to_ne_bytes()).collect::<Vec<u8>>())?;
    let run = |program: &str, arguments: &[&str]| -> Result<()> {
        let mut command = Command::new(Path::new(&prefix).join("bin").join(program));
        command.arg(&file).args(rules.before_hlsl_legalization.then_some("--before-hlsl-legalization"));
        let output = command.args(arguments).output()?;
        let messages = String::from_utf8_lossy(&output.stderr);
        if output.status.success() { Ok(()) } else { Err(format!("{program}, {}: {messages}", output.status).into()) }
    };
    run("spirv-val", &["--target-env", "vulkan1.2"])?;
    run("spirv-opt", &[&["--target-env=vulkan1.2", "-o", file.to_str().unwrap()], &PASSES[..]].concat())?;
    let bytes = fs::read(&file)?;
    fs::remove_file(file)?;
    Ok(bytes.as_chunks().0.iter().copied().map(u32::from_ne_bytes).collect())
}
