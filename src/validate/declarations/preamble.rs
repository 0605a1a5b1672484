//! Extensions, imports, the memory model, and debug instructions.

use crate::binary::{Definitions, string_is};
use crate::validate::prelude::*;

/// Extensions that are written against a later version than 1.0, with its minor number.
const FIRST_VERSIONS: &[(&str, u32)] = &[
    ("SPV_KHR_vulkan_memory_model", 3),
    ("SPV_QCOM_cooperative_matrix_conversion", 3),
    ("SPV_EXT_mesh_shader", 4),
    ("SPV_EXT_shader_invocation_reorder", 4),
    ("SPV_KHR_opacity_micromap", 4),
    ("SPV_KHR_workgroup_memory_explicit_layout", 4),
    ("SPV_NV_cluster_acceleration_structure", 4),
    ("SPV_NV_linear_swept_spheres", 4),
    ("SPV_NV_shader_invocation_reorder", 4),
    ("SPV_QCOM_image_processing", 4),
    ("SPV_QCOM_image_processing2", 4),
];

pub fn check_extension(v: &Validator, inst: &Inst) -> Result<()> {
    if v.version < version(1, 4)
        && let Some((name, minor)) = FIRST_VERSIONS.iter().find(|(known, _)| string_is(v.args(inst), known))
    {
        require!(v, inst, v.version >= version(1, *minor), WrongVersion, "{name} needs SPIR-V 1.{minor} or later");
    }
    Ok(())
}

pub fn check_import(v: &Validator, inst: &Inst) -> Result<()> {
    let is_non_semantic = v.module.ext_set(inst.result).is_some_and(|set| set.is_non_semantic());
    let allowed = !is_non_semantic || v.version >= version(1, 6) || v.has_extension("SPV_KHR_non_semantic_info");
    require!(
        v,
        inst,
        allowed,
        InvalidData,
        "before SPIR-V 1.6, a non-semantic set needs OpExtension SPV_KHR_non_semantic_info"
    );
    Ok(())
}

pub fn check_capability(v: &Validator, inst: &Inst) -> Result<()> {
    if v.arg(inst, 0) == Capability::CooperativeMatrixKHR && v.has(Capability::Shader) {
        require!(
            v,
            inst,
            v.has(Capability::VulkanMemoryModel),
            InvalidCapability,
            "in a shader, CooperativeMatrixKHR needs the capability VulkanMemoryModel"
        );
    }
    Ok(())
}

pub fn check_memory_model(v: &Validator, inst: &Inst) -> Result<()> {
    use AddressingModel::{Logical, Physical32, Physical64, PhysicalStorageBuffer64};
    let [addressing, memory] = v.operands(inst);
    let (addressing_name, memory_name) = (Kind::AddressingModel.named(addressing), Kind::MemoryModel.named(memory));
    let is_consistent = memory == MemoryModel::Vulkan || !v.has(Capability::VulkanMemoryModel);
    require!(
        v,
        inst,
        is_consistent,
        InvalidData,
        "the capability VulkanMemoryModel needs the Vulkan memory model, not {memory_name}"
    );
    if v.env.is_opencl() {
        require!(
            v,
            inst,
            matches!(addressing, Physical32 | Physical64),
            InvalidData,
            "OpenCL needs Physical32 or Physical64 addressing, not {addressing_name}"
        );
        require!(
            v,
            inst,
            memory == MemoryModel::OpenCL,
            InvalidData,
            "OpenCL needs the OpenCL memory model, not {memory_name}"
        );
    } else if v.is_vulkan {
        require!(
            v,
            inst,
            matches!(addressing, Logical | PhysicalStorageBuffer64),
            InvalidData["None-04635"],
            "Vulkan needs Logical or PhysicalStorageBuffer64 addressing, not {addressing_name}"
        );
    }
    Ok(())
}

pub fn check_sampler_addressing(v: &Validator, inst: &Inst) -> Result<()> {
    let width = v.arg(inst, 0);
    require!(
        v,
        inst,
        matches!(width, 32 | 64),
        InvalidData,
        "handles of samplers and images have 32 or 64 bits, not {width}"
    );
    Ok(())
}

pub fn check_line(v: &Validator, inst: &Inst) -> Result<()> {
    let file = v.arg(inst, 0);
    require!(v, inst, v.op_of(file) == Op::String, InvalidId, "the file %{file} must be an OpString");
    Ok(())
}
