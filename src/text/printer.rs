//! Writes one instruction's result, opcode and operands.

use std::ops::Range;

use super::Names;
use super::literal::NumberType;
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

    /// The opcode starts at column `indent` if the result leaves room, and then `nesting` further.
    #[inline]
    pub fn instruction(&self, out: &mut Vec<u8>, inst: &Inst, indent: usize, nesting: usize) {
        self.head(out, inst, indent, nesting);
        self.operands(out, inst, 0..self.module.args(inst).len());
    }

    /// The result, the opcode and the result type.
    #[inline(never)]
    pub fn head(&self, out: &mut Vec<u8>, inst: &Inst, indent: usize, nesting: usize) {
        if inst.result == 0 {
            write_spaces(out, indent + nesting);
        } else {
            self.paint(out, BLUE);
            write_spaces(out, indent.saturating_sub("% = ".len() + self.names.len(inst.result)));
            out.push(b'%');
            self.names.write(out, inst.result);
            self.paint(out, RESET);
            out.extend_from_slice(b" = ");
            if nesting > 0 {
                write_spaces(out, nesting);
            }
        }
        out.extend_from_slice(inst.op.name().as_bytes());
        if inst.ty != 0 {
            self.id(out, inst.ty);
        }
    }

    /// Writes the operands that start in these words of [`Module::args`], each after a space.
    pub fn operands(&self, out: &mut Vec<u8>, inst: &Inst, words: Range<usize>) {
        let (args, kinds, mut at) = (self.module.args(inst), self.module.arg_kinds(inst), words.start);
        while at < words.end {
            at += self.operand(out, inst, &args[at..], &kinds[at..]);
        }
    }

    #[inline(never)]
    fn id(&self, out: &mut Vec<u8>, id: Id) {
        out.push(b' ');
        self.paint(out, YELLOW);
        out.push(b'%');
        self.names.write(out, id);
        self.paint(out, RESET);
    }

    /// Writes the operand at the start of `words`, and returns how many it takes.
    #[inline(never)]
    pub(super) fn operand(&self, out: &mut Vec<u8>, inst: &Inst, words: &[u32], kinds: &[Kind]) -> usize {
        if kinds[0].is_id() {
            self.id(out, words[0]);
            return 1;
        }
        out.push(b' ');
        let len = match kinds[0] {
            Kind::LiteralString => self.string(out, words),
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
