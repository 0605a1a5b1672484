//! `spirv-cfg`.

use spirv_hone::toolbox::{Contents, graph};

use super::Tool;
use crate::batch::{self, Job};
use crate::flags::{Flag, OUTPUT, Settings, switch};
use crate::message::{Listing, Result};

pub const TOOL: Tool = Tool {
    name: "cfg",
    about: "Writes a module's control flow for Graphviz.",
    usage: "[options] [<input>] [-o <output>]",
    details: "Reads a file, standard input ('-', the default), or every .spv file under a folder. Writes to standard \
              output unless told otherwise. 'dot -Tsvg' draws the result.",
    flags: &[OUTPUT, FLAGS, batch::FLAGS],
    takes_passes: false,
    joins_inputs: false,
    run,
};

const FLAGS: &[Flag] =
    &[switch("--instructions", "Shows the code of each block.", |s| s.contents = Contents::Instructions)];

fn run(settings: &Settings) -> Result<bool> {
    let convert = &|words: &[u32], _: &mut _| {
        graph(words, settings.contents).map(String::into_bytes).map_err(|error| Listing::new(words).explain(&error))
    };
    batch::run(
        settings,
        &Job { reads: "spv", writes: Some("dot"), default_output: Some("-"), forces_env: false, convert },
    )
}
