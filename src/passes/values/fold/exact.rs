//! Which results of constants involve no rounding, and so are the same on every device and in every rounding mode.

use super::constant::{Constant, Number};
use crate::grammar::Op::{self, *};
use crate::ir::{Glsl, ScalarKind};

/// For a core instruction that reads or gives floats. False where it is not known.
pub fn is_exact(op: Op, [x, y, ..]: &[Constant; 4], result: &Constant) -> bool {
    !result.shape.is_float()
        || result.lanes().enumerate().all(|(at, out)| is_exact_lane(op, x.lane(at), y.lane(at), out))
}

fn is_exact_lane(op: Op, x: Number, y: Number, out: Number) -> bool {
    let (a, b, result) = (x.float(), y.float(), out.float());
    // Taking the larger term from a sum never rounds. The sign of a sum of zero depends on the mode.
    let is_sum = |b: f64| result - a == b && result - b == a && (result != 0.0 || a.to_bits() == b.to_bits());
    match op {
        FNegate => true,
        _ if !result.is_finite() => false,
        FAdd => is_sum(b),
        FSub => is_sum(-b),
        // A product of two narrower floats fits in 64 bits.
        FMul | VectorTimesScalar | MatrixTimesScalar => out.scalar.width < 64 && a * b == result,
        FConvert => a == result,
        ConvertUToF => result as i128 == x.bits.into(),
        ConvertSToF => result as i128 == x.signed().into(),
        _ => false,
    }
}

/// For a function of `GLSL.std.450` that reads or gives floats.
pub fn is_exact_function(function: Glsl, args: &[Constant; 4]) -> bool {
    let is_nan = |lane: Number| lane.scalar.kind == ScalarKind::Float && lane.float().is_nan();
    matches!(
        function,
        Glsl::Trunc
            | Glsl::Floor
            | Glsl::Ceil
            | Glsl::RoundEven
            | Glsl::FAbs
            | Glsl::FSign
            | Glsl::Step
            | Glsl::FMin
            | Glsl::FMax
            | Glsl::FClamp
            | Glsl::NMin
            | Glsl::NMax
            | Glsl::NClamp
    ) && !args.iter().flat_map(Constant::lanes).any(is_nan)
}
