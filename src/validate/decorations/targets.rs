//! What each decoration asks of its target, whether it came directly or through a group.

use Decoration::*;

use super::{name, subject};
use crate::grammar::{FPRoundingMode as Rounding, LinkageType, OpenClStd};
use crate::validate::instructions::check_execution_scope;
use crate::validate::prelude::*;

#[inline]
pub fn check(v: &Validator, d: &Decorated) -> Result<()> {
    let Some(target) = v.def(d.target).filter(|target| target.op != Op::DecorationGroup) else { return Ok(()) };
    let (op, id) = (target.op, d.target);
    match d.kind {
        Coherent | Volatile => require!(
            v,
            target,
            v.memory_model != MemoryModel::Vulkan,
            InvalidId,
            "the Vulkan memory model says {} on each access, so {} cannot be decorated with it",
            name(d.kind),
            subject(d)
        ),
        Component => component(v, d, target)?,
        FPRoundingMode => rounding_mode(v, d, target)?,
        NonWritable | NonReadable if d.member.is_none() => access_qualifier(v, d, target)?,
        Uniform | UniformId => {
            let ty = v.ty(target.ty);
            require!(
                v,
                target,
                ty.exists() && !ty.is_void(),
                InvalidId,
                "{} is for values, and %{id} is none",
                name(d.kind)
            );
            if d.kind == UniformId {
                check_execution_scope(v, target, d.value())?;
            }
        }
        NoSignedWrap | NoUnsignedWrap => {
            let can_wrap = matches!(op, Op::IAdd | Op::ISub | Op::IMul | Op::ShiftLeftLogical | Op::SNegate);
            require!(
                v,
                target,
                can_wrap || op.is_ext_inst(),
                InvalidId,
                "{} is for integer operations that can overflow, and {op} is not one",
                name(d.kind)
            );
        }
        Block | BufferBlock => require!(
            v,
            target,
            op == Op::TypeStruct,
            InvalidId,
            "{} is for a struct type, and %{id} is not one",
            name(d.kind)
        ),
        Location => require!(
            v,
            target,
            op == Op::Variable || d.member.is_some(),
            InvalidId,
            "Location is for a typed variable or a member of a struct, and %{id} is neither"
        ),
        RelaxedPrecision => require!(
            v,
            target,
            !op.is_type() || d.member.is_some(),
            InvalidId,
            "RelaxedPrecision is for values and members of structs, and %{id} is a type"
        ),
        _ => {}
    }
    Ok(())
}

pub fn is_imported(v: &Validator, id: Id) -> bool {
    v.decoration(id, LinkageAttributes).is_some_and(|linkage| linkage.params.last() == Some(&LinkageType::Import))
}

pub fn linkage(v: &Validator, function: &Function) -> Result<()> {
    let (id, inst) = (function.id, v.def(function.id));
    if function.blocks.is_empty() {
        require!(v, inst, is_imported(v, id), InvalidBinary, "%{id} has no body, so it needs Import linkage");
    } else {
        require!(v, inst, !is_imported(v, id), InvalidBinary, "%{id} has a body, so it cannot have Import linkage");
    }
    Ok(())
}

fn component(v: &Validator, d: &Decorated, target: &Inst) -> Result<()> {
    let ty = if let Some(member) = d.member {
        v.members(d.target).get(member as usize).copied().unwrap_or(0)
    } else {
        let pointer = v.ty(target.ty);
        let is_interface =
            target.op == Op::Variable && matches!(pointer.storage, StorageClass::Input | StorageClass::Output);
        require!(
            v,
            target,
            is_interface || target.op == Op::FunctionParameter,
            InvalidId,
            "Component is for Input and Output variables, and %{} is not one",
            d.target
        );
        pointer.element
    };
    if !v.is_vulkan {
        return Ok(());
    }
    let (ty, first) = (v.strip_arrays(ty), d.value());
    require!(
        v,
        target,
        ty.is_number_or_vector(),
        InvalidId["Component-10583"],
        "Component is for numbers, vectors and arrays of them, but {} holds a %{}",
        subject(d),
        ty.id
    );
    require!(v, target, first <= 3, InvalidId["Component-04920"], "a location has components 0 to 3, and no {first}");
    let is_wide = ty.width == 64;
    if is_wide {
        require!(
            v,
            target,
            ty.count <= 2,
            InvalidId["Component-07703"],
            "a vector of {} 64-bit values fills more than a location, so it cannot have a Component",
            ty.count
        );
        require!(
            v,
            target,
            first % 2 == 0,
            InvalidId["Component-04923"],
            "a 64-bit value starts at component 0 or 2, not {first}"
        );
    }
    let count = u64::from(ty.count) << u32::from(is_wide);
    require!(
        v,
        target,
        u64::from(first) + count <= 4,
        InvalidId[if is_wide { "Component-04922" } else { "Component-04921" }],
        "{} takes {count} components from component {first}, but a location has only 4",
        subject(d)
    );
    Ok(())
}

