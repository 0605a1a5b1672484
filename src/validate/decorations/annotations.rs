//! Rules on the annotation instructions themselves: which decoration goes on what, through which opcode.

use Decoration::*;
use rustc_hash::FxHashSet;

use super::name;
use crate::grammar::FPFastMathMode as FastMath;
use crate::validate::prelude::*;

/// `ConditionalINTEL` has an id, but producers and consumers apply it with `OpDecorate`.
fn takes_ids(v: &Validator, inst: &Inst) -> bool {
    v.module.arg_kinds(inst)[2..].iter().any(|kind| kind.is_id()) && v.arg(inst, 1) != Decoration::ConditionalINTEL
}

fn is_for_members_only(kind: u32) -> bool {
    matches!(kind, RowMajor | ColMajor | MatrixStride | OffsetIdEXT)
}

#[rustfmt::skip]
fn is_never_for_members(kind: u32) -> bool {
    matches!(kind,
        SpecId | Block | BufferBlock | ArrayStride | ArrayStrideIdEXT | GLSLShared | GLSLPacked | CPacked | Aliased
        | Constant | Uniform | UniformId | SaturatedConversion | Index | Binding | DescriptorSet | FuncParamAttr
        | FPRoundingMode | FPFastMathMode | LinkageAttributes | NoContraction | InputAttachmentIndex | Alignment
        | MaxByteOffset | AlignmentId | MaxByteOffsetId | NoSignedWrap | NoUnsignedWrap | NonUniform
        | RestrictPointer | AliasedPointer | CounterBuffer | CooperativeMatrixTransposeEXT)
}

pub fn decorate(v: &Validator, inst: &Inst) -> Result<()> {
    let [id, kind, value] = v.operands(inst);
    let Some(target) = v.def(id) else { return Ok(()) };
    require!(
        v,
        inst,
        !(v.is_vulkan && matches!(kind, GLSLShared | GLSLPacked)),
        InvalidId["GLSLShared-04669"],
        "Vulkan has no {} layout",
        name(kind)
    );
    let needed = if takes_ids(v, inst) { Op::DecorateId } else { Op::Decorate };
    require!(v, inst, inst.op == needed, InvalidId, "{} is applied with {needed}, not {}", name(kind), inst.op);
    if target.op == Op::DecorationGroup {
        require!(v, inst, inst.op == Op::Decorate, InvalidId, "OpDecorateId cannot decorate a group, such as %{id}");
        return Ok(());
    }
    require!(
        v,
        inst,
        !is_for_members_only(kind),
        InvalidId,
        "{} is for members of structs, so it cannot decorate %{id} itself",
        name(kind)
    );
    if inst.op == Op::DecorateId {
        return id_parameters(v, inst, target, kind, &v.args(inst)[2..]);
    }
    if kind == BuiltIn {
        require!(
            v,
            inst,
            target.op.is_variable() || target.op.is_constant(),
            InvalidData,
            "a built-in is a variable, a member of a struct or a constant, and %{id} comes from {}",
            target.op
        );
    }
    if let (false, expected) = target_rule(v, target, kind, value) {
        fail!(v, inst, InvalidId, "{} is for {expected}, and %{id} is not one", name(kind));
    }
    if matches!(kind, FPFastMathMode | NoContraction) {
        fast_math(v, inst, id, if kind == FPFastMathMode { value } else { 0 })?;
    }
    if v.is_vulkan { vulkan_storage(v, inst, target, kind) } else { Ok(()) }
}

