//! Unrolls loops, in full where the trip count is known, or by a factor.
//!
//! Copies of the body go before the original, inside the loop, so that a `break` stays one. In a full unroll the
//! original is the iteration whose test fails: the test runs once more than the body, with whatever effects precede it.

use super::shape::{ExitTest, Loop, blocks_since, close_loops, phi_values};
use super::trips::{Simulation, Trips, drop_values};
use crate::analysis::effects::{Effect, effect};
use crate::edit::control::{branch_to, empty_loop_header, gather_edges};
use crate::edit::copy_blocks::{copy_blocks, copy_of};
use crate::grammar::{LoopControl, Op};
use crate::ir::{Func, Id, Inst, Ir, Loc, SideTable};
use crate::passes::values::fold::Folder;

/// The most instructions that one loop may grow to, and that one run may make in all.
const PER_LOOP: usize = 250_000;
const BUDGET: usize = 1_000_000;
/// What a loop may grow to under [`Loops::Small`], and under [`Loops::Worthwhile`] unless it becomes straight-line code.
const SMALL: usize = 128;

#[derive(Clone, Copy, PartialEq)]
pub enum Loops {
    /// Those with an `Unroll` hint.
    Hinted,
    /// Those with the hint, into this many copies of the body.
    HintedBy(u32),
    /// Those whose body runs at most once, which get smaller.
    Short,
    /// Short ones, and hinted ones that stay small. The rest keep their hint for the driver.
    Small,
    /// Small ones, and hinted ones that become straight-line code.
    Worthwhile,
}

#[derive(Default)]
pub struct Unroller {
    simulation: Simulation,
    copies: SideTable<Id>,
    budget: usize,
    pub is_over_budget: bool,
    /// Whether [`Loops::Short`] passed over a hinted loop.
    pub skipped_hint: bool,
}

struct Plan {
    copies: u32,
    is_full: bool,
    /// A test, and the only body in which it can fail. The original is the last body.
    exit: Option<(ExitTest, u32)>,
}

impl Unroller {
    /// Gives it its budget.
    pub fn start(&mut self) {
        (self.budget, self.is_over_budget, self.skipped_hint) = (BUDGET, false, false);
    }

    /// Unrolls the outermost loops that it can, and says whether there were any. It leaves constant branches, and loops
    /// that run once, for [`crate::passes::control::branches::Branches::fold`].
    pub fn run(&mut self, ir: &mut Ir, func: Func, folder: &mut Folder, loops: Loops) -> bool {
        let cfg = ir.cfg(func);
        if !(0..cfg.len()).any(|block| cfg.is_loop_header(block)) {
            return false;
        }
        let first_new = ir.bound();
        let mut plans = Loop::plan_each(&cfg, |each| self.plan(ir, folder, each, loops));
        // The recipes sweep dead globals, and a full unroll is larger than its counter's values.
        if matches!(loops, Loops::HintedBy(_)) || loops == Loops::Hinted && self.is_over_budget {
            drop_values(ir, first_new);
        }
        close_loops(ir, &mut plans, |(each, plan)| each.has_breaks() || !plan.is_full);
        for (each, plan) in &plans {
            self.unroll(ir, func, *each, plan);
        }
        !plans.is_empty()
    }

