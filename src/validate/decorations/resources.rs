//! The decorations that global variables need, or cannot have.

use StorageClass::*;

use super::name;
use super::targets::is_imported;
use crate::validate::prelude::*;

pub fn check(v: &Validator) -> Result<()> {
    if !v.is_vulkan && !v.may_have_any_decoration(Decoration::LinkageAttributes) {
        return Ok(());
    }
    check_each(v)
}

#[inline(never)]
fn check_each(v: &Validator) -> Result<()> {
    v.global_variables().try_for_each(|var| v.report(variable(v, &var)))
}

fn variable(v: &Validator, var: &Variable) -> Result<()> {
    let (inst, id) = (var.inst, var.id);
    require!(
        v,
        inst,
        var.initializer == 0 || !is_imported(v, id),
        InvalidId,
        "%{id} is imported, so its initializer belongs to the module that exports it"
    );
    if !v.is_vulkan {
        return Ok(());
    }
    let class = || Kind::StorageClass.name_of(var.storage);
    let block = v.strip_array(var.data);
    if block.is_struct() && matches!(var.storage, Uniform | StorageBuffer | PushConstant) {
        require!(
            v,
            inst,
            var.storage != StorageBuffer || !v.has_decoration(block.id, Decoration::BufferBlock),
            InvalidId["PushConstant-06675"],
            "BufferBlock is for Uniform memory: in StorageBuffer, %{} needs Block",
            block.id
        );
        let (is_block, vuid, expected) = match var.storage {
            Uniform => (v.is_block(block.id), "Uniform-06676", "Block or BufferBlock"),
            _ => (v.has_decoration(block.id, Decoration::Block), "PushConstant-06675", "Block"),
        };
        require!(
            v,
            v.def(block.id),
            is_block,
            InvalidId[vuid],
            "the {} variable %{id} holds %{}, which therefore needs {expected}",
            class(),
            block.id
        );
    }
    let needs_binding = match var.storage {
        Uniform | StorageBuffer => true,
        UniformConstant => !v.is_descriptor_heap(id),
        _ => false,
    };
    if needs_binding && !v.options.before_hlsl_legalization {
        for kind in [Decoration::DescriptorSet, Decoration::Binding] {
            require!(
                v,
                inst,
                v.has_decoration(id, kind),
                InvalidId["UniformConstant-06677"],
                "the {} variable %{id} needs a {}",
                class(),
                name(kind)
            );
        }
    }
    Ok(())
}
