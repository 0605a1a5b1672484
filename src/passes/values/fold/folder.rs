//! What the rules know of a module, and what they answer.

use std::cell::RefCell;

use super::float_mode::FloatModes;
use crate::ir::{Func, Id, Ir, Value};
use crate::support::tables::{Key, Table};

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
    /// `base` plus how often each id is used, up to 2. Anything less is left from an earlier count, and means none.
    counts: Table<Id, u32>,
    base: u32,
}

impl Uses {
    fn forget(&mut self) {
        if self.base > u32::MAX - 8 {
            (self.counts, self.base) = Default::default();
        }
        self.base += 3;
    }

    #[inline(never)]
    fn count(&mut self, ir: &Ir, func: Func) {
        self.forget();
        self.counts.grow(ir.bound() as usize, 0);
        let Uses { counts, base, .. } = self;
        ir.for_each_inst(func, |inst| {
            if !ir.is_debug(inst) {
                for id in ir.ids(inst) {
                    counts.get_mut(id).into_iter().for_each(|count| *count = (*count).clamp(*base, *base + 1) + 1);
                }
            }
        });
    }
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
        let uses = self.uses.get_mut();
        uses.uncounted = None;
        uses.forget();
        self
    }

    /// Enables the rules that only pay when an operand has no other use, such as `a*x + a*y` to `a*(x + y)`.
    /// The counts are hints: stale ones can cost an instruction, and never make a result wrong.
    pub fn count_uses(&mut self, func: Func) {
        self.uses.get_mut().uncounted = Some(func);
    }

    /// Few functions ever ask, so the counting waits for that.
    pub fn is_used_once(&self, ir: &Ir, value: Value) -> bool {
        let mut uses = self.uses.borrow_mut();
        if let Some(func) = uses.uncounted.take() {
            uses.count(ir, func);
        }
        uses.counts.get(value.into()) == Some(&(uses.base + 1))
    }

    /// Counts a value that a rule has made for one use.
    pub(super) fn note_single_use(&mut self, value: Value) {
        let Uses { counts, base, .. } = self.uses.get_mut();
        counts.grow(value.index() + 1, 0);
        counts[value.into()] = *base + 1;
    }
}
