//! The table of tools.

mod assemble;
mod cfg;
mod diff;
mod disassemble;
mod link;
mod lint;
pub mod objdump;
mod optimize;
mod pipeline;
pub mod reduce;
mod specialize;
mod validate;

use crate::flags::{Flag, Settings};
use crate::message::Result;

pub struct Tool {
    /// The subcommand, and what follows `spirv-` in the tool's own name.
    pub name: &'static str,
    pub about: &'static str,
    pub usage: &'static str,
    pub details: &'static str,
    pub flags: &'static [&'static [Flag]],
    pub takes_passes: bool,
    /// Whether several inputs make one output.
    pub joins_inputs: bool,
    /// Says whether every input succeeded.
    pub run: fn(&Settings) -> Result<bool>,
}

/// How the command line picked a tool.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Invocation {
    /// As in `spirv-opt`.
    OwnName,
    /// As in `spirv-hone opt`.
    Subcommand,
}

pub const TOOLS: &[Tool] = &[
    optimize::TOOL,
    validate::TOOL,
    assemble::TOOL,
    disassemble::TOOL,
    link::TOOL,
    specialize::TOOL,
    pipeline::TOOL,
    diff::TOOL,
    reduce::TOOL,
    lint::TOOL,
    cfg::TOOL,
    objdump::TOOL,
];
