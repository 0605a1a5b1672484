//! Rules on instructions that take a pointer without accessing what it points to.

use StorageClass::*;

use super::{MAY_VARY, may_vary};
use crate::validate::prelude::*;

pub fn array_length(v: &Validator, inst: &Inst) -> Result<()> {
    let (op, result) = (inst.op, v.ty(inst.ty));
    require!(
        v,
        inst,
        result.is_uint() && matches!(result.width, 32 | 64),
        InvalidId,
        "{op} gives an unsigned integer of 32 or 64 bits, and %{} is not one",
        inst.ty
    );
    let [first, second, third] = v.operands(inst);
    let (id, block, member, expected) = match op {
        Op::ArrayLength => (first, v.type_of(first).element, second, Op::TypePointer),
        _ => (second, first, third, Op::TypeUntypedPointerKHR),
    };
    let pointer = v.type_of(id);
    require!(v, inst, pointer.op == expected, InvalidId, "{op} needs a value of an {expected}, and %{id} is not one");
    let members = v.members(block);
    require!(
        v,
        inst,
        members.last().is_some_and(|&last| v.ty(last).op == Op::TypeRuntimeArray),
        InvalidId,
        "{op} needs a struct that ends in a runtime array, and %{block} is not one"
    );
    require!(
        v,
        inst,
        member as usize == members.len() - 1,
        InvalidId,
        "the runtime array is member {} of %{block}, not member {member}",
        members.len() - 1
    );
    require!(
        v,
        inst,
        !(v.is_vulkan && pointer.storage == Uniform && v.has_decoration(block, Decoration::Block)),
        InvalidId["OpArrayLength-11805"],
        "the length of a runtime array in a uniform block cannot be asked for"
    );
    Ok(())
}

pub fn comparison(v: &Validator, inst: &Inst) -> Result<()> {
    let (op, result) = (inst.op, v.ty(inst.ty));
    let (fits, expected) = if op == Op::PtrDiff { (result.is_int(), "integer") } else { (result.is_bool(), "Boolean") };
    require!(v, inst, fits, InvalidId, "{op} gives one {expected}, and %{} is not that", inst.ty);
    let [left, right] = v.operands(inst).map(|id| v.type_of(id));
    require!(v, inst, left.is_pointer() && right.is_pointer(), InvalidId, "both operands of {op} must be pointers");
    let may_differ = op != Op::PtrDiff && left.storage == right.storage && (left.element == 0 || right.element == 0);
    require!(
        v,
        inst,
        left.id == right.id || may_differ,
        InvalidId,
        "{op} cannot compare a %{} with a %{}",
        left.id,
        right.id
    );
    if v.addressing_model == AddressingModel::Logical {
        require!(
            v,
            inst,
            may_vary(v, left.storage),
            InvalidId,
            "{op} compares logical pointers into {}, but only can for {MAY_VARY}",
            Kind::StorageClass.name_of(left.storage)
        );
    }
    require!(
        v,
        inst,
        left.storage != PhysicalStorageBuffer,
        InvalidId,
        "{op} cannot compare PhysicalStorageBuffer pointers: convert them to integers first"
    );
    Ok(())
}

pub fn buffer_pointer(v: &Validator, inst: &Inst) -> Result<()> {
    require!(
        v,
        inst,
        matches!(v.ty(inst.ty).storage, Uniform | StorageBuffer),
        InvalidId,
        "OpBufferPointerEXT gives a pointer into Uniform or StorageBuffer memory, and %{} is not one",
        inst.ty
    );
    let buffer = v.arg(inst, 0);
    let may_be_heap =
        |root: &Inst| v.as_variable(root).is_none_or(|var| v.built_in(var.id) == Some(BuiltIn::ResourceHeapEXT));
    require!(
        v,
        inst,
        v.type_of(buffer).op == Op::TypeUntypedPointerKHR && v.root_of(buffer).is_some_and(may_be_heap),
        InvalidId,
        "the buffer %{buffer} must be an untyped pointer into the resource heap"
    );
    Ok(())
}
