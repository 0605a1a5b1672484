//! `GLSL.std.450` over constants.
//!
//! What IEEE 754 does not define to the last bit comes from the `libm` crate, never from the platform's C library,
//! so that every platform gives the same bytes. So does `fma`, which some C libraries round twice.

use std::f64::consts::PI;

use super::constant::{Constant, Number, Shape, float_bits, round, sign_bit};
use super::linear::{bitcast, dot};
use crate::ir::{Glsl, Scalar, ScalarKind};
use crate::number::FloatFormat;

/// `None` where the result is undefined. Only a choice among the operands gives an infinity or a NaN.
pub fn compute(function: Glsl, out: Shape, args: &[Constant; 4]) -> Option<Constant> {
    let [x, y, z, _] = args;
    let r = |value: f64| round(out.scalar, value);
    let len = x.shape.len();
    let inner = |a: &Constant, b: &Constant| dot(out.scalar, len, |k| (a.float(k), b.float(k)));
    let packed = |kind: ScalarKind, rows: usize| Shape {
        scalar: Scalar { kind, width: (32 / rows as u32).max(1) },
        rows,
        columns: 1,
    };
    let value = match function {
        Glsl::Length => Constant::from_floats(out, |_| inner(x, x).sqrt()),
        Glsl::Distance => {
            let gap = Constant::from_floats(x.shape, |at| x.float(at) - y.float(at))?;
            Constant::from_floats(out, |_| inner(&gap, &gap).sqrt())
        }
        Glsl::Normalize if inner(x, x).is_finite() => {
            Constant::from_floats(out, |at| x.float(at) / r(inner(x, x).sqrt()))
        }
        Glsl::Cross => Constant::from_floats(out, |at| {
            let (p, q) = ((at + 1) % 3, (at + 2) % 3);
            r(x.float(p) * y.float(q)) - r(y.float(p) * x.float(q))
        }),
        Glsl::FaceForward => {
            Constant::from_floats(out, |at| if inner(z, y) < 0.0 { x.float(at) } else { -x.float(at) })
        }
        Glsl::Reflect => Constant::from_floats(out, |at| x.float(at) - r(2.0 * inner(y, x) * y.float(at))),
        Glsl::Refract => {
            let (cosine, eta) = (inner(y, x), z.float(0));
            let k = r(1.0 - r(r(eta * eta) * r(1.0 - r(cosine * cosine))));
            let along = r(r(eta * cosine) + r(k.sqrt()));
            Constant::from_floats(out, |at| if k < 0.0 { 0.0 } else { r(eta * x.float(at)) - r(along * y.float(at)) })
        }
        Glsl::Determinant | Glsl::MatrixInverse if x.shape.rows == x.shape.columns && x.shape.rows > 1 => {
            let size = x.shape.rows;
            let cofactor = |row: usize, column: usize| {
                let all = (1u32 << size) - 1;
                let minor = determinant(x, all & !(1 << row), all & !(1 << column));
                if (row + column).is_multiple_of(2) { minor } else { -minor }
            };
            let whole: f64 = (0..size).map(|row| x.float(row) * cofactor(row, 0)).sum();
            let inverse = |at: usize| cofactor(at / size % size, at % size) / whole;
            Constant::from_floats(out, |at| if function == Glsl::Determinant { whole } else { inverse(at) })
        }
        Glsl::PackDouble2x32 | Glsl::UnpackDouble2x32 => bitcast(x, out),
        Glsl::PackHalf2x16 => {
            let halves = Constant::from_floats(packed(ScalarKind::Float, 2), |at| x.float(at))?;
            // Devices differ in how they round here.
            let is_exact = (0..2).all(|at| halves.float(at) == x.float(at) && !halves.lane(at).is_denormal());
            bitcast(&halves, out).filter(|_| is_exact)
        }
        Glsl::UnpackHalf2x16 => {
            // Whether a denormal half is flushed depends on the float controls of two widths, and on the device.
            let halves = bitcast(x, packed(ScalarKind::Float, 2)).filter(|k| !k.lanes().any(Number::is_denormal))?;
            Constant::from_floats(out, |at| halves.float(at))
        }
        Glsl::PackSnorm4x8 | Glsl::PackSnorm2x16 | Glsl::PackUnorm4x8 | Glsl::PackUnorm2x16 => {
            let (shape, is_signed) =
                (packed(ScalarKind::Signed, len), matches!(function, Glsl::PackSnorm4x8 | Glsl::PackSnorm2x16));
            let (least, most) = (if is_signed { -1.0 } else { 0.0 }, shape.scalar.mask() >> u32::from(is_signed));
            let scaled = |at: usize| round(x.shape.scalar, x.float(at).clamp(least, 1.0) * most as f64);
            let lane = |at: usize| (!x.float(at).is_nan()).then(|| scaled(at).round_ties_even() as i64 as u64);
            bitcast(&Constant::from_fn(shape, lane)?, out)
        }
        Glsl::UnpackSnorm4x8 | Glsl::UnpackSnorm2x16 | Glsl::UnpackUnorm4x8 | Glsl::UnpackUnorm2x16 => {
            let parts = bitcast(x, packed(ScalarKind::Signed, out.len()))?;
            let most = parts.shape.scalar.mask();
            Constant::from_floats(out, |at| match function {
                Glsl::UnpackUnorm4x8 | Glsl::UnpackUnorm2x16 => parts.lane(at).bits as f64 / most as f64,
                _ => (parts.lane(at).signed() as f64 / (most >> 1) as f64).max(-1.0),
            })
        }
        _ => {
            let lanes = |at: usize| [x.lane(at), y.lane(at), z.lane(at)];
            if let Some(exact) = Constant::from_fn(out, |at| exact_lane(function, lanes(at))) {
                return Some(exact);
            }
            Constant::from_floats(out, |at| rounded_lane(function, out.scalar, lanes(at)))
        }
    }?;
    value.lanes().all(|lane| !out.is_float() || lane.float().is_finite()).then_some(value)
}

