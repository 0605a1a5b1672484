//! One view of typed and untyped variables.

use super::{Decorated, Type, Validator};
use crate::binary::{Id, Inst};
use crate::grammar::{BuiltIn, Decoration, Op};

#[derive(Clone, Copy)]
pub struct Variable<'v> {
    pub inst: &'v Inst,
    pub id: Id,
    /// A `StorageClass`.
    pub storage: u32,
    /// What it holds. An untyped variable may name no type.
    pub data: &'v Type,
    /// 0 if it has none.
    pub initializer: Id,
}

impl<'a> Validator<'a> {
    #[inline]
    pub fn as_variable<'v>(&'v self, inst: &'v Inst) -> Option<Variable<'v>> {
        let (storage, data, rest) = match (inst.op, self.args(inst)) {
            (Op::Variable, &[storage, ref rest @ ..]) => (storage, self.ty(inst.ty).element, rest),
            (Op::UntypedVariableKHR, &[storage, data, ref rest @ ..]) => (storage, data, rest),
            (Op::UntypedVariableKHR, &[storage]) => (storage, 0, &[][..]),
            _ => return None,
        };
        let initializer = rest.first().copied().unwrap_or(0);
        Some(Variable { inst, id: inst.result, storage, data: self.ty(data), initializer })
    }

    pub fn variable(&self, id: Id) -> Option<Variable<'_>> {
        self.as_variable(self.def(id)?)
    }

    /// The instructions before the first function.
    pub fn global_insts(&self) -> &'a [Inst] {
        &self.insts[..self.functions.first().map_or(self.insts.len(), |function| function.insts.start)]
    }

    pub fn global_variables(&self) -> impl Iterator<Item = Variable<'_>> {
        self.globals.iter().filter_map(|inst| self.as_variable(inst))
    }

    /// The `BuiltIn` of `id` itself.
    pub fn built_in(&self, id: Id) -> Option<u32> {
        self.decoration(id, Decoration::BuiltIn).map(|decoration| decoration.value())
    }

    pub fn is_descriptor_heap(&self, id: Id) -> bool {
        matches!(self.built_in(id), Some(BuiltIn::SamplerHeapEXT | BuiltIn::ResourceHeapEXT))
    }

    /// Whether `ty` is a struct with `Block` or `BufferBlock`.
    pub fn is_block(&self, ty: Id) -> bool {
        self.has_decoration(ty, Decoration::Block) || self.has_decoration(ty, Decoration::BufferBlock)
    }

    /// Such an array is one of descriptors, not memory.
    pub fn is_block_array(&self, ty: &Type) -> bool {
        ty.is_array() && self.is_block(ty.element)
    }

    /// The `ArrayStride` or `ArrayStrideIdEXT` of an array or pointer type.
    pub fn array_stride(&self, ty: Id) -> Option<&Decorated<'a>> {
        self.decoration(ty, Decoration::ArrayStride).or_else(|| self.decoration(ty, Decoration::ArrayStrideIdEXT))
    }

    /// The element of an array, or any other type itself.
    pub fn strip_array<'v>(&'v self, ty: &'v Type) -> &'v Type {
        if ty.is_array() { self.ty(ty.element) } else { ty }
    }
}
