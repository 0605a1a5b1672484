//! `--relax-float-ops` and `--convert-relaxed-to-half`, and the operations that both may compute with less precision.

pub mod half;

use super::Run;
use crate::analysis::calls::CallGraph;
use crate::error::Result;
use crate::grammar::{Decoration, Glsl, Op};
use crate::ir::{Id, Inst, Ir, Marks, Scalar, ScalarKind};

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// Passes components on as they are.
    Moves,
    Computes,
    /// Gets its result from memory or from an image, whose format it must keep.
    Reads,
    /// Has a Boolean result.
    Compares,
}

#[rustfmt::skip]
fn role(ir: &Ir, inst: Inst) -> Option<Role> {
    use Op::*;
    Some(match ir[inst].op {
        Phi | CopyObject | Transpose | VectorExtractDynamic | VectorInsertDynamic | VectorShuffle | CompositeConstruct
        | CompositeExtract | CompositeInsert => Role::Moves,

        Select | ConvertSToF | ConvertUToF | FConvert | FNegate | FAdd | FSub | FMul | FDiv | FMod | Dot | OuterProduct
        | VectorTimesScalar | VectorTimesMatrix | MatrixTimesScalar | MatrixTimesVector | MatrixTimesMatrix => Role::Computes,
        ExtInst if is_plain_math(ir.glsl(inst)?) => Role::Computes,

        Load | ImageRead | ImageFetch | ImageGather | ImageDrefGather | ImageSampleImplicitLod | ImageSampleExplicitLod
        | ImageSampleDrefImplicitLod | ImageSampleDrefExplicitLod | ImageSampleProjImplicitLod | ImageSampleProjExplicitLod
        | ImageSampleProjDrefImplicitLod | ImageSampleProjDrefExplicitLod => Role::Reads,

        FOrdEqual | FOrdNotEqual | FOrdLessThan | FOrdLessThanEqual | FOrdGreaterThan | FOrdGreaterThanEqual | FUnordEqual
        | FUnordNotEqual | FUnordLessThan | FUnordLessThanEqual | FUnordGreaterThan | FUnordGreaterThanEqual => Role::Compares,
        _ => return None,
    })
}

/// The `GLSL.std.450` functions that take floats of any width, and no pointer.
#[rustfmt::skip]
#[allow(non_upper_case_globals)]
fn is_plain_math(number: u32) -> bool {
    use Glsl::*;
    matches!(number,
        Round | RoundEven | Trunc | FAbs | FSign | Floor | Ceil | Fract | Radians | Degrees | Sin | Cos | Tan | Asin | Acos
        | Atan | Sinh | Cosh | Tanh | Asinh | Acosh | Atanh | Atan2 | Pow | Exp | Log | Exp2 | Log2 | Sqrt | InverseSqrt
        | Determinant | MatrixInverse | FMin | FMax | FClamp | FMix | Step | SmoothStep | Fma | Ldexp | Length | Distance
        | Cross | Normalize | FaceForward | Reflect | Refract | NMin | NMax | NClamp)
}

/// The component of a scalar, a vector or a matrix.
fn component(ir: &Ir, ty: Id) -> Option<Scalar> {
    ir.scalar(ir.lanes(if ir.op_of(ty) == Op::TypeMatrix { ir.part_type(ty, 0) } else { ty }).0)
}

fn is_single(ir: &Ir, ty: Id) -> bool {
    component(ir, ty) == Some(Scalar { kind: ScalarKind::Float, width: 32 })
}

/// The code that can run, each function's in order.
fn live_code(ir: &Ir) -> Vec<Inst> {
    CallGraph::new(ir).live().into_iter().flat_map(|func| ir.code(func)).collect()
}

pub fn relax(ir: &mut Ir, _: &mut Run) -> Result<()> {
    for inst in live_code(ir) {
        let Some(role) = role(ir, inst) else { continue };
        let id = ir[inst].result;
        let float = if role == Role::Compares { ir.arg(inst, 0) } else { id };
        if is_single(ir, ir.type_of(float)) && !ir.marks(id).any(Marks::RELAXED_PRECISION) {
            ir.decorate(id, Decoration::RelaxedPrecision, &[]);
        }
    }
    Ok(())
}
