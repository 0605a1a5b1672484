//! Clamps one index, which counts as signed, before the instruction that uses it.

use super::Refusal;
use crate::grammar::Op;
use crate::ir::{Builder, Glsl, Inst, Ir, Scalar, ScalarKind, Signedness, Value};

/// An unsigned number of elements that only specialization or running can tell.
#[derive(Clone, Copy)]
pub enum Count {
    AtLeastOne(Value),
    /// With no element, every index becomes 0.
    MaybeZero(Value),
}

fn integer(ir: &Ir, id: Value) -> Result<Scalar, Refusal> {
    ir.scalar(ir.type_of(id)).filter(|scalar| scalar.is_integer()).ok_or("needs integers of at most 64 bits")
}

fn signed_max(width: u32) -> u64 {
    u64::MAX >> (64 - width) >> 1
}

/// An unsigned integer of `width` bits, unless the value already has as many.
fn widen(ir: &mut Ir, anchor: Inst, value: Value, op: Op, width: u32) -> Result<Value, Refusal> {
    if integer(ir, value)?.width >= width {
        return Ok(value);
    }
    let ty = ir.int_type(width, Signedness::Unsigned);
    Ok(Builder::before(anchor).value(ir, op, ty, value))
}

pub fn clamp_to_number(ir: &mut Ir, user: Inst, index: Value, count: u64) -> Result<Value, Refusal> {
    let scalar = integer(ir, index)?;
    let last = count.saturating_sub(1);
    // A narrow index widens, but only to a width that every module may use.
    let width = if last > scalar.mask() { scalar.width.max(32) } else { scalar.width };
    let last = last.min(signed_max(width));
    let constant = ir.const_bits(index).map(|bits| scalar.sign_extend(bits));
    if constant.is_some_and(|value| (0..=last as i64).contains(&value)) {
        return Ok(index);
    } else if last == 0 || constant.is_some_and(|value| value < 0) {
        return Ok(ir.constant(ir.type_of(index), 0));
    }
    let signed = ir.int_type(width, Signedness::Signed);
    let last = ir.constant(signed, last);
    if constant.is_some() {
        return Ok(last);
    }
    let convert = if scalar.kind == ScalarKind::Signed { Op::SConvert } else { Op::UConvert };
    let (index, zero) = (widen(ir, user, index, convert, width)?, ir.constant(signed, 0));
    Ok(Builder::before(user).glsl(ir, Glsl::SClamp, ir.type_of(index), &[index, zero, last]))
}

pub fn clamp_to_count(ir: &mut Ir, user: Inst, index: Value, count: Count) -> Result<Value, Refusal> {
    let (Count::AtLeastOne(length) | Count::MaybeZero(length)) = count;
    let (index_width, length_width) = (integer(ir, index)?.width, integer(ir, length)?.width);
    let width = index_width.max(length_width);
    let ty = ir.type_of(if index_width == width { index } else { length });
    let index = widen(ir, user, index, Op::SConvert, width)?;
    let length = widen(ir, user, length, Op::UConvert, width)?;
    let (before, index_type) = (Builder::before(user), ir.type_of(index));
    let (zero, one) = (ir.constant(index_type, 0), ir.constant(ty, 1));
    // The upper bound of a signed clamp must not be negative.
    let highest = ir.constant(ty, signed_max(width));
    let last = if let Count::MaybeZero(_) = count {
        let length = before.glsl(ir, Glsl::UMin, ty, &[length, highest]);
        let (last, first) = (before.value(ir, Op::ISub, ty, (length, one)), ir.constant(ty, 0));
        before.glsl(ir, Glsl::SClamp, ty, &[last, first, length])
    } else {
        let last = before.value(ir, Op::ISub, ty, (length, one));
        before.glsl(ir, Glsl::UMin, ty, &[last, highest])
    };
    Ok(before.glsl(ir, Glsl::SClamp, index_type, &[index, zero, last]))
}
