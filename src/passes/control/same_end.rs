//! Removes a choice after which every path ends the same way, having done nothing, as in `if (c) discard; discard;`.

use crate::analysis::effects::{Effect, effect};
use crate::analysis::memory::{self, Memory};
use crate::edit::control::body;
use crate::grammar::Op;
use crate::ir::view::{BranchIf, Switch};
use crate::ir::{Block, Func, Inst, Ir};
use crate::support::tables::Table;

#[derive(Default)]
pub struct SameEnd {
    /// The terminator that every path from the block's start comes to, if none has an effect or a loop on the way.
    ends: Table<Block, Option<Op>>,
}

impl SameEnd {
    /// Says whether it has made any branch constant, for [`super::branches::Branches::fold`] to remove.
    pub fn run(&mut self, ir: &mut Ir, func: Func) -> bool {
        let (cfg, edits) = (ir.cfg(func), ir.edits());
        self.ends.reset(cfg.len(), None);
        for block in cfg.blocks().rev().filter(|&block| !cfg.is_loop_header(block)) {
            let (label, successors) = (cfg.label(block), cfg.successors(block));
            let last = ir.terminator(label);
            let end = match ir[last].op {
                op @ (Op::Kill | Op::TerminateInvocation | Op::Return) => Some(op),
                _ => successors.iter().map(|to| self.ends[to]).reduce(|a, b| a.filter(|_| a == b)).flatten(),
            };
            if end.is_none() {
                continue;
            }
            if successors.len() > 1 && cfg.place(block).merge.is_some() && cfg.is_reachable(block) {
                decide(ir, last);
            }
            self.ends[block] = end.filter(|_| body(ir, label).all(|inst| is_idle(ir, inst)));
        }
        edits != ir.edits()
    }
}

fn decide(ir: &mut Ir, branch: Inst) {
    if let Some(Switch { selector, .. }) = Switch::at(ir, branch) {
        let zero = ir.constant(ir.type_of(selector), 0);
        ir.set(branch, Switch::selector, zero);
    } else {
        let never = ir.boolean(false);
        ir.set(branch, BranchIf::condition, never);
    }
}

fn is_idle(ir: &Ir, inst: Inst) -> bool {
    match effect(ir, inst) {
        Effect::Pure | Effect::Guarded | Effect::Convergent | Effect::Structure => true,
        Effect::Load => memory::of_access(ir, inst) != Memory::Volatile,
        Effect::Reads | Effect::Store | Effect::Opaque => false,
    }
}
