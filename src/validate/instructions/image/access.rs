//! Instructions that reach texels: sampling, gathering, fetching, reading, writing, and pointing to one.

use super::super::atomic::HALF_VECTOR;
use super::super::prelude::*;
use super::{FOR_SAMPLING, FOR_STORAGE, IMAGE, ImageType, SAMPLED_IMAGE, check_coordinate, operands};
use crate::grammar::{Dim, GatherModes, ImageFormat};

const TEXELS: Want = ANY_NUMBER.or_vector();
const FOUR_TEXELS: Want = ANY_NUMBER.vector_of(4);
const INT_COORDINATES: Want = I32.or_vector();
pub const FLOAT_COORDINATES: Want = F32.or_vector();
const ANY_COORDINATES: Want = NUMBERS.bits(32);

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    /// At a level of detail that derivatives give.
    SampleImplicit,
    SampleExplicit,
    Gather,
    Fetch,
    Read,
    Write,
}

const PLAIN: u8 = 0;
const SPARSE: u8 = 1;
const PROJECTS: u8 = 2;
const COMPARES: u8 = 4;

#[rustfmt::skip]
fn classify(op: Op) -> Option<(Action, u8)> {
    use {Action::*, Op::*};
    Some(match op {
        ImageSampleImplicitLod => (SampleImplicit, PLAIN),
        ImageSampleExplicitLod => (SampleExplicit, PLAIN),
        ImageSampleDrefImplicitLod => (SampleImplicit, COMPARES),
        ImageSampleDrefExplicitLod => (SampleExplicit, COMPARES),
        ImageSampleProjImplicitLod => (SampleImplicit, PROJECTS),
        ImageSampleProjExplicitLod => (SampleExplicit, PROJECTS),
        ImageSampleProjDrefImplicitLod => (SampleImplicit, PROJECTS | COMPARES),
        ImageSampleProjDrefExplicitLod => (SampleExplicit, PROJECTS | COMPARES),
        ImageSparseSampleImplicitLod => (SampleImplicit, SPARSE),
        ImageSparseSampleExplicitLod => (SampleExplicit, SPARSE),
        ImageSparseSampleDrefImplicitLod => (SampleImplicit, SPARSE | COMPARES),
        ImageSparseSampleDrefExplicitLod => (SampleExplicit, SPARSE | COMPARES),
        ImageGather | ImageGatherQCOM => (Gather, PLAIN),
        ImageDrefGather => (Gather, COMPARES),
        ImageSparseGather => (Gather, SPARSE),
        ImageSparseDrefGather => (Gather, SPARSE | COMPARES),
        ImageFetch => (Fetch, PLAIN),
        ImageSparseFetch => (Fetch, SPARSE),
        ImageRead => (Read, PLAIN),
        ImageSparseRead => (Read, SPARSE),
        ImageWrite => (Write, PLAIN),
        _ => return None,
    })
}

pub fn uses_sampler(op: Op) -> bool {
    matches!(classify(op), Some((Action::SampleImplicit | Action::SampleExplicit | Action::Gather, _)))
}

/// One instruction that reaches texels.
pub struct Access<'v> {
    pub action: Action,
    pub(super) image: ImageType<'v>,
    /// The type of what is read or written.
    pub data: &'v Type,
    traits: u8,
}

impl Access<'_> {
    fn is(&self, wanted: u8) -> bool {
        self.traits & wanted != 0
    }

    fn coordinates(&self) -> u32 {
        let by_face = self.image.dim == Dim::Cube && matches!(self.action, Action::Read | Action::Write);
        self.image.axes() + u32::from(self.image.arrayed && !by_face) + u32::from(self.is(PROJECTS))
    }
}

pub fn check(s: &Site) -> Result<()> {
    let Some((action, traits)) = classify(s.op) else { return Ok(()) };

    let data = match action {
        Action::Write => s.ty(2),
        _ if traits & SPARSE != 0 => sparse_texel(s)?,
        _ => s.result,
    };
    let want = match action {
        Action::Read | Action::Write => &TEXELS,
        Action::SampleImplicit | Action::SampleExplicit if traits & COMPARES != 0 => &ANY_NUMBER,
        _ => &FOUR_TEXELS,
    };
    s.type_is("the texel's type", data, want)?;
    let holds = action != Action::Read || !s.v.is_vulkan || counts_agree(data.count, 4);
    rule!(
        s,
        holds,
        ["Result-04780"],
        "Vulkan reads four components, but the texel's type %{} has {}",
        data.id,
        data.count
    );
    s.operand(0, if uses_sampler(s.op) { &SAMPLED_IMAGE } else { &IMAGE })?;

    let access = Access { action, image: ImageType::of(s.v, s.ty(0)), data, traits };
    access.image.holds(s, data)?;
    match action {
        Action::SampleImplicit | Action::SampleExplicit | Action::Gather => check_sampling(s, &access)?,
        Action::Fetch => {
            access.image.dim_is_not(s, "a fetch", &[Dim::Cube])?;
            rule!(s, access.image.sampled == FOR_SAMPLING, "%{} must be an image for sampling", access.image.id);
            check_coordinate(s, &INT_COORDINATES, access.coordinates())?;
        }
        Action::Read | Action::Write => check_storage(s, &access)?,
    }
    operands::check(s, &access)
}

