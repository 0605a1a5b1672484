//! Which types Vulkan needs to be laid out explicitly, and which must not be.

use StorageClass::*;

use super::layout::Layouts;
use crate::validate::prelude::*;

#[inline(never)]
pub fn check(v: &Validator) -> Result<()> {
    let decorated = TypeTable::new(v, |ty, table| decorated_part(v, ty, table));
    let mut layouts = None;
    let mut laid_out = |ty: &Type, storage, user: &Inst| match ty.op {
        Op::TypeStruct | Op::TypeArray | Op::TypeRuntimeArray if !v.options.skip_block_layout => {
            layouts.get_or_insert_with(|| Layouts::new(v)).check(ty, storage, user)
        }
        _ => Ok(()),
    };
    let has_addresses = v.addressing_model == AddressingModel::PhysicalStorageBuffer64;
    let has_other_uses = has_addresses || v.has(Capability::UntypedPointersKHR);
    for inst in v.insts {
        if inst.op.is_variable() {
            let Some(var) = v.as_variable(inst) else { continue };
            let is_workgroup_block = var.storage == Workgroup && v.has_decoration(var.data.id, Decoration::Block);
            v.report(if is_workgroup_block || matches!(var.storage, Uniform | StorageBuffer | PushConstant) {
                laid_out(without_descriptor_array(v, var.data), var.storage, inst)
            } else {
                not_laid_out(v, &var, decorated.get(var.data.id))
            })?;
        } else if has_other_uses && let Some((ty, storage)) = interpretation(v, inst) {
            v.report(laid_out(without_descriptor_array(v, ty), storage, inst))?;
        }
    }
    Ok(())
}

fn without_descriptor_array<'v>(v: &'v Validator, ty: &'v Type) -> &'v Type {
    if v.is_block_array(ty) { v.ty(ty.element) } else { ty }
}

/// The type that an instruction reads memory as where no variable declares it, and that memory's storage class.
fn interpretation<'v>(v: &'v Validator, inst: &Inst) -> Option<(&'v Type, u32)> {
    let (result, [first, second]) = (v.ty(inst.ty), v.operands(inst));
    if result.op == Op::TypePointer && (result.storage == PhysicalStorageBuffer || inst.op == Op::BufferPointerEXT) {
        return Some((v.ty(result.element), result.storage));
    }
    let (ty, pointer) = match inst.op {
        Op::Load => (result, first),
        Op::Store => (v.type_of(second), first),
        Op::UntypedAccessChainKHR
        | Op::UntypedInBoundsAccessChainKHR
        | Op::UntypedPtrAccessChainKHR
        | Op::UntypedInBoundsPtrAccessChainKHR => return Some((v.ty(first), result.storage)),
        Op::UntypedArrayLengthKHR => (v.ty(first), second),
        _ => return None,
    };
    let pointer = v.type_of(pointer);
    (pointer.op == Op::TypeUntypedPointerKHR).then_some((ty, pointer.storage))
}

fn forbids_layout(v: &Validator, storage: u32) -> bool {
    match storage {
        Function | Private => v.version > version(1, 4),
        Workgroup | UniformConstant => true,
        _ => false,
    }
}

/// A type within `ty` that has a layout decoration, and that decoration.
fn decorated_part(v: &Validator, ty: &Type, table: &TypeTable<Option<(Id, u32)>>) -> Option<(Id, u32)> {
    use Decoration::*;
    if ty.is_pointer() {
        return table.get(ty.element).filter(|_| ty.storage != Workgroup && forbids_layout(v, ty.storage));
    }
    if !ty.is_struct() && !ty.is_array() {
        return None;
    }
    let own = v.decorations(ty.id).iter().find(|d| {
        matches!(
            d.kind,
            Block
                | BufferBlock
                | Offset
                | OffsetIdEXT
                | ArrayStride
                | ArrayStrideIdEXT
                | MatrixStride
                | RowMajor
                | ColMajor
        )
    });
    own.map(|d| (ty.id, d.kind)).or_else(|| v.parts(ty).iter().find_map(|&part| table.get(part)))
}

fn not_laid_out(v: &Validator, var: &Variable, decorated: Option<(Id, u32)>) -> Result<()> {
    require!(
        v,
        var.inst,
        var.storage != Workgroup || var.inst.op == Op::Variable || !var.data.is_struct(),
        InvalidId["None-10684"],
        "the struct %{} needs Block to be in an untyped Workgroup variable",
        var.data.id
    );
    if let Some((ty, kind)) = decorated.filter(|_| forbids_layout(v, var.storage) && !v.is_descriptor_heap(var.id)) {
        fail!(
            v,
            var.inst,
            InvalidId["None-10684"],
            "this {} variable has no explicit layout, but %{ty} in it is decorated with {}",
            Kind::StorageClass.name_of(var.storage),
            super::name(kind)
        );
    }
    Ok(())
}
