//! Rules for transposes, which front ends spell out lane by lane when they change a matrix's layout.

use super::site::{Site, Step, Term};
use super::vectors::trace;
use crate::grammar::Op::*;
use crate::ir::Id;

/// A matrix whose every row is a whole vector is the transpose of those vectors.
pub fn from_rows(s: &mut Site) -> Step {
    let (columns, rows) = (s.ir.arg_count(s.inst), s.ir.lanes(s.ir.part_type(s.ty, 0)).1 as usize);
    let is_spelled_out = s.ir.arg_ids(s.inst).all(|id| matches!(s.ir.op_of(id), CompositeConstruct | VectorShuffle));
    if !is_spelled_out || !(2..=4).contains(&columns) || !(2..=4).contains(&rows) {
        return None;
    }
    let mut sources: [Id; 4] = [0; 4];
    for (source, row) in sources[..rows].iter_mut().zip(0..) {
        for column in 0..columns {
            let lane = trace(s.ir, s.ir.arg(s.inst, column), row);
            if lane.vector == 0 || lane.index as usize != column || column > 0 && lane.vector != *source {
                return None;
            }
            *source = lane.vector;
        }
    }
    let row_type = s.ir.type_of(sources[0]);
    if s.ir.lanes(row_type).1 as usize != columns || sources[..rows].iter().any(|&id| s.ir.type_of(id) != row_type) {
        return None;
    }
    let ty = s.ir.intern(TypeMatrix, 0, &[row_type, rows as u32]);
    let matrix = s.emit_folded(CompositeConstruct, ty, &sources[..rows]);
    s.to(Transpose, [matrix])
}

/// A vector and a transposed matrix change sides, which adds the same products in the same order.
#[inline]
pub fn untransposed(s: &mut Site, x: Term, y: Term) -> Step {
    match s.op {
        VectorTimesMatrix => s.of(y, Transpose).and_then(|[matrix]| s.to(MatrixTimesVector, [matrix, x])),
        MatrixTimesVector => s.of(x, Transpose).and_then(|[matrix]| s.to(VectorTimesMatrix, [y, matrix])),
        _ => None,
    }
}
