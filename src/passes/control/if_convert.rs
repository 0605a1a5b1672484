//! Turns the phis that end an `if` into selects.

use crate::analysis::effects::{Effect, can_speculate, effect};
use crate::edit::control::{body, branch_to};
use crate::grammar::{Op, SelectionControl};
use crate::ir::{Cfg, Func, Id, Inst, Ir};
use crate::support::graph::NONE;

/// The most instructions of one arm that may run when the arm would not have, without and with a `Flatten` hint.
const SPECULATED: usize = 6;
const SPECULATED_WHEN_ASKED: usize = 64;

/// An `if` whose merge block has exactly two predecessors.
#[derive(Clone, Copy)]
struct Diamond {
    header: Id,
    merge: Id,
    branch: Inst,
    control: u32,
}

fn diamond(ir: &Ir, cfg: &Cfg, header: u32) -> Option<Diamond> {
    let (label, place) = (cfg.label(header), cfg.place(header));
    if place.merge == NONE || cfg.is_loop_header(header) || cfg.is_loop_header(place.merge) {
        return None;
    }
    let (branch, control) = (ir.terminator(label), ir.arg(ir.merge_inst(label)?, 1));
    let is_two_way = ir[branch].op == Op::BranchConditional
        && ir.arg(branch, 1) != ir.arg(branch, 2)
        && cfg.predecessors.edges(place.merge).len() == 2;
    (is_two_way && cfg.is_reachable(header) && control & SelectionControl::DontFlatten == 0).then(|| Diamond {
        header: label,
        merge: cfg.label(place.merge),
        branch,
        control,
    })
}

/// Removes each `if` whose arms are short and free of effects.
pub fn flatten(ir: &mut Ir, func: Func) {
    let cfg = ir.cfg(func);
    let mut arms: Vec<Id> = Vec::new();
    for header in (0..cfg.len()).rev() {
        let Some(diamond) = diamond(ir, &cfg, header) else { continue };
        arms.clear();
        let mut arm = |side: usize| arm_end(ir, &cfg, diamond, side, &mut arms);
        let Some((true_end, false_end)) = arm(1).and_then(|end| Some((end, arm(2)?))) else { continue };
        if true_end == false_end || !ir.phis(diamond.merge).all(|phi| can_select(ir, ir[phi].ty, true)) {
            continue;
        }
        let anchor = ir.body_end(diamond.header);
        for &block in &arms {
            let mut cursor = ir.cursor(block);
            while let Some(inst) = cursor.next(ir) {
                if !ir.is_debug(inst) && ir[inst].op != Op::Branch {
                    ir.move_before(inst, anchor);
                }
            }
            ir.remove_block(block);
        }
        let (mut phis, mut selects) = (ir.phi_cursor(diamond.merge), Selects::new(ir, diamond, anchor));
        while let Some(phi) = phis.next(ir) {
            selects.convert(ir, phi, true_end);
        }
        branch_to(ir, diamond.header, diamond.merge);
    }
}

/// The block from which an arm reaches the merge block, if the arm is a short straight line that is safe to run.
fn arm_end(ir: &Ir, cfg: &Cfg, diamond: Diamond, side: usize, blocks: &mut Vec<Id>) -> Option<Id> {
    let mut budget = if diamond.control & SelectionControl::Flatten != 0 { SPECULATED_WHEN_ASKED } else { SPECULATED };
    let inside = cfg.construct_blocks(cfg.number(diamond.header));
    let (mut end, mut block) = (diamond.header, ir.arg(diamond.branch, side));
    while block != diamond.merge {
        let last = ir.terminator(block);
        let is_forward = inside.contains(&cfg.number(block)) && cfg.number(block) > cfg.number(end);
        if ir[last].op != Op::Branch || ir.merge_inst(block).is_some() || !is_forward || blocks.len() > 32 {
            return None;
        }
        for inst in body(ir, block) {
            let ty = ir[inst].ty;
            if !can_speculate(ir, inst) || ir.scalar(ty).is_none() && ir.part_count(ty).is_none() {
                return None;
            }
            let is_free = matches!(ir[inst].op, Op::CompositeExtract | Op::VectorShuffle | Op::Bitcast);
            budget = budget.checked_sub(if is_free { 0 } else { 1 + 2 * usize::from(ir[inst].op == Op::ExtInst) })?;
        }
        blocks.push(block);
        (end, block) = (block, ir.arg(last, 0));
    }
    Some(end)
}

