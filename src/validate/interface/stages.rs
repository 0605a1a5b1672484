//! What particular stages ask of the variables that they list.

use StorageClass::*;

use super::variables;
use crate::validate::prelude::*;

const AT_MOST_ONE: [(u32, &str); 4] = [
    (PushConstant, "OpVariable-06673"),
    (IncomingRayPayloadKHR, "IncomingRayPayloadKHR-04700"),
    (HitAttributeKHR, "HitAttributeKHR-04702"),
    (IncomingCallableDataKHR, "IncomingCallableDataKHR-04706"),
];

pub fn check(v: &Validator, entry: &EntryPoint) -> Result<()> {
    let mut seen = [false; AT_MOST_ONE.len()];
    for var in variables(v, entry) {
        if v.is_vulkan
            && let Some(at) = AT_MOST_ONE.iter().position(|&(storage, _)| storage == var.storage)
        {
            let has_banks = var.storage == PushConstant && v.has(Capability::PushConstantBanksNV);
            require!(
                v,
                entry.inst,
                !std::mem::replace(&mut seen[at], true) || has_banks,
                InvalidData[AT_MOST_ONE[at].1],
                "an entry point lists one {} variable at most, and %{} is a second",
                Kind::StorageClass.name_of(var.storage),
                var.id
            );
        }

        if v.is_vulkan && v.has_decoration(var.id, Decoration::PerVertexKHR) {
            require!(
                v,
                var.inst,
                entry.model == ExecutionModel::Fragment,
                InvalidData["PerVertexKHR-06777"],
                "PerVertexKHR is for the inputs of fragment shaders, and '{}' is not one",
                entry.name()
            );
            require!(
                v,
                var.inst,
                var.data.is_array(),
                InvalidData["Input-06778"],
                "%{} has a value for each vertex, so it must be an array",
                var.id
            );
        }
        let (data, has_built_ins) = (var.data.id, v.has_decoration_anywhere(var.data.id, Decoration::BuiltIn));
        require!(
            v,
            v.def(data),
            !has_built_ins || v.has_decoration(data, Decoration::Block),
            InvalidData["Location-04919"],
            "%{data} has built-in members, so it needs Block"
        );
        offsets(v, &var)?;
    }
    Ok(())
}

pub fn per_primitive(v: &Validator, model: u32, var: &Variable) -> Result<()> {
    let (expected, vuid) = match model {
        ExecutionModel::Fragment => (Input, ""),
        ExecutionModel::MeshEXT => (Output, "PrimitiveId-PrimitiveId-04336"),
        _ => return Ok(()),
    };
    require!(
        v,
        var.inst,
        var.storage == expected || !v.has_decoration(var.id, Decoration::PerPrimitiveEXT),
        InvalidData[vuid],
        "PerPrimitiveEXT is for a mesh shader's outputs and a fragment shader's inputs, and %{} is neither",
        var.id
    );
    require!(
        v,
        var.inst,
        expected != Output || var.storage != Output || var.data.op == Op::TypeArray || v.built_in(var.id).is_some(),
        InvalidData,
        "a mesh shader's output has a value for each vertex or primitive, so %{} must be an array",
        var.id
    );
    Ok(())
}

/// In a stage's inputs and outputs, offsets are for transform feedback and for the task data of `SPV_NV_mesh_shader`.
fn offsets(v: &Validator, var: &Variable) -> Result<()> {
    let vuid = match var.storage {
        _ if !var.data.is_struct() => return Ok(()),
        Input => "Offset-12509",
        Output if !v.has(Capability::TransformFeedback) => "Offset-04716",
        _ => return Ok(()),
    };
    let has_offsets = v.has_decoration_anywhere(var.data.id, Decoration::Offset);
    require!(
        v,
        var.inst,
        !has_offsets || v.has(Capability::MeshShadingNV),
        InvalidId[vuid],
        "the members of %{} have offsets, but the {} variable %{} is not captured by transform feedback",
        var.data.id,
        Kind::StorageClass.name_of(var.storage),
        var.id
    );
    Ok(())
}
