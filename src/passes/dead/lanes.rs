//! Which parts of its operands an instruction needs, given the parts of its result that are needed.

use crate::analysis::effects::promises_no_wrap;
use crate::grammar::{Class, Glsl, Op};
use crate::ir::{Id, Inst, Ir};

/// A bit for each lane of a vector, or each part of another composite. The last bit stands for all later parts too.
pub type Mask = u32;
pub const ALL: Mask = Mask::MAX;

#[inline]
pub fn bit(part: u32) -> Mask {
    1 << part.min(Mask::BITS - 1)
}

/// Calls `need` for each operand with the parts of it that are needed, which may be none. Says false, having done
/// nothing, if the instruction needs all of every operand.
#[inline]
pub fn operands(ir: &Ir, inst: Inst, mask: Mask, mut need: impl FnMut(Id, Mask)) -> bool {
    let all_if = |needed: bool| if needed { ALL } else { 0 };
    match ir[inst].op {
        Op::CompositeExtract if ir.arg_count(inst) > 1 => need(ir.arg(inst, 0), bit(ir.arg(inst, 1))),
        Op::CompositeInsert if ir.arg_count(inst) > 2 => {
            let part = ir.arg(inst, 2);
            let is_covered = ir.arg_count(inst) == 3 && part < Mask::BITS - 1;
            let exist = ir.part_count(ir[inst].ty).and_then(|count| 1u32.checked_shl(count)).map_or(ALL, |end| end - 1);
            need(ir.arg(inst, 0), all_if(mask & bit(part) != 0));
            need(ir.arg(inst, 1), exist & if is_covered { mask & !bit(part) } else { mask });
        }
        Op::VectorShuffle if ir.op_of(ir.type_of(ir.arg(inst, 0))) == Op::TypeVector => {
            let (split, mut masks) = (ir.lanes(ir.type_of(ir.arg(inst, 0))).1, [0; 2]);
            for (&from, lane) in ir.args_from(inst, 2).iter().zip(0..) {
                if mask & bit(lane) != 0 && from != u32::MAX {
                    masks[usize::from(from >= split)] |= bit(if from >= split { from - split } else { from });
                }
            }
            need(ir.arg(inst, 0), masks[0]);
            need(ir.arg(inst, 1), masks[1]);
        }
        _ if mask == ALL => return false,
        Op::CompositeConstruct if ir.is_continued(inst) || !has_known_lanes(ir, inst) => return false,
        Op::CompositeConstruct if ir.part_count(ir[inst].ty).is_some() => {
            let (is_vector, mut first) = (ir.op_of(ir[inst].ty) == Op::TypeVector, 0u32);
            for part in ir.arg_ids(inst) {
                let lanes = if is_vector { ir.lanes(ir.type_of(part)).1 } else { 1 };
                let needed = mask >> first.min(Mask::BITS - 1) & ((1 << lanes) - 1);
                need(part, if lanes > 1 { needed } else { all_if(needed != 0) });
                first += lanes;
            }
        }
        Op::CopyObject => need(ir.arg(inst, 0), mask),
        Op::Phi => ir.incoming(inst).for_each(|(value, _)| need(value, mask)),
        _ if ir.op_of(ir[inst].ty) == Op::TypeVector && is_lane_wise(ir, inst) => {
            let lanes = ir.lanes(ir[inst].ty).1;
            ir.arg_ids(inst).for_each(|id| need(id, if ir.lanes(ir.type_of(id)).1 == lanes { mask } else { ALL }));
        }
        _ => return false,
    }
    true
}

/// False for a vector whose constituents' lanes cannot each be given a bit of a mask.
fn has_known_lanes(ir: &Ir, construct: Inst) -> bool {
    let (ty, widths) = (ir[construct].ty, ir.arg_ids(construct).map(|part| u64::from(ir.lanes(ir.type_of(part)).1)));
    let lanes = ir.lanes(ty).1;
    ir.op_of(ty) != Op::TypeVector || lanes < Mask::BITS && widths.sum::<u64>() == u64::from(lanes)
}

/// Whether each lane of the result depends on that lane of the vector operands alone, and any value there is harmless.
#[rustfmt::skip]
fn is_lane_wise(ir: &Ir, inst: Inst) -> bool {
    use Op::*;
    match ir[inst].op {
        _ if promises_no_wrap(ir, inst) => false,
        SNegate | FNegate | IAdd | FAdd | ISub | FSub | IMul | FMul | FDiv | FRem | FMod | VectorTimesScalar
        | ConvertSToF | ConvertUToF | UConvert | SConvert | FConvert | QuantizeToF16 | Bitcast => true,
        ExtInst => ir.glsl(inst).is_some_and(|number| {
            matches!(number, Glsl::Round..=Glsl::InverseSqrt | Glsl::FMin..=Glsl::Fma | Glsl::NMin..=Glsl::NClamp)
        }),
        op => matches!(op.class(), Class::Bit | Class::RelationalAndLogical | Class::Derivative),
    }
}
