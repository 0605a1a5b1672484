//! Finds the reads of a copy that can be made as soon as the copy is, and so before its origin is written.

use crate::analysis::effects::{Effect, effect};
use crate::analysis::memory::{self, Memory};
use crate::grammar::{Class, Op};
use crate::ir::{Inst, Ir};

/// How far after the copy a read may be, and how many instructions may move up in all.
const WINDOW: usize = 128;
const MAX_MOVED: usize = 48;

/// Those `reads` that can move up to `store` within its block, with what computes their indexes, in order.
pub fn early_reads(ir: &Ir, store: Inst, reads: &[Inst]) -> Vec<Inst> {
    // A call may never return, and the read may be out of range just then.
    let is_passed = |&inst: &Inst| {
        let op = ir[inst].op;
        let returns = matches!(op.class(), Class::Atomic | Class::Barrier | Class::Image);
        !op.is_terminator() && op != Op::Label && (returns || effect(ir, inst) != Effect::Opaque)
    };
    let following = std::iter::successors(Some(ir.next(store)), |&inst| Some(ir.next(inst))).take_while(is_passed);
    let window: Vec<Inst> = following.filter(|&inst| !ir.is_debug(inst)).take(WINDOW).collect();
    let last_read = window.iter().rposition(|inst| ir[*inst].op == Op::Load && reads.contains(inst));
    let (mut movable, mut pinned) = (Vec::new(), Vec::new());
    for &inst in &window[..last_read.map_or(0, |at| at + 1)] {
        let is_free = match effect(ir, inst) {
            Effect::Pure | Effect::Guarded => ir[inst].op.class() != Class::Image,
            Effect::Load => memory::of_access(ir, inst) == Memory::ReadOnly || reads.contains(&inst),
            _ => false,
        };
        let is_ready = is_free && ir.ids(inst).all(|id| !pinned.contains(&ir.def(id)));
        if is_ready { &mut movable } else { &mut pinned }.push(inst);
    }
    let mut needed: Vec<Inst> = Vec::new();
    for &inst in movable.iter().rev() {
        if reads.contains(&inst) || needed.iter().any(|&user| ir.ids(user).any(|id| ir.def(id) == inst)) {
            needed.push(inst);
        }
        if needed.len() > MAX_MOVED {
            return Vec::new();
        }
    }
    needed.reverse();
    needed
}
