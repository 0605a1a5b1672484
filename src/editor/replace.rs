//! Making the users of one id use another.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::roles::{Role, is_hidden};
use super::{Editor, Instruction};
use crate::Result;
use crate::grammar::Op;
use crate::ir::{Cfg, Handle, Inst, Ir, Label, Marks, Type, Value};

/// Where a value that is computed in a block is at hand.
struct Dominated {
    home: Label,
    /// The value's instruction, and those before it that may use the old value.
    earlier: FxHashSet<Inst>,
    /// `None` if the old value has the same home, and so has users only in blocks that it dominates.
    cfg: Option<Arc<Cfg>>,
}

impl Dominated {
    /// `None` if `new` is at hand in all of its function or module.
    fn by(ir: &mut Ir, new: Inst, old: Inst) -> Option<Dominated> {
        let (home, func) = ir.block_of(new).zip(ir.function_of(new))?;
        let backwards = std::iter::successors(Some(new), |&inst| Some(ir.prev(inst)));
        let earlier = backwards.take_while(|&inst| inst != old && ir[inst].op != Op::Label).collect();
        Some(Dominated { home, earlier, cfg: (ir.block_of(old) != Some(home)).then(|| ir.cfg(func)) })
    }

    fn has_end_of(&self, block: Label) -> bool {
        self.cfg.as_ref().is_none_or(|cfg| {
            !cfg.is_reachable(cfg.block(block)) || cfg.dominates(cfg.block(self.home), cfg.block(block))
        })
    }

    fn has(&self, ir: &Ir, user: Inst) -> bool {
        !self.earlier.contains(&user) && ir.block_of(user).is_some_and(|block| self.has_end_of(block))
    }
}

impl Editor<'_> {
    /// Makes the users of `old` use `new`: two values of one type, two types or two functions. `old` stays.
    ///
    /// A use that `new` does not dominate keeps `old`, so `new` can be computed from `old`. So do entry points and
    /// decorations.
    pub fn replace_uses(&mut self, old: Instruction, new: Instruction) -> Result<()> {
        let (old_id, new_id) = (self.result(old)?, self.result(new)?);
        let (old, new) = (self.editable(old)?, self.editable(new)?);
        let users = self.users_to_change(old, new)?;
        let dominated = Dominated::by(self.ir, new, old);
        for user in users {
            if self.ir[user].op == Op::Phi {
                // A phi uses each value at the end of the block that it comes from.
                for (place, (value, from)) in self.ir.incoming(user).enumerate().collect::<Vec<_>>() {
                    if value == old_id && dominated.as_ref().is_none_or(|code| code.has_end_of(from)) {
                        self.ir.set_incoming(user, place, Value::from_id(new_id));
                    }
                }
            } else if dominated.as_ref().is_none_or(|code| code.has(self.ir, user)) {
                self.ir.map_ids(user, |id| if id == old_id { new_id } else { id });
            }
            if self.ir[user].ty().is_some_and(|ty| ty == old_id) {
                self.ir.set_type(user, Type::from_id(new_id));
            }
            self.note_change(user);
        }
        if self.ir.marks(old_id).intersects(Marks::NON_UNIFORM) && dominated.is_some() {
            self.ir.mark_non_uniform(Value::from_id(new_id));
        }
        Ok(())
    }

    /// Dominance aside. It fails if `new` cannot stand for `old` in all of them.
    fn users_to_change(&self, old: Inst, new: Inst) -> Result<Vec<Inst>> {
        let ir = &*self.ir;
        let sort = |inst: Inst| (ir[inst].ty(), ir[inst].op.is_type(), ir[inst].op == Op::Function);
        if sort(old) != sort(new) || sort(old) == (None, false, false) {
            return self.refuse(new, &format!("cannot stand for {}, which has another type", self.describe(old)));
        }
        let reach = |user: Inst| self.check_reach(new, ir[user].op, ir.function_of(user));
        // Debug information follows a value or a variable. Its constants are lines and sizes, which stay as they are.
        let is_described = if ir[old].op.is_variable() { ir[new].op.is_variable() } else { ir.block_of(old).is_some() };
        let mut users = self.all_users(ir[old].id());
        users.retain(|&user| match Role::of(ir[user].op) {
            _ if is_hidden(ir, user) => is_described && reach(user).is_ok(),
            Role::Preamble => ir[user].op == Op::ExecutionModeId && ir[old].op != Op::Function,
            _ => user != new,
        });
        users.iter().try_for_each(|&user| reach(user))?;
        Ok(users)
    }
}
