//! Moves values that are the same in every iteration to before their loop.

use super::shape::Loop;
use crate::analysis::effects::{Effect, can_speculate, effect, promises_no_wrap};
use crate::analysis::memory::{self, Memory};
use crate::grammar::Op;
use crate::ir::view::Chain;
use crate::ir::{Block, Func, Inst, Ir, Type, Value};

pub fn hoist(ir: &mut Ir, func: Func) {
    let cfg = ir.cfg(func);
    // Whether everything since the innermost loop was entered always runs, and has no effect.
    let mut is_certain = false;
    for block in cfg.blocks().filter(|&block| cfg.is_reachable(block)) {
        let is_header = cfg.is_loop_header(block);
        let follows = |[from]: [Block; 1]| from.next() == block && cfg.successors(from).len() == 1;
        is_certain = is_header || is_certain && cfg.predecessors(block).exactly().is_some_and(follows);
        let Some(innermost) = cfg.loop_of(block).and_then(|header| Loop::at(&cfg, header)) else {
            continue;
        };
        let mut cursor = ir.cursor(cfg.label(block));
        while let Some(inst) = cursor.next(ir) {
            is_certain &= effect(ir, inst) != Effect::Opaque;
            let is_harmless = is_harmless(ir, inst);
            let is_entered_at_once = cfg.successors(innermost.entry).len() == 1;
            if !(is_harmless || is_certain && is_entered_at_once && is_repeatable(ir, inst)) {
                continue;
            }
            let outward = std::iter::successors(Some(innermost), |inner| {
                Loop::at(&cfg, cfg.place(inner.header).in_loop?).filter(|_| is_harmless)
            });
            let left = outward.take_while(|each| !ir.ids(inst).any(|id| each.defines(ir, id))).last();
            if let Some(each) = left {
                ir.move_before(inst, ir.body_end(cfg.label(each.entry)));
            }
        }
    }
}

/// Whether the instruction may run where it would not have.
fn is_harmless(ir: &Ir, inst: Inst) -> bool {
    match Chain::at(ir, inst) {
        Some(chain) => {
            let within = |ty: Type, index: Value| {
                ir.part_type(ty, ir.const_u32(index).filter(|&at| Some(at) < ir.part_count(ty))?)
            };
            ir.pointee_of(chain.base).and_then(|ty| chain.indexes(ir).try_fold(ty, within)).is_some()
        }
        None => can_speculate(ir, inst) && ir[inst].ty().is_none_or(|ty| ir.op_of(ty) != Op::TypeCooperativeMatrixKHR),
    }
}

/// Whether the instruction gives the same each time, so that it may move to where it is sure to have run anyway.
fn is_repeatable(ir: &Ir, inst: Inst) -> bool {
    match effect(ir, inst) {
        _ if ir[inst].ty().is_some_and(|ty| ir.is_image_or_sampler(ty)) => false,
        Effect::Pure => promises_no_wrap(ir, inst),
        Effect::Guarded => !ir.values(inst).any(|value| ir.is_image_or_sampler(ir.type_of(value))),
        Effect::Load => memory::of_access(ir, inst) == Memory::ReadOnly,
        _ => false,
    }
}
