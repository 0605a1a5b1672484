//! Who uses an id, kept current through edits. The IR has no use lists, so a pass pays only if it asks.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Editor;
use crate::analysis::uses::Uses;
use crate::grammar::Op;
use crate::ir::{Id, Inst, Ir};
use crate::support::tables::Packed;

/// Every instruction that has used each id. Those that no longer do are dropped from an answer.
pub(super) struct Users {
    picture: Uses,
    since: FxHashMap<Id, Vec<Inst>>,
    /// The instructions from this one on are in neither.
    first_unseen: usize,
}

impl Users {
    fn note(&mut self, ir: &Ir, user: Inst) {
        used_by(ir, user).for_each(|id| self.since.entry(id).or_default().push(user));
    }
}

/// As [`Uses`] counts them.
fn used_by(ir: &Ir, inst: Inst) -> impl Iterator<Item = Id> {
    ir.ids(inst).skip(ir.attached_to(inst).is_some().into()).chain(ir[inst].ty().map(Id::from))
}

impl Editor<'_> {
    /// Each once, debug information included.
    pub(super) fn all_users(&self, id: Id) -> Vec<Inst> {
        let ir = &*self.ir;
        let is_user = |&inst: &Inst| ir.is_placed(inst) && used_by(ir, inst).any(|used| used == id);
        // Splitting a block changes the labels in phis and branches, and says nothing.
        if let Some(func) = ir.function_of(ir.def(id)).filter(|_| ir.op_of(id) == Op::Label) {
            return ir.code(func).filter(is_user).collect();
        }
        let mut users = self.users.borrow_mut();
        let users = users.get_or_insert_with(|| Users {
            picture: Uses::new(ir),
            since: FxHashMap::default(),
            first_unseen: ir.inst_limit(),
        });
        for new in std::mem::replace(&mut users.first_unseen, ir.inst_limit())..ir.inst_limit() {
            users.note(ir, Inst::unpack(new as u32));
        }
        let (later, mut seen) = (users.since.get(&id).into_iter().flatten().copied(), FxHashSet::default());
        users.picture.of(id).chain(later).filter(|&inst| seen.insert(inst)).filter(is_user).collect()
    }

    /// Follows each change of an instruction's operands or type.
    pub(super) fn note_change(&mut self, inst: Inst) {
        if let Some(users) = self.users.get_mut() {
            users.note(self.ir, inst);
        }
    }
}