fn sparse_texel<'v>(s: &Site<'v, '_>) -> Result<&'v Type> {
    match *s.v.members(s.result.id) {
        [code, texel] if s.v.ty(code).is_int() => Ok(s.v.ty(texel)),
        _ => {
            Err(s.error("", format_args!("%{} must be a struct of an integer residency code and a texel", s.result.id)))
        }
    }
}

fn check_sampling(s: &Site, access: &Access) -> Result<()> {
    let (v, image) = (s.v, &access.image);
    if access.action == Action::SampleImplicit {
        s.needs_derivatives();
    }
    image.is_single_sampled(s, "a sampler")?;
    if access.is(PROJECTS) {
        image.dim_is(s, "projection", &[Dim::Dim1D, Dim::Dim2D, Dim::Dim3D, Dim::Rect], "")?;
        rule!(s, !image.arrayed, "projection cannot take the arrayed image type %{}", image.id);
    }
    if access.action == Action::Gather {
        image.dim_is(s, "gathering", &[Dim::Dim2D, Dim::Cube, Dim::Rect], "OpImage-04777")?;
    }
    let takes_integers = access.action == Action::SampleExplicit && !access.is(PROJECTS | COMPARES);
    check_coordinate(s, if takes_integers { &ANY_COORDINATES } else { &FLOAT_COORDINATES }, access.coordinates())?;
    if access.is(COMPARES) {
        rule!(s, !image.texel.is_void(), "a comparison needs an image with a sampled type, and %{} has none", image.id);
        s.value("the depth reference", s.arg(2), &F32)?;
        rule!(
            s,
            !v.is_vulkan || image.dim != Dim::Dim3D,
            ["OpImage-04777"],
            "Vulkan cannot compare depths in a 3D image"
        );
    } else if access.action == Action::Gather {
        s.operand(2, &I32)?;
        let holds = !v.is_vulkan || v.op_of(s.arg(2)).is_constant();
        rule!(s, holds, ["OpImageGather-04664"], "in Vulkan, 'Component' must be a constant, and %{} is not", s.arg(2));
    }
    if s.op == Op::ImageGatherQCOM { check_gather_mode(s) } else { Ok(()) }
}

fn check_gather_mode(s: &Site) -> Result<()> {
    s.operand(3, &I32)?;
    let Some(mode) = s.v.const_u32(s.arg(3)) else { return Ok(()) };
    rule!(s, Kind::GatherModes.enumerant(mode).is_some(), "{mode} is no gather mode");
    let capability = match mode {
        GatherModes::Gather4x1QCOM => Capability::ImageGatherLinearQCOM,
        _ => Capability::ImageGatherExtendedModesQCOM,
    };
    s.failing(ErrorKind::InvalidCapability).needs(&[capability], Kind::GatherModes.name_of(mode))
}

