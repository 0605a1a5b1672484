//! `OpTypeImage` and `OpTypeSampledImage`.

use super::super::prelude::*;
use super::{FOR_SAMPLING, FOR_STORAGE, IMAGE, ImageType, USE_UNKNOWN};
use crate::grammar::{Dim, ImageFormat};

/// The place of the optional access qualifier.
const ACCESS_QUALIFIER: usize = 7;

/// What a shader sees of a texel in this format: the scalar, its width, and whether it is signed.
pub fn converted_type(format: u32) -> Option<(Scalar, u32, bool)> {
    use ImageFormat::*;
    match format {
        Rgba32f..=R8Snorm => Some((Scalar::Float, 32, false)),
        Rgba32i..=R8i => Some((Scalar::Int, 32, true)),
        Rgba32ui..=R8ui => Some((Scalar::Int, 32, false)),
        R64ui | R64i => Some((Scalar::Int, 64, format == R64i)),
        _ => None,
    }
}

pub fn check_image(s: &Site) -> Result<()> {
    let (v, image) = (s.v, ImageType::of(s.v, s.v.ty(s.inst.result)));
    let (texel, texel_id) = (image.texel, s.arg(0));

    if v.is_vulkan {
        let holds = texel.is_float_of(32) || texel.is_int_of(32) || texel.is_int_of(64);
        rule!(
            s,
            holds,
            ["OpTypeImage-04656"],
            "Vulkan's images hold 32-bit numbers or 64-bit integers, not %{texel_id}"
        );
    } else if v.env.is_opencl() {
        rule!(s, texel.is_void(), "in OpenCL, the sampled type must be void, but is %{texel_id}");
    } else {
        rule!(
            s,
            texel.is_void() || ANY_NUMBER.contains(texel),
            "the sampled type %{texel_id} must be a number or void"
        );
    }
    for (n, most) in [(2, 2), (3, 1), (4, 1), (5, 2)] {
        rule!(s, s.arg(n) <= most, "{} must be at most {most}, but is {}", s.operand_name(n), s.arg(n));
    }

    if matches!(image.dim, Dim::SubpassData | Dim::TileImageDataEXT) {
        check_attachment(s, &image)?;
    } else if image.multisampled && image.sampled == FOR_STORAGE {
        s.needs(&[Capability::StorageImageMultisample], "a multisampled storage image")?;
    }
    if v.env.is_opencl() {
        let holds = !image.arrayed || matches!(image.dim, Dim::Dim1D | Dim::Dim2D);
        rule!(s, holds, "in OpenCL, only 1D and 2D images can be arrayed");
        rule!(s, !image.multisampled, "OpenCL has no multisampled images");
        rule!(s, image.sampled == USE_UNKNOWN, "in OpenCL, 'Sampled' must be 0, but is {}", image.sampled);
        rule!(s, s.args.len() > ACCESS_QUALIFIER, "in OpenCL, an image type needs an access qualifier");
    }
    if v.is_vulkan { check_in_vulkan(s, &image) } else { Ok(()) }
}

fn check_attachment(s: &Site, image: &ImageType) -> Result<()> {
    let name = Kind::Dim.named(image.dim);
    let vuid = if image.dim == Dim::SubpassData { "OpTypeImage-06214" } else { "" };
    rule!(s, image.sampled == FOR_STORAGE, [vuid], "for {name}, 'Sampled' must be 2, but is {}", image.sampled);
    rule!(s, image.format == ImageFormat::Unknown, "for {name}, the format must be Unknown");
    if image.dim == Dim::TileImageDataEXT {
        rule!(s, !image.texel.is_void(), "for {name}, the sampled type cannot be void");
        rule!(s, image.depth == 0 && !image.arrayed, "for {name}, 'Depth' and 'Arrayed' must be 0");
    }
    Ok(())
}

fn check_in_vulkan(s: &Site, image: &ImageType) -> Result<()> {
    rule!(s, image.sampled != USE_UNKNOWN, ["OpTypeImage-04657"], "in Vulkan, 'Sampled' must be 1 or 2, but is 0");
    let holds = image.dim != Dim::SubpassData || !image.arrayed;
    rule!(s, holds, ["OpTypeImage-06214"], "in Vulkan, a SubpassData image cannot be arrayed");
    rule!(s, image.dim != Dim::Rect, ["OpTypeImage-09638"], "Vulkan has no Rect images");
    if let Some((scalar, width, _)) = converted_type(image.format) {
        rule!(
            s,
            (scalar, width) == (image.texel.scalar, image.texel.width),
            ["Image-04965"],
            "the format {} is read as {width}-bit {}, but the sampled type is %{}",
            Kind::ImageFormat.name_of(image.format),
            if scalar == Scalar::Float { "floats" } else { "integers" },
            image.texel.id
        );
    }
    Ok(())
}

pub fn check_sampled_image(s: &Site) -> Result<()> {
    let ty = s.v.ty(s.arg(0));
    s.type_is("'Image Type'", ty, &IMAGE)?;
    let image = ImageType::of(s.v, ty);
    rule!(
        s,
        image.sampled <= FOR_SAMPLING,
        ["OpTypeImage-04657"],
        "%{} is a storage image, which has no sampler",
        ty.id
    );
    if s.v.version >= version(1, 6) {
        image.dim_is_not(&s.failing(ErrorKind::InvalidId), "from SPIR-V 1.6, a sampled image", &[Dim::Buffer])?;
    }
    Ok(())
}
