//! Rules on the pointer and the memory operands that every kind of access has.

use StorageClass::*;

use super::has_variable_pointers;
use super::logical_pointers::{Source, source};
use crate::grammar::MemoryAccess;
use crate::validate::instructions::check_memory_scope;
use crate::validate::prelude::*;

/// The type of a pointer that `inst` reads or writes through.
#[inline]
pub fn accessed_pointer<'v>(v: &'v Validator, inst: &Inst, pointer: Id) -> Result<&'v Type> {
    if v.addressing_model == AddressingModel::Logical {
        let op = v.op_of(pointer);
        let is_usable = match source(op) {
            Source::Fixed => true,
            Source::Variable => has_variable_pointers(v),
            Source::Other => false,
        };
        require!(
            v,
            inst,
            is_usable,
            InvalidId,
            "{} needs a logical pointer, and %{pointer} comes from {op}, which gives none in this module",
            inst.op
        );
    }
    let ty = v.type_of(pointer);
    require!(v, inst, ty.is_pointer(), InvalidId, "{} needs a pointer, and %{pointer} is not one", inst.op);
    Ok(ty)
}

/// A mask of memory operands with its parameters.
#[derive(Clone, Copy, Default)]
pub struct MemoryOperands<'a> {
    pub mask: u32,
    parameters: &'a [u32],
}

impl<'a> MemoryOperands<'a> {
    const WITH_PARAMETER: u32 = MemoryAccess::Aligned
        | MemoryAccess::MakePointerAvailable
        | MemoryAccess::MakePointerVisible
        | MemoryAccess::AliasScopeINTELMask
        | MemoryAccess::NoAliasINTELMask;

    /// Those that start at word `at`, and the words after them. An absent mask is `None`.
    #[inline]
    pub fn split(words: &'a [u32], at: usize) -> (MemoryOperands<'a>, &'a [u32]) {
        let Some([mask, rest @ ..]) = words.get(at..) else { return Default::default() };
        let (parameters, rest) = rest.split_at(rest.len().min((mask & Self::WITH_PARAMETER).count_ones() as usize));
        (MemoryOperands { mask: *mask, parameters }, rest)
    }

    pub fn has(self, bit: u32) -> bool {
        self.mask & bit != 0
    }

    fn parameter(self, bit: u32) -> Option<u32> {
        let at = (self.mask & Self::WITH_PARAMETER & (bit - 1)).count_ones() as usize;
        self.parameters.get(at).copied().filter(|_| self.has(bit))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Read,
    Write,
    Both,
}

/// One access of an instruction to memory.
#[derive(Clone, Copy)]
pub struct Access<'v> {
    pub direction: Direction,
    pub storage: u32,
    pub data: &'v Type,
}

impl<'v> Access<'v> {
    #[inline]
    pub fn new(is_read: bool, pointer: &Type, data: &'v Type) -> Access<'v> {
        Access { direction: if is_read { Direction::Read } else { Direction::Write }, storage: pointer.storage, data }
    }

    /// Checks the memory operands that start at word `at` of the operands, if there are any.
    #[inline]
    pub fn check_at(self, v: &Validator, inst: &Inst, at: usize) -> Result<()> {
        if v.args(inst).len() <= at && self.storage != PhysicalStorageBuffer {
            return Ok(());
        }
        self.check(v, inst, MemoryOperands::split(v.args(inst), at).0)
    }

    pub fn check(self, v: &Validator, inst: &Inst, operands: MemoryOperands) -> Result<()> {
        let is_non_private = operands.has(MemoryAccess::NonPrivatePointer);
        for (bit, useless_in) in [
            (MemoryAccess::MakePointerAvailable, Direction::Read),
            (MemoryAccess::MakePointerVisible, Direction::Write),
        ] {
            let Some(scope) = operands.parameter(bit) else { continue };
            let name = Kind::MemoryAccess.named(bit);
            require!(v, inst, self.direction != useless_in, InvalidId, "{} cannot take the {name} operand", inst.op);
            require!(v, inst, is_non_private, InvalidId, "the {name} operand needs NonPrivatePointer beside it");
            check_memory_scope(v, inst, scope)?;
        }
        let is_shared = matches!(
            self.storage,
            Uniform | Workgroup | CrossWorkgroup | Generic | Image | StorageBuffer | PhysicalStorageBuffer
        );
        require!(
            v,
            inst,
            is_shared || !is_non_private,
            InvalidId,
            "NonPrivatePointer is for memory that invocations share, and {} is not",
            Kind::StorageClass.name_of(self.storage)
        );

        let is_physical = self.storage == PhysicalStorageBuffer;
        let Some(alignment) = operands.parameter(MemoryAccess::Aligned) else {
            require!(
                v,
                inst,
                !is_physical,
                InvalidId["PhysicalStorageBuffer64-04708"],
                "an access through a PhysicalStorageBuffer pointer needs the Aligned operand"
            );
            return Ok(());
        };
        require!(
            v,
            inst,
            alignment.is_power_of_two(),
            InvalidId,
            "an alignment must be a power of two, not {alignment}"
        );
        let needed = self.data.largest_scalar();
        require!(
            v,
            inst,
            !is_physical || alignment >= needed,
            InvalidId["PhysicalStorageBuffer64-06314"],
            "%{} holds a scalar of {needed} bytes, but the access is only aligned to {alignment}",
            self.data.id
        );
        Ok(())
    }
}
