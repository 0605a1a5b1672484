//! Words to assembly text: the header, the layout of lines, and comments.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::printer::{GREY, Printer, RESET, write_spaces};
use super::spelling::write_unsigned;
use super::{DisassembleOptions, Names, blocks, plain_lines};
use crate::Result;
use crate::binary::{Header, Id, Inst, Module};
use crate::grammar::{Class, Op, VENDORS};
use crate::support::spare::{Spare, shelve};

pub const OPCODE_COLUMN: usize = 15;
const LEAST_COMMENT_COLUMN: usize = 50;
/// A comment further right than this does not push the next ones along.
const MOST_SHARED_COMMENT_COLUMN: usize = 256;
const SPACES_PER_DEPTH: usize = 2;

/// The memory of a text that the client has freed.
#[derive(Default)]
struct Freed(Vec<u8>);

shelve!(Freed);

/// Keeps the memory of a text for the next one, if it is small: a client may hold that, spare capacity included.
pub fn keep_text(text: Vec<u8>) {
    if (1..=1 << 16).contains(&text.capacity()) {
        Freed(text).keep(0);
    }
}

struct Disassembler<'a> {
    printer: Printer<'a>,
    options: &'a DisassembleOptions,
    out: Vec<u8>,
    indent: usize,
    /// The offsets of the instructions that the grammar lacks and that are still to be written.
    unknown: &'a [usize],
    headings: Vec<&'static str>,
    /// The text of each id's decorations so far, each after a comma.
    decorations: FxHashMap<Id, Vec<u8>>,
    comment: Vec<u8>,
    /// Comments on consecutive lines line up.
    comment_column: usize,
}

pub fn disassemble(words: &[u32], options: &DisassembleOptions) -> Result<Vec<u8>> {
    let mut module = Module::read_header(words)?;
    let mut unknown = Vec::new();
    module.read_instructions_or_skip(options.handle_unknown_opcodes.then_some(&mut unknown))?;
    let names = if options.friendly_names { Names::new(&module) } else { Names::numbers_of(&module) };
    let Freed(mut out) = Freed::take();
    out.clear();
    out.reserve_exact(words.len() * 16 + 256 + plain_lines::SPARE_ROOM);
    let mut disassembler = Disassembler {
        printer: Printer { module: &module, names: &names, color: options.color },
        options,
        out,
        indent: if options.indent { OPCODE_COLUMN } else { 0 },
        unknown: &unknown,
        headings: Vec::new(),
        decorations: FxHashMap::default(),
        comment: Vec::new(),
        comment_column: 0,
    };
    if !options.no_header {
        write_header(&mut disassembler.out, module.header);
    }
    disassembler.module();
    Ok(disassembler.out)
}

pub fn write_header(out: &mut Vec<u8>, Header { version, generator, bound, schema }: Header) {
    let [_, major, minor, _] = version.to_be_bytes();
    let (tool_number, tool_version) = (generator >> 16, generator & 0xFFFF);
    let field = |out: &mut Vec<u8>, label: &[u8], number: u32| {
        out.extend_from_slice(label);
        write_unsigned(out, number);
    };
    field(out, b"; SPIR-V\n; Version: ", major.into());
    field(out, b".", minor.into());
    out.extend_from_slice(b"\n; Generator: ");
    // Numbers are handed out in order, so a row is nearly always at its own.
    match VENDORS.get(tool_number as usize).into_iter().chain(VENDORS).find(|row| u32::from(row.0) == tool_number) {
        Some((_, vendor, tool)) => {
            out.extend_from_slice(vendor.as_bytes());
            out.extend((!tool.is_empty()).then_some(b' '));
            out.extend_from_slice(tool.as_bytes());
        }
        None => {
            field(out, b"Unknown(", tool_number);
            out.push(b')');
        }
    }
    field(out, b"; ", tool_version);
    field(out, b"\n; Bound: ", bound);
    field(out, b"\n; Schema: ", schema);
    out.push(b'\n');
}

/// The length of a line without its colours.
fn visible_len(line: &[u8]) -> usize {
    let mut pieces = line.split(|&byte| byte == 0x1B);
    let plain = pieces.next().map_or(0, <[u8]>::len);
    plain + pieces.map(|piece| piece.iter().skip_while(|&&byte| byte != b'm').skip(1).count()).sum::<usize>()
}

