//! Ray tracing, ray queries, and hit objects with their reordering.

use super::prelude::*;
use crate::grammar::ExecutionModel::{
    AnyHitKHR, CallableKHR, ClosestHitKHR, IntersectionKHR, MissKHR, RayGenerationKHR,
};
use crate::grammar::Op::*;
use crate::grammar::{Capability, ExecutionMode, RayFlags};
use crate::validate::interface::TRACERS;

const VEC3: Want = F32.vector_of(3);
const TRANSFORM: Want = F32.matrix().counts(&[4]);
const SCENE: Want = typed(TypeAccelerationStructureKHR);
const QUERY: Want = typed(TypeRayQueryKHR).pointer(&[]).memory_object();
/// Candidate or committed.
const WHICH: Want = I32.constant();
const HIT_NV: Want = typed(TypeHitObjectNV).pointer(&[]).memory_object();
const HIT: Want = typed(TypeHitObjectEXT).pointer(&[]).memory_object();
const PAYLOAD: Want = ANY.pointer(&[StorageClass::RayPayloadKHR, StorageClass::IncomingRayPayloadKHR]).variable();
const CALL_DATA: Want = ANY.pointer(&[StorageClass::CallableDataKHR, StorageClass::IncomingCallableDataKHR]).variable();
const ATTRIBUTES_NV: Want = ANY.pointer(&[StorageClass::HitObjectAttributeNV]).variable();
const ATTRIBUTES: Want = ANY.pointer(&[StorageClass::HitObjectAttributeEXT]).variable();

pub fn check(s: &Site) -> Result<()> {
    if s.op.repacks() {
        check_repack(s)?;
    }
    let signature = if let Some(signature) = query_signature(s.op) {
        signature
    } else if let Some((models, signature)) = pipeline_signature(s.op) {
        s.only_in(models);
        signature
    } else if let Some(signature) = hit_object_signature(s.op) {
        s.only_in(TRACERS);
        signature
    } else {
        return Ok(());
    };
    s.matches(signature)?;
    if s.result.is_matrix() {
        s.type_is("a column of the result", s.v.ty(s.result.element), &VEC3)?;
    }
    match s.op {
        TraceRayKHR => check_flags(s, s.arg(1)),
        RayQueryInitializeKHR => check_flags(s, s.arg(2)),
        ReorderThreadWithHitObjectNV
        | ReorderThreadWithHitObjectEXT
        | HitObjectReorderExecuteShaderEXT
        | HitObjectTraceReorderExecuteEXT
        | HitObjectTraceMotionReorderExecuteEXT => {
            rule!(s, s.args.len() + 1 != signature.operands.len(), "'Hint' needs 'Bits' after it");
            Ok(())
        }
        _ => Ok(()),
    }
}

fn check_repack(s: &Site) -> Result<()> {
    let mut entries = s.v.entry_points_reaching(s.inst);
    rule!(
        s.failing(ErrorKind::InvalidId),
        !entries.any(|entry| s.v.has_mode(entry.function, ExecutionMode::MaximallyReconvergesKHR)),
        ["MaximallyReconvergesKHR-09565"],
        "it may regroup invocations, so no entry point that reaches it can have the mode MaximallyReconvergesKHR"
    );
    Ok(())
}

fn check_flags(s: &Site, flags: Id) -> Result<()> {
    if s.v.const_u32(flags).unwrap_or(0) & RayFlags::ForceOpacityMicromap2StateKHR == 0 {
        return Ok(());
    }
    let s = s.failing(ErrorKind::InvalidCapability);
    s.needs(&[Capability::RayTracingOpacityMicromapKHR], "the ray flag ForceOpacityMicromap2StateKHR")
}

