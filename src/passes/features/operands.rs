//! Scopes, semantics and ray flags, which an instruction gives as the id of a constant.

use crate::ir::{Inst, Ir, Operand};

/// What the operand at `at` stands for; `None` if only specialization or running can tell.
pub fn constant_at<T: Operand>(ir: &Ir, inst: Inst, at: usize) -> Option<T> {
    ir.const_u32(ir.operand(inst, at)?).map(T::from_word)
}
