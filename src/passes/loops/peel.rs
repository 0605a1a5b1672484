//! Cuts a loop's iterations in two, where that makes a branch inside it constant in the first or the last few.

use super::prepare::{blocks_since, copy_in_front};
use super::shape::{ExitTest, Loop};
use super::trips::{Simulation, Trips, drop_values};
use crate::edit::control::empty_loop_header;
use crate::edit::copy_blocks::Renaming;
use crate::grammar::Op;
use crate::ir::view::{BranchIf, LoopMerge};
use crate::ir::{Block, Builder, Func, Inst, Ir, Label, LoopControl};
use crate::passes::values::fold::Folder;

const MAX_TRIPS: u32 = 4096;
/// The most branches of one loop that are tried.
const MAX_BRANCHES: usize = 8;

struct Plan {
    test: ExitTest,
    branch: Inst,
    /// The iterations of the first loop.
    cut: u32,
    /// The branch's condition in each loop, where it is constant.
    values: [Option<bool>; 2],
}

/// Peels each outermost loop once, if the peeled iterations have at most `threshold` instructions. It leaves constant
/// branches to be folded.
pub fn peel(ir: &mut Ir, func: Func, folder: &Folder, threshold: usize, budget: &mut usize) -> bool {
    let (cfg, mut simulation, first_new) = (ir.cfg(func), Simulation::default(), ir.next_id());
    let plans = Loop::plan_each(&cfg, |each| {
        let test = each.only_test(ir).filter(|_| each.stands_alone() && *budget > 0)?;
        let branch_of = |block: Block| Some((block, BranchIf::at(ir, ir.terminator(cfg.label(block)))?));
        let is_open = |(_, branch): &(Block, BranchIf)| branch.inst != test.branch && !ir.is_const(branch.condition);
        let branches: Vec<(Block, BranchIf)> =
            each.range().iter().filter_map(branch_of).filter(is_open).take(MAX_BRANCHES).collect();
        if branches.is_empty() {
            return None;
        }
        *budget = budget.saturating_sub(MAX_TRIPS as usize / 16);
        let Trips::Exactly(trips) = simulation.count(ir, folder, each, test, MAX_TRIPS) else { return None };
        *budget = budget.saturating_sub(trips as usize * branches.len() + each.size(ir));
        let longest = threshold / each.size(ir);
        branches.into_iter().find_map(|(block, BranchIf { inst: branch, condition, .. })| {
            simulation.start(ir, each, condition)?;
            // What precedes the test runs in one more iteration.
            let runs = trips + u32::from(block < test.block);
            let values: Vec<bool> = (0..runs).map(|_| simulation.advance(ir, folder)).collect::<Option<_>>()?;
            let cut = best_cut(&values, longest)?;
            let constant = |part: &[bool]| part.iter().all(|&value| value == part[0]).then(|| part[0]);
            Some(Plan { test, branch, cut: cut as u32, values: [constant(&values[..cut]), constant(&values[cut..])] })
        })
    });
    // The simulations' constants go, but their ids cannot be used again, so they count against the budget.
    *budget = budget.saturating_sub(ir.ids_since(first_new).count() / 8);
    drop_values(ir, first_new);
    let mut copies = Renaming::default();
    for (each, plan) in &plans {
        cut(ir, func, *each, plan, &mut copies);
    }
    !plans.is_empty()
}

/// The end of the first run of equal values or the start of the last, whichever peels fewer, up to `longest`.
fn best_cut(values: &[bool], longest: usize) -> Option<usize> {
    let first = values.iter().position(|&value| value != values[0])?;
    let last = values.iter().rposition(|&value| value != values[values.len() - 1])? + 1;
    let (peeled, cut) = (first, first).min((values.len() - last, last));
    (peeled <= longest).then_some(cut)
}

fn cut(ir: &mut Ir, func: Func, each: Loop, plan: &Plan, copies: &mut Renaming) {
    let (header, back_edge, first_new) = (each.label(each.header), ir.terminator(each.label(each.latch)), ir.next_id());
    let Some(LoopMerge { inst: marker, merge, continue_target, control }) = ir.loop_merge(header) else { return };
    // What was promised of the trip count holds for neither part.
    let control = control & (LoopControl::Unroll | LoopControl::DontUnroll | LoopControl::DependencyInfinite);
    ir.rewrite(marker, Op::LoopMerge, (merge, continue_target, control));
    let start = empty_loop_header(ir, func, header);
    // Any of these branches may have moved out of the header.
    let homes = [back_edge, plan.test.branch, plan.branch].map(|branch| ir.block_of(branch));
    let [Some(latch), Some(test_block), Some(branch_block)] = homes else { return };
    let blocks: Vec<Label> = each.labels().iter().copied().chain(blocks_since(ir, first_new)).collect();
    let between = copy_in_front(ir, func, each, &blocks, copies);

    // The first loop counts its iterations, and hands its phis to the second.
    let (zero, one, cut, bool_type) = (ir.uint(0), ir.uint(1), ir.uint(plan.cut), ir.bool_type());
    let (ty, first_header) = (ir.type_of(zero), copies.of(header));
    let at_end = Builder::before(ir.body_end(first_header));
    let count = Builder::at_start(first_header).phi(ir, ty, &[(zero, each.label(each.entry))]);
    let next = at_end.value(ir, Op::IAdd, ty, (count, one));
    ir.push_operands(ir.def(count), (next, copies.of(latch)));
    let more = at_end.value(ir, Op::ULessThan, bool_type, (count, cut));
    ir.rewrite(ir.terminator(first_header), Op::BranchConditional, (more, copies.of(start), between));
    plan.test.make_stay(ir, ir.terminator(copies.of(test_block)));
    let mut phis = ir.phi_cursor(header);
    while let Some(phi) = phis.next(ir) {
        let entering = ir.incoming(phi).position(|(_, from)| from == between);
        if let Some(place) = entering {
            ir.set_incoming(phi, place, copies.of(ir[phi].value()));
        }
    }
    for (branch, value) in [ir.terminator(copies.of(branch_block)), plan.branch].into_iter().zip(plan.values) {
        if let Some(value) = value {
            let constant = ir.boolean(value);
            ir.set(branch, BranchIf::condition, constant);
        }
    }
}
