//! Image types, and the instructions that sample, read, write and query images.

mod access;
mod declaration;
mod operands;
mod processing;
mod query;
mod sampled;

pub use sampled::Misuses;

use super::prelude::*;
use crate::grammar::Dim;

pub fn check(s: &Site) -> Result<()> {
    use Op::*;
    processing::check(s)?;
    match s.op {
        TypeImage => declaration::check_image(s),
        TypeSampledImage => declaration::check_sampled_image(s),
        SampledImage => sampled::check(s),
        Image => {
            s.matches(sig!(IMAGE => SAMPLED_IMAGE))?;
            let inner = s.ty(0).element;
            rule!(s, inner == s.result.id, "the result type must be the operand's image type %{inner}");
            Ok(())
        }
        ImageTexelPointer | UntypedImageTexelPointerEXT => access::check_texel_pointer(s),
        ImageSparseTexelsResident => s.matches(sig!(BOOL => INT)),
        ColorAttachmentReadEXT | DepthAttachmentReadEXT | StencilAttachmentReadEXT => access::check_attachment_read(s),
        ImageQueryFormat | ImageQueryOrder | ImageQuerySizeLod | ImageQuerySize | ImageQueryLod | ImageQueryLevels
        | ImageQuerySamples => query::check(s),
        _ => access::check(s),
    }
}

const IMAGE: Want = typed(Op::TypeImage);
const SAMPLED_IMAGE: Want = typed(Op::TypeSampledImage);

/// The values of an image type's `Sampled` operand.
const USE_UNKNOWN: u32 = 0;
const FOR_SAMPLING: u32 = 1;
const FOR_STORAGE: u32 = 2;

/// The operands of an `OpTypeImage`.
#[derive(Clone, Copy)]
struct ImageType<'v> {
    id: Id,
    texel: &'v Type,
    dim: u32,
    depth: u32,
    arrayed: bool,
    multisampled: bool,
    sampled: u32,
    format: u32,
}

impl<'v> ImageType<'v> {
    /// `ty` is an image type or a sampled image type.
    fn of(v: &'v Validator, ty: &Type) -> ImageType<'v> {
        let id = if ty.op == Op::TypeSampledImage { ty.element } else { ty.id };
        let [texel, dim, depth, arrayed, multisampled, sampled, format] =
            v.def(id).map_or([0; 7], |def| v.operands(def));
        let (arrayed, multisampled) = (arrayed != 0, multisampled != 0);
        ImageType { id, texel: v.ty(texel), dim, depth, arrayed, multisampled, sampled, format }
    }

    /// The coordinates that pick a texel within one layer.
    fn axes(&self) -> u32 {
        match self.dim {
            Dim::Dim1D | Dim::Buffer => 1,
            Dim::Dim3D | Dim::Cube => 3,
            _ => 2,
        }
    }

    /// `feature` works only on these dimensionalities.
    fn dim_is(&self, s: &Site, feature: &str, dims: &[u32], vuid: &str) -> Result<()> {
        let name = |&dim: &u32| Kind::Dim.name_of(dim);
        rule!(
            s,
            dims.contains(&self.dim),
            [vuid],
            "{feature} needs an image whose Dim is {}, but %{} is {}",
            list(dims.iter().map(name), "or"),
            self.id,
            name(&self.dim)
        );
        Ok(())
    }

    fn dim_is_not(&self, s: &Site, feature: &str, dims: &[u32]) -> Result<()> {
        rule!(s, !dims.contains(&self.dim), "{feature} cannot take a {} image", Kind::Dim.name_of(self.dim));
        Ok(())
    }

    fn is_single_sampled(&self, s: &Site, feature: &str) -> Result<()> {
        rule!(s, !self.multisampled, "{feature} cannot take the multisampled image type %{}", self.id);
        Ok(())
    }

    fn has_levels(&self, s: &Site, feature: &str) -> Result<()> {
        self.dim_is(s, feature, &[Dim::Dim1D, Dim::Dim2D, Dim::Dim3D, Dim::Cube], "")
    }

    /// The image's sampled type must be the component type of `data`, unless it is void.
    fn holds(&self, s: &Site, data: &Type) -> Result<()> {
        let (texel, found) = (self.texel, data.component);
        rule!(
            s,
            texel.is_void() || texel.id == found,
            "the image holds %{}, but the texel is made of %{found}",
            texel.id
        );
        Ok(())
    }
}

/// The coordinate is always the second operand.
fn check_coordinate(s: &Site, want: &Want, least: u32) -> Result<()> {
    s.operand(1, want)?;
    let given = s.ty(1).count;
    rule!(s, given >= least || given == 0, "the image needs {least} coordinates, but 'Coordinate' has {given}");
    Ok(())
}
