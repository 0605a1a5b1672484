//! Constants, specialization constants, undefined values, and literal numbers.

use super::small_types::is_storage_only;
use crate::validate::prelude::*;
use crate::validate::{instructions, memory};

pub fn check(v: &Validator, inst: &Inst) -> Result<()> {
    let (op, id, ty) = (inst.op, inst.ty, v.ty(inst.ty));
    match op {
        Op::Constant | Op::SpecConstant => check_literals(v, inst, ty)?,
        Op::ConstantTrue | Op::ConstantFalse | Op::SpecConstantTrue | Op::SpecConstantFalse => {
            require!(v, inst, ty.is_bool(), InvalidId, "{op} must be of the Boolean type, not %{id}");
        }
        Op::ConstantComposite
        | Op::SpecConstantComposite
        | Op::ConstantCompositeReplicateEXT
        | Op::SpecConstantCompositeReplicateEXT => check_composite(v, inst, ty)?,
        Op::ConstantSampler => {
            require!(v, v.def(id), ty.op == Op::TypeSampler, InvalidId, "{op} must be of the sampler type, not %{id}")
        }
        Op::ConstantNull => require!(v, inst, !ty.holds(Holds::NO_NULL), InvalidId, "the type %{id} has no null value"),
        Op::ConstantDataKHR | Op::SpecConstantDataKHR => check_data(v, inst, ty)?,
        Op::ConstantSizeOfEXT => check_size_of(v, inst, ty)?,
        Op::ConstantFunctionPointerINTEL => {
            let function = v.arg(inst, 0);
            require!(v, inst, v.op_of(function) == Op::Function, InvalidId, "%{function} is not a function");
            let signature = v.def_args(function)[1];
            require!(
                v,
                inst,
                ty.op == Op::TypePointer && ty.element == signature,
                InvalidId,
                "the result type must point to %{signature}, the type of %{function}"
            );
        }
        Op::SpecConstantOp => check_operation(v, inst)?,
        _ => {}
    }
    require!(
        v,
        inst,
        !is_storage_only(v, ty),
        InvalidId,
        "a constant of %{id} needs the capability Int8, Int16 or Float16 for its type"
    );
    Ok(())
}

pub fn check_undef(v: &Validator, inst: &Inst) -> Result<()> {
    let ty = v.ty(inst.ty);
    require!(v, inst, !ty.is_void(), InvalidId, "an undefined value cannot be of type void");
    require!(
        v,
        inst,
        !is_storage_only(v, ty),
        InvalidId,
        "an undefined %{} needs the capability Int8, Int16 or Float16 for its type",
        ty.id
    );
    Ok(())
}

/// A number narrower than its words is extended with zeros, or with its sign if its type is signed.
pub fn check_literals(v: &Validator, inst: &Inst, ty: &Type) -> Result<()> {
    let used = ty.width % 32;
    if used == 0 {
        return Ok(());
    }
    let (args, kinds) = (v.args(inst), v.module.arg_kinds(inst));
    for at in (0..args.len()).filter(|&at| kinds[at] == Kind::LiteralContextDependentNumber) {
        let (top, spare) = (v.arg(inst, at + ty.width as usize / 32), 32 - used);
        let (extended, filler) = if ty.signed {
            (((top << spare) as i32 >> spare) as u32, "its sign")
        } else {
            (top << spare >> spare, "zeros")
        };
        require!(
            v,
            inst,
            top == extended,
            InvalidValue,
            "a literal of {} bits must be extended with {filler}, but its word is {top:#010x}",
            ty.width
        );
    }
    Ok(())
}

