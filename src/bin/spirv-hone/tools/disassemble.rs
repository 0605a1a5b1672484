//! `spirv-dis`.

use super::Tool;
use crate::batch::{self, Job};
use crate::flags::{Flag, OUTPUT, Settings, switch};
use crate::message::{Listing, Result, wants_color};
use crate::output::is_stream;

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
    let may_color = !settings.no_color && settings.output.as_deref().is_none_or(is_stream);
    options.color = may_color && (options.color || wants_color(&std::io::stdout()));
    let convert = &|words: &[u32], _: &mut _| {
        spirv_hone::disassemble_bytes(words, &options).map_err(|error| Listing::new(words).explain(&error))
    };
    let job = Job { reads: "spv", writes: Some("spvasm"), default_output: Some("-"), forces_env: false, convert };
    batch::run(settings, &job)
}
