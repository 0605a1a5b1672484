//! Which parts of its operands an instruction needs, given the parts of its result that are needed.

use crate::analysis::effects::is_lane_wise;
use crate::grammar::Op;
use crate::ir::view::{Construct, CopyObject, Extract, Insert, Shuffle, VectorType};
use crate::ir::{Inst, Ir, Value};

/// A bit for each lane of a vector, or each part of another composite. The last bit stands for all later parts too.
pub type Mask = u32;
pub const ALL: Mask = Mask::MAX;

/// In a shuffle, a lane that comes from neither operand.
const UNDEFINED_LANE: u32 = u32::MAX;

#[inline]
pub fn bit(part: u32) -> Mask {
    1 << part.min(Mask::BITS - 1)
}

/// False where [`operands`] is sure to say so.
#[inline]
pub fn may_need_parts(op: Op, mask: Mask) -> bool {
    mask != ALL || matches!(op, Op::CompositeExtract | Op::CompositeInsert | Op::VectorShuffle)
}

/// False if every instruction that puts a composite together is needed whole, given that each value has a use.
pub fn may_have_dead_parts(ir: &Ir) -> bool {
    // Whether needing only some of the value may carry on to such an instruction, looking two deep.
    let passes_on = |inst: Inst| match ir[inst].op {
        Op::CompositeConstruct | Op::CompositeInsert | Op::VectorShuffle | Op::CopyObject | Op::Phi => Some(true),
        _ if is_lane_wise(ir, inst) => None,
        _ => Some(false),
    };
    let may_be_cut = |value: Value| {
        let def = ir.def(value);
        passes_on(def).unwrap_or_else(|| ir.values(def).any(|operand| passes_on(ir.def(operand)) != Some(false)))
    };
    let picks = |op: Op| matches!(op, Op::CompositeExtract | Op::CompositeInsert | Op::VectorShuffle);
    ir.scan_code(picks).any(|inst| {
        let mut sources = ir.values(inst);
        let first = sources.next();
        ir[inst].op == Op::CompositeInsert || sources.any(|other| Some(other) != first) || first.is_some_and(may_be_cut)
    })
}

/// Calls `need` for each operand with the parts of it that are needed, which may be none. Says false, having done
/// nothing, if the instruction needs all of every operand.
#[inline]
pub fn operands(ir: &Ir, inst: Inst, mask: Mask, mut need: impl FnMut(Value, Mask)) -> bool {
    let all_if = |needed: bool| if needed { ALL } else { 0 };
    match ir[inst].op {
        Op::CompositeExtract
            if let Some(extract) = Extract::at(ir, inst)
                && let Some(part) = extract.path(ir).next() =>
        {
            need(extract.composite, bit(part));
        }
        Op::CompositeInsert
            if let Some(insert) = Insert::at(ir, inst)
                && let Some(part) = insert.path(ir).next() =>
        {
            let is_covered = insert.path(ir).len() == 1 && part < Mask::BITS - 1;
            let count = ir.part_count(ir[inst].value_type());
            let exist = count.and_then(|count| 1u32.checked_shl(count)).map_or(ALL, |end| end - 1);
            need(insert.part, all_if(mask & bit(part) != 0));
            need(insert.composite, exist & if is_covered { mask & !bit(part) } else { mask });
        }
        Op::VectorShuffle
            if let Some(shuffle) = Shuffle::at(ir, inst)
                && let Some(VectorType { count: split, .. }) = VectorType::of(ir, ir.type_of(shuffle.first)) =>
        {
            let mut masks = [0; 2];
            for (from, lane) in shuffle.lanes(ir).zip(0..) {
                if mask & bit(lane) != 0 && from != UNDEFINED_LANE {
                    masks[usize::from(from >= split)] |= bit(if from >= split { from - split } else { from });
                }
            }
            need(shuffle.first, masks[0]);
            need(shuffle.second, masks[1]);
        }
        _ if mask == ALL => return false,
        Op::CompositeConstruct if let Some(construct) = Construct::at(ir, inst) => {
            let ty = ir[inst].value_type();
            if ir.is_continued(inst) || !has_known_lanes(ir, construct) || ir.part_count(ty).is_none() {
                return false;
            }
            let (is_vector, mut first) = (ir.op_of(ty) == Op::TypeVector, 0u32);
            for part in construct.parts(ir) {
                let lanes = if is_vector { lane_count(ir, part) } else { 1 };
                let needed = mask >> first.min(Mask::BITS - 1) & ((1 << lanes) - 1);
                need(part, if lanes > 1 { needed } else { all_if(needed != 0) });
                first += lanes;
            }
        }
        Op::CopyObject if let Some(copy) = CopyObject::at(ir, inst) => need(copy.source, mask),
        Op::Phi => ir.incoming(inst).for_each(|(value, _)| need(value, mask)),
        _ if let Some(vector) = ir[inst].ty().and_then(|ty| VectorType::of(ir, ty))
            && is_lane_wise(ir, inst) =>
        {
            ir.values(inst)
                .for_each(|value| need(value, if lane_count(ir, value) == vector.count { mask } else { ALL }));
        }
        _ => return false,
    }
    true
}

/// 1 for anything but a vector.
#[inline]
fn lane_count(ir: &Ir, value: Value) -> u32 {
    ir.lanes(ir.type_of(value)).1
}

/// False for a vector whose constituents' lanes cannot each be given a bit of a mask.
fn has_known_lanes(ir: &Ir, construct: Construct) -> bool {
    let widths = construct.parts(ir).map(|part| u64::from(lane_count(ir, part)));
    VectorType::of(ir, ir[construct.inst].value_type())
        .is_none_or(|vector| vector.count < Mask::BITS && widths.sum::<u64>() == u64::from(vector.count))
}