/// Of the rows and columns in these masks, of which there are at most three.
fn determinant(matrix: &Constant, mut rows: u32, columns: u32) -> f64 {
    if columns == 0 {
        return 1.0;
    }
    let (all_rows, column, mut sum, mut sign) = (rows, columns.trailing_zeros() as usize, 0.0, 1.0);
    while rows != 0 {
        let row = rows.trailing_zeros() as usize;
        let minor = determinant(matrix, all_rows & !(1 << row), columns & (columns - 1));
        sum += sign * matrix.float(column * matrix.shape.rows + row) * minor;
        (rows, sign) = (rows & (rows - 1), -sign);
    }
    sum
}

/// The functions that choose an operand, or work on bits.
pub fn exact_lane(function: Glsl, [x, y, z]: [Number; 3]) -> Option<u64> {
    let below = |a: Number, b: Number| match function {
        Glsl::UMin | Glsl::UMax | Glsl::UClamp => a.bits < b.bits,
        Glsl::SMin | Glsl::SMax | Glsl::SClamp => a.signed() < b.signed(),
        _ => a.float().total_cmp(&b.float()).is_lt(),
    };
    let is_nan = |a: Number| a.scalar.kind == ScalarKind::Float && a.float().is_nan();
    let min = |a: Number, b: Number| if is_nan(a) || !is_nan(b) && below(b, a) { b } else { a };
    let max = |a: Number, b: Number| if is_nan(a) || !is_nan(b) && below(a, b) { b } else { a };
    let are_reversed = || if y.scalar.is_integer() { below(z, y) } else { z.float() < y.float() };
    let highest = |bits: u64| bits.checked_ilog2().map_or(u64::MAX, u64::from);
    Some(match function {
        Glsl::UMin | Glsl::SMin | Glsl::FMin | Glsl::NMin => min(x, y).bits,
        Glsl::UMax | Glsl::SMax | Glsl::FMax | Glsl::NMax => max(x, y).bits,
        Glsl::UClamp | Glsl::SClamp | Glsl::FClamp | Glsl::NClamp if are_reversed() => {
            return None;
        }
        Glsl::UClamp | Glsl::SClamp | Glsl::FClamp | Glsl::NClamp => min(max(x, y), z).bits,
        Glsl::FAbs => x.bits & !sign_bit(x.scalar),
        Glsl::SAbs => x.signed().unsigned_abs(),
        Glsl::SSign => x.signed().signum() as u64,
        Glsl::FindILsb => highest(x.bits & x.bits.wrapping_neg()),
        Glsl::FindUMsb => highest(x.bits),
        Glsl::FindSMsb => highest((x.signed() ^ x.signed() >> 63) as u64),
        _ => return None,
    })
}

