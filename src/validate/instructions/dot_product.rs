//! Dot products of integers, and of narrow floats with a wider accumulator.

use super::prelude::*;

const PAIR: Want = FLOAT.or(BFLOAT).bits(16).vector_of(2);
const QUAD: Want = FLOAT8.vector_of(4);
const SECOND_INTS: Want = INTS.shape_of(0).width_of(0);

pub fn check(s: &Site) -> Result<()> {
    use {crate::grammar::Capability, Op::*};
    match s.op {
        SDot | SUDot | UDot => check_integers(s, 2),
        SDotAccSat | SUDotAccSat | UDotAccSat => {
            s.operand(2, &AS_RESULT)?;
            check_integers(s, 3)
        }
        FDot2MixAcc32VALVE => {
            s.matches(sig!(F32 => PAIR, ANY.type_of(0), AS_RESULT))?;
            check_encoding(s, Capability::DotProductFloat16AccFloat32VALVE)
        }
        FDot2MixAcc16VALVE => {
            s.matches(sig!(FLOAT.or(BFLOAT).bits(16) => PAIR.component_of(RESULT), ANY.type_of(0), AS_RESULT))?;
            check_encoding(s, Capability::DotProductFloat16AccFloat16VALVE)
        }
        FDot4MixAcc32VALVE => s.matches(sig!(F32 => QUAD, QUAD, AS_RESULT)),
        _ => Ok(()),
    }
}

fn check_encoding(s: &Site, for_ieee: u32) -> Result<()> {
    match s.ty(0).encoding {
        NONE => s.needs(&[for_ieee], "an IEEE 754 operand"),
        _ => s.needs(&[Capability::DotProductBFloat16AccVALVE], "a BFloat16 operand"),
    }
}

/// `format` is the place of the optional packed vector format.
fn check_integers(s: &Site, format: usize) -> Result<()> {
    use Capability::{DotProductInput4x8Bit, DotProductInput4x8BitPacked, DotProductInputAll};
    let (first, is_unsigned) = (s.ty(0), matches!(s.op, Op::UDot | Op::UDotAccSat));
    s.returns(if is_unsigned { &UINT } else { &INT })?;
    s.matches(sig!(ANY => INTS, SECOND_INTS))?;
    if first.is_int() {
        s.operand(0, &I32)?;
        rule!(s, s.args.len() > format, "scalar operands need a Packed Vector Format");
        return s.needs(&[DotProductInput4x8BitPacked], "a packed operand");
    }
    if is_unsigned {
        s.operand(0, &UINTS)?;
    }
    if !matches!(s.op, Op::SDot | Op::SDotAccSat) {
        s.operand(1, &UINTS)?;
    }
    let (narrow, wide) = (first.width, s.result.width);
    rule!(s, narrow <= wide, "the result has {wide} bits, fewer than the {narrow} of the vectors' components");
    match (first.count, first.width) {
        (4, 8) => s.needs(&[DotProductInput4x8Bit, DotProductInputAll], "a vector of four bytes"),
        _ => s.needs(&[DotProductInputAll], "a vector other than four bytes"),
    }
}
