//! `SPV_QCOM_cooperative_matrix_conversion`: cooperative matrices to and from one array for each invocation.

use super::super::prelude::*;
use super::{MATRIX, Shape, agree};
use crate::grammar::CooperativeMatrixUse::{MatrixAKHR, MatrixAccumulatorKHR};
use crate::grammar::Scope;

const ARRAY: Want = typed(Op::TypeArray);
const WORDS_OR_HALVES: Want = NUMBER.bits(16 | 32).array(0);
/// The bits in a row of a matrix A or a column of a matrix B.
const FACTOR_LINE_BITS: u64 = 256;

pub fn check(s: &Site) -> Result<()> {
    let (v, source, result) = (s.v, s.ty(0), s.result);
    match s.op {
        Op::CompositeConstructCoopMatQCOM => {
            s.matches(sig!(MATRIX => ARRAY))?;
            check_line(s, result, source)
        }
        Op::CompositeExtractCoopMatQCOM => {
            s.matches(sig!(ARRAY => MATRIX))?;
            check_line(s, source, result)
        }
        Op::BitCastArrayQCOM | Op::ExtractSubArrayQCOM => {
            s.matches(sig!(WORDS_OR_HALVES => WORDS_OR_HALVES, I32))?;
            let [from, to] = [source, result].map(|array| v.ty(array.element));
            rule!(s, !from.is_int_of(16) && !to.is_int_of(16), "an array of integers must have 32-bit elements");
            if s.op == Op::ExtractSubArrayQCOM {
                rule!(s, from.id == to.id, "must keep the element type %{}, but gives %{}", from.id, to.id);
                return Ok(());
            }
            let [from, to] = [source, result].map(|array| bits(array.count, v.ty(array.element)));
            rule!(s, from == to || from == 0 || to == 0, "must keep the size, but casts {from} bits to {to}");
            Ok(())
        }
        _ => Ok(()),
    }
}

fn bits(count: u32, element: &Type) -> u64 {
    u64::from(count) * u64::from(element.width)
}

/// `array` holds one row of `matrix`, or one column of a matrix B: as its components, or packed into words.
fn check_line(s: &Site, matrix: &Type, array: &Type) -> Result<()> {
    let (shape, component, element) = (Shape::of(s.v, matrix), s.v.ty(matrix.component), s.v.ty(array.element));
    rule!(s, agree(shape.scope, Some(Scope::Subgroup)), "%{} must have the scope Subgroup", matrix.id);
    let holds = element.id == component.id || U32.contains(element);
    rule!(s, holds, "%{} must hold the component type %{} or 32-bit unsigned integers", array.id, component.id);
    let Some(usage) = shape.usage else { return Ok(()) };

    let integer_width = if usage == MatrixAccumulatorKHR { 32 } else { 8 };
    let holds = component.is_int_of(integer_width) || FLOAT.bits(16 | 32).contains(component);
    rule!(s, holds, "for its use, %{} must hold {integer_width}-bit integers, or 16-bit or 32-bit floats", matrix.id);
    let length = if matches!(usage, MatrixAKHR | MatrixAccumulatorKHR) { shape.columns } else { shape.rows };
    let Some(line) = length.map(|length| bits(length, component)) else { return Ok(()) };
    let holds = usage == MatrixAccumulatorKHR || line == FACTOR_LINE_BITS;
    rule!(s, holds, "a row of a matrix A or a column of a matrix B must have {FACTOR_LINE_BITS} bits, not {line}");
    let held = bits(array.count, element);
    rule!(s, held == line || held == 0, "%{} holds {held} bits, but a line of the matrix has {line}", array.id);
    Ok(())
}
