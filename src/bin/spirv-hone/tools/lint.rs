//! `spirv-lint`.

use spirv_hone::toolbox::lint;

use super::Tool;
use super::validate::RULES;
use crate::batch::{self, Job, Outcome};
use crate::flags::{Flag, Settings, switch};
use crate::message::{Listing, Result, Severity};

pub const TOOL: Tool = Tool {
    name: "lint",
    about: "Warns of valid code that works on some GPUs alone.",
    usage: "[options] [<input>]",
    details: "Finds derivatives and barriers under control flow that differs between invocations, and descriptor indexes \
              that differ without NonUniform. Reads a file, standard input ('-', the default), or every .spv file under a folder.",
    flags: &[FLAGS, RULES, batch::FLAGS],
    takes_passes: false,
    joins_inputs: false,
    run,
};

const FLAGS: &[Flag] =
    &[switch("--strict", "Makes each finding an error, so that the exit status shows it.", |s| s.strict = true)];

fn run(settings: &Settings) -> Result<bool> {
    let severity = if settings.strict { Severity::Error } else { Severity::Warning };
    let convert = &|words: &[u32], outcome: &mut Outcome| {
        let listing = Listing::new(words);
        let findings = lint(words, settings.env(), &settings.optimize).map_err(|error| listing.explain(&error))?;
        outcome.messages.extend(findings.into_iter().map(|finding| listing.report(severity, finding)));
        Ok(Vec::new())
    };
    batch::run(settings, &Job { reads: "spv", writes: None, default_output: None, forces_env: false, convert })
}
