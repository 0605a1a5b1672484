//! Questions about types, and the common ones made on demand.

use rustc_hash::FxHashSet;

use super::{Id, Ir};
use crate::grammar::{Capability, Op, StorageClass};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScalarKind {
    Bool,
    Unsigned,
    Signed,
    /// IEEE 754. A float with another encoding is not a [`Scalar`].
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    pub kind: ScalarKind,
    /// From 1, for `Bool`, to 64.
    pub width: u32,
}

impl Scalar {
    #[inline]
    pub fn is_integer(self) -> bool {
        matches!(self.kind, ScalarKind::Unsigned | ScalarKind::Signed)
    }

    /// The low `width` bits.
    #[inline]
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.width)
    }

    #[inline]
    pub fn sign_extend(self, bits: u64) -> i64 {
        (bits << (64 - self.width)) as i64 >> (64 - self.width)
    }
}

impl Ir {
    #[inline]
    pub fn scalar(&self, ty: Id) -> Option<Scalar> {
        let def = self.def(ty);
        let (kind, width) = match (self[def].op, self.args(def)) {
            (Op::TypeBool, _) => (ScalarKind::Bool, 1),
            (Op::TypeInt, &[width @ 1..=64, 0]) => (ScalarKind::Unsigned, width),
            (Op::TypeInt, &[width @ 1..=64, _]) => (ScalarKind::Signed, width),
            (Op::TypeFloat, &[width @ (16 | 32 | 64)]) => (ScalarKind::Float, width),
            _ => return None,
        };
        Some(Scalar { kind, width })
    }

    /// A vector's component type and count; any other type, and 1.
    #[inline]
    pub fn lanes(&self, ty: Id) -> (Id, u32) {
        let def = self.def(ty);
        if self[def].op == Op::TypeVector { (self.arg(def, 0), self.arg(def, 1)) } else { (ty, 1) }
    }

    /// What a pointer type points to; 0 for an untyped pointer and any other type.
    #[inline]
    pub fn pointee(&self, ty: Id) -> Id {
        let def = self.def(ty);
        if self[def].op == Op::TypePointer { self.arg(def, 1) } else { 0 }
    }

    /// The storage class of a pointer type, typed or not.
    #[inline]
    pub fn storage_class(&self, ty: Id) -> Option<u32> {
        let def = self.def(ty);
        matches!(self[def].op, Op::TypePointer | Op::TypeUntypedPointerKHR).then(|| self.arg(def, 0))
    }

    /// How many parts a vector, matrix, struct or array has, unless that is only known at run time or by specialization.
    #[inline]
    pub fn part_count(&self, ty: Id) -> Option<u32> {
        let def = self.def(ty);
        match self[def].op {
            Op::TypeVector | Op::TypeMatrix => Some(self.arg(def, 1)),
            Op::TypeStruct if !self.is_continued(def) => Some(self.arg_count(def) as u32),
            Op::TypeArray => self.const_u32(self.arg(def, 1)),
            _ => None,
        }
    }

    /// The type of a composite's part; 0 if there is none. Only a struct looks at `index`.
    #[inline]
    pub fn part_type(&self, ty: Id, index: u32) -> Id {
        use Op::*;
        let def = self.def(ty);
        match self[def].op {
            TypeStruct => self.arg(def, index as usize),
            TypeVector
            | TypeMatrix
            | TypeArray
            | TypeRuntimeArray
            | TypeVectorIdEXT
            | TypeNodePayloadArrayAMDX
            | TypeCooperativeMatrixKHR
            | TypeCooperativeMatrixNV => self.arg(def, 0),
            _ => 0,
        }
    }

    /// As [`Ir::part_type`], for an index of an access chain.
    #[inline]
    pub fn indexed_type(&self, ty: Id, index: Id) -> Id {
        self.part_type(ty, if self.op_of(ty) == Op::TypeStruct { self.const_u32(index).unwrap_or(u32::MAX) } else { 0 })
    }

    /// The type at the end of a path of literal indexes.
    #[inline]
    pub fn type_at(&self, ty: Id, path: &[u32]) -> Id {
        path.iter().fold(ty, |ty, &index| self.part_type(ty, index))
    }