    fn plan(&mut self, ir: &mut Ir, folder: &mut Folder, each: Loop, loops: Loops) -> Option<Plan> {
        let Loop { cfg, header, latch, merge, .. } = each;
        let control = ir.arg(ir.merge_inst(cfg.label(header))?, 2);
        let has_hint = control & LoopControl::Unroll != 0;
        self.skipped_hint |= has_hint && loops == Loops::Short;
        let is_hinted = has_hint && loops != Loops::Short;
        if control & LoopControl::DontUnroll != 0 || !is_hinted && matches!(loops, Loops::Hinted | Loops::HintedBy(_)) {
            return None;
        }
        // A `continue` becomes a `break` of a new switch, which it cannot be from inside another.
        let from_switch = |&from: &u32| {
            cfg.place(from).breakable != header && from != header || ir[ir.terminator(cfg.label(from))].op == Op::Switch
        };
        let continues = cfg.predecessors.edges(cfg.place(header).continue_target);
        let is_closed = each.has_breaks() || matches!(loops, Loops::HintedBy(_));
        if is_closed && cfg.is_loop_header(merge) || each.has_continues() && continues.iter().any(from_switch) {
            return None;
        }

        let size = if is_hinted { each.size(ir) } else { 0 };
        let is_modest = is_hinted && (loops == Loops::Small || loops == Loops::Worthwhile && !is_plain(ir, each));
        let limit =
            (if is_modest { SMALL.max(size) } else { PER_LOOP }).min(self.budget).checked_div(size).unwrap_or(1) as u32;
        let (mut known, mut is_too_long) = (None, false);
        for test in each.exit_tests(ir).take(4).collect::<Vec<ExitTest>>() {
            // Without a hint, only the test may be written twice.
            let at = cfg.number(ir.block_of(test.branch));
            let limit = if is_hinted || at <= header + 1 && at != latch { limit } else { 0 };
            match self.simulation.count(ir, folder, each, test, limit) {
                Trips::Exactly(trips) => known = known.or(Some((test, trips))),
                Trips::TooMany if is_hinted && !is_modest => {
                    (self.budget, is_too_long) = (self.budget.saturating_sub(limit as usize), true)
                }
                Trips::TooMany | Trips::Unknown => {}
            }
        }
        let plan = match (loops, known) {
            (Loops::HintedBy(factor), _) if known.is_none_or(|(_, trips)| trips > factor) => {
                is_too_long = factor > limit;
                let exit = known.map(|(test, trips)| (test, trips % factor));
                (factor > 1 && !is_too_long).then_some(Plan { copies: factor - 1, is_full: false, exit })
            }
            _ => known.map(|(test, trips)| Plan { copies: trips, is_full: true, exit: Some((test, trips)) }),
        };
        self.is_over_budget |= is_too_long && plan.is_none();
        plan.inspect(|plan| self.budget = self.budget.saturating_sub(plan.copies as usize * size))
    }

    fn unroll(&mut self, ir: &mut Ir, func: Func, each: Loop, plan: &Plan) {
        let (header, merge) = (each.label(each.header), each.label(each.merge));
        let (back_edge, first_new) = (ir.terminator(each.label(each.latch)), ir.bound());
        let mut start = empty_loop_header(ir, func, header);
        if each.has_continues() {
            start = wrap_body(ir, func, each, start);
        }
        let blocks: Vec<Id> = each.labels()[1..].iter().copied().chain(blocks_since(ir, first_new)).collect();
        let latch = ir.block_of(back_edge);
        let test_block = plan.exit.map_or(0, |(test, _)| ir.block_of(test.branch));

        // Each phi of the header: its result, its value in the coming iteration, and its value in the one after.
        let mut phis: Vec<[Id; 3]> = Vec::new();
        for phi in ir.phis(header) {
            let ((first, next), result) = (phi_values(ir, phi, latch), ir[phi].result);
            phis.push([result, if plan.is_full { first } else { result }, next]);
        }
        let is_copied = |&(_, from): &(Id, Id)| !plan.is_full || from != test_block;
        let exits_of = |phi: Inst| ir.incoming(phi).filter(is_copied).flat_map(|(value, from)| [value, from]).collect();
        let exits = ir.phis(merge).filter(|_| each.has_breaks() || !plan.is_full);
        let mut exits: Vec<(Inst, Vec<Id>, Vec<Id>)> = exits.map(|phi| (phi, exits_of(phi), Vec::new())).collect();

        // The block that leads to the coming iteration, and the label that it has for it.
        let mut entry = (header, start);
        for body in 0..plan.copies {
            self.copies.clear();
            phis.iter().for_each(|phi| self.copies.set(phi[0], phi[1]));
            copy_blocks(ir, func, &blocks, &mut self.copies);
            let copy = |id: Id| copy_of(&self.copies, id);
            ir.retarget(entry.0, entry.1, copy(start));
            match plan.exit {
                Some((test, _)) if plan.is_full => {
                    branch_to(ir, copy(test_block), copy(ir.arg(test.branch, test.stay)))
                }
                Some((test, last)) if body != last => stay(ir, ir.terminator(copy(test_block)), test),
                _ => {}
            }
            entry = (copy(latch), header);
            phis.iter_mut().for_each(|phi| phi[1] = copy(phi[2]));
            exits.iter_mut().for_each(|(_, original, more)| more.extend(original.iter().map(|&id| copy(id))));
        }
        ir.retarget(entry.0, entry.1, start);

        if plan.is_full {
            phis.iter().for_each(|phi| ir.replace(phi[0], phi[1]));
            branch_to(ir, test_block, merge);
            // Nothing reaches the original's back edge now.
            ir.retarget(latch, header, latch);
            let stub = ir.add_block(func);
            ir.append(stub, Op::Branch, 0, &[header], Loc::NONE);
            ir.rewrite(ir.body_end(header), Op::LoopMerge, &[merge, stub, LoopControl::None]);
        } else {
            self.copies.clear();
            phis.iter().for_each(|phi| self.copies.set(phi[0], phi[1]));
            let users = blocks.iter().flat_map(|&block| ir.insts(block)).chain(ir.phis(header)).chain(ir.phis(merge));
            users.collect::<Vec<Inst>>().into_iter().for_each(|inst| ir.map_ids(inst, |id| copy_of(&self.copies, id)));
            if let Some((test, _)) = plan.exit.filter(|&(_, last)| last != plan.copies) {
                stay(ir, test.branch, test);
            }
            let marker = ir.body_end(header);
            ir.rewrite(marker, Op::LoopMerge, &[merge, ir.arg(marker, 1), LoopControl::DontUnroll]);
        }
        exits.iter().for_each(|(phi, _, more)| ir.push_args(*phi, more));
    }
}

