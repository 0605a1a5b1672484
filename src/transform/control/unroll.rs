//! Unrolls loops whose trip count is known.
//!
//! Every iteration but the last is a copy, and the last is the original, so code after the loop still finds its values.
//! The test runs once more than the body, with whatever effects come before it. If the body has a `break`, the
//! iterations stay inside the loop, which then runs once.

use rustc_hash::FxHashMap;

use super::branches::owner;
use super::trips::{ExitTest, Simulation, Trips, exit_tests, latch};
use super::{branch_to, empty_loop_header, gather_edges};
use crate::grammar::{LoopControl, Op};
use crate::graph::NONE;
use crate::ir::{Cfg, Func, Id, Ir, Loc, SideTable};
use crate::transform::copy_blocks::{copy_blocks, copy_of};
use crate::transform::fold::Folder;

/// The most instructions that one loop may grow to, and that one run may make in all.
const PER_LOOP: usize = 250_000;
const BUDGET: usize = 1_000_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Loops {
    /// Those with an `Unroll` hint.
    Hinted,
    /// Those whose body runs at most once, which get smaller.
    Short,
    Both,
}

pub struct Unroller {
    simulation: Simulation,
    copies: SideTable<Id>,
    budget: usize,
    pub is_over_budget: bool,
    /// Whether [`Loops::Short`] passed over a hinted loop.
    pub skipped_hint: bool,
}

impl Default for Unroller {
    fn default() -> Unroller {
        let (simulation, copies) = Default::default();
        Unroller { simulation, copies, budget: BUDGET, is_over_budget: false, skipped_hint: false }
    }
}

struct Plan {
    header: u32,
    latch: u32,
    test: ExitTest,
    trips: u32,
    has_breaks: bool,
}

impl Unroller {
    /// Unrolls the outermost loops that it can, and says whether there were any. It leaves unreachable blocks, and
    /// loops that run once, for [`super::branches::Branches::fold`].
    pub fn run(&mut self, ir: &mut Ir, func: Func, folder: &mut Folder, loops: Loops) -> bool {
        let cfg = ir.cfg(func);
        let (mut plans, mut header) = (Vec::new(), 0);
        while header < cfg.len() {
            let plan = cfg.is_loop_header(header).then(|| self.plan(ir, &cfg, folder, header, loops)).flatten();
            header = if plan.is_some() { cfg.place(header).merge.max(header + 1) } else { header + 1 };
            plans.extend(plan);
        }
        if plans.iter().any(|plan| plan.has_breaks) {
            close_loops(ir, &cfg, &mut plans);
        }
        for plan in &plans {
            self.unroll(ir, func, &cfg, plan);
        }
        !plans.is_empty()
    }

    fn plan(&mut self, ir: &mut Ir, cfg: &Cfg, folder: &mut Folder, header: u32, loops: Loops) -> Option<Plan> {
        let (place, latch) = (cfg.place(header), latch(cfg, header)?);
        let control = ir.arg(ir.merge_inst(cfg.label(header))?, 2);
        let has_hint = control & LoopControl::Unroll != 0;
        self.skipped_hint |= has_hint && loops == Loops::Short;
        let is_hinted = has_hint && loops != Loops::Short;
        if control & LoopControl::DontUnroll != 0 || !is_hinted && loops == Loops::Hinted || latch >= place.merge {
            return None;
        }
        let has_breaks = cfg.predecessors.edges(place.merge).iter().filter(|&&from| from < place.merge).count() > 1;
        let from_switch = |&from: &u32| {
            cfg.place(from).breakable != header && from != header || ir[ir.terminator(cfg.label(from))].op == Op::Switch
        };
        let continues = cfg.predecessors.edges(place.continue_target);
        if has_breaks && cfg.is_loop_header(place.merge)
            || has_continues(cfg, header) && continues.iter().any(from_switch)
        {
            return None;
        }
        let blocks = cfg.construct_blocks(header).map(|block| cfg.label(block));
        let size_of = |ir: &Ir| blocks.clone().map(|block| 3 + super::body(ir, block).count()).sum::<usize>();
        let size = if is_hinted { size_of(ir) } else { 0 };
        let limit = if is_hinted { (PER_LOOP.min(self.budget) / size) as u32 } else { 1 };
        for test in exit_tests(ir, cfg, header, latch).take(4).collect::<Vec<ExitTest>>() {
            // Without a hint, only the test may be written twice.
            let test_block = cfg.number(ir.block_of(test.branch));
            let limit = if is_hinted || test_block <= header + 1 && test_block != latch { limit } else { 0 };
            match self.simulation.count(ir, folder, [cfg.label(header), cfg.label(latch)], test, limit) {
                Trips::Exactly(trips) => {
                    self.budget = self.budget.saturating_sub(trips as usize * size);
                    return Some(Plan { header, latch, test, trips, has_breaks });
                }
                Trips::TooMany if is_hinted => {
                    self.budget -= limit as usize;
                    self.is_over_budget = true;
                }
                Trips::TooMany | Trips::Unknown => {}
            }
        }
        None
    }