/// Whether `target` can take the decoration, and what can.
fn target_rule(v: &Validator, target: &Inst, kind: u32, value: u32) -> (bool, &'static str) {
    let (op, ty) = (target.op, v.ty(target.result));
    match kind {
        SpecId => (
            matches!(op, Op::SpecConstantTrue | Op::SpecConstantFalse | Op::SpecConstant | Op::SpecConstantDataKHR),
            "a specialization constant with a literal value",
        ),
        Block | BufferBlock | GLSLShared | GLSLPacked | CPacked => (ty.is_struct(), "a struct type"),
        ArrayStride => (ty.is_array() || ty.is_pointer(), "an array or pointer type"),
        BuiltIn if value == crate::grammar::BuiltIn::WorkgroupSize && v.has(Capability::Shader) => {
            (op.is_constant(), "a constant, where it gives a shader's WorkgroupSize")
        }
        BuiltIn | Invariant | Constant | Location | Index | Binding | DescriptorSet | InputAttachmentIndex => {
            (target.op.is_variable(), "a variable")
        }
        NoPerspective | Flat | Patch | Centroid | Sample | Restrict | Aliased | Volatile | Coherent | NonWritable
        | NonReadable | XfbBuffer | XfbStride | Component | Stream | RestrictPointer | AliasedPointer
        | PerPrimitiveEXT => {
            let declares = matches!(op, Op::FunctionParameter | Op::RawAccessChainNV | Op::BufferPointerEXT);
            ((declares || target.op.is_variable()) && v.ty(target.ty).is_pointer(), "a variable or a pointer parameter")
        }
        UTFEncodedKHR => {
            let element = v.ty(ty.element);
            (ty.is_array() && element.is_int() && matches!(element.width, 8 | 16 | 32), "an array type of characters")
        }
        CooperativeMatrixTransposeEXT => (
            op.class() == crate::grammar::Class::Conversion && v.ty(target.ty).is_cooperative_matrix(),
            "a conversion of a cooperative matrix",
        ),
        _ => (true, ""),
    }
}

fn fast_math(v: &Validator, inst: &Inst, id: Id, mask: u32) -> Result<()> {
    let has_so_far = |kind| v.decoration(id, kind).is_some_and(|d| d.inst.index <= inst.index);
    require!(
        v,
        inst,
        !(has_so_far(FPFastMathMode) && has_so_far(NoContraction)),
        InvalidId,
        "%{id} has FPFastMathMode, which already says whether it may contract, so it cannot have NoContraction"
    );
    let implied = FastMath::AllowContract | FastMath::AllowReassoc;
    require!(
        v,
        inst,
        mask & FastMath::AllowTransform == 0 || mask & implied == implied,
        InvalidData,
        "AllowTransform needs AllowContract and AllowReassoc beside it"
    );
    Ok(())
}

fn vulkan_storage(v: &Validator, inst: &Inst, target: &Inst, kind: u32) -> Result<()> {
    use StorageClass as S;
    let (allowed, vuid, expected): (&[u32], _, _) = match kind {
        Index => (&[S::Output], "", "Output"),
        Binding | DescriptorSet => (
            &[S::StorageBuffer, S::Uniform, S::UniformConstant, S::TileAttachmentQCOM],
            "DescriptorSet-06491",
            "StorageBuffer, Uniform or UniformConstant",
        ),
        InputAttachmentIndex => (&[S::UniformConstant], "InputAttachmentIndex-06678", "UniformConstant"),
        Flat | NoPerspective | Centroid | Sample => (&[S::Input, S::Output], "Flat-04670", "Input or Output"),
        PerVertexKHR => (&[S::Input], "PerVertexKHR-06777", "Input"),
        Location | Component => (
            &[
                S::Input,
                S::Output,
                S::RayPayloadKHR,
                S::IncomingRayPayloadKHR,
                S::HitAttributeKHR,
                S::CallableDataKHR,
                S::IncomingCallableDataKHR,
                S::ShaderRecordBufferKHR,
                S::HitObjectAttributeNV,
                S::HitObjectAttributeEXT,
                S::TileImageEXT,
            ],
            "Location-06672",
            "Input, Output, ray tracing or tile image",
        ),
        _ => return Ok(()),
    };
    let storage = v.ty(target.ty).storage;
    let place = if matches!(kind, Location | Component) { target } else { inst };
    require!(
        v,
        place,
        allowed.contains(&storage) || (storage == NONE && target.op.is_variable()),
        InvalidId[vuid],
        "{} is for variables in {expected} memory, and %{} is not one",
        name(kind),
        target.result
    );
    Ok(())
}

