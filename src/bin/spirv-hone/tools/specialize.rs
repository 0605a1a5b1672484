//! `spirv-hone specialize`.

use spirv_hone::{MapEntry, Specializer};

use super::{Tool, validate};
use crate::batch::{self, Job, Outcome};
use crate::flags::{Flag, OUTPUT, Settings, number, switch, value};
use crate::message::{Listing, Message, Result};
use crate::output::module_bytes;

pub const TOOL: Tool = Tool {
    name: "specialize",
    about: "Freezes specialization constants, and removes the code that their values turn off.",
    usage: "[options] [--set <id>=<value>]... [<input>] -o <output>",
    details: "A constant that is not set keeps its default. The interface and the bindings do not change.",
    flags: &[OUTPUT, FLAGS, batch::FLAGS, validate::RULES],
    takes_passes: false,
    joins_inputs: false,
    run,
};

const FLAGS: &[Flag] = &[
    switch("--validate-result", "Fails if the values make the module invalid.", |s| s.validate_result = true),
    value("--set", " <id>=<value>", "Gives the constant with that SpecId a number, true or false.", |s, pair| {
        let pair = pair.to_string_lossy();
        let (id, text) = pair.split_once('=').ok_or_else(|| Message::error(format!("'{pair}' is not <id>=<value>")))?;
        s.constants.push((number(id.as_ref())?, text.into()));
        Ok(())
    }),
];

fn run(settings: &Settings) -> Result<bool> {
    let convert = &|words: &[u32], _: &mut Outcome| specialize(settings, words);
    batch::run(settings, &Job { reads: "spv", writes: Some("spv"), default_output: None, forces_env: false, convert })
}

fn specialize(settings: &Settings, words: &[u32]) -> Result<Vec<u8>> {
    let mut specializer = Specializer::new(words, settings.env(), &settings.optimize)
        .map_err(|error| Listing::new(words).explain(&error))?;
    specializer.validate_results(settings.validate_result);
    let (mut entries, mut data) = (Vec::new(), Vec::new());
    for &(constant_id, ref text) in &settings.constants {
        let bytes = specializer.encode(constant_id, text).map_err(|error| Message::error(error.message()))?;
        entries.push(MapEntry { constant_id, offset: data.len() as u32, size: bytes.len() });
        data.extend(bytes);
    }
    let specialized = specializer.specialize(&entries, &data).map_err(|error| Message::error(error.message()))?;
    Ok(module_bytes(&specialized))
}
