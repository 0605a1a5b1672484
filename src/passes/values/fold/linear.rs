//! The core instructions over whole values: those that mix lanes here, and the rest through `lanes`.

use super::constant::{Constant, Shape, round};
use super::lanes;
use crate::grammar::Op::{self, *};
use crate::ir::Scalar;

/// A sum of products, rounded at each step.
pub fn dot(scalar: Scalar, len: usize, pair: impl Fn(usize) -> (f64, f64)) -> f64 {
    let products = (0..len).map(pair).map(|(a, b)| round(scalar, a * b));
    products.reduce(|sum, product| round(scalar, sum + product)).unwrap_or(0.0)
}

pub fn compute(op: Op, out: Shape, args: &[Constant; 4]) -> Option<Constant> {
    let [x, y, ..] = args;
    let Shape { rows, columns, .. } = x.shape;
    match op {
        Dot | VectorTimesMatrix => {
            Constant::from_floats(out, |at| dot(out.scalar, rows, |k| (x.float(k), y.float(at * rows + k))))
        }
        MatrixTimesVector | MatrixTimesMatrix | OuterProduct => Constant::from_floats(out, |at| {
            dot(out.scalar, columns, |k| (x.float(k * rows + at % rows), y.float(at / rows * columns + k)))
        }),
        Transpose => Constant::from_fn(out, |at| Some(x.lane(at % columns * rows + at / columns).bits)),
        Any => Constant::from_fn(out, |_| Some(x.lanes().any(|lane| lane.bits != 0).into())),
        All => Constant::from_fn(out, |_| Some(x.lanes().all(|lane| lane.bits != 0).into())),
        Bitcast => bitcast(x, out),
        SDot | UDot | SUDot => {
            let bytes = Shape { scalar: Scalar { width: 8, ..out.scalar }, rows: 4, columns: 1 };
            let (x, y) = if rows == 1 { (bitcast(x, bytes)?, bitcast(y, bytes)?) } else { (*x, *y) };
            let products = x.lanes().zip(y.lanes()).map(|(a, b)| {
                let a = if op == UDot { a.bits } else { a.signed() as u64 };
                a.wrapping_mul(if op == SDot { b.signed() as u64 } else { b.bits })
            });
            let sum = products.fold(0, u64::wrapping_add);
            Constant::from_fn(out, |_| Some(sum))
        }
        _ => Constant::from_fn(out, |at| lanes::compute(op, out.scalar, args.each_ref().map(|arg| arg.lane(at)))),
    }
}

/// The same bits, with the first lane lowest.
pub fn bitcast(x: &Constant, out: Shape) -> Option<Constant> {
    let (from, to) = (x.shape.scalar.width as usize, out.scalar.width as usize);
    if from * x.shape.len() != to * out.len() || from.max(to) % from.min(to) != 0 {
        return None;
    }
    Constant::from_fn(out, |at| {
        let (first, skipped) = (at * to / from, at * to % from);
        Some((0..to.div_ceil(from)).fold(0, |bits, k| bits | x.lane(first + k).bits >> skipped << (k * from)))
    })
}
