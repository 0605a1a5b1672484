//! Writes one instruction's result, opcode and operands.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::Names;
use super::literal::NumberType;
use super::names::BLOCK;
use super::padded;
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

    /// Every instruction on a line of its own, without colours. `indent` is at most 16.
    #[inline(never)]
    pub fn plain_lines(&self, out: &mut Vec<u8>, indent: usize) {
        let (name_of, indent) = (self.names.blocks(), indent.min(16));
        let (words, kinds) = (&self.module.words[..], &self.module.kinds[..self.module.words.len()]);
        for inst in &self.module.insts {
            match (name_of(inst.result), padded::opcode(inst.op), name_of(inst.ty)) {
                (Some(result), Some(opcode), Some(ty)) => write_short_head(out, inst, indent, result, opcode, ty),
                _ => self.head(out, inst, indent, 0),
            }
            let Range { start: mut at, end } = inst.arg_range();
            while at < end {
                let (word, kind) = (words[at], kinds[at]);
                at += 1;
                if kind.is_id()
                    && let Some((name, len)) = name_of(word)
                {
                    write_prefix::<BLOCK>(out, name.first_chunk().expect("it is longer"), len);
                } else if kind == Kind::LiteralInteger {
                    out.push(b' ');
                    write_unsigned(out, word);
                } else if let Some((name, len)) = padded::enumerant(kind, word) {
                    out.push(b' ');
                    write_prefix(out, name, len);
                } else {
                    at += self.operand(out, inst, &words[at - 1..end], &kinds[at - 1..end]) - 1;
                }
            }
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
    fn operand(&self, out: &mut Vec<u8>, inst: &Inst, words: &[u32], kinds: &[Kind]) -> usize {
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

/// A block of `N` bytes, of which only so many count.
type Piece<'a, const N: usize> = (&'a [u8; N], usize);

/// As [`Printer::head`]. A missing result or type is written with a length of 0, as opcodes follow no pattern to branch on.
#[inline(always)]
fn write_short_head(
    out: &mut Vec<u8>,
    inst: &Inst,
    indent: usize,
    (result, result_len): Piece<{ BLOCK + 1 }>,
    (opcode, opcode_len): Piece<BLOCK>,
    (ty, type_len): Piece<{ BLOCK + 1 }>,
) {
    let start = out.len();
    out.extend_from_slice(&[b' '; 3 * BLOCK + 16]);
    let line = &mut out[start..][..3 * BLOCK + 16];
    // The result loses its space, and gains " = ".
    let assignment_len = select_unpredictable(inst.result != 0, result_len + 2, 0);
    let opcode_at = indent.max(assignment_len);
    line[opcode_at - assignment_len..][..BLOCK].copy_from_slice(&result[1..]);
    let sign_at = opcode_at - assignment_len.min(3);
    line[sign_at..][..4].copy_from_slice(b" =  ");
    line[opcode_at..][..BLOCK].copy_from_slice(opcode);
    line[opcode_at + opcode_len..][..BLOCK].copy_from_slice(&ty[..BLOCK]);
    out.truncate(start + opcode_at + opcode_len + select_unpredictable(inst.ty != 0, type_len, 0));
}

#[cold]
fn escape(out: &mut Vec<u8>, start: usize) {
    for byte in out.split_off(start) {
        out.extend(matches!(byte, b'"' | b'\\').then_some(b'\\'));
        out.push(byte);
    }
}
