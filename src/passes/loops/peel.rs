//! Cuts a loop's iterations in two, where that makes a branch inside it constant in the first or the last few.

use super::shape::{ExitTest, Loop, blocks_since, copy_in_front};
use super::trips::{Simulation, Trips, drop_values};
use super::unroll::stay;
use crate::edit::control::empty_loop_header;
use crate::edit::copy_blocks::copy_of;
use crate::grammar::{LoopControl, Op};
use crate::ir::{Func, Id, Inst, Ir, SideTable};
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
pub fn peel(ir: &mut Ir, func: Func, folder: &mut Folder, threshold: usize, budget: &mut usize) -> bool {
    let (cfg, mut simulation, first_new) = (ir.cfg(func), Simulation::default(), ir.bound());
    let plans = Loop::plan_each(&cfg, |each| {
        let test = each.only_test(ir).filter(|_| each.stands_alone() && *budget > 0)?;
        let branches = each.labels().iter().map(|&block| ir.terminator(block));
        let is_open = |&branch: &Inst| {
            ir[branch].op == Op::BranchConditional && branch != test.branch && !ir.is_const(ir.arg(branch, 0))
        };
        let branches: Vec<Inst> = branches.filter(is_open).take(MAX_BRANCHES).collect();
        if branches.is_empty() {
            return None;
        }
        *budget = budget.saturating_sub(MAX_TRIPS as usize / 16);
        let Trips::Exactly(trips) = simulation.count(ir, folder, each, test, MAX_TRIPS) else { return None };
        *budget = budget.saturating_sub(trips as usize * branches.len() + each.size(ir));
        let longest = threshold / each.size(ir);
        branches.into_iter().find_map(|branch| {
            simulation.start(ir, each, ir.arg(branch, 0))?;
            // What precedes the test runs in one more iteration.
            let runs = trips + u32::from(cfg.number(ir.block_of(branch)) < cfg.number(ir.block_of(test.branch)));
            let values: Vec<bool> = (0..runs).map(|_| simulation.advance(ir, folder)).collect::<Option<_>>()?;
            let cut = best_cut(&values, longest)?;
            let constant = |part: &[bool]| part.iter().all(|&value| value == part[0]).then(|| part[0]);
            Some(Plan { test, branch, cut: cut as u32, values: [constant(&values[..cut]), constant(&values[cut..])] })
        })
    });
    // Their ids stay spent.
    *budget = budget.saturating_sub((ir.bound() - first_new) as usize / 8);
    drop_values(ir, first_new);
    let mut copies = SideTable::default();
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

fn cut(ir: &mut Ir, func: Func, each: Loop, plan: &Plan, copies: &mut SideTable<Id>) {
    let (header, back_edge, first_new) = (each.label(each.header), ir.terminator(each.label(each.latch)), ir.bound());
    // What was promised of the trip count holds for neither part.
    let marker = ir.body_end(header);
    let control = ir.arg(marker, 2) & (LoopControl::Unroll | LoopControl::DontUnroll | LoopControl::DependencyInfinite);
    ir.rewrite(marker, Op::LoopMerge, &[ir.arg(marker, 0), ir.arg(marker, 1), control]);
    let start = empty_loop_header(ir, func, header);
    let blocks: Vec<Id> = each.labels().iter().copied().chain(blocks_since(ir, first_new)).collect();
    let between = copy_in_front(ir, func, each, &blocks, copies);
    let copy = |id: Id| copy_of(copies, id);

    // The first loop counts its iterations, and hands its phis to the second.
    let (zero, one, cut, bool_type) = (ir.uint(0), ir.uint(1), ir.uint(plan.cut), ir.bool_type());
    let (ty, end) = (ir.type_of(zero), ir.body_end(copy(header)));
    let count = ir.add_phi(copy(header), ty, &[zero, each.label(each.entry)]);
    let next = ir.insert_before(end, Op::IAdd, ty, &[count, one]);
    ir.push_args(ir.def(count), &[next, copy(ir.block_of(back_edge))]);
    let more = ir.insert_before(end, Op::ULessThan, bool_type, &[count, cut]);
    ir.rewrite(ir.terminator(copy(header)), Op::BranchConditional, &[more, copy(start), between]);
    stay(ir, ir.terminator(copy(ir.block_of(plan.test.branch))), plan.test);
    let mut phis = ir.phi_cursor(header);
    while let Some(phi) = phis.next(ir) {
        ir.set_arg(phi, if ir.arg(phi, 1) == between { 0 } else { 2 }, copy(ir[phi].result));
    }
    for (branch, value) in [ir.terminator(copy(ir.block_of(plan.branch))), plan.branch].into_iter().zip(plan.values) {
        if let Some(value) = value {
            let constant = ir.boolean(value);
            ir.set_arg(branch, 0, constant);
        }
    }
}
