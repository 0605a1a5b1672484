//! `spirv-as`.

use super::Tool;
use crate::batch::{self, Job};
use crate::flags::{Flag, OUTPUT, Settings, switch};
use crate::message::Result;
use crate::output::module_bytes;

pub const TOOL: Tool = Tool {
    name: "as",
    about: "Turns SPIR-V assembly into a binary.",
    usage: "[options] [<input>] [-o <output>]",
    details: "Reads a file, standard input ('-', the default), or every .spvasm file under a folder. Writes out.spv \
              unless told otherwise. Without --target-env, a leading '; Version: 1.3' comment sets the version.",
    flags: &[OUTPUT, FLAGS, batch::FLAGS],
    takes_passes: false,
    joins_inputs: false,
    run,
};

const FLAGS: &[Flag] = &[switch("--preserve-numeric-ids", "Gives %12 the id 12. Other names fill the gaps.", |s| {
    s.assemble.preserve_numeric_ids = true;
})];

fn run(settings: &Settings) -> Result<bool> {
    let convert = &|words: &[u32], _: &mut _| Ok(module_bytes(words));
    let job = Job { reads: "spvasm", writes: Some("spv"), default_output: Some("out.spv"), forces_env: true, convert };
    batch::run(settings, &job)
}
