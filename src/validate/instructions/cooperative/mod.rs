//! Computing with cooperative matrices. Their loads and stores, and cooperative vectors, go with memory.

mod arrays;
mod matrix;

pub use matrix::check_conversion;

use super::prelude::*;
use crate::grammar::CooperativeMatrixUse::{MatrixAKHR, MatrixAccumulatorKHR, MatrixBKHR};

pub fn check(s: &Site) -> Result<()> {
    matrix::check(s)?;
    arrays::check(s)
}

const MATRIX: Want = typed(Op::TypeCooperativeMatrixKHR);

/// A cooperative matrix type's parameters. A specialization constant is `None`, and agrees with every value.
#[derive(Clone, Copy)]
pub struct Shape {
    scope: Option<u32>,
    rows: Option<u32>,
    columns: Option<u32>,
    usage: Option<u32>,
}

fn agree(a: Option<u32>, b: Option<u32>) -> bool {
    a.zip(b).is_none_or(|(a, b)| a == b)
}

impl Shape {
    pub fn of(v: &Validator, ty: &Type) -> Shape {
        let parameter = |n: usize| v.def_args(ty.id).get(n).and_then(|&id| v.const_u32(id));
        Shape { scope: parameter(1), rows: parameter(2), columns: parameter(3), usage: parameter(4) }
    }

    pub fn agrees(&self, other: &Shape) -> bool {
        agree(self.scope, other.scope)
            && agree(self.rows, other.rows)
            && agree(self.columns, other.columns)
            && agree(self.usage, other.usage)
    }

    fn may_be_accumulator(&self) -> bool {
        agree(self.usage, Some(MatrixAccumulatorKHR))
    }

    fn may_be_factor(&self) -> bool {
        matches!(self.usage, None | Some(MatrixAKHR | MatrixBKHR))
    }
}