    fn unroll(&mut self, ir: &mut Ir, func: Func, cfg: &Cfg, plan: &Plan) {
        let (header, merge) = (cfg.label(plan.header), cfg.label(cfg.place(plan.header).merge));
        let back_edge = ir.terminator(cfg.label(plan.latch));
        let mut blocks: Vec<Id> = cfg.construct_blocks(plan.header).skip(1).map(|block| cfg.label(block)).collect();
        let first_new = ir.bound();
        let mut start = empty_loop_header(ir, func, header);
        if has_continues(cfg, plan.header) {
            start = wrap_body(ir, func, cfg, plan.header, start);
        }
        blocks.extend((first_new..ir.bound()).filter(|&id| ir.op_of(id) == Op::Label));
        let (latch, test_block) = (ir.block_of(back_edge), ir.block_of(plan.test.branch));
        let stay = ir.arg(plan.test.branch, plan.test.stay);

        // Each phi of the header: its result, its value in the coming iteration, and its value in the one after.
        let mut phis: Vec<[Id; 3]> = Vec::new();
        for phi in ir.phis(header) {
            let (first, next) = if ir.arg(phi, 1) == latch { (2, 0) } else { (0, 2) };
            phis.push([ir[phi].result, ir.arg(phi, first), ir.arg(phi, next)]);
        }
        let breaks =
            |phi| ir.incoming(phi).filter(|&(_, from)| from != test_block).flat_map(|(value, from)| [value, from]);
        let exits = ir.phis(merge).filter(|_| plan.has_breaks);
        let mut exits: Vec<_> = exits.map(|phi| (phi, breaks(phi).collect::<Vec<Id>>(), Vec::<Id>::new())).collect();

        // The branch that leads to the coming iteration, and the label that it has for it.
        let mut entry = (header, start);
        for _ in 0..plan.trips {
            self.copies.clear();
            phis.iter().for_each(|phi| self.copies.set(phi[0], phi[1]));
            copy_blocks(ir, func, &blocks, &mut self.copies);
            let copy = |id: Id| copy_of(&self.copies, id);
            ir.retarget(entry.0, entry.1, copy(start));
            branch_to(ir, copy(test_block), copy(stay));
            entry = (copy(latch), header);
            phis.iter_mut().for_each(|phi| phi[1] = copy(phi[2]));
            exits.iter_mut().for_each(|(_, original, more)| more.extend(original.iter().map(|&id| copy(id))));
        }
        ir.retarget(entry.0, entry.1, start);
        exits.iter().for_each(|(phi, _, more)| ir.push_args(*phi, more));
        phis.iter().for_each(|phi| ir.replace(phi[0], phi[1]));

        // The original is the iteration whose test fails, so nothing reaches its back edge.
        branch_to(ir, test_block, merge);
        if latch != test_block {
            ir.retarget(latch, header, latch);
        }
        let stub = ir.add_block(func);
        ir.append(stub, Op::Branch, 0, &[header], Loc::NONE);
        ir.rewrite(ir.body_end(header), Op::LoopMerge, &[merge, stub, LoopControl::None]);
    }
}

/// Whether something jumps to the loop's continue target, rather than falling into it.
fn has_continues(cfg: &Cfg, header: u32) -> bool {
    let target = cfg.place(header).continue_target;
    let sources = || cfg.predecessors.edges(target).iter().filter(|&&from| from < target);
    target != header && (sources().count() > 1 || sources().any(|&from| owner(cfg, from) != header))
}

/// Puts the loop's body in a switch of one case, so that `continue` becomes `break`. Gives the switch's block.
fn wrap_body(ir: &mut Ir, func: Func, cfg: &Cfg, header: u32, start: Id) -> Id {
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

/// Makes code after each loop with breaks take the loop's values through phis, since any iteration may be the last.
/// Drops the plan of a loop that hands on something which a phi cannot carry.
fn close_loops(ir: &mut Ir, cfg: &Cfg, plans: &mut Vec<Plan>) {
    let mut loop_of = vec![NONE; cfg.blocks.len()];
    for plan in plans.iter().filter(|plan| plan.has_breaks) {
        cfg.construct_blocks(plan.header).for_each(|block| loop_of[block as usize] = plan.header);
    }
    let loop_at = |block: Id| loop_of.get(cfg.number(block) as usize).copied().unwrap_or(NONE);
    let mut phis: FxHashMap<Id, Id> = FxHashMap::default();
    let mut open: Vec<u32> = Vec::new();
    for inst in cfg.blocks.iter().flat_map(|&block| ir.insts(block)).collect::<Vec<_>>() {
        for at in 0..ir.arg_count(inst) {
            let (value, ty) = (ir.arg(inst, at), ir.type_of(ir.arg(inst, at)));
            let header =
                if ir.arg_kinds(inst)[at].is_id() && ty != 0 { loop_at(ir.block_of(ir.def(value))) } else { NONE };
            let place = if ir[inst].op == Op::Phi { ir.arg(inst, at + 1) } else { ir.block_of(inst) };
            if header == NONE || header == loop_at(place) {
                continue;
            }
            if ir.is_debug(inst) {
                ir.remove(inst);
                break;
            }
            if ir.scalar(ty).is_none() && ir.part_count(ty).is_none() {
                open.push(header);
                continue;
            }
            let merge = cfg.place(header).merge;
            let phi = *phis.entry(value).or_insert_with(|| {
                let incoming: Vec<Id> =
                    cfg.predecessors.edges(merge).iter().flat_map(|&from| [value, cfg.label(from)]).collect();
                let phi = ir.add_phi(cfg.label(merge), ty, &incoming);
                ir.copy_decorations(value, phi, |kind| kind == crate::grammar::Decoration::NonUniform);
                phi
            });
            ir.set_arg(inst, at, phi);
        }
    }
    open.sort_unstable();
    plans.retain(|plan| open.binary_search(&plan.header).is_err());
}
