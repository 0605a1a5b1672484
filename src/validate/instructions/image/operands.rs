//! The optional image operands of an instruction that reaches texels.

use super::super::prelude::*;
use super::super::synchronization::memory_scope;
use super::access::{Access, Action, FLOAT_COORDINATES};
use super::declaration::converted_type;
use crate::grammar::Dim;
use crate::grammar::ImageOperands::{
    Bias, ConstOffset, ConstOffsets, Grad, Lod, MakeTexelAvailable, MakeTexelVisible, MinLod, NonPrivateTexel, Offset,
    Offsets, Sample, SignExtend, ZeroExtend,
};

pub fn check(s: &Site, access: &Access) -> Result<()> {
    let place = s.op.info().operands.len() - 1;
    let (v, mask) = (s.v, s.arg(place));
    if v.env.is_opencl() {
        rule!(s, access.action != Action::Write || s.args.len() == place, "in OpenCL, a write takes no image operands");
        rule!(s, mask & ConstOffset == 0, "OpenCL has no image operand ConstOffset");
    }
    let holds = !access.image.multisampled || mask & Sample != 0;
    rule!(s, holds, "%{} is multisampled, so the image operand Sample is needed", access.image.id);
    let holds = (mask & (Offset | ConstOffset | ConstOffsets | Offsets)).count_ones() <= 1;
    rule!(s, holds, "takes only one of the image operands Offset, ConstOffset, ConstOffsets and Offsets");

    let (mut bits, mut ids) = (mask, s.args.get(place + 1..).unwrap_or(&[]));
    while bits != 0 {
        let bit = 1 << bits.trailing_zeros();
        let Some(operand) = Kind::ImageOperands.enumerant(bit) else { break };
        let Some((own, rest)) = ids.split_at_checked(operand.operands.len()) else { break };
        check_one(s, access, mask, bit, operand.name, own)?;
        (bits, ids) = (bits & !bit, rest);
    }
    check_signedness(s, access, mask)
}

fn check_one(s: &Site, access: &Access, mask: u32, bit: u32, name: &str, ids: &[Id]) -> Result<()> {
    use Action::*;
    let (v, image, action) = (s.v, &access.image, access.action);
    let gathers_at_level = action == Gather && v.has(Capability::ImageGatherBiasLodAMD);
    let (applies, users) = match bit {
        Bias => (action == SampleImplicit || gathers_at_level, "implicit-lod sampling"),
        Lod => {
            let by_extension = matches!(action, Read | Write) && v.has(Capability::ImageReadWriteLodAMD);
            (
                matches!(action, SampleExplicit | Fetch) || gathers_at_level || by_extension,
                "explicit-lod sampling and fetches",
            )
        }
        Grad => (action == SampleExplicit, "explicit-lod sampling"),
        ConstOffsets | Offsets => (action == Gather, "gathers"),
        Sample => (matches!(action, Fetch | Read | Write), "fetches, reads and writes"),
        MinLod => (action == SampleImplicit || mask & Grad != 0, "implicit-lod sampling and sampling with Grad"),
        MakeTexelAvailable => (action == Write, "writes"),
        MakeTexelVisible => (action == Read, "reads"),
        Offset | ConstOffset => return check_offset(s, access, bit, name, ids[0]),
        _ => return Ok(()),
    };
    rule!(s, applies, "the image operand {name} is for {users} only");
    match bit {
        Bias | Lod | MinLod => {
            rule!(s, bit != Lod || mask & Grad == 0, "takes only one of the image operands Lod and Grad");
            s.value(name, ids[0], if matches!(action, Fetch | Read | Write) { &I32 } else { &F32 })?;
            image.has_levels(s, name)?;
            image.is_single_sampled(s, name)?;
        }
        Grad => ids.iter().try_for_each(|&id| check_along_axes(s, access, name, id, &FLOAT_COORDINATES))?,
        ConstOffsets => {
            image.dim_is_not(s, name, &[Dim::Cube])?;
            s.value(name, ids[0], &const { I32.vector_of(2).array(4).constant() })?;
        }
        Sample => {
            rule!(
                s,
                image.multisampled,
                "the image operand Sample needs a multisampled image, and %{} is not",
                image.id
            );
            s.value(name, ids[0], &I32)?;
        }
        MakeTexelAvailable | MakeTexelVisible => {
            rule!(s, mask & NonPrivateTexel != 0, "the image operand {name} needs NonPrivateTexel with it");
            memory_scope(s, ids[0])?;
        }
        _ => {}
    }
    Ok(())
}

fn check_along_axes(s: &Site, access: &Access, name: &str, id: Id, want: &Want) -> Result<()> {
    s.value(name, id, want)?;
    let (given, axes) = (s.v.type_of(id).count, access.image.axes());
    rule!(s, counts_agree(given, axes), "{name} needs {axes} components for this image, but %{id} has {given}");
    Ok(())
}

fn check_offset(s: &Site, access: &Access, bit: u32, name: &str, id: Id) -> Result<()> {
    let (v, options) = (s.v, s.v.options);
    access.image.dim_is_not(s, name, &[Dim::Cube])?;
    let want = if bit == ConstOffset { &const { I32.or_vector().constant() } } else { &const { I32.or_vector() } };
    check_along_axes(s, access, name, id, want)?;
    let is_allowed = options.before_hlsl_legalization || options.allow_offset_texture_operand;
    rule!(
        s,
        bit == ConstOffset || !v.is_vulkan || is_allowed || access.action == Action::Gather,
        ["RuntimeSpirv-Offset-10213"],
        "Vulkan takes the image operand Offset only on gathers, without the feature maintenance8 (--allow-offset-texture-operand)"
    );
    Ok(())
}

fn check_signedness(s: &Site, access: &Access, mask: u32) -> Result<()> {
    let (data, format) = (access.data, access.image.format);
    let holds = mask & ZeroExtend == 0 || access.action == Action::Write || !data.signed;
    rule!(s, holds, "ZeroExtend gives unsigned integers, but the texel's type %{} is signed", data.id);
    if let Some((Scalar::Int, _, format_is_signed)) = converted_type(format).filter(|_| s.v.is_vulkan) {
        let is_signed = mask & SignExtend != 0 || (mask & ZeroExtend == 0 && access.image.texel.signed);
        rule!(
            s,
            is_signed == format_is_signed,
            ["Image-04965"],
            "the access is {}, unlike the format {}",
            if is_signed { "signed" } else { "unsigned" },
            Kind::ImageFormat.name_of(format)
        );
    }
    Ok(())
}
