//! Unrolls loops, in full where the trip count is known, or by a factor.
//!
//! Copies of the body go before the original, inside the loop, so that a `break` stays one. In a full unroll the
//! original is the iteration whose test fails: the test runs once more than the body, with whatever effects precede it.

use rustc_hash::FxHashMap;

use super::prepare::{blocks_since, close_loops};
use super::shape::{ExitTest, Loop, phi_values};
use super::trips::{Simulation, Trips, drop_values};
use crate::analysis::effects::{Effect, effect};
use crate::edit::control::{branch_to, empty_loop_header, gather_edges};
use crate::edit::copy_blocks::{Renaming, copy_blocks};
use crate::grammar::Op;
use crate::ir::view::LoopMerge;
use crate::ir::{Block, Builder, Func, Id, Inst, Ir, Label, LoopControl, Value};
use crate::passes::values::fold::Folder;

/// The most instructions that one loop may grow to, and that one run may make in all.
const PER_LOOP: usize = 250_000;
const BUDGET: usize = 1_000_000;
/// What a loop may grow to under [`Loops::Small`], and under [`Loops::Worthwhile`] unless it becomes straight-line code.
pub const SMALL: usize = 128;
/// What a loop may grow to for [`Need::Resource`].
const FOR_RESOURCE: usize = 4096;

/// Why legalization wants a loop unrolled, hint or no hint.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    /// Its counter chooses a resource, which a switch in the loop can do too.
    Resource,
    /// Its counter makes an operand that must be a constant. That outweighs `DontUnroll`.
    Constant,
}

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
    /// Those that [`Unroller::run_needed`] is given.
    Needed,
}

#[derive(Default)]
pub struct Unroller {
    simulation: Simulation,
    copies: Renaming,
    budget: usize,
    needed: FxHashMap<Label, Need>,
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

/// A phi of the header, as the copies of the body hand its value on.
struct Carried {
    phi: Value,
    /// Its value in the coming iteration.
    current: Value,
    /// What the original body gives it for the iteration after.
    next: Value,
}

/// A phi of the merge block, which gets the exits of each copy too.
struct ExitPhi {
    phi: Inst,
    original: Vec<(Value, Label)>,
    copied: Vec<(Value, Label)>,
}

impl Unroller {
    /// Renews the budget, for a pass or a recipe.
    pub fn start(&mut self) {
        (self.budget, self.is_over_budget, self.skipped_hint) = (BUDGET, false, false);
    }

    /// Unrolls the outermost loops that it can, and says whether there were any. It leaves constant branches, and loops
    /// that run once, for [`crate::passes::control::branches::Branches::fold`].
    pub fn run(&mut self, ir: &mut Ir, func: Func, folder: &Folder, loops: Loops) -> bool {
        let cfg = ir.cfg(func);
        if !cfg.blocks().any(|block| cfg.is_loop_header(block)) {
            return false;
        }
        let first_new = ir.next_id();
        let mut plans = Loop::plan_each(&cfg, |each| self.plan(ir, folder, each, loops));
        // Otherwise the simulations' constants may stay: a recipe sweeps dead globals later, and a full unroll is
        // larger than they are.
        if matches!(loops, Loops::HintedBy(_)) || loops == Loops::Hinted && self.is_over_budget {
            drop_values(ir, first_new);
        }
        close_loops(ir, &mut plans, |(each, plan)| each.has_breaks() || !plan.is_full);
        for (each, plan) in &plans {
            self.unroll(ir, func, *each, plan);
        }
        !plans.is_empty()
    }

    /// As [`Unroller::run`], for the loops with these headers.
    pub fn run_needed(&mut self, ir: &mut Ir, func: Func, folder: &Folder, loops: FxHashMap<Label, Need>) -> bool {
        self.needed = loops;
        self.run(ir, func, folder, Loops::Needed)
    }

