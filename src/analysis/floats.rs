//! What every engine must know of floats. `docs/floats.md` has the rules.

use crate::ir::{Ir, Marks, Value};

/// Whether a variable or a member is `Invariant`. Its expression must then come out the same in every shader that has
/// it, so no value's form may depend on what else the module computes, or on how much is known of its operands.
#[inline]
pub fn needs_invariance(ir: &Ir) -> bool {
    ir.has_invariants()
}

/// Whether `value` may have only 16 bits where `other` has all.
#[inline]
pub fn is_less_precise(ir: &Ir, value: Value, other: Value) -> bool {
    ir.marks(value).intersects(Marks::RELAXED_PRECISION) && !ir.marks(other).intersects(Marks::RELAXED_PRECISION)
}

/// Whether the load `part` may be rewritten to extract from the load `whole`, which may be there for another reason.
#[inline]
pub fn may_extract_from_load(ir: &Ir, whole: Value, part: Value) -> bool {
    !needs_invariance(ir) && !is_less_precise(ir, whole, part)
}
