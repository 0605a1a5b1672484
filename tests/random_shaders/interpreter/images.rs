//! Images and samplers. A handle is a word that names its descriptor, and a texel is a hash of all that chooses it.

use super::{Lanes, Machine, Value, Word};
use crate::module::Inst;

/// The word of the first descriptor at a binding. Those of an array follow it.
pub fn first_handle(binding: u32) -> u32 {
    16 * binding
}

fn hash(words: impl IntoIterator<Item = Word>) -> Word {
    words.into_iter().try_fold(1, |hash: u32, word| Some((hash ^ word?).wrapping_mul(0x9E37_79B1).rotate_left(13)))
}

impl Machine<'_> {
    /// `None` if the instruction has nothing to do with images.
    pub fn use_image(&self, inst: &Inst, lane: usize, lanes: Lanes) -> Option<Value> {
        let words = |at: usize| self.values[lane][inst.id(at)].words.clone();
        // The four invocations are a quad. Any function of both neighbours serves as their difference.
        let derivative = |at: usize, step: usize| -> Vec<Word> {
            let of = |lane: usize, part: usize| self.values[lane][inst.id(at)].words[part];
            let between = |part| hash([of(lane & !step, part), of(lane | step, part)]);
            (0..words(at).len()).map(|part| if lanes == 0b1111 { between(part) } else { None }).collect()
        };
        let operands = match inst.op {
            "DPdx" => return Some(Value::from_iter(derivative(0, 1))),
            "DPdy" => return Some(Value::from_iter(derivative(0, 2))),
            "SampledImage" => vec![words(0), words(1)],
            "ImageSampleImplicitLod" => vec![words(0), words(1), derivative(1, 1), derivative(1, 2)],
            "ImageSampleExplicitLod" if inst.text[2] == "Grad" => vec![words(0), words(1), words(3), words(4)],
            "ImageSampleExplicitLod" => vec![words(0), words(1), words(3)],
            _ => return None,
        };
        Some(Value::from_iter(vec![hash(operands.concat()); self.layouts[inst.ty].scalars.len()]))
    }
}
