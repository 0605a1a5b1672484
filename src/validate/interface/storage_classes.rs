//! Storage classes that only some execution models have.

use StorageClass::*;

use super::models::*;
use crate::validate::prelude::*;

/// The models that may use a storage class, and the rule's VUID.
fn rule(v: &Validator, storage: u32) -> (Models, &'static str) {
    let callable = const { Models::of(&[ExecutionModel::CallableKHR]) };
    match storage {
        Output if v.is_vulkan => (Models::ALL.without(COMPUTE.with(RAY_TRACING)), "None-04644"),
        Workgroup if v.is_vulkan => (WORKGROUPS, "None-04645"),
        TileImageEXT if v.is_vulkan => (FRAGMENT, "None-08720"),
        RayPayloadKHR => (TRACING, "RayPayloadKHR-04698"),
        IncomingRayPayloadKHR => {
            (HIT.with(const { Models::of(&[ExecutionModel::MissKHR]) }), "IncomingRayPayloadKHR-04699")
        }
        HitAttributeKHR => (PRIMITIVE_HIT, "HitAttributeKHR-04701"),
        CallableDataKHR => (TRACING.with(callable), "CallableDataKHR-04704"),
        IncomingCallableDataKHR => (callable, "IncomingCallableDataKHR-04705"),
        ShaderRecordBufferKHR => (RAY_TRACING, "ShaderRecordBufferKHR-07119"),
        TaskPayloadWorkgroupEXT => (MESH_EXT.with(const { Models::of(&[ExecutionModel::TaskEXT]) }), ""),
        HitObjectAttributeNV | HitObjectAttributeEXT => (TRACING, ""),
        _ => (Models::ALL, ""),
    }
}

pub fn limit_models(v: &Validator) {
    // Outside Vulkan, only the storage classes of extensions are limited.
    if v.is_vulkan || v.types().iter().any(|ty| (StorageBuffer + 1..NONE).contains(&ty.storage)) {
        limit_each_use(v);
    }
}

#[inline(never)]
fn limit_each_use(v: &Validator) {
    let present = v.entry_points.iter().fold(Models::NONE, |all, entry| all.with(Models::of(&[entry.model])));
    let is_at_risk = |ty: &Type| ty.is_pointer() && present.without(rule(v, ty.storage).0) != Models::NONE;
    if !v.types().iter().any(is_at_risk) {
        return;
    }
    for inst in &v.insts[v.global_insts().len()..] {
        let variables = v.module.arg_ids(inst).filter(|&id| v.op_of(id) == Op::Variable).map(|id| v.type_of(id));
        for pointer in variables.chain([v.ty(inst.ty)]).filter(|ty| is_at_risk(ty)) {
            let (models, vuid) = rule(v, pointer.storage);
            limit!(
                v,
                inst,
                |entry| models.has(entry.model),
                [vuid],
                "{} memory is for {models} shaders",
                Kind::StorageClass.name_of(pointer.storage)
            );
        }
    }
}
