//! Decorations that cannot be repeated or combined.

use Decoration::*;

use super::{name, subject};
use crate::validate::prelude::*;

#[rustfmt::skip]
fn may_repeat(kind: u32) -> bool {
    matches!(kind,
        UserSemantic | FuncParamAttr | CacheControlLoadINTEL | CacheControlStoreINTEL | FunctionRoundingModeINTEL
        | FunctionDenormModeINTEL | FunctionFloatingPointModeINTEL | AliasScopeINTEL | NoAliasINTEL)
}

const EXCLUSIVE: [[u32; 2]; 6] = [
    [Block, BufferBlock],
    [Restrict, Aliased],
    [RowMajor, ColMajor],
    [Offset, OffsetIdEXT],
    [ArrayStride, ArrayStrideIdEXT],
    [RestrictPointer, AliasedPointer],
];

/// Several kinds share a bit.
fn hint_bit(kind: u32) -> u64 {
    1 << (kind % 64)
}

/// Takes all the decorations of one id or member, sorted by kind.
#[inline]
pub fn check(v: &Validator, all: &[Decorated]) -> Result<()> {
    let [first, _, ..] = all else { return Ok(()) };
    let target = v.def(first.target);
    // A group that says again what its target already has adds nothing.
    let is_from_group = |d: &Decorated| v.arg(d.inst, 0) != d.target;
    let is_repeated = |pair: &[Decorated]| {
        !may_repeat(pair[0].kind) && (pair[0].params != pair[1].params || !pair.iter().any(is_from_group))
    };
    if let Some(pair) = all.windows(2).find(|pair| pair[0].kind == pair[1].kind && is_repeated(pair)) {
        fail!(v, target, InvalidId, "{} has {} more than once", subject(first), name(pair[0].kind));
    }
    let has = |kind| all.iter().any(|decoration| decoration.kind == kind);
    let hint = all.iter().fold(0, |bits, decoration| bits | hint_bit(decoration.kind));
    let may_have = |[a, b]: [u32; 2]| !hint & (hint_bit(a) | hint_bit(b)) == 0;
    if EXCLUSIVE.into_iter().any(may_have)
        && let Some(&[a, b]) = EXCLUSIVE.iter().find(|&&[a, b]| has(a) && has(b))
    {
        fail!(v, target, InvalidId, "{} has {} and {}, which exclude each other", subject(first), name(a), name(b));
    }
    Ok(())
}
