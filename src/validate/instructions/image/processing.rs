//! `SPV_QCOM_image_processing` and its successor: their textures and samplers are decorated, and are for them alone.

use super::super::prelude::*;
use crate::grammar::Class;
use crate::grammar::Decoration::{BlockMatchSamplerQCOM, BlockMatchTextureQCOM, WeightTextureQCOM};

/// The places of the sampled images that need decorations, and the decorations of their textures and samplers.
fn needed_decorations(op: Op) -> Option<(&'static [usize], u32, Option<u32>)> {
    use Op::*;
    match op {
        ImageSampleWeightedQCOM => Some((&[2], WeightTextureQCOM, None)),
        ImageBoxFilterQCOM => Some((&[], WeightTextureQCOM, None)),
        ImageBlockMatchSSDQCOM
        | ImageBlockMatchSADQCOM
        | ImageBlockMatchGatherSSDQCOM
        | ImageBlockMatchGatherSADQCOM => Some((&[0, 2], BlockMatchTextureQCOM, None)),
        ImageBlockMatchWindowSSDQCOM | ImageBlockMatchWindowSADQCOM => {
            Some((&[0, 2], BlockMatchTextureQCOM, Some(BlockMatchSamplerQCOM)))
        }
        _ => None,
    }
}

pub fn is_processing(op: Op) -> bool {
    needed_decorations(op).is_some()
}

/// The values that give a sampled image its texture and its sampler: itself twice, unless it is made of two.
fn texture_and_sampler(v: &Validator, id: Id) -> [Id; 2] {
    v.def(id).filter(|def| def.op == Op::SampledImage).map_or([id, id], |def| v.operands(def))
}

fn is_loaded_with(v: &Validator, id: Id, decoration: u32) -> bool {
    v.def(id).is_some_and(|load| load.op == Op::Load && v.has_decoration(v.arg(load, 0), decoration))
}

#[inline]
pub fn check(s: &Site) -> Result<()> {
    use Capability::{TextureBlockMatch2QCOM, TextureBlockMatchQCOM, TextureSampleWeightedQCOM};
    if s.v.has_any(&[TextureSampleWeightedQCOM, TextureBlockMatchQCOM, TextureBlockMatch2QCOM]) {
        check_decorations(s)?;
    }
    Ok(())
}

fn check_decorations(s: &Site) -> Result<()> {
    let v = s.v;
    if let Some((places, on_texture, on_sampler)) = needed_decorations(s.op) {
        for &n in places {
            let decorations = [Some(on_texture), on_sampler].into_iter().flatten();
            for (id, decoration) in texture_and_sampler(v, s.arg(n)).into_iter().zip(decorations) {
                let (holds, name) = (is_loaded_with(v, id, decoration), Kind::Decoration.name_of(decoration));
                let blamed = v.def(if on_sampler.is_some() { s.arg(n) } else { id });
                require!(v, blamed, holds, InvalidData, "{} needs %{id} to be loaded from a {name} variable", s.op);
            }
        }
    } else if s.op.class() == Class::Image && s.op != Op::SampledImage {
        for id in texture_and_sampler(v, s.arg(0)) {
            for decoration in [WeightTextureQCOM, BlockMatchTextureQCOM, BlockMatchSamplerQCOM] {
                let name = Kind::Decoration.name_of(decoration);
                rule!(s, !is_loaded_with(v, id, decoration), "%{id} is {name}, which is for image processing only");
            }
        }
    }
    Ok(())
}