impl Disassembler<'_> {
    #[inline(never)]
    fn module(&mut self) {
        let insts = &self.printer.module.insts;
        let by_blocks = self.options.nested_indent || self.options.reorder_blocks;
        if !(by_blocks || self.options.comments || self.options.byte_offsets || self.options.color)
            && self.unknown.is_empty()
        {
            return plain_lines::write(&mut self.out, &self.printer, self.options.indent);
        }
        let mut at = 0;
        while let Some(inst) = insts.get(at) {
            if by_blocks && inst.op == Op::Label {
                let len = insts[at..].iter().take_while(|inst| inst.op != Op::FunctionEnd).count();
                self.body(at..at + len);
                at += len;
            } else {
                self.line(inst, 0);
                at += 1;
            }
        }
        self.unknown_before(usize::MAX);
    }

    fn body(&mut self, body: Range<usize>) {
        let module = self.printer.module;
        let (blocks, mut order) = blocks::arrange(module, body);
        // An unknown instruction may be a branch, and is written by its place in the binary.
        if !self.options.reorder_blocks || !self.unknown.is_empty() {
            order.sort_unstable();
        }
        let step = if self.options.nested_indent { SPACES_PER_DEPTH } else { 0 };
        for block in order.into_iter().map(|at| &blocks[at]) {
            for inst in &module.insts[block.insts.clone()] {
                self.line(inst, step * (block.depth.unwrap_or(0) + usize::from(inst.op != Op::Label)));
            }
        }
    }

    fn line(&mut self, inst: &Inst, nesting: usize) {
        if !self.unknown.is_empty() {
            self.unknown_before(inst.offset());
        }
        if self.options.comments {
            self.heading(inst);
        }
        if self.options.nested_indent && inst.op == Op::Label {
            self.out.push(b'\n');
        }
        let start = self.out.len();
        self.printer.instruction(&mut self.out, inst, self.indent, nesting);
        if self.options.comments || self.options.byte_offsets {
            self.comment(inst, start);
        }
        self.out.push(b'\n');
    }

    fn unknown_before(&mut self, offset: usize) {
        while let Some((&at, rest)) = self.unknown.split_first().filter(|&(&at, _)| at < offset) {
            (self.unknown, self.comment_column) = (rest, 0);
            let words = &self.printer.module.words[at..];
            let (code, len) = (words[0] & 0xFFFF, words[0] as usize >> 16);
            write_spaces(&mut self.out, self.indent);
            self.out.extend(format!("OpUnknown({code}, {len})").bytes());
            for &word in &words[1..len] {
                self.out.push(b' ');
                write_unsigned(&mut self.out, word);
            }
            self.out.extend_from_slice(b"  ; note: ID bound may be incorrect after reassembly\n");
        }
    }

    fn heading(&mut self, inst: &Inst) {
        let heading = match (inst.op, inst.op.class()) {
            (Op::Function, _) => "Function ",
            (Op::DecorationGroup | Op::TypeForwardPointer, _) => return,
            (_, Class::Debug) => "Debug Information",
            (_, Class::Annotation) => "Annotations",
            (op, _) if op.is_type() => "Types, variables and constants",
            _ => return,
        };
        if inst.op != Op::Function {
            if self.headings.contains(&heading) {
                return;
            }
            self.headings.push(heading);
        } else if self.options.nested_indent {
            self.out.push(b'\n');
        }
        self.out.push(b'\n');
        write_spaces(&mut self.out, self.indent);
        self.out.extend("; ".bytes().chain(heading.bytes()));
        if inst.op == Op::Function {
            self.printer.names.write(&mut self.out, inst.result);
        }
        self.out.push(b'\n');
    }

    /// Ends the line that began at `start` with whatever there is to say about it.
    fn comment(&mut self, inst: &Inst, start: usize) {
        let (printer, comment) = (self.printer, &mut self.comment);
        comment.clear();
        if self.options.byte_offsets {
            comment.extend_from_slice(b", ");
            printer.paint(comment, GREY);
            let offset = inst.offset() * 4;
            comment.extend_from_slice(b"0x");
            comment.extend((0..8).rev().map(|digit| b"0123456789abcdef"[offset >> (4 * digit) & 15]));
            printer.paint(comment, RESET);
        }
        if self.options.comments {
            match inst.op {
                Op::Name => {
                    comment.extend_from_slice(b", id %");
                    write_unsigned(comment, printer.module.args(inst)[0]);
                }
                Op::Decorate => {
                    let decorations = self.decorations.entry(printer.module.args(inst)[0]).or_default();
                    decorations.push(b',');
                    printer.operands(decorations, inst, 1..printer.module.args(inst).len());
                }
                _ => comment.extend_from_slice(self.decorations.get(&inst.result).map_or(&[], Vec::as_slice)),
            }
        }
        let Some((_comma, text)) = comment.split_first() else {
            self.comment_column = 0;
            return;
        };
        let line = &self.out[start..];
        let len = if printer.color { visible_len(line) } else { line.len() };
        let column = self.comment_column.max(len + 2).max(LEAST_COMMENT_COLUMN).next_multiple_of(4);
        self.comment_column = column.min(MOST_SHARED_COMMENT_COLUMN);
        write_spaces(&mut self.out, column - len);
        self.out.push(b';');
        self.out.extend_from_slice(text);
    }
}
