//! Finds the choices on which all invocations agree. A branch on such a choice splits no quad.

use rustc_hash::FxHashSet;

use super::resources::{Resources, local_of};
use crate::analysis::memory::Path;
use crate::analysis::uniform::{Among, is_uniform};
use crate::grammar::Op;
use crate::ir::view::{Access, Choice, Select};
use crate::ir::{Block, Func, Inst, Ir, Value};
use crate::support::tables::{Key, Table};

/// The phis, selects, loads and stores of resources that do the same in all invocations.
pub fn steady_deciders(ir: &mut Ir, func: Func, resources: Resources) -> FxHashSet<Inst> {
    let cfg = ir.cfg(func);
    let agrees = |value: Value, block: Block| is_uniform(ir, &cfg, value, block, Among::All);
    // Invocations are together outside all constructs, and stay so in an outermost one that has no varying branch.
    let (mut is_together, mut start) = (Table::<Block, bool>::new(cfg.len(), true), Block::ENTRY);
    while start.index() < cfg.len() {
        let blocks = cfg.construct_blocks(start);
        let varies = |block: Block| {
            Choice::at(ir, ir.terminator(cfg.label(block))).is_some_and(|branch| !agrees(branch.selector, block))
        };
        if blocks.iter().any(varies) {
            blocks.iter().for_each(|block| is_together[block] = false);
        }
        start = blocks.iter().next_back().unwrap_or(start).next();
    }
    let mut steady = FxHashSet::default();
    for block in cfg.blocks() {
        let is_steady = |&inst: &Inst| {
            if let Some(Access { pointer, .. }) = Access::at(ir, inst) {
                local_of(ir, pointer).is_some_and(|local| resources.is_choice(ir, local.inst))
                    && is_together[block]
                    && Path::of(ir, pointer).indexes().iter().all(|&index| agrees(index, block))
            } else if let Some(select) = Select::at(ir, inst) {
                resources.is_choice(ir, inst) && is_together[block] && agrees(select.condition, block)
            } else {
                ir[inst].op == Op::Phi && cfg.predecessors(block).iter().all(|from| is_together[from])
            }
        };
        steady.extend(ir.insts(cfg.label(block)).filter(is_steady));
    }
    steady
}
