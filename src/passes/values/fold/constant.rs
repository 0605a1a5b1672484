//! A constant scalar, vector or matrix as plain numbers.

use super::parts::constituent;
use crate::grammar::Op;
use crate::ir::view::MatrixType;
use crate::ir::{Ir, Scalar, ScalarKind, Type, Value};
use crate::number::{FloatFormat, f16_to_f64, f64_to_f16};

/// The longest vector, and the largest matrix.
pub const MAX_LANES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub scalar: Scalar,
    pub rows: usize,
    pub columns: usize,
}

impl Shape {
    pub fn of(ir: &Ir, ty: Type) -> Option<Shape> {
        let (column, columns) = MatrixType::of(ir, ty).map_or((ty, 1), |matrix| (matrix.column, matrix.count as usize));
        let (component, rows) = ir.lanes(column);
        let shape = Shape { scalar: ir.scalar(component)?, rows: rows as usize, columns };
        (1..=MAX_LANES).contains(&shape.rows.saturating_mul(columns)).then_some(shape)
    }

    pub fn len(self) -> usize {
        self.rows * self.columns
    }

    pub fn is_float(self) -> bool {
        self.scalar.kind == ScalarKind::Float
    }
}

/// One lane, with zeros above its width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Number {
    pub scalar: Scalar,
    pub bits: u64,
}

impl Number {
    pub fn signed(self) -> i64 {
        self.scalar.sign_extend(self.bits)
    }

    /// Exact, at every width.
    pub fn float(self) -> f64 {
        match self.scalar.width {
            16 => f16_to_f64(self.bits as u16),
            32 => f32::from_bits(self.bits as u32).into(),
            _ => f64::from_bits(self.bits),
        }
    }

    pub fn is_zero(self) -> bool {
        if self.scalar.kind == ScalarKind::Float { self.bits & !sign_bit(self.scalar) == 0 } else { self.bits == 0 }
    }

    pub fn is_denormal(self) -> bool {
        self.scalar.kind == ScalarKind::Float && self.bits & format(self.scalar).infinity() == 0 && !self.is_zero()
    }

    /// A float that is neither zero, denormal, infinite nor NaN.
    pub fn is_normal(self) -> bool {
        self.float().is_normal() && !self.is_denormal()
    }
}

pub fn sign_bit(scalar: Scalar) -> u64 {
    1 << (scalar.width - 1)
}

pub fn format(scalar: Scalar) -> FloatFormat {
    match scalar.width {
        16 => FloatFormat::F16,
        32 => FloatFormat::F32,
        _ => FloatFormat::F64,
    }
}

/// Rounds to nearest. Every NaN becomes the same one, as processors differ in theirs.
pub fn float_bits(scalar: Scalar, value: f64) -> u64 {
    match scalar.width {
        _ if value.is_nan() => format(scalar).infinity() | 1 << (format(scalar).fraction_bits - 1),
        16 => f64_to_f16(value).into(),
        32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

/// The nearest value that a float of this type holds.
pub fn round(scalar: Scalar, value: f64) -> f64 {
    Number { scalar, bits: float_bits(scalar, value) }.float()
}

/// Lanes are stored column by column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Constant {
    pub shape: Shape,
    bits: [u64; MAX_LANES],
}

impl Constant {
    /// Fills the places of operands that an instruction does not have.
    pub const UNUSED: Constant = Constant {
        shape: Shape { scalar: Scalar { kind: ScalarKind::Bool, width: 1 }, rows: 1, columns: 1 },
        bits: [0; MAX_LANES],
    };

    /// Bits above the width are dropped.
    pub fn from_fn(shape: Shape, mut lane: impl FnMut(usize) -> Option<u64>) -> Option<Constant> {
        let mut bits = [0; MAX_LANES];
        for (at, bits) in bits[..shape.len()].iter_mut().enumerate() {
            *bits = lane(at)? & shape.scalar.mask();
        }
        Some(Constant { shape, bits })
    }

    pub fn from_floats(shape: Shape, mut lane: impl FnMut(usize) -> f64) -> Option<Constant> {
        Constant::from_fn(shape, |at| shape.is_float().then(|| float_bits(shape.scalar, lane(at))))
    }

    /// `None` unless every lane is known.
    pub fn read(ir: &Ir, value: Value) -> Option<Constant> {
        let part = |whole: Value, index: usize| match ir.op_of(whole) {
            Op::ConstantComposite => constituent(ir, ir.def(whole), index as u32),
            Op::ConstantCompositeReplicateEXT => constituent(ir, ir.def(whole), 0),
            _ => Some(whole),
        };
        let shape = Shape::of(ir, ir.type_of(value))?;
        Constant::from_fn(shape, |at| {
            let lane =
                if shape.columns > 1 { part(part(value, at / shape.rows)?, at % shape.rows) } else { part(value, at) }?;
            if ir.op_of(lane) == Op::ConstantNull { Some(0) } else { ir.const_bits(lane) }
        })
    }

    /// `ty` must have this constant's shape.
    pub fn intern(&self, ir: &mut Ir, ty: Type) -> Value {
        let Shape { rows, columns, .. } = self.shape;
        let vector = |ir: &mut Ir, ty: Type, lanes: &[u64]| {
            let component = ir.lanes(ty).0;
            if component == ty {
                return ir.constant(ty, lanes[0]);
            }
            let mut parts = [None; MAX_LANES];
            parts.iter_mut().zip(lanes).for_each(|(part, &bits)| *part = Some(ir.constant(component, bits)));
            ir.intern(Op::ConstantComposite, ty, &parts[..rows])
        };
        let Some(MatrixType { column, .. }) = MatrixType::of(ir, ty) else { return vector(ir, ty, &self.bits[..rows]) };
        let mut parts = [None; MAX_LANES];
        for (part, lanes) in parts[..columns].iter_mut().zip(self.bits.chunks(rows)) {
            *part = Some(vector(ir, column, lanes));
        }
        ir.intern(Op::ConstantComposite, ty, &parts[..columns])
    }

    /// A scalar stands for every lane.
    pub fn lane(&self, at: usize) -> Number {
        let at = if self.shape.len() == 1 { 0 } else { at % MAX_LANES };
        Number { scalar: self.shape.scalar, bits: self.bits[at] }
    }

    pub fn lanes(&self) -> impl Iterator<Item = Number> + Clone {
        (0..self.shape.len()).map(|at| self.lane(at))
    }

    pub fn float(&self, at: usize) -> f64 {
        self.lane(at).float()
    }

    /// The number that every lane holds.
    pub fn splat(&self) -> Option<Number> {
        self.lanes().all(|lane| lane.bits == self.bits[0]).then(|| self.lane(0))
    }
}
