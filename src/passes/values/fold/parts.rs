//! The lists among the operands of instructions on composites, for rules that slice or index them.

use crate::ir::{Inst, Ir, Value};

/// The literal indexes of an `OpCompositeExtract`.
#[inline]
pub fn extract_path(ir: &Ir, extract: Inst) -> &[u32] {
    ir.words_from(extract, 1)
}

/// The literal indexes of an `OpCompositeInsert`.
#[inline]
pub fn insert_path(ir: &Ir, insert: Inst) -> &[u32] {
    ir.words_from(insert, 2)
}

/// The literal lanes of an `OpVectorShuffle`.
#[inline]
pub fn shuffle_picks(ir: &Ir, shuffle: Inst) -> &[u32] {
    ir.words_from(shuffle, 2)
}

/// The pick of a shuffle that leaves its lane undefined.
pub const UNDEFINED_PICK: u32 = u32::MAX;

/// One operand of an `OpCompositeConstruct` or of a composite constant.
#[inline]
pub fn constituent(ir: &Ir, composite: Inst, index: u32) -> Option<Value> {
    ir.operand(composite, index as usize)
}