#[rustfmt::skip]
fn pipeline_signature(op: Op) -> Option<(&'static [u32], &'static Signature)> {
    const GENERATION: &[u32] = &[RayGenerationKHR];
    Some(match op {
        TraceRayKHR => (TRACERS, sig!(ANY => SCENE, I32, I32, I32, I32, I32, VEC3, F32, VEC3, F32, PAYLOAD)),
        ExecuteCallableKHR => (&[RayGenerationKHR, ClosestHitKHR, MissKHR, CallableKHR], sig!(ANY => U32, CALL_DATA)),
        ReportIntersectionKHR => (&[IntersectionKHR], sig!(BOOL => F32, U32)),
        IgnoreIntersectionKHR | TerminateRayKHR => (&[AnyHitKHR], sig!(ANY =>)),

        ReorderThreadWithHintNV | ReorderThreadWithHintEXT => (GENERATION, sig!(ANY => I32, I32)),
        ReorderThreadWithHitObjectNV => (GENERATION, sig!(ANY => HIT_NV, I32, I32)),
        ReorderThreadWithHitObjectEXT => (GENERATION, sig!(ANY => HIT, I32, I32)),
        HitObjectReorderExecuteShaderEXT => (GENERATION, sig!(ANY => HIT, PAYLOAD, I32, I32)),
        HitObjectTraceReorderExecuteEXT =>
            (GENERATION, sig!(ANY => HIT, SCENE, I32, I32, I32, I32, I32, VEC3, F32, VEC3, F32, PAYLOAD, I32, I32)),
        HitObjectTraceMotionReorderExecuteEXT =>
            (GENERATION, sig!(ANY => HIT, SCENE, I32, I32, I32, I32, I32, VEC3, F32, VEC3, F32, F32, PAYLOAD, I32, I32)),
        _ => return None,
    })
}

#[rustfmt::skip]
fn query_signature(op: Op) -> Option<&'static Signature> {
    Some(match op {
        RayQueryInitializeKHR => sig!(ANY => QUERY, SCENE, I32, I32, VEC3, F32, VEC3, F32),
        RayQueryTerminateKHR | RayQueryConfirmIntersectionKHR | RayQueryGenerateIntersectionKHR => sig!(ANY => QUERY, F32),
        RayQueryProceedKHR | RayQueryGetIntersectionFrontFaceKHR | RayQueryGetIntersectionCandidateAABBOpaqueKHR
        | RayQueryIsSphereHitNV | RayQueryIsLSSHitNV => sig!(BOOL => QUERY, WHICH),
        RayQueryGetRayTMinKHR | RayQueryGetIntersectionTKHR | RayQueryGetIntersectionSphereRadiusNV
        | RayQueryGetIntersectionLSSHitValueNV => sig!(F32 => QUERY, WHICH),
        RayQueryGetRayFlagsKHR | RayQueryGetIntersectionTypeKHR | RayQueryGetIntersectionInstanceCustomIndexKHR
        | RayQueryGetIntersectionInstanceIdKHR | RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR
        | RayQueryGetIntersectionGeometryIndexKHR | RayQueryGetIntersectionPrimitiveIndexKHR
        | RayQueryGetIntersectionClusterIdNV => sig!(I32 => QUERY, WHICH),
        RayQueryGetWorldRayDirectionKHR | RayQueryGetWorldRayOriginKHR | RayQueryGetIntersectionObjectRayDirectionKHR
        | RayQueryGetIntersectionObjectRayOriginKHR | RayQueryGetIntersectionSpherePositionNV => sig!(VEC3 => QUERY, WHICH),
        RayQueryGetIntersectionBarycentricsKHR => sig!(F32.vector_of(2) => QUERY, WHICH),
        RayQueryGetIntersectionObjectToWorldKHR | RayQueryGetIntersectionWorldToObjectKHR => sig!(TRANSFORM => QUERY, WHICH),
        RayQueryGetIntersectionTriangleVertexPositionsKHR => sig!(VEC3.array(3) => QUERY, WHICH),
        RayQueryGetIntersectionLSSPositionsNV => sig!(VEC3.array(2) => QUERY, WHICH),
        RayQueryGetIntersectionLSSRadiiNV => sig!(F32.array(2) => QUERY, WHICH),
        _ => return None,
    })
}

