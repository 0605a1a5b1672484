//! `spirv-dis`.

use spirv_hone::{DisassembleOptions, disassemble_bytes};

use super::Tool;
use crate::batch::{self, Job};
use crate::flags::{Flag, OUTPUT, Settings, switch};
use crate::message::{Listing, Result};
use crate::output::is_stream;
use crate::terminal::{Screen, escaped, is_command};

pub const TOOL: Tool = Tool {
    name: "dis",
    about: "Turns a SPIR-V module into assembly.",
    usage: "[options] [<input>] [-o <output>]",
    details: "Reads a file, standard input ('-', the default), or every .spv file under a folder. Writes to standard \
              output unless told otherwise.",
    flags: &[OUTPUT, FLAGS, batch::FLAGS],
    takes_passes: false,
    joins_inputs: false,
    run,
};

const FLAGS: &[Flag] = &[
    switch("--color", "Colours standard output even if it is not a terminal.", |s| s.disassemble.color = true),
    switch("--no-color", "Colours nothing, whatever else is asked.", |s| s.no_color = true),
    switch("--no-indent", "Starts each line at the margin, rather than lining up the opcodes.", |s| s.no_indent = true),
    switch("--no-header", "Leaves out the comments that show the header.", |s| s.disassemble.no_header = true),
    switch("--raw-id", "Writes each id as its number, not as a name.", |s| s.raw_id = true),
    switch("--nested-indent", "Indents each block by its nesting.", |s| s.disassemble.nested_indent = true),
    switch("--reorder-blocks", "Writes blocks in the order that control flow reads, not the binary's.", |s| {
        s.disassemble.reorder_blocks = true;
    }),
    switch("--offsets", "Ends each line with its byte offset.", |s| s.disassemble.byte_offsets = true),
    switch("--comment", "Adds headings, and each id's decorations.", |s| s.disassemble.comments = true),
    switch("--handle-unknown-opcodes", "Writes an instruction that the grammar lacks as OpUnknown and words.", |s| {
        s.disassemble.handle_unknown_opcodes = true;
    }),
];

fn run(settings: &Settings) -> Result<bool> {
    let mut options = settings.disassemble.clone();
    (options.indent, options.friendly_names) = (!settings.no_indent, !settings.raw_id);
    let is_printed = settings.output.as_deref().is_none_or(is_stream);
    let screen = if is_printed { Screen::of(&std::io::stdout()) } else { Screen::None };
    options.color = is_printed && !settings.no_color && (options.color || screen == Screen::Color);
    let convert = &|words: &[u32], _: &mut _| {
        let text =
            if screen == Screen::None { disassemble_bytes(words, &options) } else { for_terminal(words, &options) };
        text.map_err(|error| Listing::new(words).explain(&error))
    };
    let job = Job { reads: "spv", writes: Some("spvasm"), default_output: Some("-"), forces_env: false, convert };
    batch::run(settings, &job)
}

/// A module whose strings would act on the terminal is shown with them escaped. That would escape colours too.
fn for_terminal(words: &[u32], options: &DisassembleOptions) -> spirv_hone::Result<Vec<u8>> {
    let mut plain = options.clone();
    plain.color = false;
    let bytes = disassemble_bytes(words, &plain)?;
    match str::from_utf8(&bytes) {
        Ok(text) if !text.replace("\r\n", "").contains(is_command) => disassemble_bytes(words, options),
        _ => Ok(escaped(&String::from_utf8_lossy(&bytes)).into()),
    }
}
