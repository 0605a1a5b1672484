//! The operations that may compute with less precision, and the types that they may do it for.

use crate::analysis::calls::CallGraph;
use crate::grammar::Op;
use crate::ir::view::MatrixType;
use crate::ir::{Glsl, Inst, Ir, Scalar, ScalarKind, Type};

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Passes components on as they are.
    Moves,
    Computes,
    /// Gets its result from memory or from an image, whose format it must keep.
    Reads,
    /// Has a Boolean result.
    Compares,
}

#[rustfmt::skip]
pub fn role(ir: &Ir, inst: Inst) -> Option<Role> {
    use Op::*;
    Some(match ir[inst].op {
        Phi | CopyObject | Transpose | VectorExtractDynamic | VectorInsertDynamic | VectorShuffle | CompositeConstruct
        | CompositeExtract | CompositeInsert => Role::Moves,

        Select | ConvertSToF | ConvertUToF | FConvert | FNegate | FAdd | FSub | FMul | FDiv | FMod | Dot | OuterProduct
        | VectorTimesScalar | VectorTimesMatrix | MatrixTimesScalar | MatrixTimesVector | MatrixTimesMatrix => Role::Computes,
        ExtInst if PLAIN_MATH.contains(&ir.glsl(inst)?) => Role::Computes,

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
const PLAIN_MATH: &[Glsl] = &[
    Glsl::Round, Glsl::RoundEven, Glsl::Trunc, Glsl::FAbs, Glsl::FSign, Glsl::Floor, Glsl::Ceil, Glsl::Fract,
    Glsl::Radians, Glsl::Degrees, Glsl::Sin, Glsl::Cos, Glsl::Tan, Glsl::Asin, Glsl::Acos, Glsl::Atan, Glsl::Sinh,
    Glsl::Cosh, Glsl::Tanh, Glsl::Asinh, Glsl::Acosh, Glsl::Atanh, Glsl::Atan2, Glsl::Pow, Glsl::Exp, Glsl::Log,
    Glsl::Exp2, Glsl::Log2, Glsl::Sqrt, Glsl::InverseSqrt, Glsl::Determinant, Glsl::MatrixInverse, Glsl::FMin,
    Glsl::FMax, Glsl::FClamp, Glsl::FMix, Glsl::Step, Glsl::SmoothStep, Glsl::Fma, Glsl::Ldexp, Glsl::Length,
    Glsl::Distance, Glsl::Cross, Glsl::Normalize, Glsl::FaceForward, Glsl::Reflect, Glsl::Refract, Glsl::NMin,
    Glsl::NMax, Glsl::NClamp,
];

/// The component of a scalar, a vector or a matrix.
pub fn component(ir: &Ir, ty: Type) -> Option<Scalar> {
    ir.scalar(ir.lanes(MatrixType::of(ir, ty).map_or(ty, |matrix| matrix.column)).0)
}

/// Whether the type's [`component`] is a 32-bit float.
pub fn is_single(ir: &Ir, ty: Type) -> bool {
    component(ir, ty) == Some(Scalar { kind: ScalarKind::Float, width: 32 })
}

/// The code that can run, each function's in order.
pub fn live_code(ir: &Ir) -> Vec<Inst> {
    CallGraph::new(ir).live().into_iter().flat_map(|func| ir.code(func)).collect()
}
