//! Folds one instruction at a time: constants, and algebra over its operands' definitions.

use crate::ir::{Id, Inst, Ir};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Folded {
    Unchanged,
    /// The instruction now computes the same value more simply. Folding it again may go further.
    Rewritten,
    /// The instruction's value is this id, of the same type. The caller replaces it.
    Value(Id),
}

/// What the module allows, and scratch space.
pub struct Folder {}

impl Folder {
    pub fn new(_ir: &Ir) -> Folder {
        Folder {}
    }

    /// The operands must be resolved. New instructions go right before `inst`.
    pub fn fold(&mut self, _ir: &mut Ir, _inst: Inst) -> Folded {
        Folded::Unchanged
    }
}
