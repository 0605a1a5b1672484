//! Joins two loops that follow each other and count alike.

use super::dependence::{self, Counter, Meeting};
use super::shape::Loop;
use crate::edit::control::{body, branch_to};
use crate::grammar::Op;
use crate::ir::{Block, Blocks, Func, Inst, Ir, LoopControl};
use crate::support::tables::Key;

/// Joins pairs of loops that together need at most `registers`.
pub fn join_loops(ir: &mut Ir, func: Func, registers: usize) -> bool {
    let cfg = ir.cfg(func);
    let (mut header, edits) = (Block::ENTRY, ir.edits());
    let mut pairs = Vec::new();
    while header.index() < cfg.len() {
        let pair = Loop::at(&cfg, header).and_then(|first| {
            let [next] = cfg.successors(first.merge).exactly()?;
            let second = Loop::at(&cfg, next).filter(|second| second.entry == first.merge && second.stands_alone())?;
            let counters = [counted_at_top(ir, first)?, counted_at_top(ir, second)?];
            let fits = || dependence::pressure(ir, first) + dependence::pressure(ir, second) <= registers;
            let is_alike = counters[0].course == counters[1].course && first.stands_alone() && !first.has_continues();
            (is_alike && is_legal(ir, [first, second], counters)? && fits()).then_some(([first, second], counters))
        });
        header = pair.map_or(header.next(), |([_, second], _)| second.merge);
        pairs.extend(pair);
    }
    pairs.into_iter().for_each(|(loops, counters)| join(ir, loops, counters));
    edits != ir.edits()
}

/// The counter of a loop in which nothing but phis and the comparison comes before the test.
fn counted_at_top(ir: &Ir, each: Loop) -> Option<Counter> {
    let counter = dependence::counter(ir, each)?;
    let (test, header) = (counter.test, each.label(each.header));
    let up_to_test = Blocks { start: each.header, end: test.block.next() };
    let mut before = up_to_test.iter().flat_map(|block| body(ir, each.label(block)));
    let is_bare =
        |inst: Inst| inst == ir.def(test.condition) || ir[inst].op == Op::Phi && ir.block_of(inst) == Some(header);
    (each.tests_at_top(test) && before.all(is_bare)).then_some(counter)
}

fn is_legal(ir: &Ir, [first, second]: [Loop; 2], counters: [Counter; 2]) -> Option<bool> {
    let between = [first.label(first.merge)];
    let earlier = dependence::accesses(ir, first.labels(), Some(counters[0].phi))?;
    let moved = dependence::accesses(ir, &between, None)?;
    let later = dependence::accesses(ir, second.labels(), Some(counters[1].phi))?;
    let mut following =
        between.iter().chain(second.labels()).flat_map(|&block| ir.insts(block)).filter(|&inst| !ir.is_debug(inst));
    Some(
        first.cfg.place(first.merge).continue_of.is_none()
            && first.cfg.successors(first.entry).len() == 1
            && following.all(|inst| !ir.ids(inst).any(|id| first.defines(ir, id)))
            && earlier.iter().all(|a| moved.iter().all(|b| a.meets(ir, b) == Meeting::Never))
            && earlier.iter().all(|a| later.iter().all(|b| a.meets(ir, b) != Meeting::Anywhere)),
    )
}

fn join(ir: &mut Ir, [first, second]: [Loop; 2], [kept, dropped]: [Counter; 2]) {
    let [header, entry, latch, between] =
        [first.header, first.entry, first.latch, first.merge].map(|at| first.label(at));
    let [inner, continue_target, last_latch, merge] =
        [second.header, second.continue_target, second.latch, second.merge].map(|at| second.label(at));
    let Some(second_body) = dropped.test.staying_target(ir) else { return };
    for inst in body(ir, between).collect::<Vec<Inst>>() {
        ir.move_before(inst, ir.body_end(entry));
    }
    ir.rename_predecessor(header, latch, last_latch);
    ir.rename_predecessor(inner, between, entry);
    ir.replace(dropped.phi, kept.phi);
    ir.replace(dropped.test.condition, kept.test.condition);
    for phi in ir.phis(inner).collect::<Vec<Inst>>() {
        ir.move_after(phi, ir.def(header));
    }

    let (test_block, dropped_block) = (first.label(kept.test.block), second.label(dropped.test.block));
    branch_to(ir, dropped_block, second_body);
    ir.merge_inst(inner).into_iter().for_each(|marker| ir.remove(marker));
    ir.retarget(latch, header, inner);
    ir.retarget(last_latch, inner, header);
    ir.retarget(test_block, between, merge);
    ir.rename_predecessor(merge, dropped_block, test_block);
    ir.rewrite(ir.body_end(header), Op::LoopMerge, (merge, continue_target, LoopControl::empty()));
    ir.remove_block(between);
}
