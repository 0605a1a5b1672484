//! Handles, operands and lists, between C and the editor.

use std::ffi::c_char;

use super::custom::Texts;
use crate::Result;
use crate::editor::{Instruction, Operand};
use crate::ffi::boundary::{array, string};

/// A handle to an instruction, which also stands for its result: a value, a type, a block or a function. 0 is none.
/// It is good until the instruction is removed or the pass returns. Handles can be compared, and mean nothing else.
pub type spv_hone_instruction_t = u64;

/// As a `member`: the result itself, and no member of it.
pub const SPV_HONE_NO_MEMBER: u32 = 0xFFFF_FFFF;

/// An operand after the result type and the result: `id` unless that is 0, else `text` unless that is null, else
/// `literal`. A 64-bit number is two literals, the low one first.
#[repr(C)]
#[derive(Default)]
pub struct spv_hone_operand_t {
    pub id: spv_hone_instruction_t,
    /// One that the editor gives lasts until the pass returns.
    pub text: *const c_char,
    pub literal: u32,
}

pub(super) fn handle(bits: spv_hone_instruction_t) -> Instruction {
    Instruction::from_bits(bits)
}

pub(super) fn optional(bits: spv_hone_instruction_t) -> Option<Instruction> {
    (bits != 0).then(|| handle(bits))
}

pub(super) fn or_none(instruction: Option<Instruction>) -> spv_hone_instruction_t {
    instruction.map_or(0, Instruction::to_bits)
}

pub(super) fn member_from(member: u32) -> Option<u32> {
    (member != SPV_HONE_NO_MEMBER).then_some(member)
}

pub(super) unsafe fn operand_from(operand: &spv_hone_operand_t) -> Result<Operand> {
    Ok(match optional(operand.id) {
        Some(id) => id.into(),
        None if operand.text.is_null() => operand.literal.into(),
        None => unsafe { string(operand.text, "a string operand") }?.into(),
    })
}

pub(super) unsafe fn operands_from(operands: *const spv_hone_operand_t, count: usize) -> Result<Vec<Operand>> {
    let operands = unsafe { array(operands, count, "the list of operands") }?;
    operands.iter().map(|operand| unsafe { operand_from(operand) }).collect()
}

/// Copies as many items as fit, and gives how many there are.
pub(super) unsafe fn give<T>(items: impl ExactSizeIterator<Item = T>, out: *mut T, capacity: usize) -> Result<usize> {
    unsafe { array(out.cast::<std::mem::MaybeUninit<T>>(), capacity, "the place for the list") }?;
    let count = items.len();
    items.take(capacity).enumerate().for_each(|(at, item)| unsafe { out.add(at).write(item) });
    Ok(count)
}

pub(super) unsafe fn give_all(
    found: Vec<Instruction>,
    out: *mut spv_hone_instruction_t,
    capacity: usize,
) -> Result<usize> {
    unsafe { give(found.into_iter().map(Instruction::to_bits), out, capacity) }
}

pub(super) unsafe fn give_operands(
    operands: &[Operand],
    texts: &mut Texts,
    out: *mut spv_hone_operand_t,
    capacity: usize,
) -> Result<usize> {
    unsafe { give(operands.iter().map(|operand| operand_to(operand, texts)), out, capacity) }
}

pub(super) fn operand_to(operand: &Operand, texts: &mut Texts) -> spv_hone_operand_t {
    spv_hone_operand_t {
        id: or_none(operand.id()),
        text: if let Operand::Text(text) = operand { texts.lend(text) } else { std::ptr::null() },
        literal: operand.literal().unwrap_or(0),
    }
}