    fn plan(&mut self, ir: &mut Ir, folder: &Folder, each: Loop, loops: Loops) -> Option<Plan> {
        let Loop { cfg, header, merge, .. } = each;
        let control = ir.loop_merge(cfg.label(header))?.control;
        let need = if loops == Loops::Needed { Some(*self.needed.get(&cfg.label(header))?) } else { None };
        let has_hint = control.contains(LoopControl::Unroll) || need.is_some();
        self.skipped_hint |= has_hint && loops == Loops::Short;
        let is_hinted = has_hint && loops != Loops::Short;
        if control.contains(LoopControl::DontUnroll) && need != Some(Need::Constant)
            || !is_hinted && matches!(loops, Loops::Hinted | Loops::HintedBy(_))
        {
            return None;
        }
        // A `continue` becomes a `break` of a new switch, which it cannot be from inside another.
        let from_switch = |from: Block| {
            cfg.place(from).breakable != Some(header) && from != header
                || ir[ir.terminator(cfg.label(from))].op == Op::Switch
        };
        let continues = cfg.predecessors(each.continue_target);
        let is_closed = each.has_breaks() || matches!(loops, Loops::HintedBy(_));
        if is_closed && cfg.is_loop_header(merge) || each.has_continues() && continues.iter().any(from_switch) {
            return None;
        }

        let size = if is_hinted { each.size(ir) } else { 0 };
        let is_modest = is_hinted && (loops == Loops::Small || loops == Loops::Worthwhile && !is_plain(ir, each));
        let most = match need {
            Some(Need::Resource) => FOR_RESOURCE,
            _ if is_modest => SMALL.max(size),
            _ => PER_LOOP,
        };
        let limit = most.min(self.budget).checked_div(size).unwrap_or(1) as u32;
        let (mut known, mut is_too_long) = (None, false);
        for test in each.exit_tests(ir).take(4).collect::<Vec<ExitTest>>() {
            // Without a hint, only the test may be written twice.
            let limit = if is_hinted || each.tests_at_top(test) { limit } else { 0 };
            match self.simulation.count(ir, folder, each, test, limit) {
                Trips::Exactly(trips) => known = known.or(Some((test, trips))),
                Trips::TooMany if is_hinted && !is_modest && need != Some(Need::Resource) => {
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
        self.is_over_budget |= is_too_long && plan.is_none() && need.is_none();
        plan.inspect(|plan| self.budget = self.budget.saturating_sub(plan.copies as usize * size))
    }

    fn unroll(&mut self, ir: &mut Ir, func: Func, each: Loop, plan: &Plan) {
        let (header, merge) = (each.label(each.header), each.label(each.merge));
        let (back_edge, first_new) = (ir.terminator(each.label(each.latch)), ir.next_id());
        let mut start = empty_loop_header(ir, func, header);
        if each.has_continues() {
            start = wrap_body(ir, func, each, start);
        }
        let blocks: Vec<Label> = each.labels()[1..].iter().copied().chain(blocks_since(ir, first_new)).collect();
        // Either branch may have moved out of the header.
        let Some(latch) = ir.block_of(back_edge) else { return };
        let test_block = plan.exit.and_then(|(test, _)| ir.block_of(test.branch));

        let carried = |inst: Inst| {
            let ((first, next), phi) = (phi_values(ir, inst, latch)?, ir[inst].value());
            Some(Carried { phi, current: if plan.is_full { first } else { phi }, next })
        };
        let mut phis: Vec<Carried> = ir.phis(header).filter_map(carried).collect();
        let is_copied = |&(_, from): &(Value, Label)| !plan.is_full || Some(from) != test_block;
        let exit_phi =
            |phi: Inst| ExitPhi { phi, original: ir.incoming(phi).filter(is_copied).collect(), copied: Vec::new() };
        let mut exits: Vec<ExitPhi> =
            ir.phis(merge).filter(|_| each.has_breaks() || !plan.is_full).map(exit_phi).collect();

        // The block that leads to the coming iteration, and the label that it has for it.
        let (mut entry, mut entered) = (header, start);
        let copies = &mut self.copies;
        for body in 0..plan.copies {
            copies.clear();
            phis.iter().for_each(|carried| copies.insert(carried.phi, carried.current));
            copy_blocks(ir, func, &blocks, copies);
            ir.retarget(entry, entered, copies.of(start));
            if let Some(((test, last), test_block)) = plan.exit.zip(test_block) {
                match test.staying_target(ir) {
                    Some(target) if plan.is_full => branch_to(ir, copies.of(test_block), copies.of(target)),
                    Some(_) if body != last => test.make_stay(ir, ir.terminator(copies.of(test_block))),
                    _ => {}
                }
            }
            (entry, entered) = (copies.of(latch), header);
            phis.iter_mut().for_each(|carried| carried.current = copies.of(carried.next));
            for ExitPhi { original, copied, .. } in &mut exits {
                copied.extend(original.iter().map(|&(value, from)| (copies.of(value), copies.of(from))));
            }
        }
        ir.retarget(entry, entered, start);

        if let Some(test_block) = test_block.filter(|_| plan.is_full) {
            phis.iter().for_each(|carried| ir.replace(carried.phi, carried.current));
            branch_to(ir, test_block, merge);
            // Nothing reaches the original's back edge now.
            ir.retarget(latch, header, latch);
            let stub = ir.add_block(func);
            Builder::at_end(stub).branch(ir, header);
            ir.rewrite(ir.body_end(header), Op::LoopMerge, (merge, stub, LoopControl::empty()));
        } else {
            copies.clear();
            phis.iter().for_each(|carried| copies.insert(carried.phi, carried.current));
            let users = blocks.iter().flat_map(|&block| ir.insts(block)).chain(ir.phis(header)).chain(ir.phis(merge));
            users.collect::<Vec<Inst>>().into_iter().for_each(|inst| ir.map_ids(inst, |id| copies.of(id)));
            if let Some((test, _)) = plan.exit.filter(|&(_, last)| last != plan.copies) {
                test.make_stay(ir, test.branch);
            }
            if let Some(LoopMerge { inst, continue_target, .. }) = ir.loop_merge(header) {
                ir.rewrite(inst, Op::LoopMerge, (merge, continue_target, LoopControl::DontUnroll));
            }
        }
        exits.iter().for_each(|exit| ir.push_operands(exit.phi, &exit.copied));
    }
}

/// Whether the loop and all inside it are hinted, count in constant steps to a bound that will be known, and have no
/// other exit.
fn is_plain(ir: &Ir, outer: Loop) -> bool {
    let cfg = outer.cfg;
    let is_counted = |test: ExitTest| {
        let (mut work, mut phis) = (vec![Id::from(test.condition)], Vec::new());
        for _ in 0..64 {
            let Some(id) = work.pop() else { return true };
            let def = ir.def(id);
            let is_step = |value: Value| matches!(ir.op_of(value), Op::IAdd | Op::ISub);
            match ir[def].op {
                Op::Phi if phis.contains(&id) => {}
                Op::Phi if ir.incoming(def).any(|(value, _)| is_step(value)) => {
                    phis.push(id);
                    work.extend(ir.incoming(def).map(|(value, _)| Id::from(value)));
                }
                _ if matches!(effect(ir, def), Effect::Pure | Effect::Guarded) => work.extend(ir.ids(def)),
                _ if ir.as_value(id).is_none_or(|value| ir.is_const(value)) => {}
                _ => return false,
            }
        }
        false
    };
    outer.range().iter().all(|block| {
        let is_hinted =
            || ir.loop_merge(cfg.label(block)).is_some_and(|merge| merge.control.contains(LoopControl::Unroll));
        let is_simple = |each: Loop| is_hinted() && !each.has_continues() && each.only_test(ir).is_some_and(is_counted);
        let last = ir[ir.terminator(cfg.label(block))].op;
        (last.is_branch() || last == Op::Unreachable)
            && (!cfg.is_loop_header(block) || Loop::at(cfg, block).is_some_and(is_simple))
    })
}

/// Puts the loop's body in a switch of one case, so that `continue` becomes `break`. Gives the switch's block.
fn wrap_body(ir: &mut Ir, func: Func, each: Loop, start: Label) -> Label {
    let sources: Vec<Label> =
        each.continues().map(|from| if from == each.header { start } else { each.label(from) }).collect();
    let end = gather_edges(ir, func, each.label(each.continue_target), &sources);
    let (wrapper, zero) = (ir.add_block(func), ir.uint(0));
    Builder::at_end(wrapper).selection_merge(ir, end);
    Builder::at_end(wrapper).effect(ir, Op::Switch, (zero, start));
    ir.retarget(each.label(each.header), start, wrapper);
    wrapper
}
