//! Takes a branch that goes the same way in every iteration out of its loop, with a copy of the loop for each way.

use super::prepare::{blocks_since, close_loops};
use super::shape::Loop;
use crate::analysis::branches::sole_target;
use crate::analysis::effects::{Effect, effect};
use crate::analysis::uniform::{Among, is_uniform};
use crate::edit::control::gather_edges;
use crate::edit::copy_blocks::{Renaming, copy_blocks};
use crate::grammar::Op;
use crate::ir::view::{BranchIf, Choice, LoopMerge};
use crate::ir::{Block, Builder, Func, Id, Inst, Ir, Label};

/// The most instructions that the copies of one loop may have.
const PER_LOOP: usize = 4096;

/// Unswitches each outermost loop once, within `budget` instructions. It leaves constant branches to be folded.
pub fn unswitch(ir: &mut Ir, func: Func, budget: &mut usize) -> bool {
    let cfg = ir.cfg(func);
    let mut plans = Loop::plan_each(&cfg, |each| {
        let mut among = None;
        let mut blocks =
            each.range().iter().filter(|&block| block != each.latch && cfg.is_reachable(block) && each.stands_alone());
        let block = blocks.find(|&block| {
            let label = cfg.label(block);
            Choice::at(ir, ir.terminator(label)).is_some_and(|Choice { selector, .. }| {
                cfg.successors(block).iter().all(|to| to > block)
                    && sole_target(ir, label).is_none()
                    && !each.defines(ir, selector)
                    && is_uniform(ir, &cfg, selector, block, *among.get_or_insert_with(|| must_agree(ir, each)))
            })
        })?;
        let cost = each.size(ir) * (cfg.successors(block).len() - 1);
        *budget = budget.checked_sub(cost).filter(|_| cost <= PER_LOOP)?;
        Some(block)
    });
    close_loops(ir, &mut plans, |_| true);
    let mut copies = Renaming::default();
    for &(each, block) in &plans {
        split(ir, func, each, block, &mut copies);
    }
    !plans.is_empty()
}

/// Who must agree on the branch, as those who differ would run separate copies of the loop. An opaque instruction
/// may be a barrier, which a whole workgroup must reach together.
fn must_agree(ir: &Ir, each: Loop) -> Among {
    if each.code(ir).any(|inst| effect(ir, inst) == Effect::Opaque) { Among::All } else { Among::Subgroup }
}

fn split(ir: &mut Ir, func: Func, each: Loop, block: Block, copies: &mut Renaming) {
    let (header, merge, label) = (each.label(each.header), each.label(each.merge), each.label(block));
    let guard = gather_edges(ir, func, header, &[each.label(each.entry)]);
    let first_new = ir.next_id();
    let start = gather_edges(ir, func, header, &[guard]);
    let end = gather_edges(ir, func, merge, &each.exits().map(|from| each.label(from)).collect::<Vec<Label>>());
    ir.set(ir.body_end(header), LoopMerge::merge, end);
    let blocks: Vec<Label> = each.labels().iter().copied().chain(blocks_since(ir, first_new)).collect();

    let (branch, exits) = (ir.terminator(label), ir.phis(merge).collect::<Vec<Inst>>());
    let choice = ir.duplicate(branch, None);
    let mut targets: Vec<Label> = ir.successors(label).collect();
    targets.sort_unstable();
    targets.dedup();
    // The original serves the first target. It comes last, as the copies must be made before its branch changes.
    let mut starts = vec![start; targets.len()];
    for (at, &target) in targets.iter().enumerate().rev() {
        copies.clear();
        if at > 0 {
            copy_blocks(ir, func, &blocks, copies);
            for &phi in &exits {
                let copied = ir
                    .incoming(phi)
                    .find(|&(_, from)| from == end)
                    .map(|(value, _)| (copies.of(value), copies.of(end)));
                ir.push_operands(phi, copied);
            }
            starts[at] = copies.of(start);
        }
        always_take(ir, copies.of(label), copies.of(target));
    }
    ir.map_ids(choice, |id| targets.binary_search_by_key(&id, |&to| Id::from(to)).map_or(id, |at| starts[at].into()));
    let old = ir.terminator(guard);
    Builder::before(old).selection_merge(ir, merge);
    ir.move_before(choice, old);
    ir.remove(old);
}

/// Gives the block's branch or switch a constant that leads to `target`. Every other target stays named until the
/// branch is folded, as their phis expect.
fn always_take(ir: &mut Ir, block: Label, target: Label) {
    let last = ir.terminator(block);
    if let Some(BranchIf { on_true, .. }) = BranchIf::at(ir, last) {
        let constant = ir.boolean(on_true == target);
        ir.set(last, BranchIf::condition, constant);
    } else {
        let cases: Vec<(u32, Label)> = (1..).zip(ir.successors(block).filter(|&other| other != target)).collect();
        let zero = ir.uint(0);
        ir.rewrite(last, Op::Switch, (zero, target, &cases));
    }
}
