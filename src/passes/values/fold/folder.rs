//! What the rules know of a module, and what they answer.

use std::cell::{RefCell, RefMut};

use super::float_mode::FloatModes;
use crate::ir::{Func, Id, Ir, Value};
use crate::support::tables::SideTable;

/// Whom the folder works for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    /// A recipe such as `-O`, or a pass with another job.
    #[default]
    InRecipe,
    /// `--simplify-instructions`, which leaves access chains to their own pass, and picks a value for what the
    /// specification leaves undefined.
    Standalone,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Folded {
    Unchanged,
    /// The instruction now computes the same value more simply. Folding it again may go further.
    Rewritten,
    /// The instruction's value is this one, of the same type. The caller replaces it.
    Value(Value),
    /// The instruction had no result and no effect, as a store of `OpUndef` has, and is gone.
    Removed,
}

#[derive(Default)]
struct Uses {
    uncounted: Option<Func>,
    /// How often each id is used, up to 2.
    counts: SideTable<Id, u8>,
}

/// What the module allows, and scratch space.
#[derive(Default)]
pub struct Folder {
    pub(super) floats: FloatModes,
    pub(super) role: Role,
    uses: RefCell<Uses>,
    /// Steps that long walks along chains of inserts may still take, in all.
    pub(super) fuel: usize,
    /// Lent to a rule.
    pub(super) words: Vec<u32>,
    /// The operands of a rewrite, while they are compared with the present ones.
    pub(super) rewritten: Vec<u32>,
    /// What a chain of inserts gives for each part of a composite.
    pub(super) parts: Vec<Option<Value>>,
}

impl Folder {
    pub fn new(ir: &Ir) -> Folder {
        let mut folder = Folder::default();
        folder.start(ir, Role::InRecipe);
        folder
    }

    /// Makes it ready for a module.
    pub fn start(&mut self, ir: &Ir, role: Role) -> &mut Folder {
        (self.floats, self.role, self.fuel) = (FloatModes::new(ir), role, 32 * ir.inst_limit());
        let Uses { uncounted, counts } = self.uses.get_mut();
        *uncounted = None;
        counts.clear();
        self
    }

    /// Enables the rules that only pay when an operand has no other use, such as `a*x + a*y` to `a*(x + y)`.
    /// The counts are hints: stale ones can cost an instruction, and never make a result wrong.
    pub fn count_uses(&mut self, func: Func) {
        self.uses.get_mut().uncounted = Some(func);
    }

    /// Whether a rule has asked since [`Folder::count_uses`].
    pub(super) fn has_counted_uses(&self) -> bool {
        self.uses.borrow().uncounted.is_none()
    }

    /// Few functions ever ask, so the counting waits for that.
    pub(super) fn uses(&self, ir: &Ir) -> RefMut<'_, SideTable<Id, u8>> {
        RefMut::map(self.uses.borrow_mut(), |Uses { uncounted, counts }| {
            if let Some(func) = uncounted.take() {
                counts.clear();
                ir.for_each_inst(func, |inst| {
                    if !ir.is_debug(inst) {
                        ir.ids(inst).for_each(|id| counts.set(id, (counts.get(id) + 1).min(2)));
                    }
                });
            }
            counts
        })
    }

    /// Counts a value that a rule has made for one use.
    pub(super) fn note_single_use(&mut self, value: Value) {
        self.uses.get_mut().counts.set(value, 1);
    }
}
