//! Compiles the C programs of `capi-tests/` against the shared library, and runs them.

#[path = "support/c.rs"]
mod c;
mod support;

use std::path::{Path, PathBuf};
use std::process::Command;

fn compile(name: &str) -> PathBuf {
    let library = c::shared_library();
    let library = if cfg!(target_env = "msvc") { library.with_extension("dll.lib") } else { library };
    c::compile(&format!("capi-tests/{name}.c"), library.as_ref())
}

fn run(program: &Path, arguments: &[PathBuf]) {
    let folder = c::shared_library().with_file_name("");
    c::output(Command::new(program).args(arguments).env("LD_LIBRARY_PATH", &folder).env("DYLD_LIBRARY_PATH", &folder));
}

#[test]
fn fixtures_hold_through_the_c_api() {
    let program = compile("fixtures");
    run(&program, &[vec!["--wrong".into()], support::files("tests/harness", "spvasm")].concat());
    // Command lines are short on Windows.
    support::fixtures().chunks(100).for_each(|files| run(&program, files));
}

#[test]
fn bad_input_gets_an_error_that_names_the_cause() {
    run(&compile("bad_input"), &[]);
}

#[test]
fn parsing_environments_and_extensions_work() {
    run(&compile("api"), &[]);
}

#[test]
fn a_client_can_write_passes() {
    run(&compile("custom_passes"), &[]);
}

#[test]
fn the_hosts_float_state_is_neither_used_nor_changed() {
    run(&compile("float_state"), &[]);
}
