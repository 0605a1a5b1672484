//! Instructions that ask about an image.

use super::super::prelude::*;
use super::access::FLOAT_COORDINATES;
use super::{FOR_SAMPLING, IMAGE, ImageType, SAMPLED_IMAGE, check_coordinate};
use crate::grammar::Dim;

const QUERY: &str = "the query";

pub fn check(s: &Site) -> Result<()> {
    use Op::*;
    s.matches(match s.op {
        ImageQuerySize | ImageQuerySizeLod => sig!(INTS => IMAGE),
        ImageQueryLod => sig!(ANY_FLOAT.vector_of(2) => SAMPLED_IMAGE),
        _ => sig!(INT => IMAGE),
    })?;
    check_source(s.v, s.arg(0))?;
    let image = ImageType::of(s.v, s.ty(0));
    match s.op {
        ImageQuerySizeLod => {
            image.is_single_sampled(s, QUERY)?;
            check_levels(s, &image)?;
            s.operand(1, &I32)?;
            check_size(s, &image)
        }
        ImageQuerySize => {
            image.dim_is_not(s, QUERY, &[Dim::SubpassData, Dim::TileImageDataEXT])?;
            let is_flat =
                matches!(image.dim, Dim::Buffer | Dim::Rect) || image.multisampled || image.sampled != FOR_SAMPLING;
            rule!(s, is_flat, "%{} has levels of detail, so its size needs OpImageQuerySizeLod", image.id);
            check_size(s, &image)
        }
        ImageQueryLod => {
            s.needs_derivatives();
            check_coordinate(s, &FLOAT_COORDINATES, image.axes())?;
            check_levels(s, &image)
        }
        ImageQueryLevels => check_levels(s, &image),
        ImageQuerySamples => {
            rule!(s, image.multisampled, "the query needs a multisampled image, and %{} is not", image.id);
            image.dim_is(s, QUERY, &[Dim::Dim2D], "")
        }
        _ => image.dim_is_not(s, QUERY, &[Dim::TileImageDataEXT]),
    }
}

fn check_source(v: &Validator, image: Id) -> Result<()> {
    let mut source = v.original_of(image);
    for wrapper in [Op::Image, Op::SampledImage] {
        if let Some(inst) = source.filter(|inst| inst.op == wrapper) {
            source = v.original_of(v.arg(inst, 0));
        }
    }
    if let Some(load) = source.filter(|inst| inst.op == Op::Load) {
        require!(
            v,
            v.root_of(v.arg(load, 0)),
            v.arg_type(load, 0).storage != StorageClass::TileAttachmentQCOM,
            InvalidData["TileAttachmentQCOM-10697"],
            "a tile attachment cannot be queried, as %{image} is"
        );
    }
    Ok(())
}

fn check_levels(s: &Site, image: &ImageType) -> Result<()> {
    image.has_levels(s, QUERY)?;
    let holds = !s.v.is_vulkan || image.sampled == FOR_SAMPLING;
    rule!(s, holds, ["OpImageQuerySizeLod-04659"], "in Vulkan, only an image for sampling has levels of detail");
    Ok(())
}

fn check_size(s: &Site, image: &ImageType) -> Result<()> {
    let sizes = if image.dim == Dim::Cube { 2 } else { image.axes() } + u32::from(image.arrayed);
    let count = s.result.count;
    rule!(s, counts_agree(count, sizes), "the image's size has {sizes} components, but the result type has {count}");
    Ok(())
}