fn check_composite(v: &Validator, inst: &Inst, ty: &Type) -> Result<()> {
    let is_replicated = !matches!(inst.op, Op::ConstantComposite | Op::SpecConstantComposite);
    let (id, parts) = (ty.id, v.args(inst));
    let is_tensor = ty.op == Op::TypeTensorARM;
    let is_composite =
        ty.is_vector() || ty.is_matrix() || ty.op == Op::TypeArray || ty.is_struct() || ty.is_cooperative_matrix();
    require!(v, inst, is_composite || is_tensor, InvalidId, "the result type %{id} is not a composite of a fixed size");
    for &part in parts {
        let op = v.op_of(part);
        let is_fixed = op.is_constant() || matches!(op, Op::Undef | Op::PoisonKHR);
        require!(
            v,
            inst,
            is_fixed,
            InvalidId,
            "the constituent %{part} must be a constant or undefined, but is an {op}"
        );
        require!(
            v,
            inst,
            inst.op.is_spec_constant() || !op.is_spec_constant(),
            InvalidId,
            "%{part} is a specialization constant, so the composite must be one too"
        );
    }
    if is_tensor {
        return super::tensors::check_constant(v, inst, ty, is_replicated);
    }
    let count = if ty.is_cooperative_matrix() { 1 } else { ty.count as usize };
    let is_continued = v.insts.get(inst.index as usize + 1).is_some_and(|next| {
        matches!(next.op, Op::ConstantCompositeContinuedINTEL | Op::SpecConstantCompositeContinuedINTEL)
    });
    let fits = is_replicated || is_continued || count == parts.len() || (count == 0 && !ty.is_struct());
    require!(v, inst, fits, InvalidId, "%{id} needs {count} constituents, but there are {}", parts.len());
    let members = v.members(id);
    let places = if is_replicated && ty.is_struct() { members.len() } else { parts.len() };
    for (at, &part) in parts.iter().cycle().take(places).enumerate() {
        let expected = members.get(at).copied().unwrap_or(ty.element);
        require!(
            v,
            inst,
            v.type_of(part).id == expected,
            InvalidId,
            "constituent {at} of a %{id} must be a %{expected}, which %{part} is not"
        );
    }
    Ok(())
}

fn check_data(v: &Validator, inst: &Inst, ty: &Type) -> Result<()> {
    let element = v.ty(ty.element);
    require!(
        v,
        inst,
        ty.op == Op::TypeArray && element.is_int(),
        InvalidId,
        "the result type %{} must be an array of integers",
        ty.id
    );
    let (needed, found) = ((u64::from(ty.count) * u64::from(element.width)).div_ceil(32), v.args(inst).len() as u64);
    require!(v, inst, found > 0, InvalidId, "there must be at least one word of data");
    require!(
        v,
        inst,
        ty.count == 0 || needed == found,
        InvalidId,
        "%{} takes {needed} words of data, but there are {found}",
        ty.id
    );
    Ok(())
}

fn check_size_of(v: &Validator, inst: &Inst, ty: &Type) -> Result<()> {
    require!(
        v,
        inst,
        ty.is_int_of(32) || ty.is_int_of(64),
        InvalidData,
        "the result type %{} must be a 32-bit or 64-bit integer",
        ty.id
    );
    let sized = v.arg(inst, 0);
    let is_descriptor = matches!(
        v.op_of(sized),
        Op::TypeSampler | Op::TypeImage | Op::TypeBufferEXT | Op::TypeAccelerationStructureKHR | Op::TypeTensorARM
    );
    require!(v, inst, is_descriptor, InvalidData, "%{sized} is not the type of a descriptor");
    Ok(())
}

fn check_operation(v: &Validator, inst: &Inst) -> Result<()> {
    use crate::grammar::Capability::{Kernel, Shader};
    use Op::*;
    let Some(op) = Op::from_code(v.arg(inst, 0)) else { return Ok(()) };
    let is_kernel = v.has(Kernel);
    match op {
        QuantizeToF16 => {
            require!(v, inst, v.has(Shader), InvalidId, "{op} on specialization constants needs the capability Shader")
        }
        UConvert => {
            let allowed = is_kernel || v.version >= version(1, 4) || v.has_extension("SPV_AMD_gpu_shader_int16");
            require!(
                v,
                inst,
                allowed,
                InvalidId,
                "{op} on specialization constants needs SPIR-V 1.4, the capability Kernel, or SPV_AMD_gpu_shader_int16"
            );
        }
        ConvertFToS | ConvertSToF | ConvertFToU | ConvertUToF | ConvertPtrToU | ConvertUToPtr | GenericCastToPtr
        | PtrCastToGeneric | Bitcast | FNegate | FAdd | FSub | FMul | FDiv | FRem | FMod => {
            require!(v, inst, is_kernel, InvalidId, "{op} on specialization constants needs the capability Kernel");
        }
        _ if op.class() == crate::grammar::Class::Memory => {
            require!(v, inst, is_kernel, InvalidId, "{op} on specialization constants needs the capability Kernel");
        }
        _ => {}
    }
    let inner = inst.inner_operation(op);
    if matches!(op, CooperativeMatrixLengthKHR | CooperativeMatrixLengthNV) {
        memory::check(v, &inner)
    } else {
        instructions::check(v, &inner)
    }
}