fn rounding_mode(v: &Validator, d: &Decorated, target: &Inst) -> Result<()> {
    let (op, id) = (target.op, d.target);
    if v.has(Capability::Kernel) {
        if op == Op::FDiv || v.ext_inst(target) == Some((ExtSet::OpenClStd, OpenClStd::sqrt)) {
            require!(
                v,
                target,
                v.has(Capability::RoundedDivideSqrtINTEL),
                InvalidId,
                "a rounding mode on a division or a square root needs the RoundedDivideSqrtINTEL capability"
            );
        } else {
            require!(
                v,
                target,
                matches!(op, Op::FConvert | Op::ConvertFToU | Op::ConvertFToS | Op::ConvertSToF | Op::ConvertUToF),
                InvalidId,
                "FPRoundingMode is for conversions to or from floats, and {op} is not one"
            );
        }
    }
    if !v.has(Capability::Shader) {
        return Ok(());
    }
    require!(v, target, op == Op::FConvert, InvalidId, "in a shader, FPRoundingMode is for OpFConvert, not {op}");
    require!(
        v,
        target,
        !v.is_vulkan || matches!(d.value(), Rounding::RTE | Rounding::RTZ),
        InvalidId["FPRoundingMode-04675"],
        "Vulkan rounds with RTE or RTZ, not {}",
        Kind::FPRoundingMode.name_of(d.value())
    );
    let is_16_bit_store = |user: &Inst| {
        use StorageClass::*;
        let pointer = v.arg_type(user, 0);
        let is_external =
            matches!(pointer.storage, StorageBuffer | PhysicalStorageBuffer | Uniform | PushConstant | Input | Output);
        user.op == Op::Store && v.arg(user, 1) == id && v.ty(target.ty).width == 16 && is_external
    };
    let mut uses = v.users(id).filter(|user| v.function_of(user).is_some() && !v.is_non_semantic_or_debug(user));
    if let Some(user) = uses.find(|user| user.op != Op::FConvert && !is_16_bit_store(user)) {
        fail!(
            v,
            target,
            InvalidId,
            "a conversion with a rounding mode can only be stored as 16-bit floats to a buffer or an output, \
             and an {} does otherwise with %{id}",
            user.op
        );
    }
    Ok(())
}

fn access_qualifier(v: &Validator, d: &Decorated, target: &Inst) -> Result<()> {
    use StorageClass::*;
    let pointer = v.ty(target.ty);
    let data = v.strip_array(v.as_variable(target).map_or(v.ty(pointer.element), |var| var.data));
    let is_for_writes = d.kind == NonWritable;
    let fits = match (target.op, pointer.storage) {
        (Op::RawAccessChainNV, _) => true,
        (Op::BufferPointerEXT, storage) => !(is_for_writes && storage == Uniform),
        (op, Function | Private) if op.is_variable() && is_for_writes && v.version >= version(1, 4) => true,
        (_, Uniform | StorageBuffer) if pointer.op == Op::TypeUntypedPointerKHR => true,
        (_, Uniform) => v.is_block(data.id),
        (_, StorageBuffer) => data.is_struct() && v.has_decoration(data.id, Block),
        (_, UniformConstant) if data.op == Op::TypeTensorARM => true,
        _ => data.op == Op::TypeImage && v.def_args(data.id)[5] != 1,
    };
    require!(
        v,
        target,
        fits || (v.options.before_hlsl_legalization && matches!(pointer.storage, Function | Private)),
        InvalidId,
        "{} is for storage images, tensors and buffers{}, and %{} is none",
        name(d.kind),
        if is_for_writes { ", and from SPIR-V 1.4 for Private and Function variables" } else { "" },
        d.target
    );
    Ok(())
}
