//! Writes one instruction's result, opcode and operands.

use std::ops::Range;

use super::Names;
use super::literal::NumberType;
use super::spelling::{write_number, write_prefix, write_string_bytes, write_unsigned};
use crate::binary::{Definitions, Id, Inst, Module, set_bits};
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
    #[inline(always)]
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
    #[inline]
    pub fn operands(&self, out: &mut Vec<u8>, inst: &Inst, words: Range<usize>) {
        let (args, kinds) = (self.module.args(inst), self.module.arg_kinds(inst));
        for (at, (&word, &kind)) in args[..words.end].iter().zip(kinds).enumerate().skip(words.start) {
            if kind.is_id() {
                self.id(out, word);
            } else if kind != Kind::Continued {
                let len = 1 + kinds[at + 1..].iter().take_while(|&&kind| kind == Kind::Continued).count();
                out.push(b' ');
                self.literal(out, inst, kind, &args[at..at + len]);
                self.paint(out, RESET);
            }
        }
    }

    #[inline(always)]
    fn id(&self, out: &mut Vec<u8>, id: Id) {
        if self.color {
            return out.extend(format!(" {YELLOW}{}{RESET}", self.names.display(id)).bytes());
        }
        out.extend_from_slice(b" %");
        self.names.write(out, id);
    }

    #[inline(never)]
    fn literal(&self, out: &mut Vec<u8>, inst: &Inst, kind: Kind, words: &[u32]) {
        let (module, word) = (self.module, words[0]);
        match kind {
            Kind::LiteralString => self.string(out, words),
            Kind::LiteralInteger if !self.color => write_unsigned(out, word),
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

    fn string(&self, out: &mut Vec<u8>, words: &[u32]) {
        out.push(b'"');
        self.paint(out, GREEN);
        let (start, needs_escape) = (out.len(), |byte: &u8| matches!(byte, b'"' | b'\\'));
        write_string_bytes(out, words);
        if let Some(plain) = out[start..].iter().position(needs_escape) {
            for byte in out.split_off(start + plain) {
                out.extend(needs_escape(&byte).then_some(b'\\'));
                out.push(byte);
            }
        }
        self.paint(out, RESET);
        out.push(b'"');
    }
}