#[rustfmt::skip]
fn hit_object_signature(op: Op) -> Option<&'static Signature> {
    Some(match op {
        HitObjectTraceRayNV => sig!(ANY => HIT_NV, SCENE, I32, I32, I32, I32, I32, VEC3, F32, VEC3, F32, PAYLOAD),
        HitObjectTraceRayMotionNV => sig!(ANY => HIT_NV, SCENE, I32, I32, I32, I32, I32, VEC3, F32, VEC3, F32, F32, PAYLOAD),
        HitObjectRecordHitNV => sig!(ANY => HIT_NV, SCENE, I32, I32, I32, U32, I32, I32, VEC3, F32, VEC3, F32, ATTRIBUTES_NV),
        HitObjectRecordHitMotionNV =>
            sig!(ANY => HIT_NV, SCENE, I32, I32, I32, U32, I32, I32, VEC3, F32, VEC3, F32, F32, ATTRIBUTES_NV),
        HitObjectRecordHitWithIndexNV =>
            sig!(ANY => HIT_NV, SCENE, I32, I32, I32, U32, I32, VEC3, F32, VEC3, F32, ATTRIBUTES_NV),
        HitObjectRecordHitWithIndexMotionNV =>
            sig!(ANY => HIT_NV, SCENE, I32, I32, I32, U32, I32, VEC3, F32, VEC3, F32, F32, ATTRIBUTES_NV),
        HitObjectRecordEmptyNV | HitObjectRecordMissNV | HitObjectRecordMissMotionNV =>
            sig!(ANY => HIT_NV, U32, VEC3, F32, VEC3, F32, F32),
        HitObjectExecuteShaderNV => sig!(ANY => HIT_NV, PAYLOAD),
        HitObjectGetAttributesNV => sig!(ANY => HIT_NV, ATTRIBUTES_NV),
        HitObjectIsEmptyNV | HitObjectIsHitNV | HitObjectIsMissNV | HitObjectIsSphereHitNV | HitObjectIsLSSHitNV =>
            sig!(BOOL => HIT_NV),
        HitObjectGetHitKindNV | HitObjectGetPrimitiveIndexNV | HitObjectGetGeometryIndexNV | HitObjectGetInstanceIdNV
        | HitObjectGetInstanceCustomIndexNV | HitObjectGetShaderBindingTableRecordIndexNV | HitObjectGetClusterIdNV =>
            sig!(I32 => HIT_NV),
        HitObjectGetCurrentTimeNV | HitObjectGetRayTMaxNV | HitObjectGetRayTMinNV | HitObjectGetSphereRadiusNV =>
            sig!(F32 => HIT_NV),
        HitObjectGetObjectRayOriginNV | HitObjectGetObjectRayDirectionNV | HitObjectGetWorldRayOriginNV
        | HitObjectGetWorldRayDirectionNV | HitObjectGetSpherePositionNV => sig!(VEC3 => HIT_NV),
        HitObjectGetObjectToWorldNV | HitObjectGetWorldToObjectNV => sig!(TRANSFORM => HIT_NV),
        HitObjectGetShaderRecordBufferHandleNV => sig!(I32.vector_of(2) => HIT_NV),
        HitObjectGetLSSPositionsNV => sig!(VEC3.array(2) => HIT_NV),
        HitObjectGetLSSRadiiNV => sig!(F32.array(2) => HIT_NV),

        HitObjectTraceRayEXT => sig!(ANY => HIT, SCENE, I32, I32, I32, I32, I32, VEC3, F32, VEC3, F32, PAYLOAD),
        HitObjectTraceRayMotionEXT => sig!(ANY => HIT, SCENE, I32, I32, I32, I32, I32, VEC3, F32, VEC3, F32, F32, PAYLOAD),
        HitObjectRecordFromQueryEXT => sig!(ANY => HIT, QUERY, I32, ATTRIBUTES, U32),
        HitObjectRecordEmptyEXT | HitObjectRecordMissEXT | HitObjectRecordMissMotionEXT =>
            sig!(ANY => HIT, I32, U32, VEC3, F32, VEC3, F32, F32),
        HitObjectExecuteShaderEXT => sig!(ANY => HIT, PAYLOAD),
        HitObjectGetAttributesEXT => sig!(ANY => HIT, ATTRIBUTES),
        HitObjectSetShaderBindingTableRecordIndexEXT => sig!(ANY => HIT, I32),
        HitObjectIsEmptyEXT | HitObjectIsHitEXT | HitObjectIsMissEXT => sig!(BOOL => HIT),
        HitObjectGetHitKindEXT | HitObjectGetPrimitiveIndexEXT | HitObjectGetGeometryIndexEXT | HitObjectGetInstanceIdEXT
        | HitObjectGetInstanceCustomIndexEXT | HitObjectGetShaderBindingTableRecordIndexEXT | HitObjectGetRayFlagsEXT =>
            sig!(I32 => HIT),
        HitObjectGetCurrentTimeEXT | HitObjectGetRayTMaxEXT | HitObjectGetRayTMinEXT => sig!(F32 => HIT),
        HitObjectGetObjectRayOriginEXT | HitObjectGetObjectRayDirectionEXT | HitObjectGetWorldRayOriginEXT
        | HitObjectGetWorldRayDirectionEXT => sig!(VEC3 => HIT),
        HitObjectGetObjectToWorldEXT | HitObjectGetWorldToObjectEXT => sig!(TRANSFORM => HIT),
        HitObjectGetShaderRecordBufferHandleEXT => sig!(I32.vector_of(2) => HIT),
        HitObjectGetIntersectionTriangleVertexPositionsEXT => sig!(VEC3.array(3) => HIT),
        _ => return None,
    })
}