/// Whether the loop and all inside it are hinted, count in constant steps to a bound that will be known, and have no
/// other exit.
fn is_plain(ir: &Ir, outer: Loop) -> bool {
    let cfg = outer.cfg;
    let is_counted = |test: ExitTest| {
        let (mut work, mut phis) = (vec![ir.arg(test.branch, 0)], Vec::new());
        for _ in 0..64 {
            let Some(id) = work.pop() else { return true };
            let def = ir.def(id);
            let is_step = |id: Id| matches!(ir.op_of(id), Op::IAdd | Op::ISub);
            match ir[def].op {
                Op::Phi if phis.contains(&id) => {}
                Op::Phi if ir.incoming(def).any(|(value, _)| is_step(value)) => {
                    phis.push(id);
                    work.extend(ir.incoming(def).map(|(value, _)| value));
                }
                _ if matches!(effect(ir, def), Effect::Pure | Effect::Guarded) => work.extend(ir.arg_ids(def)),
                _ if ir.is_const(id) || ir[def].ty == 0 => {}
                _ => return false,
            }
        }
        false
    };
    outer.range().all(|block| {
        let is_hinted = || ir.arg(ir.body_end(cfg.label(block)), 2) & LoopControl::Unroll != 0;
        let is_simple = |each: Loop| is_hinted() && !each.has_continues() && each.only_test(ir).is_some_and(is_counted);
        let last = ir[ir.terminator(cfg.label(block))].op;
        (last.is_branch() || last == Op::Unreachable)
            && (!cfg.is_loop_header(block) || Loop::at(cfg, block).is_some_and(is_simple))
    })
}

/// Makes `branch`, which is the test or a copy of it, stay in the loop.
pub(super) fn stay(ir: &mut Ir, branch: Inst, test: ExitTest) {
    let value = ir.boolean(test.stay == 1);
    ir.set_arg(branch, 0, value);
}

/// Puts the loop's body in a switch of one case, so that `continue` becomes `break`. Gives the switch's block.
fn wrap_body(ir: &mut Ir, func: Func, Loop { cfg, header, .. }: Loop, start: Id) -> Id {
    let target = cfg.place(header).continue_target;
    let sources = cfg.predecessors.edges(target).iter().filter(|&&from| from < target);
    let sources: Vec<Id> = sources.map(|&from| if from == header { start } else { cfg.label(from) }).collect();
    let end = gather_edges(ir, func, cfg.label(target), &sources);
    let (wrapper, zero) = (ir.add_block(func), ir.uint(0));
    ir.append(wrapper, Op::SelectionMerge, 0, &[end, 0], Loc::NONE);
    ir.append(wrapper, Op::Switch, 0, &[zero, start], Loc::NONE);
    ir.retarget(cfg.label(header), start, wrapper);
    wrapper
}
