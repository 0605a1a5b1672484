//! SPIRV-Tools' programs, as a control on the generator and the interpreter.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::Result;

/// Runs a program of the installation at `SPIRV_TOOLS_PREFIX` on a module, and gives what it writes.
pub fn run(program: &str, arguments: &[&str], words: &[u32]) -> Result<Vec<u32>> {
    let prefix = std::env::var_os("SPIRV_TOOLS_PREFIX").expect("SPIRV_TOOLS_PREFIX is set");
    let mut command = Command::new(Path::new(&prefix).join("bin").join(program));
    command.args(arguments).arg("-");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    child.stdin.take().unwrap().write_all(&words.iter().flat_map(|word| word.to_ne_bytes()).collect::<Vec<u8>>())?;
    let output = child.wait_with_output()?;
    if !output.status.success() {
        return Err(format!("{program} fails: {}", String::from_utf8_lossy(&output.stderr).trim()).into());
    }
    Ok(output.stdout.as_chunks().0.iter().copied().map(u32::from_ne_bytes).collect())
}
