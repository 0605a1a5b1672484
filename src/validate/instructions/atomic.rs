//! Atomic instructions.

use super::prelude::*;
use super::synchronization::scope_and_semantics;
use crate::grammar::Class;

/// What `AtomicFloat16VectorNV` adds to the scalars.
pub const HALF_VECTOR: Want = FLOAT.bits(16).vector().counts(&[2, 4]);

pub fn check(s: &Site) -> Result<()> {
    use {crate::grammar::Capability, Op::*};
    if s.op.class() != Class::Atomic {
        return Ok(());
    }
    let (v, pointer) = (s.v, s.ty(0));
    let is_flag = matches!(s.op, AtomicFlagTestAndSet | AtomicFlagClear);
    let is_half_vector = v.has(Capability::AtomicFloat16VectorNV) && HALF_VECTOR.contains(s.result);
    s.returns(match s.op {
        AtomicStore | AtomicFlagClear => &ANY,
        AtomicFlagTestAndSet => &BOOL,
        AtomicExchange | AtomicFAddEXT | AtomicFMinEXT | AtomicFMaxEXT if is_half_vector => &HALF_VECTOR,
        AtomicLoad | AtomicExchange => &NUMBER,
        AtomicFAddEXT | AtomicFMinEXT | AtomicFMaxEXT => &FLOAT,
        _ => &INT,
    })?;
    s.operand(0, &const { ANY.pointer(&[]) })?;
    rule!(s, !is_flag || pointer.op == TypePointer, "a flag cannot be reached through an untyped pointer");

    let value = if s.op == AtomicStore { s.ty(3) } else { s.result };
    let data = if pointer.op == TypePointer { v.ty(pointer.element) } else { value };
    if data.is_int_of(64) {
        s.needs(&[Capability::Int64Atomics], "a 64-bit integer")?;
    }
    check_storage_class(s, pointer.storage)?;
    if !is_half_vector {
        check_float_capability(s)?;
    }
    match s.op {
        _ if is_flag => s.operand(0, &const { I32.pointer(&[]) })?,
        AtomicStore => s.type_is("the stored type", data, &const { NUMBER.type_of(3) })?,
        _ => s.operand(0, &const { AS_RESULT.pointer(&[]) })?,
    }
    scope_and_semantics(s, 1)?;
    match s.op {
        AtomicStore => Ok(()),
        AtomicCompareExchange | AtomicCompareExchangeWeak => s.operand(4, &AS_RESULT).and(s.operand(5, &AS_RESULT)),
        _ => s.operand(3, &AS_RESULT),
    }
}

fn check_storage_class(s: &Site, class: u32) -> Result<()> {
    use StorageClass::*;
    let (v, name) = (s.v, || Kind::StorageClass.name_of(class));
    let in_vulkan =
        matches!(class, Uniform | StorageBuffer | Workgroup | Image | PhysicalStorageBuffer | TaskPayloadWorkgroupEXT);
    let in_opencl = matches!(class, Function | Workgroup | CrossWorkgroup | Generic);
    rule!(s, in_vulkan || in_opencl || class == AtomicCounter, "the storage class {} has no atomics", name());
    if v.has(Capability::Shader) {
        rule!(s, in_vulkan || !v.is_vulkan, ["None-04686"], "in Vulkan, the storage class {} has no atomics", name());
        rule!(s, class != Function, "in a shader, the storage class Function has no atomics");
    }
    if v.env.is_opencl() {
        let holds = in_opencl && (class != Generic || v.env.api_version() >= (2, 0));
        rule!(s, holds, "in {}, the storage class {} has no atomics", v.env, name());
    }
    Ok(())
}

fn check_float_capability(s: &Site) -> Result<()> {
    use Capability::*;
    let capability = match (s.op, s.result.width) {
        (Op::AtomicFAddEXT, 16) => AtomicFloat16AddEXT,
        (Op::AtomicFAddEXT, 32) => AtomicFloat32AddEXT,
        (Op::AtomicFAddEXT, 64) => AtomicFloat64AddEXT,
        (Op::AtomicFMinEXT | Op::AtomicFMaxEXT, 16) => AtomicFloat16MinMaxEXT,
        (Op::AtomicFMinEXT | Op::AtomicFMaxEXT, 32) => AtomicFloat32MinMaxEXT,
        (Op::AtomicFMinEXT | Op::AtomicFMaxEXT, 64) => AtomicFloat64MinMaxEXT,
        _ => return Ok(()),
    };
    s.needs(&[capability], "a float of this width")
}
