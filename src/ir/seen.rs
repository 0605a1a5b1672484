//! What a module has ever had, so that a walk can be skipped where it would find nothing.
//!
//! A yes may be about an instruction that is gone, so it must only lead to a walk, and never decide a result.

use super::{Ir, Marks, Operand, StorageClass};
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
    /// Records a new or changed instruction. Its `first` operand is a variable's storage class, a constant's low word or
    /// an integer type's width.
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
        self.seen.marks.intersects(marks)
    }

    /// False if the module has never had a negative integer constant.
    #[inline]
    pub fn may_have_negative_constant(&self) -> bool {
        self.seen.sign_bit
    }

    /// False if the module has never had a variable of this storage class.
    #[inline]
    pub fn may_have_variable(&self, class: StorageClass) -> bool {
        self.seen.storage_classes >> class.word().min(31) & 1 != 0
    }
}