/// NaN where the result is undefined, and for any other function.
fn rounded_lane(function: Glsl, out: Scalar, lanes: [Number; 3]) -> f64 {
    let [x, y, z] = lanes.map(Number::float);
    let r = |value: f64| round(out, value);
    match function {
        _ if x.is_nan() => x,
        Glsl::Round | Glsl::RoundEven => x.round_ties_even(),
        Glsl::Trunc => x.trunc(),
        Glsl::Floor => x.floor(),
        Glsl::Ceil => x.ceil(),
        Glsl::Fract => x - x.floor(),
        Glsl::FSign if x == 0.0 => x,
        Glsl::FSign => x.signum(),
        Glsl::Radians => x * (PI / 180.0),
        Glsl::Degrees => x * (180.0 / PI),
        Glsl::Sin => libm::sin(x),
        Glsl::Cos => libm::cos(x),
        Glsl::Tan => libm::tan(x),
        Glsl::Asin => libm::asin(x),
        Glsl::Acos => libm::acos(x),
        Glsl::Atan => libm::atan(x),
        Glsl::Sinh => libm::sinh(x),
        Glsl::Cosh => libm::cosh(x),
        Glsl::Tanh => libm::tanh(x),
        Glsl::Asinh => libm::asinh(x),
        Glsl::Acosh => libm::acosh(x),
        Glsl::Atanh => libm::atanh(x),
        Glsl::Atan2 if x != 0.0 || y != 0.0 => libm::atan2(x, y),
        Glsl::Pow if x > 0.0 || x == 0.0 && y > 0.0 => libm::pow(x, y),
        Glsl::Exp => libm::exp(x),
        Glsl::Log => libm::log(x),
        Glsl::Exp2 => libm::exp2(x),
        Glsl::Log2 => libm::log2(x),
        Glsl::Sqrt => x.sqrt(),
        Glsl::InverseSqrt => 1.0 / x.sqrt(),
        Glsl::FMix => r(x * r(1.0 - z)) + r(y * z),
        Glsl::Step if !y.is_nan() => f64::from(y >= x),
        Glsl::SmoothStep if x < y => {
            let t = r(r(z - x) / r(y - x)).clamp(0.0, 1.0);
            r(t * t) * r(3.0 - 2.0 * t)
        }
        Glsl::Fma if out.width == 32 => libm::fmaf(x as f32, y as f32, z as f32).into(),
        Glsl::Fma => libm::fma(x, y, z),
        Glsl::Ldexp if lanes[1].signed().unsigned_abs() < 1023 => x * power_of_two(lanes[1].signed()),
        _ => f64::NAN,
    }
}

/// The exponent is that of a normal number.
fn power_of_two(exponent: i64) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << FloatFormat::F64.fraction_bits)
}

/// One lane of each member of the result of `ModfStruct` or `FrexpStruct`.
pub fn compute_pair(function: Glsl, lane: Number) -> Option<[u64; 2]> {
    let (x, bits) = (lane.float(), |value: f64| float_bits(lane.scalar, value));
    match function {
        Glsl::ModfStruct if x.is_finite() => Some([bits(x.fract().copysign(x)), bits(x.trunc())]),
        Glsl::FrexpStruct if x == 0.0 => Some([lane.bits, 0]),
        Glsl::FrexpStruct if lane.is_normal() => {
            let exponent = FloatFormat::F64.decode(x.to_bits()).magnitude();
            Some([bits(x / power_of_two(exponent) / 2.0), (exponent + 1) as u64])
        }
        _ => None,
    }
}
