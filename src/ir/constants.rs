//! Reading and making constants. A specialization constant has no value here.

use super::{Id, Ir, ScalarKind};
use crate::grammar::Op;

impl Ir {
    /// Whether `id` is a constant that specialization cannot change.
    #[inline]
    pub fn is_const(&self, id: Id) -> bool {
        let op = self.op_of(id);
        op.is_constant() && !op.is_spec_constant()
    }

    /// The bits of a scalar constant, zero above its width.
    #[inline]
    pub fn const_bits(&self, id: Id) -> Option<u64> {
        let def = self.def(id);
        let bits = match (self[def].op, self.args(def)) {
            (Op::Constant, &[low]) => low.into(),
            (Op::Constant, &[low, high]) => u64::from(high) << 32 | u64::from(low),
            (Op::ConstantTrue, _) => 1,
            (Op::ConstantFalse | Op::ConstantNull, _) => 0,
            _ => return None,
        };
        Some(bits & self.scalar(self[def].ty)?.mask())
    }

    /// A scalar constant whose bits fit in 32, such as an index.
    #[inline]
    pub fn const_u32(&self, id: Id) -> Option<u32> {
        self.const_bits(id)?.try_into().ok()
    }

    /// A part of a composite constant or of an `OpUndef`.
    pub fn const_part(&mut self, id: Id, index: u32) -> Option<Id> {
        let def = self.def(id);
        let (op, ty) = (self[def].op, self[def].ty);
        match op {
            Op::ConstantComposite if self.part_count(ty).is_some() => Some(self.arg(def, index as usize)),
            Op::ConstantComposite | Op::ConstantCompositeReplicateEXT if self.arg_count(def) == 1 => {
                Some(self.arg(def, 0))
            }
            Op::ConstantNull | Op::Undef => {
                let part = self.part_type(ty, index);
                (part != 0).then(|| self.intern(op, part, &[]))
            }
            _ => None,
        }
        .filter(|&part| part != 0)
    }

    /// The scalar constant of type `ty` with these bits; those above its width are ignored.
    pub fn constant(&mut self, ty: Id, bits: u64) -> Id {
        let Some(scalar) = self.scalar(ty) else { return self.intern(Op::Constant, ty, &[bits as u32]) };
        let bits = match scalar.kind {
            ScalarKind::Bool => {
                return self.intern(if bits & 1 != 0 { Op::ConstantTrue } else { Op::ConstantFalse }, ty, &[]);
            }
            ScalarKind::Signed => scalar.sign_extend(bits) as u64,
            _ => bits & scalar.mask(),
        };
        let words = [bits as u32, (bits >> 32) as u32];
        self.intern(Op::Constant, ty, &words[..scalar.width.div_ceil(32) as usize])
    }

    /// A 32-bit unsigned constant.
    pub fn uint(&mut self, value: u32) -> Id {
        let ty = self.int_type(32, false);
        self.intern(Op::Constant, ty, &[value])
    }

    pub fn boolean(&mut self, value: bool) -> Id {
        let ty = self.bool_type();
        self.constant(ty, value.into())
    }

    pub fn null(&mut self, ty: Id) -> Id {
        self.intern(Op::ConstantNull, ty, &[])
    }

    pub fn undef(&mut self, ty: Id) -> Id {
        self.intern(Op::Undef, ty, &[])
    }
}
