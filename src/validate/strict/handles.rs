//! Where opaque objects cannot be, and what cannot be done with them.

use Op::*;

use super::code;
use crate::grammar::Capability;
use crate::grammar::ImageOperands::{ConstOffset, Offset};
use crate::validate::memory::is_handle;
use crate::validate::prelude::*;

/// For each type, itself or a part of it that passes `test`, or 0. None if the module has no such type.
fn holders<'v>(v: &'v Validator<'v>, test: impl Fn(&Type) -> bool) -> Option<TypeTable<'v, Id>> {
    let held = |ty: &Type, table: &TypeTable<Id>| match ty.op {
        TypeStruct | TypeArray | TypeRuntimeArray => v.parts(ty).iter().map(|&part| table.get(part)).max().unwrap_or(0),
        _ if test(ty) => ty.id,
        _ => 0,
    };
    v.types().iter().any(&test).then(|| TypeTable::new(v, held))
}

/// The rule on images and samplers is among those on types.
pub fn check_structs(v: &Validator) -> Result<()> {
    let has_heap = v.has(Capability::DescriptorHeapEXT);
    let is_opaque = |ty: &Type| match ty.op {
        TypeRayQueryKHR | TypeHitObjectNV | TypeHitObjectEXT => true,
        TypeAccelerationStructureKHR | TypeTensorARM => !has_heap,
        _ => false,
    };
    let Some(held) = holders(v, is_opaque) else { return Ok(()) };
    for ty in v.types().iter().filter(|ty| ty.is_struct()) {
        let opaque = held.get(ty.id);
        require!(
            v,
            v.def(ty.id),
            opaque == 0,
            InvalidId[if has_heap { "DescriptorHeapEXT-11482" } else { "None-04667" }],
            "an {} is opaque, so Vulkan does not allow it inside the struct %{}",
            v.op_of(opaque),
            ty.id
        );
    }
    Ok(())
}

pub fn check_ray_query_copies(v: &Validator) -> Result<()> {
    if !v.has(Capability::RayQueryKHR) {
        return Ok(());
    }
    let Some(held) = holders(v, |ty| ty.op == TypeRayQueryKHR) else { return Ok(()) };
    for inst in code(v) {
        let pointers = match inst.op {
            Load | Store => 1,
            CopyMemory | CopyMemorySized => 2,
            _ => continue,
        };
        for &pointer in &v.args(inst)[..pointers] {
            require!(
                v,
                inst,
                held.get(v.type_of(pointer).element) == 0,
                InvalidId,
                "a ray query is used only through its pointer, so {} cannot access %{pointer}",
                inst.op
            );
        }
    }
    Ok(())
}

pub fn check_undefined(v: &Validator) -> Result<()> {
    if !v.types().iter().any(is_handle) {
        return Ok(());
    }
    for inst in v.insts.iter().filter(|inst| inst.op == Undef) {
        require!(
            v,
            inst,
            !is_handle(v.ty(inst.ty)),
            InvalidId["OpUndef-12464"],
            "a %{} is a handle to a resource, which cannot be undefined",
            inst.ty
        );
    }
    Ok(())
}

/// Every other instruction that takes an offset needs an image for sampling already.
pub fn check_storage_offsets(v: &Validator) -> Result<()> {
    const FOR_STORAGE: u32 = 2;
    if !v.types().iter().any(|ty| ty.op == TypeImage && v.def_args(ty.id)[5] == FOR_STORAGE) {
        return Ok(());
    }
    for inst in code(v).iter().filter(|inst| matches!(inst.op, ImageRead | ImageSparseRead | ImageWrite)) {
        let mask = v.args(inst).get(inst.op.info().operands.len() - 1).copied().unwrap_or(0);
        require!(
            v,
            inst,
            mask & (Offset | ConstOffset) == 0,
            InvalidData["Offset-04865"],
            "Vulkan takes an offset only with an image for sampling, and %{} is for storage",
            v.arg(inst, 0)
        );
    }
    Ok(())
}
