//! Questions about types, and the common ones made on demand.

use rustc_hash::FxHashSet;

use super::view::{ArrayType, PointerType, VectorType};
use super::{Capability, Ir, StorageClass, Type, Value};
use crate::grammar::Op;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signedness {
    Unsigned,
    Signed,
}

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
    pub fn scalar(&self, ty: Type) -> Option<Scalar> {
        let def = self.def(ty);
        let (kind, width) = match (self[def].op, self.words(def)) {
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
    pub fn lanes(&self, ty: Type) -> (Type, u32) {
        VectorType::of(self, ty).map_or((ty, 1), |vector| (vector.component, vector.count))
    }

    /// What a pointer type points to; `None` for an untyped pointer too.
    #[inline]
    pub fn pointee(&self, ty: Type) -> Option<Type> {
        PointerType::of(self, ty)?.pointee
    }

    /// [`Ir::pointee`] of a value's type.
    #[inline]
    pub fn pointee_of(&self, pointer: Value) -> Option<Type> {
        self.pointee(self.type_of(pointer))
    }

    /// The storage class of a pointer type, typed or not.
    #[inline]
    pub fn storage_class(&self, ty: Type) -> Option<StorageClass> {
        let def = self.def(ty);
        matches!(self[def].op, Op::TypePointer | Op::TypeUntypedPointerKHR).then(|| self.required(def, 0))
    }

    /// [`Ir::storage_class`] of a value's type.
    #[inline]
    pub fn class_of(&self, pointer: Value) -> Option<StorageClass> {
        self.storage_class(self.type_of(pointer))
    }

    /// How many parts a vector, matrix, struct or array has, unless that is only known at run time or by specialization.
    #[inline]
    pub fn part_count(&self, ty: Type) -> Option<u32> {
        let def = self.def(ty);
        match self[def].op {
            Op::TypeVector | Op::TypeMatrix => Some(self.required(def, 1)),
            Op::TypeStruct if !self.is_continued(def) => Some(self.word_count(def) as u32),
            Op::TypeArray => self.const_u32(self.required(def, 1)),
            _ => None,
        }
    }

    /// The type of a composite's part. Only a struct looks at `index`.
    #[inline]
    pub fn part_type(&self, ty: Type, index: u32) -> Option<Type> {
        use Op::*;
        let def = self.def(ty);
        let position = match self[def].op {
            TypeStruct => index as usize,
            TypeVector
            | TypeMatrix
            | TypeArray
            | TypeRuntimeArray
            | TypeVectorIdEXT
            | TypeNodePayloadArrayAMDX
            | TypeCooperativeMatrixKHR
            | TypeCooperativeMatrixNV => 0,
            _ => return None,
        };
        self.words(def).get(position).map(|&word| self.decode(word))
    }

    /// As [`Ir::part_type`], for an index of an access chain.
    #[inline]
    pub fn indexed_type(&self, ty: Type, index: Value) -> Option<Type> {
        self.part_type(ty, if self.op_of(ty) == Op::TypeStruct { self.const_u32(index)? } else { 0 })
    }

    /// The type at the end of a path of literal indexes.
    #[inline]
    pub fn type_at(&self, ty: Type, path: impl IntoIterator<Item = u32>) -> Option<Type> {
        path.into_iter().try_fold(ty, |ty, index| self.part_type(ty, index))
    }

    /// The type that the indexes of an access chain lead to.
    #[inline]
    pub fn chain_type(&self, ty: Type, indexes: impl IntoIterator<Item = Value>) -> Option<Type> {
        indexes.into_iter().try_fold(ty, |ty, index| self.indexed_type(ty, index))
    }

    /// The types among the operands of a type: its parts, its pointee or its parameters.
    #[inline]
    pub fn inner_types(&self, ty: Type) -> impl Iterator<Item = Type> {
        self.ids(self.def(ty)).filter(|&id| self.op_of(id).is_type()).map(|id| Type(id.0))
    }

    /// Whether the type or a part of it, at any depth, passes `test`. Pointers are not followed.
    pub fn contains_type(&self, ty: Type, test: impl Fn(Type) -> bool) -> bool {
        let (mut work, mut seen) = (vec![ty], FxHashSet::default());
        while let Some(ty) = work.pop() {
            if test(ty) {
                return true;
            }
            work.extend(self.inner_types(ty).filter(|&part| self.part_type(ty, 0).is_some() && seen.insert(part)));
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
    pub fn is_narrow(&self, ty: Type) -> bool {
        self.scalar(self.lanes(ty).0).is_some_and(|scalar| !self.can_compute_with(scalar))
    }

    /// Whether the type holds a number that fails [`Ir::can_compute_with`].
    pub fn is_storage_only(&self, ty: Type) -> bool {
        self.contains_type(ty, |part| self.scalar(part).is_some_and(|scalar| !self.can_compute_with(scalar)))
    }

    /// An array like `array`, of another element.
    pub fn array_of(&mut self, array: Type, element: Type) -> Type {
        self.intern_type(self.op_of(array), (element, ArrayType::of(self, array).and_then(|array| array.length)))
    }

    /// Whether the type is an array, sized or not.
    #[inline]
    pub fn is_array(&self, ty: Type) -> bool {
        matches!(self.op_of(ty), Op::TypeArray | Op::TypeRuntimeArray)
    }

    /// Whether a value of the type stands for a resource, such as an image.
    pub fn is_handle(&self, ty: Type) -> bool {
        use Op::*;
        matches!(
            self.op_of(ty),
            TypeImage | TypeSampler | TypeSampledImage | TypeAccelerationStructureKHR | TypeTensorARM
        )
    }

    /// Whether the type is an image, a sampler or both. Such a value belongs to the block that loads it.
    #[inline]
    pub fn is_image_or_sampler(&self, ty: Type) -> bool {
        matches!(self.op_of(ty), Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage)
    }

    /// Whether the type is a logical pointer or a handle, or an array of handles, which no phi may choose between.
    pub fn is_barred_from_phis(&self, ty: Type) -> bool {
        match self.storage_class(ty) {
            Some(class) => class != StorageClass::PhysicalStorageBuffer && !self.has_physical_addresses(),
            None => self.is_handle(self.without_arrays(ty)),
        }
    }

    /// The type that is left when every level of array is taken off.
    pub fn without_arrays(&self, mut ty: Type) -> Type {
        while let Some(array) = ArrayType::of(self, ty) {
            ty = array.element;
        }
        ty
    }

    /// An array whose length is not known until it runs is neither.
    #[inline]
    pub fn is_struct_or_array(&self, ty: Type) -> bool {
        matches!(self.op_of(ty), Op::TypeStruct | Op::TypeArray)
    }

    pub fn void_type(&mut self) -> Type {
        self.intern_type(Op::TypeVoid, ())
    }

    pub fn bool_type(&mut self) -> Type {
        self.intern_type(Op::TypeBool, ())
    }

    pub fn int_type(&mut self, width: u32, signedness: Signedness) -> Type {
        self.intern_type(Op::TypeInt, (width, u32::from(signedness == Signedness::Signed)))
    }

    /// The component itself for a `count` of 1.
    pub fn vector_type(&mut self, component: Type, count: u32) -> Type {
        if count == 1 { component } else { self.intern_type(Op::TypeVector, (component, count)) }
    }

    pub fn pointer_type(&mut self, class: StorageClass, pointee: Type) -> Type {
        self.intern_type(Op::TypePointer, (class, pointee))
    }
}
