//! Builds and runs small C programs, with whatever C compiler the machine has.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX, EXE_EXTENSION};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

/// What a command prints. It must succeed.
pub fn output(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot start {:?}: {error}", command.get_program()));
    let [out, err] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{:?}: {}\n{out}{err}", command.get_program(), output.status);
    out.into()
}

/// Cargo builds it beside the running test or benchmark.
pub fn shared_library() -> PathBuf {
    std::env::current_exe().unwrap().with_file_name(format!("{DLL_PREFIX}spirv_hone{DLL_SUFFIX}"))
}

/// Makes a program from one source file of the checkout and one library.
pub fn compile(source: &str, library: &OsStr) -> PathBuf {
    let (root, scratch) = (Path::new(env!("CARGO_MANIFEST_DIR")), Path::new(env!("CARGO_TARGET_TMPDIR")));
    let source = root.join(source);
    let program = scratch.join(source.file_name().unwrap()).with_extension(EXE_EXTENSION);
    let compiler = cc::Build::new()
        .target(env!("SPIRV_HONE_TARGET"))
        .host(env!("SPIRV_HONE_TARGET"))
        .out_dir(scratch)
        .opt_level(0)
        .debug(true)
        .cargo_metadata(false)
        .emit_rerun_if_env_changed(false)
        .std("c11")
        .include(root.join("include"))
        .get_compiler();
    let mut command = compiler.to_command();
    command.current_dir(scratch).arg(source).arg(library);
    if compiler.is_like_msvc() {
        command.arg(format!("/Fe{}", program.display()));
    } else {
        command.arg("-o").arg(&program);
    }
    output(&mut command);
    program
}
