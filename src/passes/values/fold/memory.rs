//! Rules for pointers, stores and images.

use super::constant::Number;
use super::folder::Folded;
use super::site::{Site, Step};
use crate::analysis::memory::{self, Memory, is_chain};
use crate::grammar::{Kind, Op};
use crate::ir::view::{Chain, Store};
use crate::ir::{ImageOperands, Operand};

/// Joining stops here, so that a long run of chains does not grow as its square.
const MAX_INDEXES: usize = 32;

/// A chain with no index is its base, and a chain of a chain is one chain.
pub fn chain(s: &mut Site) -> Step {
    let [base] = s.operands()?;
    let outer = Chain::at(s.ir, s.inst)?;
    let count = outer.indexes(s.ir).len();
    if count > 0 && !is_chain(base.op) || s.is_standalone() {
        return None;
    }
    if count == 0 {
        return s.is(base.id);
    }
    let [root] = s.of(base, base.op).filter(|_| count + s.ir.word_count(base.def) <= MAX_INDEXES)?;
    let inner = Chain::at(s.ir, base.def)?;
    s.with_words(|s, words| {
        words.push(root.id.word());
        words.extend(inner.indexes(s.ir).chain(outer.indexes(s.ir)).map(Operand::word));
        s.rewrite_words(if base.op == s.op { s.op } else { Op::AccessChain }, words)
    })
}

/// What memory holds already is as good an undefined value as any. Behind a parameter, the store may yet prove volatile.
pub fn store(s: &mut Site) -> Step {
    let Store { value, .. } = Store::at(s.ir, s.inst)?;
    let is_plain = |memory: Memory| matches!(memory, Memory::Private | Memory::Shared);
    (s.ir.op_of(value) == Op::Undef && is_plain(memory::of_access(s.ir, s.inst))).then(|| {
        s.ir.remove(s.inst);
        Folded::Removed
    })
}

pub fn image(s: &mut Site) -> Step {
    let [sampled] = s.operands()?;
    let [image] = s.of(sampled, Op::SampledImage)?;
    s.is(image.id)
}

/// An offset that is a constant says so, as Vulkan requires outside gathers, and one of zero goes.
pub fn texel_offset(s: &mut Site) -> Step {
    const OFFSETS: ImageOperands = ImageOperands::Offset.union(ImageOperands::ConstOffset);
    let mask_at = s.ir.kinds(s.inst).iter().position(|&kind| kind == Kind::ImageOperands)?;
    let mask: ImageOperands = s.ir.operand(s.inst, mask_at)?;
    let count = |wanted: ImageOperands| (mask & wanted).bits().count_ones() as usize;
    if count(OFFSETS) != 1 {
        return None;
    }
    // These come before the offset, and a gradient has two operands.
    let at = mask_at + 1 + count(ImageOperands::Bias | ImageOperands::Lod) + 2 * count(ImageOperands::Grad);
    let offset = Some(s.term(s.ir.operand(s.inst, at)?)).filter(|offset| offset.is_const())?;
    let others = mask - OFFSETS;
    s.with_words(|s, words| {
        words.extend_from_slice(s.ir.words(s.inst));
        if s.all(offset, Number::is_zero) {
            words[mask_at] = others.word();
            words.remove(at);
            words.pop_if(|_| others.is_empty());
        } else {
            words[mask_at] = (others | ImageOperands::ConstOffset).word();
        }
        s.rewrite_words(s.op, words)
    })
}
