//! Clamps the coordinate and the sample of a texel pointer to the size of its image.

use super::Refusal;
use super::clamp::{Count, clamp_to_count};
use crate::grammar::Op;
use crate::ir::view::{ImageType, TexelPointer};
use crate::ir::{Builder, Capability, Dim, Ir, Signedness};

const CUBE_FACES: u32 = 6;
/// The `Sampled` operand of an image that has levels of detail.
const FOR_SAMPLING: u32 = 1;

pub fn clamp(ir: &mut Ir, texel: TexelPointer) -> Result<(), Refusal> {
    const UNKNOWN: Refusal = "is into an image whose size is not known";
    let TexelPointer { inst, result, image: address, coordinate, sample } = texel;
    let ty = ir.pointee_of(address).and_then(|ty| ImageType::of(ir, ty)).ok_or(UNKNOWN)?;
    let extents = match ty.dim {
        Dim::Dim1D | Dim::Buffer => 1,
        Dim::Dim2D | Dim::Rect | Dim::Cube => 2,
        Dim::Dim3D => 3,
        _ => return Err(UNKNOWN),
    } + u32::from(ty.arrayed != 0);
    let (lane, lanes) = ir.lanes(ir.type_of(coordinate));
    if lanes != if ty.dim == Dim::Cube { 3 } else { extents } {
        return Err("has a coordinate that does not fit its image");
    }

    ir.add_capability(Capability::ImageQuery);
    let (before, uint) = (Builder::before(inst), ir.int_type(32, Signedness::Unsigned));
    let image = before.carrying(address).load(ir, ty.result, address);
    ir.carry(result, image);
    let size_type = ir.vector_type(uint, extents);
    let size = if ty.sampled == FOR_SAMPLING && ty.multisampled == 0 && !matches!(ty.dim, Dim::Buffer | Dim::Rect) {
        let level = ir.uint(0);
        before.value(ir, Op::ImageQuerySizeLod, size_type, (image, level))
    } else {
        before.value(ir, Op::ImageQuerySize, size_type, image)
    };

    let mut parts = Vec::new();
    for at in 0..lanes {
        let extent = |ir: &mut Ir| if extents == 1 { size } else { before.extract(ir, uint, size, &[at]) };
        // A cube's third coordinate counts the faces of all its layers.
        let count = match (ty.dim, at) {
            (Dim::Cube, 2) if ty.arrayed == 0 => Count::AtLeastOne(ir.uint(CUBE_FACES)),
            (Dim::Cube, 2) => {
                let factors = (extent(ir), ir.uint(CUBE_FACES));
                Count::MaybeZero(before.value(ir, Op::IMul, uint, factors))
            }
            _ => Count::MaybeZero(extent(ir)),
        };
        let part = if lanes == 1 { coordinate } else { before.extract(ir, lane, coordinate, &[at]) };
        parts.push(clamp_to_count(ir, inst, part, count)?);
    }
    let clamped_type = ir.vector_type(ir.type_of(parts[0]), lanes);
    let clamped = if lanes == 1 { parts[0] } else { before.construct(ir, clamped_type, &parts) };
    ir.set(inst, TexelPointer::coordinate, clamped);

    // Any other image's sample is the constant 0.
    if ty.multisampled != 0 {
        let samples = before.value(ir, Op::ImageQuerySamples, uint, image);
        let clamped = clamp_to_count(ir, inst, sample, Count::MaybeZero(samples))?;
        ir.set(inst, TexelPointer::sample, clamped);
    }
    Ok(())
}
