//! Input attachments and texel buffers are picked from an array by a constant, unless a capability allows more.

use Capability::*;

use super::{Chain, code};
use crate::grammar::Dim;
use crate::validate::prelude::*;

/// The capability that a variable index into `array` needs and the module lacks, with the VUID's number.
fn missing(v: &Validator, array: &Type) -> Option<(u32, u32)> {
    let element = array.is_array().then(|| v.ty(array.element))?;
    let image = if element.op == Op::TypeSampledImage { v.ty(element.element) } else { element };
    let [_, dim, _, _, _, sampled] = v.operands(v.def(image.id).filter(|def| def.op == Op::TypeImage)?);
    let (dynamic, non_uniform, number) = match (dim, sampled) {
        (Dim::SubpassData, _) => (InputAttachmentArrayDynamicIndexing, InputAttachmentArrayNonUniformIndexing, 10131),
        (Dim::Buffer, 1) => (UniformTexelBufferArrayDynamicIndexing, UniformTexelBufferArrayNonUniformIndexing, 10132),
        (Dim::Buffer, _) => (StorageTexelBufferArrayDynamicIndexing, StorageTexelBufferArrayNonUniformIndexing, 10133),
        _ => return None,
    };
    // For a non-uniform index, glslang declares the second capability alone.
    (!v.has_any(&[dynamic, non_uniform])).then_some((dynamic, number))
}

pub fn check(v: &Validator) -> Result<()> {
    if !v.has_any(&[InputAttachment, SampledBuffer]) || !v.types().iter().any(|ty| missing(v, ty).is_some()) {
        return Ok(());
    }
    for inst in code(v) {
        // A heap is no array of descriptors, and its chains are untyped.
        let Some(chain) = Chain::of(v, inst).filter(|_| v.ty(inst.ty).op == Op::TypePointer) else { continue };
        let (Some(&index), Some((capability, number))) = (chain.indexes.first(), missing(v, chain.from)) else {
            continue;
        };
        let name = Kind::Capability.name_of(capability);
        require!(
            v,
            inst,
            v.original_of(index).is_some_and(|index| index.op.is_constant() || index.op == Op::Undef),
            InvalidCapability[format!("{name}-{number}")],
            "%{index} is no constant, so picking from %{} with it needs the capability {name}",
            chain.base
        );
    }
    Ok(())
}
