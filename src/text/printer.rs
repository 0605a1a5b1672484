//! Writes one instruction's result, opcode and operands.

use std::ops::Range;

use super::Names;
use super::literal::NumberType;
use super::padded::{write_enumerant, write_opcode};
use super::spelling::{write_number, write_prefix, write_string_bytes, write_unsigned};
use crate::binary::{Definitions, Id, Inst, Module, set_bits, zero_bytes};
use crate::grammar::{Category, ExtSet, Kind, Op};

pub const GREY: &str = "\x1b[1;30m";
const RED: &str = "\x1b[31m";
const GREEN: &str = "\x1b[32m";
const YELLOW: &str = "\x1b[33m";
const BLUE: &str = "\x1b[34m";
pub const RESET: &str = "\x1b[0m";

#[derive(Clone, Copy)]
pub struct Printer<'a> {
    pub module: &'a Module<'a>,
    pub names: &'a Names,
    pub color: bool,
}

#[inline(always)]
pub fn write_spaces(out: &mut Vec<u8>, count: usize) {
    if count <= 16 { write_prefix(out, &[b' '; 16], count) } else { out.resize(out.len() + count, b' ') }
}

impl Printer<'_> {
    #[inline(always)]
    pub fn paint(&self, out: &mut Vec<u8>, color: &str) {
        if self.color {
            out.extend_from_slice(color.as_bytes());
        }
    }

    /// Every instruction on a line of its own, without colours.
    #[inline(never)]
    pub fn plain_lines(&self, out: &mut Vec<u8>, indent: usize) {
        let printer = Printer { color: false, ..*self };
        for inst in &self.module.insts {
            printer.head(out, inst, indent, 0);
            printer.operands(out, inst, 0..inst.arg_range().len());
            out.push(b'\n');
        }
    }

    /// The opcode starts at column `indent` if the result leaves room, and then `nesting` further.
    #[inline]
    pub fn instruction(&self, out: &mut Vec<u8>, inst: &Inst, indent: usize, nesting: usize) {
        self.head(out, inst, indent, nesting);
        self.operands(out, inst, 0..self.module.args(inst).len());
    }

    /// The result, the opcode and the result type.
    #[inline(always)]
    pub fn head(&self, out: &mut Vec<u8>, inst: &Inst, indent: usize, nesting: usize) {
        // A missing result or type is written with a length of 0, as opcodes follow no pattern to branch on.
        let (has_result, has_type) = (inst.result != 0, inst.ty != 0);
        if has_result {
            self.paint(out, BLUE);
        }
        write_spaces(
            out,
            indent.saturating_sub(("% = ".len() + self.names.len(inst.result)) * usize::from(has_result)),
        );
        write_prefix(out, b"%", usize::from(has_result));
        self.names.write_if(out, inst.result, has_result);
        if has_result {
            self.paint(out, RESET);
        }
        write_prefix(out, b" =  ", " = ".len() * usize::from(has_result));
        if nesting > 0 {
            write_spaces(out, nesting);
        }
        write_opcode(out, inst.op);
        self.id_if(out, inst.ty, has_type);
    }

    /// Writes the operands that start in these words of [`Module::args`], each after a space.
    #[inline(always)]
    pub fn operands(&self, out: &mut Vec<u8>, inst: &Inst, words: Range<usize>) {
        let (args, kinds) = (self.module.args(inst), self.module.arg_kinds(inst));
        let mut at = words.start;
        while at < words.end {
            let (word, kind) = (args[at], kinds[at]);
            at += if kind.is_id() {
                self.id_if(out, word, true);
                1
            } else {
                self.other_operand(out, inst, &args[at..], &kinds[at..])
            };
        }
    }

    #[inline(always)]
    fn id_if(&self, out: &mut Vec<u8>, id: Id, is_present: bool) {
        if self.color && is_present {
            return out.extend(format!(" {YELLOW}{}{RESET}", self.names.display(id)).bytes());
        }
        write_prefix(out, b" %", 2 * usize::from(is_present));
        self.names.write_if(out, id, is_present);
    }

    /// Writes the operand at the start of `words`, and returns how many it takes.
    #[inline(never)]
    fn other_operand(&self, out: &mut Vec<u8>, inst: &Inst, words: &[u32], kinds: &[Kind]) -> usize {
        out.push(b' ');
        let len = match kinds[0] {
            Kind::LiteralInteger if !self.color => {
                write_unsigned(out, words[0]);
                1
            }
            Kind::LiteralString => self.string(out, words),
            kind if write_enumerant(out, kind, words[0]) => 1,
            kind => {
                let len = 1 + kinds[1..].iter().take_while(|&&kind| kind == Kind::Continued).count();
                self.literal(out, inst, kind, &words[..len]);
                len
            }
        };
        self.paint(out, RESET);
        len
    }

    #[inline(never)]
    fn literal(&self, out: &mut Vec<u8>, inst: &Inst, kind: Kind, words: &[u32]) {
        let (module, word) = (self.module, words[0]);
        match kind {
            Kind::LiteralInteger => self.number(out, words, Some(NumberType::U32)),
            Kind::LiteralFloat => self.number(out, words, Some(NumberType::F32)),
            Kind::LiteralContextDependentNumber => self.number(out, words, NumberType::of_literals(module, inst)),
            Kind::LiteralExtInstInteger => {
                self.paint(out, RED);
                // Other assemblers know the one instruction of NonSemantic.DebugBreak by its number alone.
                let set = module.ext_set(module.args(inst)[0]).filter(|&set| set != ExtSet::DebugBreak);
                match set.and_then(|set| set.instruction(word)) {
                    Some(instruction) => out.extend_from_slice(instruction.name.as_bytes()),
                    None => write_unsigned(out, word),
                }
            }
            Kind::LiteralSpecConstantOpInteger => {
                self.paint(out, RED);
                out.extend_from_slice(Op::from_code(word).map_or("", |op| &op.name()[2..]).as_bytes());
            }
            _ if word != 0 && kind.info().category == Category::Mask => {
                for bit in set_bits(word) {
                    out.extend_from_slice(kind.name_of(bit).as_bytes());
                    out.push(b'|');
                }
                out.pop();
            }
            _ => match kind.enumerant(word) {
                Some(enumerant) => out.extend_from_slice(enumerant.name.as_bytes()),
                None => write_number(out, words, None),
            },
        }
    }

    fn number(&self, out: &mut Vec<u8>, words: &[u32], ty: Option<NumberType>) {
        self.paint(out, RED);
        write_number(out, words, ty);
        self.paint(out, RESET);
    }

    /// Returns how many words it takes.
    fn string(&self, out: &mut Vec<u8>, words: &[u32]) -> usize {
        out.push(b'"');
        self.paint(out, GREEN);
        let (start, mut escapes) = (out.len(), 0);
        let len = write_string_bytes(out, words, |word| {
            escapes |=
                zero_bytes(word ^ u32::from_le_bytes([b'"'; 4])) | zero_bytes(word ^ u32::from_le_bytes([b'\\'; 4]));
            word
        });
        if escapes != 0 {
            escape(out, start);
        }
        self.paint(out, RESET);
        out.push(b'"');
        len
    }
}

#[cold]
fn escape(out: &mut Vec<u8>, start: usize) {
    for byte in out.split_off(start) {
        out.extend(matches!(byte, b'"' | b'\\').then_some(b'\\'));
        out.push(byte);
    }
}
