//! What a module has ever had, so that a walk can be skipped where it would find nothing.
//!
//! A yes may be about an instruction that is gone, so it must only lead to a walk, and never decide a result.

use super::{Inst, Ir, Marks, Operand, StorageClass, Type};
use crate::grammar::{OPS, Op};

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Seen {
    ops: [u64; OPS.len().div_ceil(64)],
    /// A bit for each storage class of a variable. The last stands for all later ones.
    storage_classes: u32,
    /// A constant's first word has had its top bit set, or a type's numbers go on past that word.
    sign_bit: bool,
    /// Whether an `OpCompositeConstruct` has made a struct or an array. `None` until the input has been searched.
    pub builds_aggregate: Option<bool>,
    pub marks: Marks,
}

impl Seen {
    /// All that is needed for an instruction inside a function.
    #[inline]
    pub fn note_op(&mut self, op: Op) {
        self.ops[op as usize / 64] |= 1 << (op as usize % 64);
    }

    /// Records a new or changed instruction. Its `first` operand is a variable's storage class, a constant's low word or
    /// an integer type's width.
    #[inline]
    pub fn note(&mut self, op: Op, first: u32) {
        self.note_op(op);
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

    /// Whether the instruction is an `OpCompositeConstruct` of a struct or an array.
    #[inline]
    pub fn builds_aggregate(&self, inst: Inst) -> bool {
        self[inst].op == Op::CompositeConstruct && self.is_struct_or_array(Type(self[inst].ty))
    }

    /// False if [`Ir::builds_aggregate`] has never held.
    pub fn may_build_aggregate(&mut self) -> bool {
        let search = || self.scan_code(|op| op == Op::CompositeConstruct).any(|inst| self.builds_aggregate(inst));
        let found = self.seen.builds_aggregate.unwrap_or_else(search);
        *self.seen.builds_aggregate.insert(found)
    }

    /// False if the module has never had a global variable of this storage class.
    #[inline]
    pub fn may_have_variable(&self, class: StorageClass) -> bool {
        self.seen.storage_classes >> class.word().min(31) & 1 != 0
    }
}
