//! Joins a block to its only successor, and takes branches around blocks that do nothing.

use super::branches::Branches;
use crate::analysis::effects::can_speculate;
use crate::edit::control::body;
use crate::grammar::Op;
use crate::ir::view::{Branch, Merge};
use crate::ir::{Block, Cfg, Func, Ir, Label};

/// Which blocks are joined to their successor.
#[derive(Clone, Copy, PartialEq)]
enum Pairs {
    All,
    WithAnEmptyBlock,
}

/// Joins every block that branches to a block with no other predecessor, where the constructs allow it.
pub fn merge_blocks(ir: &mut Ir, func: Func) {
    merge(ir, func, Pairs::All);
}

/// As [`merge_blocks`], where one of the two has no code.
pub fn merge_empty_blocks(ir: &mut Ir, func: Func) {
    merge(ir, func, Pairs::WithAnEmptyBlock);
}

fn merge(ir: &mut Ir, func: Func, pairs: Pairs) {
    let (cfg, mut has_emptied_loop) = (ir.cfg(func), false);
    for first in cfg.blocks().filter(|&block| cfg.is_reachable(block)) {
        let label = cfg.label(first);
        // It takes on the roles of the blocks that join it, and no block may be named twice.
        let mut first_is_named = is_named(&cfg, first);
        while let Some(Branch { target, .. }) = Branch::at(ir, ir.terminator(label)) {
            let Some(next) = cfg.block(target).filter(|&next| next > first && cfg.predecessors(next).len() == 1) else {
                break;
            };
            if pairs == Pairs::WithAnEmptyBlock && [label, target].iter().all(|&block| body(ir, block).next().is_some())
            {
                break;
            }
            // A header that goes straight to its merge block heads nothing.
            let marker = ir.merge_inst(label).and_then(|inst| Merge::at(ir, inst));
            if let Some(marker) = marker.filter(|marker| marker.merge == target && !first_is_named) {
                ir.remove(marker.inst);
                join(ir, label, target);
                has_emptied_loop = true;
                continue;
            }
            if first_is_named && is_named(&cfg, next) || !can_join(ir, &cfg, first, next) {
                break;
            }
            first_is_named |= is_named(&cfg, next);
            join(ir, label, target);
        }
    }
    if has_emptied_loop {
        Branches::default().prune(ir, func);
    }
}

/// Whether a merge instruction names the block.
fn is_named(cfg: &Cfg, block: Block) -> bool {
    let place = cfg.place(block);
    place.merge_of.is_some() || place.continue_of.is_some()
}

/// Whether a forward edge to the block leaves a construct. One to a loop that is its own continue target enters that.
fn ends_construct(cfg: &Cfg, block: Block) -> bool {
    let place = cfg.place(block);
    place.merge_of.is_some() || place.continue_of.is_some_and(|header| header != block)
}

/// Whether one block can have the roles of both.
fn can_join(ir: &Ir, cfg: &Cfg, first: Block, next: Block) -> bool {
    let (label, next_label, place) = (cfg.label(first), cfg.label(next), cfg.place(next));
    if ir.merge_inst(label).is_some() {
        let ends_in_branch = matches!(ir[ir.terminator(next_label)].op, Op::Branch | Op::BranchConditional);
        let is_whole_continue = place.continue_of.is_none() || ir.successors(next_label).any(|to| to == label);
        return ends_in_branch && ir.merge_inst(next_label).is_none() && place.merge_of.is_none() && is_whole_continue;
    }
    let Some(header) = place.merge_of.or(place.continue_of) else { return true };
    // Code that leaves a loop would run once for all iterations together, and no longer once for each. That changes
    // which invocations are active, and with it the order of their accesses and whether their descriptor is uniform.
    let is_order_free = || {
        place.merge_of.is_none()
            || !cfg.is_loop_header(header)
            || body(ir, label).all(|inst| ir[inst].op == Op::Phi || can_speculate(ir, inst))
    };
    (cfg.place(first).construct == Some(header) || cfg.place(first).breakable == Some(header))
        && !starts_case(ir, cfg, first)
        && is_order_free()
}

fn starts_case(ir: &Ir, cfg: &Cfg, block: Block) -> bool {
    let ends_in_switch = |from: Block| ir[ir.terminator(ir.resolve(cfg.label(from)))].op == Op::Switch;
    cfg.predecessors(block).iter().any(ends_in_switch)
}

fn join(ir: &mut Ir, first: Label, next: Label) {
    let mut phis = ir.phi_cursor(next);
    while let Some(phi) = phis.next(ir) {
        let only = ir.incoming(phi).next();
        if let Some((value, _)) = only {
            ir.replace(ir[phi].value(), value);
        }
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
    for from in cfg.blocks().filter(|&block| cfg.successors(block).len() > 1 && cfg.is_reachable(block)) {
        let (label, merge) = (cfg.label(from), cfg.place(from).merge);
        let is_switch = ir[ir.terminator(label)].op == Op::Switch;
        // Each skip rewrites the terminator, so a large switch gets only a few.
        let mut skips = 0;
        for empty in cfg.successors(from).iter() {
            let (Some([target]), 1) = (cfg.successors(empty).exactly(), cfg.predecessors(empty).len()) else {
                continue;
            };
            let (empty_label, target_label) = (cfg.label(empty), cfg.label(target));
            let is_exit =
                target > empty && if is_switch { Some(target) == merge } else { ends_construct(&cfg, target) };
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
            let is_bare_exit = Some(target) != merge && cfg.owner(empty) == Some(from) && !cfg.is_loop_header(from);
            if is_bare_exit
                && merge.is_some_and(|merge| cfg.predecessors(merge).exactly() == Some([from]))
                && let Some(inst) = ir.merge_inst(label)
            {
                ir.remove(inst);
            }
        }
    }
}
