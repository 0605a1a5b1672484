//! The core instructions that work lane by lane, at any width.

use std::cmp::Ordering::{Equal, Greater, Less};

use super::constant::{Number, float_bits, round, sign_bit};
use crate::grammar::Op::{self, *};
use crate::ir::{Scalar, ScalarKind};

const HALF: Scalar = Scalar { kind: ScalarKind::Float, width: 16 };

/// One lane of the result, whose bits above the width of `out` mean nothing. `None` where it is undefined.
pub fn compute(op: Op, out: Scalar, [x, y, z, w]: [Number; 4]) -> Option<u64> {
    let (a, b, width) = (x.bits, y.bits, u64::from(x.scalar.width));
    let divides = || b != 0 && !(a == sign_bit(x.scalar) && y.signed() == -1);
    let field = |offset: u64, count: u64| {
        (offset.checked_add(count)? <= width).then(|| (((1u128 << count) - 1) << offset) as u64)
    };
    Some(match op {
        IAdd => a.wrapping_add(b),
        ISub => a.wrapping_sub(b),
        IMul => a.wrapping_mul(b),
        SNegate => a.wrapping_neg(),
        UDiv => a.checked_div(b)?,
        UMod => a.checked_rem(b)?,
        SDiv if divides() => x.signed().wrapping_div(y.signed()) as u64,
        SRem | SMod if divides() => {
            let rest = x.signed().wrapping_rem(y.signed());
            let takes_divisors_sign = op == SMod && rest != 0 && (rest < 0) != (y.signed() < 0);
            (if takes_divisors_sign { rest + y.signed() } else { rest }) as u64
        }
        ShiftLeftLogical if b < width => a << b,
        ShiftRightLogical if b < width => a >> b,
        ShiftRightArithmetic if b < width => (x.signed() >> b) as u64,
        BitwiseAnd | LogicalAnd => a & b,
        BitwiseOr | LogicalOr => a | b,
        BitwiseXor => a ^ b,
        Not | LogicalNot => !a,
        BitReverse => a.reverse_bits() >> (64 - width),
        BitCount => a.count_ones().into(),
        BitFieldInsert => field(z.bits, w.bits).map(|mask| a & !mask | b.unbounded_shl(z.bits as u32) & mask)?,
        BitFieldUExtract | BitFieldSExtract => {
            let bits = (a & field(b, z.bits)?).unbounded_shr(b as u32);
            let is_signed = op == BitFieldSExtract && z.bits != 0;
            if is_signed { Scalar { width: z.bits as u32, ..out }.sign_extend(bits) as u64 } else { bits }
        }
        UConvert => a,
        SConvert => x.signed() as u64,
        // Going through 64 bits would round twice.
        ConvertUToF if out.width == 32 => (a as f32).to_bits().into(),
        ConvertSToF if out.width == 32 => (x.signed() as f32).to_bits().into(),
        ConvertUToF => float_bits(out, a as f64),
        ConvertSToF => float_bits(out, x.signed() as f64),
        IEqual | LogicalEqual => (a == b).into(),
        INotEqual | LogicalNotEqual => (a != b).into(),
        ULessThan => (a < b).into(),
        ULessThanEqual => (a <= b).into(),
        UGreaterThan => (a > b).into(),
        UGreaterThanEqual => (a >= b).into(),
        SLessThan => (x.signed() < y.signed()).into(),
        SLessThanEqual => (x.signed() <= y.signed()).into(),
        SGreaterThan => (x.signed() > y.signed()).into(),
        SGreaterThanEqual => (x.signed() >= y.signed()).into(),
        Select => [z.bits, b][usize::from(a != 0)],
        _ if x.scalar.kind == ScalarKind::Float => return of_floats(op, out, x, y),
        _ => return None,
    })
}

/// 64 bits are more than twice 32, so rounding a sum, product or quotient again gives the correctly rounded result.
fn of_floats(op: Op, out: Scalar, x: Number, y: Number) -> Option<u64> {
    let (a, b, sign) = (x.float(), y.float(), sign_bit(x.scalar));
    let order = a.partial_cmp(&b);
    let whole =
        |least: i128, limit: i128| (a.is_finite() && (least..limit).contains(&(a as i128))).then_some(a as i128 as u64);
    Some(match op {
        FNegate => x.bits ^ sign,
        FAdd => float_bits(out, a + b),
        FSub => float_bits(out, a - b),
        FMul | VectorTimesScalar | MatrixTimesScalar => float_bits(out, a * b) | (x.bits ^ y.bits) & sign,
        FDiv => float_bits(out, a / b) | (x.bits ^ y.bits) & sign,
        FRem | FMod => float_bits(out, remainder(op, out, a, b)?),
        FConvert => float_bits(out, a),
        QuantizeToF16 => {
            let half = Number { scalar: HALF, bits: float_bits(HALF, a) };
            float_bits(out, if half.is_denormal() { 0f64.copysign(a) } else { half.float() })
        }
        ConvertFToU => whole(0, 1 << out.width)?,
        ConvertFToS => whole(-(1 << (out.width - 1)), 1 << (out.width - 1))?,
        IsNan => a.is_nan().into(),
        IsInf => a.is_infinite().into(),
        IsFinite => a.is_finite().into(),
        IsNormal => x.is_normal().into(),
        SignBitSet => (x.bits & sign != 0).into(),
        Ordered => order.is_some().into(),
        Unordered => order.is_none().into(),
        FOrdEqual => (order == Some(Equal)).into(),
        FOrdNotEqual | LessOrGreater => matches!(order, Some(Less | Greater)).into(),
        FOrdLessThan => (order == Some(Less)).into(),
        FOrdLessThanEqual => matches!(order, Some(Less | Equal)).into(),
        FOrdGreaterThan => (order == Some(Greater)).into(),
        FOrdGreaterThanEqual => matches!(order, Some(Greater | Equal)).into(),
        FUnordEqual => matches!(order, None | Some(Equal)).into(),
        FUnordNotEqual => (order != Some(Equal)).into(),
        FUnordLessThan => matches!(order, None | Some(Less)).into(),
        FUnordLessThanEqual => (order != Some(Greater)).into(),
        FUnordGreaterThan => matches!(order, None | Some(Greater)).into(),
        FUnordGreaterThanEqual => (order != Some(Less)).into(),
        _ => return None,
    })
}

/// Devices compute `a - b * floor(a / b)`, which can be far from the exact result, and shaders feed that to hashes.
/// So only the cases in which the two agree are folded.
fn remainder(op: Op, out: Scalar, a: f64, b: f64) -> Option<f64> {
    let (rest, quotient) = (libm::fmod(a, b), round(out, a / b));
    let (exact, times) = match op {
        FRem => (rest, quotient.trunc()),
        _ if rest != 0.0 && (rest < 0.0) != (b < 0.0) => (rest + b, quotient.floor()),
        _ => (rest.copysign(b), quotient.floor()),
    };
    (round(out, a - round(out, b * times)) == round(out, exact)).then_some(exact)
}

/// One lane of each member of the result of an instruction that gives a low and a high half.
pub fn compute_wide(op: Op, x: Number, y: Number) -> Option<[u64; 2]> {
    let (a, b) = (u128::from(x.bits), u128::from(y.bits));
    let wide = match op {
        IAddCarry => a + b,
        ISubBorrow => return Some([x.bits.wrapping_sub(y.bits), (a < b).into()]),
        UMulExtended => a * b,
        SMulExtended => (i128::from(x.signed()) * i128::from(y.signed())) as u128,
        _ => return None,
    };
    Some([wide as u64, (wide >> x.scalar.width) as u64])
}
