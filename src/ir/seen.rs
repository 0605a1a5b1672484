//! What a module has ever had, so that a walk can be skipped where it would find nothing.

use super::{Ir, Marks};
use crate::grammar::{OPS, Op};

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Seen {
    ops: [u64; OPS.len().div_ceil(64)],
    /// A bit for each storage class of a variable. The last stands for all later ones.
    storage_classes: u32,
    /// A constant's first word has had its top bit set, or a type's numbers go on past that word.
    sign_bit: bool,
    pub marks: Marks,
}

impl Seen {
    /// Takes note of an instruction and its first operand.
    #[inline]
    pub fn note(&mut self, op: Op, first: u32) {
        self.ops[op as usize / 64] |= 1 << (op as usize % 64);
        self.storage_classes |= u32::from(op.is_variable()) << first.min(31);
        self.sign_bit |= (op == Op::Constant) & (first >> 31 != 0) | (op == Op::TypeInt) & (first == 64);
    }
}

impl Ir {
    /// False if the module has never had an instruction with one of these opcodes.
    #[inline]
    pub fn may_have<const N: usize>(&self, ops: [Op; N]) -> bool {
        ops.into_iter().any(|op| self.seen.ops[op as usize / 64] >> (op as usize % 64) & 1 != 0)
    }

    /// False if no id or member has ever had one of these marks.
    #[inline]
    pub fn may_have_marks(&self, marks: Marks) -> bool {
        self.seen.marks.any(marks)
    }

    /// False if the module has never had a negative integer constant.
    #[inline]
    pub fn may_have_negative_constant(&self) -> bool {
        self.seen.sign_bit
    }

    /// False if the module has never had a variable of this storage class.
    #[inline]
    pub fn may_have_variable(&self, storage_class: u32) -> bool {
        self.seen.storage_classes >> storage_class.min(31) & 1 != 0
    }
}
