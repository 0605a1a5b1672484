//! Joins a block to its only successor, and takes branches around blocks that do nothing.

use super::branches::Branches;
use crate::analysis::branches::owner;
use crate::analysis::effects::can_speculate;
use crate::edit::control::body;
use crate::grammar::Op;
use crate::ir::{Cfg, Func, Id, Ir};
use crate::support::graph::NONE;

/// Joins every block that branches to a block with no other predecessor, where the constructs allow it.
pub fn merge_blocks(ir: &mut Ir, func: Func) {
    merge(ir, func, false);
}

/// As [`merge_blocks`], where one of the two has no code.
pub fn merge_empty_blocks(ir: &mut Ir, func: Func) {
    merge(ir, func, true);
}

fn merge(ir: &mut Ir, func: Func, only_empty: bool) {
    let (cfg, mut has_emptied_loop) = (ir.cfg(func), false);
    for first in (0..cfg.len()).filter(|&block| cfg.is_reachable(block)) {
        let label = cfg.label(first);
        let mut is_named = is_named(&cfg, first);
        while ir[ir.terminator(label)].op == Op::Branch {
            let next_label = ir.arg(ir.terminator(label), 0);
            let next = cfg.number(next_label);
            if next == NONE || next <= first || cfg.predecessors.edges(next).len() != 1 {
                break;
            }
            if only_empty && [label, next_label].iter().all(|&block| body(ir, block).next().is_some()) {
                break;
            }
            // A header that goes straight to its merge block heads nothing.
            if let Some(merge) = ir.merge_inst(label).filter(|&merge| ir.arg(merge, 0) == next_label && !is_named) {
                ir.remove(merge);
                join(ir, label, next_label);
                has_emptied_loop = true;
                continue;
            }
            if !can_join(ir, &cfg, first, is_named, next) {
                break;
            }
            is_named |= self::is_named(&cfg, next);
            join(ir, label, next_label);
        }
    }
    if has_emptied_loop {
        Branches::default().prune(ir, func);
    }
}

/// Whether a merge instruction names the block.
fn is_named(cfg: &Cfg, block: u32) -> bool {
    cfg.place(block).merge_of != NONE || cfg.place(block).continue_of != NONE
}

/// Whether a forward edge to the block leaves a construct. One to a loop that is its own continue target enters that.
fn ends_construct(cfg: &Cfg, block: u32) -> bool {
    cfg.place(block).merge_of != NONE || ![NONE, block].contains(&cfg.place(block).continue_of)
}

/// The joined block takes on the roles of both, and no block may be named twice.
fn can_join(ir: &Ir, cfg: &Cfg, first: u32, first_is_named: bool, next: u32) -> bool {
    let (label, next_label, place) = (cfg.label(first), cfg.label(next), cfg.place(next));
    if first_is_named && is_named(cfg, next) {
        return false;
    }
    if ir.merge_inst(label).is_some() {
        let ends_in_branch = matches!(ir[ir.terminator(next_label)].op, Op::Branch | Op::BranchConditional);
        let is_whole_continue = place.continue_of == NONE || ir.successors(next_label).any(|to| to == label);
        return ends_in_branch && ir.merge_inst(next_label).is_none() && place.merge_of == NONE && is_whole_continue;
    }
    let header = if place.merge_of != NONE { place.merge_of } else { place.continue_of };
    if header == NONE {
        return true;
    }
    // Code that leaves a loop would run once for all iterations together, and no longer once for each. That changes
    // which invocations are active, and with it the order of their accesses and whether their descriptor is uniform.
    let is_order_free = || {
        place.merge_of == NONE
            || !cfg.is_loop_header(header)
            || body(ir, label).all(|inst| ir[inst].op == Op::Phi || can_speculate(ir, inst))
    };
    (cfg.place(first).construct == header || cfg.place(first).breakable == header)
        && !starts_case(ir, cfg, first)
        && is_order_free()
}

fn starts_case(ir: &Ir, cfg: &Cfg, block: u32) -> bool {
    let ends_in_switch = |&from: &u32| ir[ir.terminator(ir.resolve(cfg.label(from)))].op == Op::Switch;
    cfg.predecessors.edges(block).iter().any(ends_in_switch)
}

fn join(ir: &mut Ir, first: Id, next: Id) {
    let mut phis = ir.phi_cursor(next);
    while let Some(phi) = phis.next(ir) {
        ir.replace(ir[phi].result, ir.arg(phi, 0));
    }
    let merge = ir.merge_inst(first);
    ir.remove(ir.terminator(first));
    ir.move_tail(ir.next(ir.def(next)), first);
    if let Some(merge) = merge {
        ir.move_before(merge, ir.terminator(first));
    }
    ir.remove_block(next);
    ir.replace(next, first);
}

/// Where an arm holds only a branch to the end of its construct, or a `break` or `continue`, branches there at once.
pub fn skip_empty_blocks(ir: &mut Ir, func: Func) {
    let cfg = ir.cfg(func);
    for from in (0..cfg.len()).filter(|&block| cfg.successors.edges(block).len() > 1 && cfg.is_reachable(block)) {
        let (label, merge) = (cfg.label(from), cfg.place(from).merge);
        let is_switch = ir[ir.terminator(label)].op == Op::Switch;
        // Each skip rewrites the terminator, so a large switch gets only a few.
        let mut skips = 0;
        for &empty in cfg.successors.edges(from) {
            let (&[target], [_]) = (cfg.successors.edges(empty), cfg.predecessors.edges(empty)) else { continue };
            let (empty_label, target_label) = (cfg.label(empty), cfg.label(target));
            let is_exit = target > empty && if is_switch { target == merge } else { ends_construct(&cfg, target) };
            let is_plain = ir[ir.terminator(empty_label)].op == Op::Branch && ir.merge_inst(empty_label).is_none();
            if !is_exit || !is_plain || is_named(&cfg, empty) || body(ir, empty_label).next().is_some() || skips == 16 {
                continue;
            }
            skips += 1;
            let has_phis = ir.phis(target_label).next().is_some();
            if (has_phis || !is_switch) && ir.successors(label).any(|to| to == target_label) {
                continue;
            }
            ir.retarget(label, empty_label, target_label);
            ir.remove_block(empty_label);
            ir.replace(empty_label, label);
            // `if (c) break;` needs no construct.
            let is_bare_exit = target != merge && owner(&cfg, empty) == from && !cfg.is_loop_header(from);
            if is_bare_exit
                && cfg.predecessors.edges(merge) == [from]
                && let Some(inst) = ir.merge_inst(label)
            {
                ir.remove(inst);
            }
        }
    }
}
