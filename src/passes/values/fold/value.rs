//! A constant scalar, vector or matrix as plain numbers.

use crate::grammar::Op;
use crate::ir::{Id, Ir, Scalar, ScalarKind};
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
    pub fn of(ir: &Ir, ty: Id) -> Option<Shape> {
        let is_matrix = ir.op_of(ty) == Op::TypeMatrix;
        let (column, columns) = if is_matrix { (ir.arg_of(ty, 0), ir.arg_of(ty, 1) as usize) } else { (ty, 1) };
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
pub struct Value {
    pub shape: Shape,
    bits: [u64; MAX_LANES],
}

impl Value {
    /// Fills the places of operands that an instruction does not have.
    pub const NONE: Value = Value {
        shape: Shape { scalar: Scalar { kind: ScalarKind::Bool, width: 1 }, rows: 1, columns: 1 },
        bits: [0; MAX_LANES],
    };

    /// Bits above the width are dropped.
    pub fn from_fn(shape: Shape, mut lane: impl FnMut(usize) -> Option<u64>) -> Option<Value> {
        let mut bits = [0; MAX_LANES];
        for (at, bits) in bits[..shape.len()].iter_mut().enumerate() {
            *bits = lane(at)? & shape.scalar.mask();
        }
        Some(Value { shape, bits })
    }

    pub fn from_floats(shape: Shape, mut lane: impl FnMut(usize) -> f64) -> Option<Value> {
        Value::from_fn(shape, |at| shape.is_float().then(|| float_bits(shape.scalar, lane(at))))
    }

    /// `None` unless every lane is known.
    pub fn read(ir: &Ir, id: Id) -> Option<Value> {
        let part = |id: Id, index: usize| match ir.op_of(id) {
            Op::ConstantComposite => ir.arg_of(id, index),
            Op::ConstantCompositeReplicateEXT => ir.arg_of(id, 0),
            _ => id,
        };
        let shape = Shape::of(ir, ir.type_of(id))?;
        Value::from_fn(shape, |at| {
            let lane = if shape.columns > 1 { part(part(id, at / shape.rows), at % shape.rows) } else { part(id, at) };
            if ir.op_of(lane) == Op::ConstantNull { Some(0) } else { ir.const_bits(lane) }
        })
    }

    /// `ty` must have this value's shape.
    pub fn intern(&self, ir: &mut Ir, ty: Id) -> Id {
        let Shape { rows, columns, .. } = self.shape;
        let vector = |ir: &mut Ir, ty: Id, lanes: &[u64]| {
            let component = ir.lanes(ty).0;
            let mut parts = [0; MAX_LANES];
            parts.iter_mut().zip(lanes).for_each(|(part, &bits)| *part = ir.constant(component, bits));
            if component == ty { parts[0] } else { ir.intern(Op::ConstantComposite, ty, &parts[..rows]) }
        };
        if ir.op_of(ty) != Op::TypeMatrix {
            return vector(ir, ty, &self.bits[..rows]);
        }
        let (column, mut parts) = (ir.part_type(ty, 0), [0; MAX_LANES]);
        for (part, lanes) in parts[..columns].iter_mut().zip(self.bits.chunks(rows)) {
            *part = vector(ir, column, lanes);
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
