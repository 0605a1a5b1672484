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

#[inline]
pub fn check(v: &Validator) -> Result<()> {
    // Few modules have both of an exclusive pair, or a kind twice on one target.
    let may_exclude = EXCLUSIVE
        .iter()
        .fold(false, |found, &[a, b]| found | v.may_have_any_decoration(a) & v.may_have_any_decoration(b));
    let repeats = |[a, b]: &[Decorated; 2]| (a.target == b.target) & (a.kind == b.kind) & (a.member == b.member);
    if may_exclude || v.all_decorations().array_windows().any(repeats) { check_each(v) } else { Ok(()) }
}

#[inline(never)]
fn check_each(v: &Validator) -> Result<()> {
    let mut by_target = v.all_decorations().chunk_by(|a, b| (a.target, a.member) == (b.target, b.member));
    by_target.try_for_each(|on_one| v.report(check_one(v, on_one)))
}

/// Takes all the decorations of one id or member, sorted by kind.
fn check_one(v: &Validator, all: &[Decorated]) -> Result<()> {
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
    if let Some(&[a, b]) = EXCLUSIVE.iter().find(|&&[a, b]| has(a) && has(b)) {
        fail!(v, target, InvalidId, "{} has {} and {}, which exclude each other", subject(first), name(a), name(b));
    }
    Ok(())
}
