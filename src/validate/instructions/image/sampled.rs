//! `OpSampledImage`, whose result may go only to image instructions of its own block.

use rustc_hash::FxHashMap;

use super::super::prelude::*;
use super::{FOR_SAMPLING, IMAGE, ImageType, SAMPLED_IMAGE, access, processing};
use crate::grammar::Dim;

/// From the result of an `OpSampledImage` to the place of the first instruction that may not use it.
pub type Misuses = FxHashMap<Id, u32>;

pub fn check(s: &Site) -> Result<()> {
    let v = s.v;
    s.matches(sig!(SAMPLED_IMAGE => IMAGE, typed(Op::TypeSampler)))?;
    let (given, wanted) = (ImageType::of(v, s.ty(0)), ImageType::of(v, s.result));
    let without_depth = |image: ImageType| (image.texel.id, v.def_args(image.id).get(1), v.def_args(image.id).get(3..));
    let holds = given.id == wanted.id || without_depth(given) == without_depth(wanted);
    rule!(s, holds, "the image types %{} and %{} may differ in 'Depth' only", given.id, wanted.id);
    let holds = given.sampled == FOR_SAMPLING || (given.sampled < FOR_SAMPLING && !v.is_vulkan);
    rule!(s, holds, ["OpTypeSampledImage-06671"], "%{} must be an image for sampling", given.id);
    given.dim_is_not(s, "a sampler", &[Dim::SubpassData])?;

    let misuses = v.rare().instructions.misused_sampled_images.get_or_init(|| find_misuses(v, s.inst));
    if let Some(user) = misuses.get(&s.inst.result).map(|&at| &v.insts[at as usize]) {
        let (s, id) = (s.failing(ErrorKind::InvalidId), s.inst.result);
        rule!(
            s,
            v.block_of(user) == v.block_of(s.inst),
            "%{id} must be used in its own block, but an {} is not",
            user.op
        );
        rule!(s, false, "%{id} is an operand of an {}, which cannot take a sampled image made this way", user.op);
    }
    Ok(())
}

fn find_misuses(v: &Validator, first: &Inst) -> Misuses {
    let mut misuses = Misuses::default();
    for user in &v.insts[first.index as usize..] {
        for id in v.module.arg_ids(user).filter(|&id| v.type_of(id).op == Op::TypeSampledImage) {
            if let Some(made) = v.def(id).filter(|def| def.op == Op::SampledImage)
                && (v.block_of(made) != v.block_of(user) || !takes_sampled_image(v, user))
            {
                misuses.entry(id).or_insert(user.index);
            }
        }
    }
    misuses
}

fn takes_sampled_image(v: &Validator, user: &Inst) -> bool {
    match user.op {
        Op::SampledImage | Op::Image | Op::ImageQueryLod | Op::ImageSampleFootprintNV | Op::CopyObject => true,
        Op::Store => v.has(Capability::BindlessTextureNV),
        op => access::uses_sampler(op) || processing::is_processing(op),
    }
}
