//! Copies a set of blocks, for inlining and the passes over loops.

use crate::ir::{Func, Handle, Id, Ir, Label};
use crate::support::tables::SideMap;

/// What stands for each id in a copy of some code.
#[derive(Default)]
pub struct Renaming(SideMap<Id, Id>);

impl Renaming {
    #[inline]
    pub fn clear(&mut self) {
        self.0.clear();
    }

    #[inline]
    pub fn insert<H: Handle>(&mut self, original: H, copy: H) {
        self.0.insert(original, copy.id());
    }

    #[inline]
    pub fn get<H: Handle>(&self, original: H) -> Option<H> {
        self.0.get(original).map(H::from_id)
    }

    /// An id from outside the copied code stands for itself.
    #[inline]
    pub fn of<H: Handle>(&self, original: H) -> H {
        self.get(original).unwrap_or(original)
    }
}

/// Adds to `func` a copy of each block, with fresh ids that it records in `copies`. Operands go through `copies`, so
/// the caller can enter replacements of its own first.
pub fn copy_blocks(ir: &mut Ir, func: Func, blocks: &[Label], copies: &mut Renaming) {
    for &block in blocks {
        copies.insert(block, ir.add_block(func));
        let mut cursor = ir.cursor(block);
        while let Some(inst) = cursor.next(ir) {
            if let Some(result) = ir[inst].result() {
                copies.insert(result, ir.fresh_id());
            }
        }
    }
    for &block in blocks {
        let (mut cursor, end) = (ir.cursor(block), ir.def(copies.of(block)));
        while let Some(inst) = cursor.next(ir) {
            let copy = ir.duplicate(inst, ir[inst].result().map(|result| copies.of(result)));
            ir.map_ids(copy, |id| copies.of(id));
            ir.move_before(copy, end);
        }
    }
}