/// Converts each phi whose two values are at hand, or are the same computation, and leaves the blocks as they are.
pub fn select_phis(ir: &mut Ir, func: Func) {
    let cfg = ir.cfg(func);
    for header in 0..cfg.len() {
        let Some(diamond) = diamond(ir, &cfg, header) else { continue };
        let merge = cfg.place(header).merge;
        let is_on = |side: usize, from: u32| match cfg.number(ir.arg(diamond.branch, side)) {
            start if start == merge => from == header,
            start => {
                cfg.dominates(start, from) && cfg.predecessors.edges(start).iter().all(|&p| p == header || p >= start)
            }
        };
        let &[a, b] = cfg.predecessors.edges(merge) else { continue };
        let Some((true_end, _)) = [(a, b), (b, a)].into_iter().find(|&(t, f)| is_on(1, t) && is_on(2, f)) else {
            continue;
        };

        let mut selects = Selects::new(ir, diamond, ir.body_start(diamond.merge));
        let mut phis = ir.phi_cursor(diamond.merge);
        while let Some(phi) = phis.next(ir) {
            let values = [ir.arg(phi, 0), ir.arg(phi, 2)];
            if values.iter().all(|&value| is_at_hand(ir, &cfg, value, header)) {
                if can_select(ir, ir[phi].ty, false) {
                    selects.convert(ir, phi, cfg.label(true_end));
                }
            } else if hoist_common(ir, &cfg, header, values, 4) {
                ir.replace(ir[phi].result, values[0]);
            }
        }
    }
}

fn is_at_hand(ir: &Ir, cfg: &Cfg, value: Id, header: u32) -> bool {
    let block = ir.block_of(ir.def(value));
    block == 0 || cfg.dominates(cfg.number(block), header)
}

/// If two values are the same pure computation, at most `depth` instructions deep, moves the first up to the header.
fn hoist_common(ir: &mut Ir, cfg: &Cfg, header: u32, [a, b]: [Id; 2], depth: u32) -> bool {
    let (first, second) = (ir.def(a), ir.def(b));
    if a == b && is_at_hand(ir, cfg, a, header) {
        return true;
    }
    let is_alike =
        (ir[first].op, ir[first].ty, ir.arg_kinds(first)) == (ir[second].op, ir[second].ty, ir.arg_kinds(second));
    if depth == 0
        || !is_alike
        || ir.arg_count(first) > 6
        || effect(ir, first) != Effect::Pure
        || !ir.same_decorations(a, b)
    {
        return false;
    }
    let is_same = (0..ir.arg_count(first)).all(|at| {
        let pair = [ir.arg(first, at), ir.arg(second, at)];
        if ir.arg_kinds(first)[at].is_id() {
            hoist_common(ir, cfg, header, pair, depth - 1)
        } else {
            pair[0] == pair[1]
        }
    });
    if is_same && !is_at_hand(ir, cfg, a, header) {
        ir.move_before(first, ir.body_end(cfg.label(header)));
    }
    is_same
}

fn can_select(ir: &Ir, ty: Id, matrices: bool) -> bool {
    match ir.op_of(ty) {
        Op::TypeMatrix => matrices && ir.is_at_least(4),
        // Where a phi of pointers is valid, so is a select.
        Op::TypePointer => true,
        _ => ir.scalar(ir.lanes(ty).0).is_some() && ir.lanes(ty).1 <= 16,
    }
}

/// Makes the selects of one `if`.
struct Selects {
    anchor: Inst,
    /// The condition, by the number of lanes that it has been spread to.
    conditions: [Id; 17],
}

impl Selects {
    fn new(ir: &Ir, diamond: Diamond, anchor: Inst) -> Selects {
        let mut conditions = [0; 17];
        conditions[1] = ir.arg(diamond.branch, 0);
        Selects { anchor, conditions }
    }

    fn convert(&mut self, ir: &mut Ir, phi: Inst, true_end: Id) {
        let (on_true, on_false) = if ir.arg(phi, 1) == true_end { (0, 2) } else { (2, 0) };
        // A scalar condition selects between vectors only from SPIR-V 1.4.
        let lanes = if ir.is_at_least(4) { 1 } else { ir.lanes(ir[phi].ty).1.clamp(1, 16) as usize };
        if self.conditions[lanes] == 0 {
            let scalar = self.conditions[1];
            let ty = ir.vector_type(ir.type_of(scalar), lanes as u32);
            self.conditions[lanes] = ir.insert_before(self.anchor, Op::CompositeConstruct, ty, &[scalar; 16][..lanes]);
        }
        ir.rewrite(phi, Op::Select, &[self.conditions[lanes], ir.arg(phi, on_true), ir.arg(phi, on_false)]);
        ir.move_before(phi, self.anchor);
        ir.set_loc(phi, ir[self.anchor].loc);
    }
}
