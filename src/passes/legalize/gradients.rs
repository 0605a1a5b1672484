//! Instructions that look at neighbouring pixels, which must not end up in a branch that splits a quad.

use crate::analysis::effects::{Effect, effect, is_interpolation};
use crate::grammar::{Kind, Op};
use crate::ir::view::{Call, ImageType, SampledImageType};
use crate::ir::{Builder, Dim, Glsl, ImageOperands, Inst, Ir, Value};

/// The place of the mask of image operands, or where it would be, and the mask.
pub fn image_operands(ir: &Ir, inst: Inst) -> (usize, ImageOperands) {
    let at = ir.kinds(inst).iter().position(|&kind| kind == Kind::ImageOperands).unwrap_or(ir.word_count(inst));
    (at, ir.operand(inst, at).unwrap_or(ImageOperands::empty()))
}

/// Whether the instruction reads its neighbours' operands. It then has no effect.
pub fn needs_neighbours(ir: &Ir, inst: Inst) -> bool {
    use Op::*;
    match ir[inst].op {
        ImageGather | ImageSparseGather | ImageDrefGather | ImageSparseDrefGather => {
            image_operands(ir, inst).1.contains(ImageOperands::Bias)
        }
        ImageSampleFootprintNV => !image_operands(ir, inst).1.intersects(ImageOperands::Lod | ImageOperands::Grad),
        ExtInst => ir.glsl(inst).is_some_and(is_interpolation),
        _ => effect(ir, inst) == Effect::Convergent,
    }
}

/// Whether the instruction calls a function that may notice which invocations run it.
pub fn calls_together(ir: &Ir, inst: Inst) -> bool {
    Call::at(ir, inst).and_then(|call| ir.function(call.function)).is_some_and(|callee| {
        let notices = |inst: Inst| {
            matches!(ir[inst].op, Op::FunctionCall | Op::ControlBarrier) || effect(ir, inst) == Effect::Convergent
        };
        ir.code(callee).any(notices)
    })
}

/// Gives a sample the gradients that it would have taken, computed before it. `None` if it has no such form.
pub fn make_explicit(ir: &mut Ir, sample: Inst) -> Option<()> {
    let explicit = match ir[sample].op {
        Op::ImageSampleImplicitLod => Op::ImageSampleExplicitLod,
        Op::ImageSampleDrefImplicitLod => Op::ImageSampleDrefExplicitLod,
        Op::ImageSparseSampleImplicitLod => Op::ImageSparseSampleExplicitLod,
        Op::ImageSparseSampleDrefImplicitLod => Op::ImageSparseSampleDrefExplicitLod,
        _ => return None,
    };
    let (image, mut coordinate): (Value, Value) = (ir.operand(sample, 0)?, ir.operand(sample, 1)?);
    let count = match ImageType::of(ir, SampledImageType::of(ir, ir.type_of(image))?.image)?.dim {
        Dim::Dim1D => 1,
        Dim::Dim2D => 2,
        Dim::Dim3D | Dim::Cube => 3,
        _ => return None,
    };
    let ((float, lanes), (mask_at, mask)) = (ir.lanes(ir.type_of(coordinate)), image_operands(ir, sample));
    let has_bias = mask.contains(ImageOperands::Bias);
    let bias: Option<Value> = ir.operand(sample, mask_at + 1).filter(|_| has_bias);
    (ir.scalar(float)?.width == 32 && lanes >= count && bias.is_none_or(|bias| ir.type_of(bias) == float))
        .then_some(())?;

    let (before, ty) = (Builder::before(sample), ir.vector_type(float, count));
    if lanes > count && count == 1 {
        coordinate = before.extract(ir, ty, coordinate, &[0]);
    } else if lanes > count {
        coordinate = before.value(ir, Op::VectorShuffle, ty, (coordinate, coordinate, &[0u32, 1, 2][..count as usize]));
    }
    let mut gradients = [Op::DPdx, Op::DPdy].map(|op| before.value(ir, op, ty, coordinate));
    if let Some(bias) = bias {
        // The level of detail is the logarithm of the gradients' length.
        let scale = before.glsl(ir, Glsl::Exp2, float, &[bias]);
        let times = if count == 1 { Op::FMul } else { Op::VectorTimesScalar };
        gradients = gradients.map(|gradient| before.value(ir, times, ty, (gradient, scale)));
    }
    ir.resolve_operands(sample);
    let head = ir.words(sample)[..mask_at].to_vec();
    let tail = ir.words_from(sample, mask_at + 1 + usize::from(has_bias)).to_vec();
    ir.rewrite(sample, explicit, (&head, (mask - ImageOperands::Bias) | ImageOperands::Grad, gradients, &tail));
    Some(())
}
