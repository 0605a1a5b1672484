//! The command-line tools. One program is all of them: a subcommand picks one, or a file name such as `spirv-opt` does.

#![cfg_attr(all(unix, not(test)), no_main)]

mod batch;
mod flags;
mod input;
mod message;
mod output;
mod stats;
mod summary;
mod terminal;
mod tools;
#[cfg(unix)]
#[path = "../../ffi/tools_main.rs"]
mod tools_main;

use std::collections::VecDeque;
use std::ffi::OsString;
use std::path::Path;

use flags::{Request, Settings};
use message::{Message, Result};
use tools::{Invocation, TOOLS, Tool};

const VERSION: &str = concat!("spirv-hone ", env!("CARGO_PKG_VERSION"), ", with the flags of SPIRV-Tools 2026.4\n");

#[cfg(not(unix))]
fn main() -> std::process::ExitCode {
    exit_status(std::env::args_os().collect()).into()
}

fn exit_status(args: VecDeque<OsString>) -> u8 {
    let succeeded = run(args).inspect_err(|message| message.print(None)).unwrap_or(false);
    u8::from(!succeeded)
}

/// Says whether every input succeeded.
fn run(mut args: VecDeque<OsString>) -> Result<bool> {
    let program = args.pop_front().unwrap_or_default();
    let program = Path::new(&program).file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    // Toolchains add a prefix or a version to a program's name, and Windows passes it on in the case that was typed.
    if let Some(tool) = TOOLS.iter().find(|tool| program.contains(&format!("spirv-{}", tool.name))) {
        return run_tool(tool, args, Invocation::OwnName);
    }
    let command = args.pop_front().unwrap_or_default();
    match &*command.to_string_lossy() {
        "" => Err(Message::error(format!("no command given\n\n{}", overview().trim_end()))),
        "-h" | "--help" | "help" => output::print(&overview()).map(|()| true),
        "--version" => output::print(VERSION).map(|()| true),
        name if let Some(tool) = TOOLS.iter().find(|tool| tool.name == name) => {
            run_tool(tool, args, Invocation::Subcommand)
        }
        name => Err(flags::unknown("command", name, TOOLS.iter().map(|tool| tool.name.to_string()))),
    }
}

fn run_tool(tool: &Tool, args: VecDeque<OsString>, invocation: Invocation) -> Result<bool> {
    let has_own_name = invocation == Invocation::OwnName;
    let settings = Settings::parse(tool, args)?;
    match settings.request {
        Request::Help => output::print(&flags::help(tool, invocation))?,
        // SPIRV-Tools' `spirv-opt` prints its version on standard error, and scripts look for it there.
        Request::Version if tool.takes_passes && has_own_name => output::log(VERSION),
        Request::Version => output::print(VERSION)?,
        // A build script that gives these tools a second input has made a mistake, such as leaving out `-o`.
        Request::Run if settings.inputs.len() > 1 && has_own_name && !tool.joins_inputs => {
            let name = tool.name;
            return Err(Message::error(format!("spirv-{name} takes one input; 'spirv-hone {name}' takes several")));
        }
        Request::Run => return (tool.run)(&settings),
    }
    Ok(true)
}

fn overview() -> String {
    let commands: String = TOOLS.iter().map(|tool| format!("  {:<12}{}\n", tool.name, tool.about)).collect();
    format!(
        "Usage: spirv-hone <command> [options] [<input>...]\n\nCommands:\n{commands}\n\
         'spirv-hone <command> --help' lists a command's options.\n"
    )
}
