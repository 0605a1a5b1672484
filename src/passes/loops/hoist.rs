//! Moves values that are the same in every iteration to before their loop.

use super::shape::Loop;
use crate::analysis::effects::{Effect, can_speculate, effect, promises_no_wrap};
use crate::analysis::pointers::{Memory, MemoryKinds, is_chain};
use crate::grammar::Op;
use crate::ir::{Func, Id, Inst, Ir};

pub fn hoist(ir: &mut Ir, func: Func, kinds: &mut MemoryKinds) {
    let cfg = ir.cfg(func);
    // Whether everything since the innermost loop was entered always runs, and has no effect.
    let mut is_certain = false;
    for block in (0..cfg.len()).filter(|&block| cfg.is_reachable(block)) {
        let is_header = cfg.is_loop_header(block);
        let follows = |from: u32| from + 1 == block && cfg.successors.edges(from).len() == 1;
        is_certain = is_header || is_certain && matches!(*cfg.predecessors.edges(block), [from] if follows(from));
        let Some(innermost) = Loop::at(&cfg, cfg.loop_of(block)) else {
            continue;
        };
        let mut cursor = ir.cursor(cfg.label(block));
        while let Some(inst) = cursor.next(ir) {
            is_certain &= effect(ir, inst) != Effect::Opaque;
            let is_harmless = is_harmless(ir, inst);
            let is_entered_at_once = cfg.successors.edges(innermost.entry).len() == 1;
            if !(is_harmless || is_certain && is_entered_at_once && is_repeatable(ir, kinds, inst)) {
                continue;
            }
            let outward = std::iter::successors(Some(innermost), |inner| {
                Loop::at(&cfg, cfg.place(inner.header).in_loop).filter(|_| is_harmless)
            });
            let left = outward.take_while(|each| !ir.arg_ids(inst).any(|id| each.defines(ir, id))).last();
            if let Some(each) = left {
                ir.move_before(inst, ir.body_end(cfg.label(each.entry)));
            }
        }
    }
}

/// Whether the instruction may run where it would not have.
fn is_harmless(ir: &Ir, inst: Inst) -> bool {
    match ir[inst].op {
        op if is_chain(op) => {
            let within = |ty: Id, index: Id| {
                ir.const_u32(index).filter(|&at| Some(at) < ir.part_count(ty)).map(|at| ir.part_type(ty, at))
            };
            ir.arg_ids(inst).skip(1).try_fold(ir.pointee(ir.type_of(ir.arg(inst, 0))), within).is_some()
        }
        _ => can_speculate(ir, inst) && ir.op_of(ir[inst].ty) != Op::TypeCooperativeMatrixKHR,
    }
}

fn is_repeatable(ir: &Ir, kinds: &mut MemoryKinds, inst: Inst) -> bool {
    match effect(ir, inst) {
        _ if ir.is_image_or_sampler(ir[inst].ty) => false,
        Effect::Pure => promises_no_wrap(ir, inst),
        Effect::Guarded => !ir.arg_ids(inst).any(|id| ir.is_image_or_sampler(ir.type_of(id))),
        Effect::Load => kinds.of_access(ir, inst) == Memory::ReadOnly,
        _ => false,
    }
}
