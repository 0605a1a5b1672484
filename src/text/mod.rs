//! The assembler, the disassembler and friendly names.

mod assembler;
pub(crate) mod blocks;
pub(crate) mod disassembler;
mod keywords;
mod lexer;
mod literal;
mod names;
mod padded;
mod plain_lines;
pub(crate) mod printer;
mod spelling;
mod symbols;
mod word_table;

use crate::binary::{Inst, Module};
use crate::grammar::Kind;
use crate::{Result, TargetEnv};

pub(crate) use disassembler::keep_text;
pub(crate) use literal::{NumberType, parse_number};
pub(crate) use names::Names;

/// How [`assemble`] reads its text.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct AssembleOptions {
    /// `%12` gets id 12.
    pub preserve_numeric_ids: bool,
}

/// How [`disassemble`] lays out its text. The default is a header and one plain line for each instruction.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DisassembleOptions {
    /// Colours the text with terminal escapes.
    pub color: bool,
    /// Lines up the opcodes.
    pub indent: bool,
    /// Ends each line with the instruction's byte offset.
    pub byte_offsets: bool,
    /// Leaves out the comment that shows the header.
    pub no_header: bool,
    /// Names ids after their `OpName`, type or value.
    pub friendly_names: bool,
    /// Adds section headings, and shows each id's decorations beside it.
    pub comments: bool,
    /// Indents blocks by their nesting.
    pub nested_indent: bool,
    /// Prints blocks in the order of the structured control flow.
    pub reorder_blocks: bool,
    /// Prints an instruction that the grammar lacks as raw words, rather than failing.
    pub handle_unknown_opcodes: bool,
}

/// Turns assembly text into a module.
pub fn assemble(text: impl AsRef<[u8]>, env: TargetEnv, options: &AssembleOptions) -> Result<Vec<u32>> {
    assembler::assemble(text.as_ref(), env, options)
}

/// Turns a module into assembly text. Bytes of its strings that are not UTF-8 are replaced.
pub fn disassemble(words: &[u32], options: &DisassembleOptions) -> Result<String> {
    disassemble_bytes(words, options).map(into_string)
}

/// As [`disassemble`], with every string's bytes as they are.
pub fn disassemble_bytes(words: &[u32], options: &DisassembleOptions) -> Result<Vec<u8>> {
    disassembler::disassemble(words, options)
}

/// One instruction on one line, for messages.
pub(crate) fn instruction_text(module: &Module, inst: &Inst, names: &Names) -> String {
    // Many errors can be about one instruction, so a huge one is cut between two operands.
    const MOST_WORDS: usize = 256;
    const CUT_WORDS: usize = 64;
    let kinds = module.arg_kinds(inst);
    let end = match kinds.len() {
        all @ ..=MOST_WORDS => all,
        _ => kinds[..=CUT_WORDS].iter().rposition(|&kind| kind != Kind::Continued).unwrap_or(0),
    };
    let (printer, mut line) = (printer::Printer { module, names, color: false }, Vec::new());
    printer.head(&mut line, inst, 0, 0);
    printer.operands(&mut line, inst, 0..end);
    if end < kinds.len() {
        line.extend_from_slice(b" ...");
    }
    into_string(line)
}

fn into_string(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap_or_else(|e| String::from_utf8_lossy(e.as_bytes()).into())
}
