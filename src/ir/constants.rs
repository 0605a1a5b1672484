//! Reading and making constants. A specialization constant has no value here.

use super::{Ir, ScalarKind, Signedness, Type, Value};
use crate::grammar::Op;

impl Ir {
    /// Whether `value` is a constant that specialization cannot change.
    #[inline]
    pub fn is_const(&self, value: Value) -> bool {
        let op = self.op_of(value);
        op.is_constant() && !op.is_spec_constant()
    }

    /// The bits of a scalar constant, zero above its width.
    #[inline]
    pub fn const_bits(&self, value: Value) -> Option<u64> {
        let def = self.def(value);
        let bits = match (self[def].op, self.words(def)) {
            (Op::Constant, &[low]) => low.into(),
            (Op::Constant, &[low, high]) => u64::from(high) << 32 | u64::from(low),
            (Op::ConstantTrue, _) => 1,
            (Op::ConstantFalse | Op::ConstantNull, _) => 0,
            _ => return None,
        };
        Some(bits & self.scalar(self[def].value_type())?.mask())
    }

    /// A scalar constant whose bits fit in 32, such as an index.
    #[inline]
    pub fn const_u32(&self, value: Value) -> Option<u32> {
        self.const_bits(value)?.try_into().ok()
    }

    /// A part of a composite constant or of an `OpUndef`.
    pub fn const_part(&mut self, whole: Value, index: u32) -> Option<Value> {
        let (def, ty) = (self.def(whole), self.type_of(whole));
        match self[def].op {
            Op::ConstantComposite if self.part_count(ty).is_some() => self.operand(def, index as usize),
            Op::ConstantComposite | Op::ConstantCompositeReplicateEXT if self.word_count(def) == 1 => {
                self.operand(def, 0)
            }
            op @ (Op::ConstantNull | Op::Undef) => self.part_type(ty, index).map(|part| self.intern(op, part, ())),
            _ => None,
        }
    }

    /// The scalar constant of type `ty` with these bits; those above its width are ignored.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        let Some(scalar) = self.scalar(ty) else { return self.intern(Op::Constant, ty, bits as u32) };
        let bits = match scalar.kind {
            ScalarKind::Bool => {
                return self.intern(if bits & 1 != 0 { Op::ConstantTrue } else { Op::ConstantFalse }, ty, ());
            }
            ScalarKind::Signed => scalar.sign_extend(bits) as u64,
            _ => bits & scalar.mask(),
        };
        self.intern(Op::Constant, ty, (bits as u32, (scalar.width > 32).then_some((bits >> 32) as u32)))
    }

    /// A 32-bit unsigned constant.
    pub fn uint(&mut self, value: u32) -> Value {
        let ty = self.int_type(32, Signedness::Unsigned);
        self.intern(Op::Constant, ty, value)
    }

    pub fn boolean(&mut self, value: bool) -> Value {
        let ty = self.bool_type();
        self.constant(ty, value.into())
    }

    pub fn null(&mut self, ty: Type) -> Value {
        self.intern(Op::ConstantNull, ty, ())
    }

    pub fn undef(&mut self, ty: Type) -> Value {
        self.intern(Op::Undef, ty, ())
    }
}
