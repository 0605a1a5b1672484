//! Finds the loops that stand between a module and its being legal.

use rustc_hash::{FxHashMap, FxHashSet};

use super::gradients::image_operands;
use super::resources::{Resources, local_of};
use crate::analysis::effects::{Effect, effect};
use crate::analysis::memory::Path;
use crate::grammar::{Class, Op};
use crate::ir::view::{Access, Load};
use crate::ir::{Func, ImageOperands, Inst, Ir, Label, Value};
use crate::passes::loops::unroll::Need;

/// By header, the loops whose counters choose a resource or make an operand that must be a constant.
pub fn needed_loops(ir: &mut Ir, func: Func) -> FxHashMap<Label, Need> {
    let (mut loops, cfg) = (FxHashMap::default(), ir.cfg(func));
    let has_loop = cfg.blocks().any(|block| cfg.is_loop_header(block));
    let Some(resources) = has_loop.then(|| Resources::of(ir)).flatten() else { return loops };
    let (mut constants, mut choosers): (Vec<Value>, Vec<Value>) = (Vec::new(), Vec::new());
    for inst in ir.code(func) {
        if let Some(Access { pointer, .. }) = Access::at(ir, inst) {
            if local_of(ir, pointer).is_some() && ir.pointee_of(pointer).is_some_and(|ty| resources.is_in(ir, ty)) {
                choosers.extend(Path::of(ir, pointer).indexes());
            }
        } else if matches!(ir[inst].op.class(), Class::Image | Class::NonUniform) {
            constants.extend(constant_operands(ir, inst).into_iter().flatten());
        }
    }
    let mut seen = FxHashSet::default();
    for (need, mut work) in [(Need::Constant, constants), (Need::Resource, choosers)] {
        while let Some(value) = work.pop() {
            let def = ir.def(value);
            let Some(block) = cfg.block_of(ir, def).filter(|_| seen.insert(value)) else { continue };
            let reads_table = Load::at(ir, def).is_some_and(|load| local_of(ir, load.pointer).is_some());
            if ir[def].op == Op::Phi && cfg.is_loop_header(block) {
                loops.entry(cfg.label(block)).or_insert(need);
                // An inner loop may count up to an outer one's counter.
                let exits = cfg.place(block).merge.into_iter().flat_map(|merge| cfg.predecessors(merge).iter());
                work.extend(exits.flat_map(|from| ir.values(ir.terminator(cfg.label(from)))));
            }
            if reads_table || ir[def].op == Op::Phi || matches!(effect(ir, def), Effect::Pure | Effect::Guarded) {
                work.extend(ir.values(def));
            }
        }
    }
    loops
}

/// The operands for which Vulkan takes only a constant.
fn constant_operands(ir: &Ir, inst: Inst) -> [Option<Value>; 2] {
    use Op::*;
    let (op, (mask_at, mask)) = (ir[inst].op, image_operands(ir, inst));
    let mut offsets = ImageOperands::ConstOffset | ImageOperands::ConstOffsets;
    if !matches!(op, ImageGather | ImageSparseGather | ImageDrefGather | ImageSparseDrefGather) {
        offsets |= ImageOperands::Offset;
    }
    // These come before the offset, and a gradient has two operands.
    let count = |wanted: ImageOperands| (mask & wanted).bits().count_ones() as usize;
    let offset_at = mask_at + 1 + count(ImageOperands::Bias | ImageOperands::Lod) + 2 * count(ImageOperands::Grad);
    let other_at = match op {
        ImageGather | ImageSparseGather => Some(2),
        GroupNonUniformBroadcast | GroupNonUniformQuadBroadcast if !ir.is_at_least(5) => Some(2),
        _ => None,
    };
    [mask.intersects(offsets).then_some(offset_at), other_at].map(|at| ir.operand(inst, at?))
}
