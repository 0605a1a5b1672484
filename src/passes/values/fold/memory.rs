//! Rules for pointers, stores and images.

use super::Folded;
use super::site::{Site, Step};
use super::value::Number;
use crate::analysis::pointers::{Memory, is_chain};
use crate::grammar::{ImageOperands, Kind, Op};

/// Joining stops here, so that a long run of chains does not grow as its square.
const MAX_INDEXES: usize = 32;

/// A chain with no index is its base, and a chain of a chain is one chain.
pub fn chain(s: &mut Site) -> Step {
    let [base] = s.operands(0)?;
    let count = s.ir.arg_count(s.inst) - 1;
    if count > 0 && !is_chain(base.op) || s.folder.standalone {
        return None;
    }
    if count == 0 {
        return s.is(base.id);
    }
    let [root] = s.of(base, base.op).filter(|_| count + s.ir.arg_count(base.def) <= MAX_INDEXES)?;
    s.with_words(|s, args| {
        args.push(root.id);
        args.extend(s.ir.arg_ids(base.def).skip(1).chain(s.ir.arg_ids(s.inst).skip(1)));
        s.rewrite(if base.op == s.op { s.op } else { Op::AccessChain }, args)
    })
}

/// What memory holds already is as good an undefined value as any.
pub fn store(s: &mut Site) -> Step {
    let [value] = s.operands(1)?;
    (value.op == Op::Undef && s.folder.memory.of_access(s.ir, s.inst) != Memory::Volatile).then(|| {
        s.ir.remove(s.inst);
        Folded::Removed
    })
}

pub fn image(s: &mut Site) -> Step {
    let [sampled] = s.operands(0)?;
    let [image] = s.of(sampled, Op::SampledImage)?;
    s.is(image.id)
}

/// An offset that is a constant says so, as Vulkan requires outside gathers, and one of zero goes.
pub fn texel_offset(s: &mut Site) -> Step {
    use ImageOperands::{Bias, ConstOffset, Grad, Lod, Offset};
    let mask_at = s.ir.arg_kinds(s.inst).iter().position(|&kind| kind == Kind::ImageOperands)?;
    let mask = s.ir.arg(s.inst, mask_at);
    if (mask & (Offset | ConstOffset)).count_ones() != 1 {
        return None;
    }
    let at = mask_at + 1 + ((mask & (Bias | Lod | Grad)).count_ones() + (mask & Grad).count_ones()) as usize;
    let [offset] = s.operands(at).filter(|[offset]| offset.is_const())?;
    s.with_words(|s, args| {
        args.extend_from_slice(s.ir.args(s.inst));
        args[mask_at] = mask & !Offset | ConstOffset;
        if s.all(offset, Number::is_zero) {
            args[mask_at] &= !ConstOffset;
            args.remove(at);
            args.pop_if(|_| mask & !(Offset | ConstOffset) == 0);
        }
        s.rewrite(s.op, args)
    })
}