fn check_storage(s: &Site, access: &Access) -> Result<()> {
    use Capability::*;
    let (v, image, reads) = (s.v, &access.image, access.action == Action::Read);
    let is_subpass = image.dim == Dim::SubpassData;
    if reads && v.env.is_opencl() {
        s.type_is("in OpenCL, the texel's type", access.data, if image.depth != 0 { &FLOAT } else { &FOUR_TEXELS })?;
    }
    image.dim_is_not(s, "the instruction", &[Dim::TileImageDataEXT])?;
    if s.op != Op::ImageRead {
        image.dim_is_not(s, "the instruction", &[Dim::SubpassData])?;
    } else if is_subpass {
        s.feature_only_in("SubpassData", &[ExecutionModel::Fragment], "");
    }
    rule!(s, image.sampled != FOR_SAMPLING, "%{} is an image for sampling, not for storage", image.id);
    if image.sampled == FOR_STORAGE {
        match image.dim {
            Dim::Dim1D => s.needs(&[Image1D], "a 1D storage image")?,
            Dim::Rect => s.needs(&[ImageRect], "a Rect storage image")?,
            Dim::Buffer => s.needs(&[ImageBuffer], "a Buffer storage image")?,
            Dim::Cube if image.arrayed => s.needs(&[ImageCubeArray], "an arrayed Cube storage image")?,
            _ => {}
        }
        if image.multisampled && image.arrayed {
            s.needs(&[ImageMSArray], "an arrayed multisampled storage image")?;
        }
    }
    check_coordinate(s, &ANY_COORDINATES, access.coordinates())?;
    if v.is_vulkan && is_subpass {
        let (id, is_zero) = (s.arg(1), |&part: &Id| v.const_u64(part) == Some(0));
        let holds = match v.op_of(id) {
            Op::ConstantComposite | Op::ConstantCompositeReplicateEXT => v.def_args(id).iter().all(is_zero),
            op => op == Op::ConstantNull,
        };
        rule!(s, holds, ["SubpassData-04660"], "in Vulkan, SubpassData is read at the constant (0, 0), not at %{id}");
    } else if v.is_vulkan && image.format == ImageFormat::Unknown {
        let capability = if reads { StorageImageReadWithoutFormat } else { StorageImageWriteWithoutFormat };
        s.needs(&[capability], "a storage image of Unknown format")?;
    }
    Ok(())
}

pub fn check_texel_pointer(s: &Site) -> Result<()> {
    use ImageFormat::*;
    let (v, is_typed) = (s.v, s.op == Op::ImageTexelPointer);
    let first = usize::from(!is_typed);
    s.returns(&const { ANY.pointer(&[StorageClass::Image]) })?;
    s.operand(first, &const { IMAGE.pointer(&[]) })?;
    let image_type = v.ty(if is_typed { s.ty(0).element } else { s.arg(0) });
    s.type_is("the image's type", image_type, &IMAGE)?;

    let (image, pointee) = (ImageType::of(v, image_type), v.ty(s.result.element));
    let is_half_vector = v.has(Capability::AtomicFloat16VectorNV)
        && HALF_VECTOR.contains(pointee)
        && image.texel.is_float()
        && matches!((pointee.count, image.format), (2, Rg16f) | (4, Rgba16f));
    let holds = is_half_vector || !pointee.exists() || pointee.id == image.texel.id;
    rule!(s, holds, "the result must point to the image's sampled type %{}, not to %{}", image.texel.id, pointee.id);
    image.dim_is_not(s, "a texel pointer", &[Dim::SubpassData, Dim::TileImageDataEXT])?;
    if image.arrayed {
        image.dim_is(s, "a pointer into a layer", &[Dim::Dim1D, Dim::Dim2D, Dim::Cube], "")?;
    }

    s.operand(first + 1, &INT_COORDINATES)?;
    let (given, wanted) = (s.ty(first + 1).count, image.axes() + u32::from(image.arrayed && image.dim != Dim::Cube));
    rule!(s, counts_agree(given, wanted), "the image takes {wanted} coordinates, but 'Coordinate' has {given}");
    s.operand(first + 2, &INT)?;
    let holds = image.multisampled || v.const_u64(s.arg(first + 2)) == Some(0);
    rule!(s, holds, "the image has one sample, so 'Sample' must be the constant 0");
    rule!(
        s,
        !v.is_vulkan || is_half_vector || matches!(image.format, R64i | R64ui | R32f | R32i | R32ui),
        [if is_typed { "OpImageTexelPointer-04658" } else { "OpUntypedImageTexelPointerEXT-11416" }],
        "Vulkan's image atomics need one 32-bit or 64-bit channel, but the format is {}",
        Kind::ImageFormat.name_of(image.format)
    );
    Ok(())
}

pub fn check_attachment_read(s: &Site) -> Result<()> {
    s.only_in(&[ExecutionModel::Fragment]);
    match s.op {
        Op::DepthAttachmentReadEXT => s.matches(sig!(F32 => I32)),
        Op::StencilAttachmentReadEXT => s.matches(sig!(I32 => I32)),
        _ => {
            s.matches(sig!(TEXELS => IMAGE, I32))?;
            let image = ImageType::of(s.v, s.ty(0));
            image.holds(s, s.result)?;
            image.dim_is(s, "the instruction", &[Dim::TileImageDataEXT], "")
        }
    }
}