fn id_parameters(v: &Validator, inst: &Inst, target: &Inst, kind: u32, parameters: &[Id]) -> Result<()> {
    let (id, ty) = (target.result, v.ty(target.result));
    if matches!(kind, ArrayStrideIdEXT | OffsetIdEXT) {
        let (fits, expected) = if kind == OffsetIdEXT { (ty.is_struct(), "struct") } else { (ty.is_array(), "array") };
        require!(
            v,
            inst,
            fits && ty.holds(Holds::DESCRIPTOR),
            InvalidId,
            "{} is for {expected} types that hold descriptors, and %{id} is not one",
            name(kind)
        );
        let bytes = parameters[0];
        require!(
            v,
            inst,
            v.type_of(bytes).is_int_of(32),
            InvalidId,
            "{} takes a 32-bit integer, and %{bytes} is not one",
            name(kind)
        );
        require!(
            v,
            inst,
            kind == OffsetIdEXT || v.const_u64(bytes) != Some(0),
            InvalidId,
            "an array's stride cannot be 0"
        );
    }
    for &parameter in parameters {
        require!(
            v,
            inst,
            v.def(parameter).is_none_or(|def| def.index < target.index),
            InvalidId,
            "%{parameter} must be defined before %{id}, which it decorates"
        );
    }
    Ok(())
}

fn member_exists(v: &Validator, inst: &Inst, id: Id, member: u32) -> Result<()> {
    let ty = v.ty(id);
    require!(v, inst, ty.is_struct(), InvalidId, "{} is for members of a struct type, and %{id} is not one", inst.op);
    require!(v, inst, member < ty.count, InvalidId, "%{id} has {} members, so there is no member {member}", ty.count);
    Ok(())
}

/// For an instruction whose first operands are a struct and the index of a member.
pub fn check_member(v: &Validator, inst: &Inst) -> Result<()> {
    let [id, member] = v.operands(inst);
    member_exists(v, inst, id, member)
}

pub fn member_decorate(v: &Validator, inst: &Inst) -> Result<()> {
    let [id, _, kind] = v.operands(inst);
    check_member(v, inst)?;
    require!(v, inst, !is_never_for_members(kind), InvalidId, "{} cannot decorate a member of a struct", name(kind));
    if let (Op::MemberDecorateIdEXT, Some(target)) = (inst.op, v.def(id)) {
        require!(v, inst, kind == OffsetIdEXT, InvalidId, "{} applies OffsetIdEXT only, not {}", inst.op, name(kind));
        id_parameters(v, inst, target, kind, &v.args(inst)[3..])?;
    }
    Ok(())
}

pub fn group(v: &Validator, inst: &Inst) -> Result<()> {
    use Op::*;
    let may_name_group = |user: &Inst| {
        matches!(user.op, Name | Decorate | DecorateId | GroupDecorate | GroupMemberDecorate)
            || v.is_non_semantic_or_debug(user)
    };
    if let Some(user) = v.users(inst.result).find(|user| !may_name_group(user)) {
        fail!(
            v,
            inst,
            InvalidId,
            "a decoration group can only be named, decorated and applied, but {} uses it",
            user.op
        );
    }
    Ok(())
}

pub fn group_decorate(v: &Validator, inst: &Inst) -> Result<()> {
    let Some((&group, targets)) = v.args(inst).split_first() else { return Ok(()) };
    require!(
        v,
        inst,
        v.op_of(group) == Op::DecorationGroup,
        InvalidId,
        "{} applies a decoration group, and %{group} is not one",
        inst.op
    );
    if inst.op == Op::GroupMemberDecorate {
        return targets.chunks_exact(2).try_for_each(|pair| member_exists(v, inst, pair[0], pair[1]));
    }
    let mut seen = FxHashSet::default();
    for &target in targets {
        require!(
            v,
            inst,
            v.op_of(target) != Op::DecorationGroup,
            InvalidId,
            "a group cannot be applied to the group %{target}"
        );
        require!(v, inst, seen.insert(target), InvalidId, "%{target} is listed twice");
    }
    Ok(())
}