    /// The type that the indexes of an access chain lead to.
    #[inline]
    pub fn chain_type(&self, ty: Id, indexes: impl IntoIterator<Item = Id>) -> Id {
        indexes.into_iter().fold(ty, |ty, index| self.indexed_type(ty, index))
    }

    /// Whether the type or a part of it, at any depth, passes `test`. Pointers are not followed.
    pub fn contains_type(&self, ty: Id, test: impl Fn(Id) -> bool) -> bool {
        let (mut work, mut seen) = (vec![ty], FxHashSet::default());
        while let Some(ty) = work.pop() {
            if test(ty) {
                return true;
            }
            let parts = self.arg_ids(self.def(ty)).filter(|_| self.part_type(ty, 0) != 0);
            work.extend(parts.filter(|&part| self.op_of(part).is_type() && seen.insert(part)));
        }
        false
    }

    /// False for a narrow number that the module only declares for storage: it may load, store and convert it, no more.
    pub fn can_compute_with(&self, scalar: Scalar) -> bool {
        match (scalar.width, scalar.kind) {
            (16, ScalarKind::Float) => self.has_capability(Capability::Float16),
            (16, _) => self.has_capability(Capability::Int16),
            (8, _) => self.has_capability(Capability::Int8),
            _ => true,
        }
    }

    /// Whether the type is a number or a vector that fails [`Ir::can_compute_with`].
    pub fn is_narrow(&self, ty: Id) -> bool {
        self.scalar(self.lanes(ty).0).is_some_and(|scalar| !self.can_compute_with(scalar))
    }

    /// Whether the type holds a number that fails [`Ir::can_compute_with`].
    pub fn is_storage_only(&self, ty: Id) -> bool {
        self.contains_type(ty, |part| self.scalar(part).is_some_and(|scalar| !self.can_compute_with(scalar)))
    }

    /// An array like `array`, of another element.
    pub fn array_of(&mut self, array: Id, element: Id) -> Id {
        self.intern(self.op_of(array), 0, &[&[element], self.args_from(self.def(array), 1)].concat())
    }

    /// Whether the type is an array, sized or not.
    #[inline]
    pub fn is_array(&self, ty: Id) -> bool {
        matches!(self.op_of(ty), Op::TypeArray | Op::TypeRuntimeArray)
    }

    /// Whether a value of the type stands for a resource, such as an image.
    pub fn is_handle(&self, ty: Id) -> bool {
        use Op::*;
        matches!(
            self.op_of(ty),
            TypeImage | TypeSampler | TypeSampledImage | TypeAccelerationStructureKHR | TypeTensorARM
        )
    }

    /// Whether the type is an image, a sampler or both. Such a value belongs to the block that loads it.
    #[inline]
    pub fn is_image_or_sampler(&self, ty: Id) -> bool {
        matches!(self.op_of(ty), Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage)
    }

    /// Whether the type is a logical pointer or a handle, or an array of handles, which no phi may choose between.
    pub fn is_barred_from_phis(&self, ty: Id) -> bool {
        match self.storage_class(ty) {
            Some(class) => class != StorageClass::PhysicalStorageBuffer && !self.has_physical_addresses(),
            None => self.is_handle(self.without_arrays(ty)),
        }
    }

    /// The type that is left when every level of array is taken off.
    pub fn without_arrays(&self, mut ty: Id) -> Id {
        while self.is_array(ty) {
            ty = self.arg_of(ty, 0);
        }
        ty
    }

    pub fn void_type(&mut self) -> Id {
        self.intern(Op::TypeVoid, 0, &[])
    }

    pub fn bool_type(&mut self) -> Id {
        self.intern(Op::TypeBool, 0, &[])
    }

    pub fn int_type(&mut self, width: u32, signed: bool) -> Id {
        self.intern(Op::TypeInt, 0, &[width, signed.into()])
    }

    /// The component itself for a `count` of 1.
    pub fn vector_type(&mut self, component: Id, count: u32) -> Id {
        if count == 1 { component } else { self.intern(Op::TypeVector, 0, &[component, count]) }
    }

    pub fn pointer_type(&mut self, storage_class: u32, pointee: Id) -> Id {
        self.intern(Op::TypePointer, 0, &[storage_class, pointee])
    }
}
