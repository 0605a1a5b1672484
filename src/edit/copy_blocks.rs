//! Copies a set of blocks, for inlining and the loop transforms.

use crate::ir::{Func, Id, Ir, SideTable};

/// Adds to `func` a copy of each block, with fresh ids that it records in `copies`. Operands go through `copies`, so
/// the caller can enter replacements of its own first.
pub fn copy_blocks(ir: &mut Ir, func: Func, blocks: &[Id], copies: &mut SideTable<Id>) {
    for &block in blocks {
        copies.set(block, ir.add_block(func));
        let mut cursor = ir.cursor(block);
        while let Some(inst) = cursor.next(ir) {
            if ir[inst].result != 0 {
                copies.set(ir[inst].result, ir.fresh_id());
            }
        }
    }
    for &block in blocks {
        let (mut cursor, end) = (ir.cursor(block), ir.def(copies.get(block)));
        while let Some(inst) = cursor.next(ir) {
            let copy = ir.duplicate(inst, copies.get(ir[inst].result));
            ir.map_ids(copy, |id| copy_of(copies, id));
            ir.move_before(copy, end);
        }
    }
}

/// What stands for `id` in the copy: itself, if it is from outside.
#[inline]
pub fn copy_of(copies: &SideTable<Id>, id: Id) -> Id {
    match copies.get(id) {
        0 => id,
        copy => copy,
    }
}
