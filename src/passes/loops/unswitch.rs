//! Takes a branch that goes the same way in every iteration out of its loop, with a copy of the loop for each way.

use super::shape::{Loop, blocks_since, close_loops};
use crate::analysis::branches::sole_target;
use crate::analysis::effects::{Effect, effect};
use crate::analysis::pointers::MemoryKinds;
use crate::analysis::uniform::{Among, is_uniform};
use crate::edit::control::gather_edges;
use crate::edit::copy_blocks::{copy_blocks, copy_of};
use crate::grammar::Op;
use crate::ir::{Func, Id, Inst, Ir, SideTable};

/// The most instructions that the copies of one loop may have.
const PER_LOOP: usize = 4096;

/// Unswitches each outermost loop once, within `budget` instructions. It leaves constant branches to be folded.
pub fn unswitch(ir: &mut Ir, func: Func, kinds: &mut MemoryKinds, budget: &mut usize) -> bool {
    let cfg = ir.cfg(func);
    let mut plans = Loop::plan_each(&cfg, |each| {
        let mut among = None;
        let mut blocks =
            each.range().filter(|&block| block != each.latch && cfg.is_reachable(block) && each.stands_alone());
        let block = blocks.find(|&block| {
            let (label, branch) = (cfg.label(block), ir.terminator(cfg.label(block)));
            matches!(ir[branch].op, Op::BranchConditional | Op::Switch)
                && cfg.successors.edges(block).iter().all(|&to| to > block)
                && sole_target(ir, label).is_none()
                && !each.defines(ir, ir.arg(branch, 0))
                && is_uniform(
                    ir,
                    &cfg,
                    kinds,
                    ir.arg(branch, 0),
                    block,
                    *among.get_or_insert_with(|| must_agree(ir, each)),
                )
        })?;
        let cost = each.size(ir) * (cfg.successors.edges(block).len() - 1);
        *budget = budget.checked_sub(cost).filter(|_| cost <= PER_LOOP)?;
        Some(block)
    });
    close_loops(ir, &mut plans, |_| true);
    let mut copies = SideTable::default();
    for &(each, block) in &plans {
        split(ir, func, each, block, &mut copies);
    }
    !plans.is_empty()
}

/// Who must agree on the branch, lest they part and run the loop's code apart. A barrier is for a whole workgroup.
fn must_agree(ir: &Ir, each: Loop) -> Among {
    if each.code(ir).any(|inst| effect(ir, inst) == Effect::Opaque) { Among::All } else { Among::Subgroup }
}

fn split(ir: &mut Ir, func: Func, each: Loop, block: u32, copies: &mut SideTable<Id>) {
    let (header, merge, label) = (each.label(each.header), each.label(each.merge), each.label(block));
    let guard = gather_edges(ir, func, header, &[each.label(each.entry)]);
    let first_new = ir.bound();
    let start = gather_edges(ir, func, header, &[guard]);
    let end = gather_edges(ir, func, merge, &each.exits().map(|from| each.label(from)).collect::<Vec<Id>>());
    ir.set_arg(ir.body_end(header), 0, end);
    let blocks: Vec<Id> = each.labels().iter().copied().chain(blocks_since(ir, first_new)).collect();

    let (branch, exits) = (ir.terminator(label), ir.phis(merge).collect::<Vec<Inst>>());
    let choice = ir.duplicate(branch, 0);
    let mut targets: Vec<Id> = ir.successors(label).collect();
    targets.sort_unstable();
    targets.dedup();
    // The original is copied as it is, so it takes its own way last.
    let mut starts = vec![start; targets.len()];
    for (at, &target) in targets.iter().enumerate().rev() {
        copies.clear();
        if at > 0 {
            copy_blocks(ir, func, &blocks, copies);
            exits.iter().for_each(|&phi| ir.push_args(phi, &[copy_of(copies, ir.arg(phi, 0)), copy_of(copies, end)]));
            starts[at] = copy_of(copies, start);
        }
        let (own, target) = (ir.terminator(copy_of(copies, label)), copy_of(copies, target));
        if ir[own].op == Op::Switch {
            // Every target stays named until the branch is folded, as their phis expect.
            let others: Vec<Id> = ir.successors(copy_of(copies, label)).filter(|&other| other != target).collect();
            let zero = ir.uint(0);
            let cases = others.iter().zip(1..).flat_map(|(&other, value)| [value, other]);
            ir.rewrite(own, Op::Switch, &[zero, target].into_iter().chain(cases).collect::<Vec<u32>>());
        } else {
            let value = ir.boolean(ir.arg(own, 1) == target);
            ir.set_arg(own, 0, value);
        }
    }
    ir.map_ids(choice, |id| targets.binary_search(&id).map_or(id, |at| starts[at]));
    let old = ir.terminator(guard);
    ir.insert_before(old, Op::SelectionMerge, 0, &[merge, 0]);
    ir.move_before(choice, old);
    ir.remove(old);
}
