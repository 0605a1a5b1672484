//! `GLSL.std.450`.

use super::super::arithmetic::INTS_LIKE_RESULT as LIKE;
use super::super::prelude::*;
use crate::grammar::Glsl::*;

const NARROW: Want = REALS.bits(16 | 32);
const EXPONENTS: Want = INTS.shape_of(RESULT);

fn signature(number: u32) -> Option<&'static Signature> {
    Some(match number {
        Round | RoundEven | Trunc | FAbs | FSign | Floor | Ceil | Fract | Sqrt | InverseSqrt | FMin | FMax | FClamp
        | FMix | Step | SmoothStep | Fma | Normalize | FaceForward | Reflect | NMin | NMax | NClamp => {
            sig!(REALS => AS_RESULT, AS_RESULT, AS_RESULT)
        }
        Radians..=Log2 => sig!(NARROW => AS_RESULT, AS_RESULT),
        SAbs | SSign | UMin | SMin | UMax | SMax | UClamp | SClamp | FindILsb => sig!(INTS => LIKE, LIKE, LIKE),
        FindSMsb | FindUMsb => sig!(INTS.bits(32) => LIKE),
        Determinant => sig!(FLOAT => FLOAT.matrix().component_of(RESULT)),
        MatrixInverse => sig!(FLOAT.matrix() => AS_RESULT),
        Modf => sig!(REALS => AS_RESULT, AS_RESULT.pointer(&[])),
        Frexp => sig!(REALS => AS_RESULT, EXPONENTS.pointer(&[])),
        ModfStruct | FrexpStruct => sig!(typed(Op::TypeStruct) => REALS),
        Ldexp => sig!(REALS => AS_RESULT, EXPONENTS),
        PackSnorm4x8 | PackUnorm4x8 => sig!(I32 => F32.vector_of(4)),
        PackSnorm2x16 | PackUnorm2x16 | PackHalf2x16 => sig!(I32 => F32.vector_of(2)),
        PackDouble2x32 => sig!(FLOAT.bits(64) => I32.vector_of(2)),
        UnpackSnorm4x8 | UnpackUnorm4x8 => sig!(F32.vector_of(4) => I32),
        UnpackSnorm2x16 | UnpackUnorm2x16 | UnpackHalf2x16 => sig!(F32.vector_of(2) => I32),
        UnpackDouble2x32 => sig!(I32.vector_of(2) => FLOAT.bits(64)),
        Length | Distance => sig!(FLOAT => REALS.component_of(RESULT), REALS.shape_of(0).component_of(0)),
        Cross => sig!(FLOAT.vector_of(3) => AS_RESULT, AS_RESULT),
        Refract => sig!(REALS => AS_RESULT, AS_RESULT, FLOAT),
        InterpolateAtCentroid | InterpolateAtSample => sig!(NARROW => ANY, I32),
        InterpolateAtOffset => sig!(NARROW => ANY, FLOAT.bits(16 | 32).vector_of(2)),
        _ => return None,
    })
}

pub fn check(s: &Site, number: u32) -> Result<()> {
    let interpolates = matches!(number, InterpolateAtCentroid..=InterpolateAtOffset);
    if interpolates {
        s.failing(ErrorKind::InvalidCapability).needs(&[Capability::InterpolationFunction], "interpolating")?;
    }
    let Some(signature) = signature(number) else {
        return Err(s.error("", format_args!("the instruction was withdrawn from GLSL.std.450")));
    };
    s.matches(signature)?;
    let (v, x) = (s.v, s.ty(0));
    match number {
        Determinant | MatrixInverse => rule!(s, v.ty(x.element).count == x.count, "%{} must be a square matrix", x.id),
        ModfStruct => {
            let holds = v.members(s.result.id) == [x.id, x.id];
            rule!(s, holds, "the result type %{} must have two members of the operand's type %{}", s.result.id, x.id);
        }
        Frexp if s.ty(1).op == Op::TypePointer => check_exponent(s, v.ty(s.ty(1).element))?,
        FrexpStruct => match *v.members(s.result.id) {
            [significand, exponent] if significand == x.id => check_exponent(s, v.ty(exponent))?,
            _ => rule!(s, false, "the result type %{} must hold a %{} and then its exponent", s.result.id, x.id),
        },
        _ if interpolates => check_interpolation(s)?,
        _ => {}
    }
    Ok(())
}

fn check_exponent(s: &Site, ty: &Type) -> Result<()> {
    let takes_halves = ty.width == 16 && s.v.has_extension("SPV_AMD_gpu_shader_int16");
    s.type_is("the exponent's type", ty, &INTS.bits(if takes_halves { 16 } else { 32 }).shape_of(0))
}

fn check_interpolation(s: &Site) -> Result<()> {
    let v = s.v;
    if !v.has_extension("SPV_AMD_gpu_shader_half_float") {
        s.matches(sig!(REALS.bits(32) => ANY, NUMBERS.bits(32)))?;
    }
    // An HLSL front end passes the loaded value, and legalization puts the pointer in its place.
    let load = v.def(s.arg(0)).filter(|def| def.op == Op::Load && v.options.before_hlsl_legalization);
    let interpolant = load.map_or(s.arg(0), |load| v.arg(load, 0));
    s.value("'interpolant'", interpolant, &const { AS_RESULT.pointer(&[StorageClass::Input]) })?;
    s.only_in(&[ExecutionModel::Fragment]);
    Ok(())
}
