//! The quick way to the commonest layout: each instruction on a line of its own, with no colours or comments.
//!
//! A line is put together from blocks of a fixed size, each of which overwrites what the last had to spare. What has no
//! such block is left to the [`Printer`].

use std::hint::select_unpredictable;
use std::ops::Range;

use super::disassembler::OPCODE_COLUMN;
use super::names::BLOCK;
use super::padded;
use super::printer::Printer;
use super::spelling::{EIGHT_DIGITS, short_spelling};
use crate::binary::Inst;
use crate::grammar::Kind;

/// A block of `N` bytes, and how many of them count.
type Piece<'a, const N: usize> = (&'a [u8; N], usize);

/// The most that the blocks of a result, an opcode and a type cover.
const HEAD_ROOM: usize = 4 * BLOCK;
/// The most that one operand's block covers, with a space before it and a line break after it.
const OPERAND_ROOM: usize = BLOCK + 2;
/// How much further than needed the text is lengthened each time.
pub const SPARE_ROOM: usize = 1024;

#[inline(never)]
pub fn write(out: &mut Vec<u8>, printer: &Printer, is_indented: bool) {
    let (name_of, indent) = (printer.names.blocks(), if is_indented { OPCODE_COLUMN } else { 0 });
    let module = printer.module;
    let (words, kinds) = (&module.words[..], &module.kinds[..module.words.len()]);
    let (mut end, mut text) = (out.len(), &mut out[..]);
    for inst in &module.insts {
        let Range { start: mut at, end: args_end } = inst.arg_range();
        if end + HEAD_ROOM + OPERAND_ROOM > text.len() {
            text = lengthen(out, end);
        }
        if let (Some(result), Some(opcode), Some(ty)) =
            (name_of(inst.result), padded::opcode(inst.op), name_of(inst.ty))
        {
            end += write_head(&mut text[end..end + HEAD_ROOM], inst, indent, result, opcode, ty);
        } else {
            (text, end) = append(out, end, |out| printer.head(out, inst, indent, 0));
        }
        while at < args_end {
            let (word, kind) = (words[at], kinds[at]);
            let Some(room) = text.get_mut(end..end + OPERAND_ROOM) else {
                text = lengthen(out, end);
                continue;
            };
            if kind.is_id()
                && let Some((name, len)) = name_of(word)
            {
                room[..BLOCK].copy_from_slice(&name[..BLOCK]);
                end += len;
            } else if let Some(len) = write_literal(room, kind, word) {
                end += len;
            } else {
                let mut len = 0;
                (text, end) = append(out, end, |out| {
                    len = printer.operand(out, inst, &words[at..args_end], &kinds[at..args_end])
                });
                at += len - 1;
            }
            at += 1;
        }
        text[end] = b'\n';
        end += 1;
    }
    out.truncate(end);
}

#[inline(never)]
fn lengthen(out: &mut Vec<u8>, end: usize) -> &mut [u8] {
    out.resize(end + SPARE_ROOM, 0);
    out
}

/// Has `write` add to the text, which ends at `end`. Returns it with room for an operand after it, and its new end.
#[inline(always)]
fn append(out: &mut Vec<u8>, end: usize, write: impl FnOnce(&mut Vec<u8>)) -> (&mut [u8], usize) {
    out.truncate(end);
    write(out);
    let end = out.len();
    out.extend_from_slice(&[0; HEAD_ROOM + 3 * OPERAND_ROOM]);
    (out, end)
}

/// As [`Printer::head`], and returns its length. A missing result or type is written with a length of 0, as opcodes
/// follow no pattern to branch on.
#[inline(always)]
fn write_head(
    room: &mut [u8],
    inst: &Inst,
    indent: usize,
    (result, result_len): Piece<{ BLOCK + 1 }>,
    (opcode, opcode_len): Piece<BLOCK>,
    (ty, type_len): Piece<{ BLOCK + 1 }>,
) -> usize {
    // The result loses its space, and gains " = ".
    let assignment_len = select_unpredictable(inst.result != 0, result_len + 2, 0);
    let opcode_at = indent.max(assignment_len);
    room[..16].fill(b' ');
    room[indent.saturating_sub(assignment_len)..][..BLOCK].copy_from_slice(&result[1..]);
    room[opcode_at - assignment_len.min(3)..][..4].copy_from_slice(b" =  ");
    room[opcode_at..][..BLOCK].copy_from_slice(opcode);
    room[opcode_at + opcode_len..][..BLOCK].copy_from_slice(&ty[..BLOCK]);
    opcode_at + opcode_len + select_unpredictable(inst.ty != 0, type_len, 0)
}

/// Writes a space and a small number or a common enumerant, and returns their length.
#[inline(always)]
fn write_literal(room: &mut [u8], kind: Kind, word: u32) -> Option<usize> {
    room[0] = b' ';
    if kind == Kind::LiteralInteger && u64::from(word) < EIGHT_DIGITS {
        let (digits, len) = if word < 10 { (u64::from(b'0') + u64::from(word), 1) } else { short_spelling(word) };
        room[1..9].copy_from_slice(&digits.to_le_bytes());
        return Some(1 + len);
    }
    let (name, len) = padded::enumerant(kind, word)?;
    room[1..=BLOCK].copy_from_slice(name);
    Some(1 + len)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::binary::Module;
    use crate::text::Names;
    use crate::{TargetEnv, assemble};

    #[test]
    fn lines_are_those_of_the_printer() {
        let name =
            |len: usize| format!("OpName %n{len} \"{}\"\n%n{len} = OpTypeInt {} 0\n", "n".repeat(len), len.pow(6));
        let using = |len: usize| {
            format!("%{len} = OpVariable %n{len} Private\nOpTypeForwardPointer %n{len} PhysicalStorageBuffer\n")
        };
        let long = format!("%s = OpTypeStruct {} OpBeginInvocationInterlockEXT", "%n30 %n31 ".repeat(500));
        let text = (1..40).map(name).chain((1..40).map(using)).collect::<String>() + &long;
        let words = assemble(text, TargetEnv::Universal1_6, &Default::default()).unwrap();
        let module = Module::read(&words).unwrap();
        let printer = Printer { module: &module, names: &Names::new(&module), color: false };
        for indent in [0, OPCODE_COLUMN] {
            let (mut quick, mut slow) = (Vec::new(), Vec::new());
            write(&mut quick, &printer, indent != 0);
            for inst in &module.insts {
                printer.instruction(&mut slow, inst, indent, 0);
                slow.push(b'\n');
            }
            assert_eq!(String::from_utf8(quick), String::from_utf8(slow));
        }
    }
}
