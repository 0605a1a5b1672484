//! Rules for `GLSL.std.450`.

use super::float_mode::{IEEE, KEEP_DENORMALS, NOT_NAN, UNSIGNED_ZERO, ZERO_ABSORBS};
use super::glsl::exact_lane;
use super::site::{Site, Step, Term};
use super::value::Number;
use crate::grammar::Glsl::*;
use crate::grammar::Op;

/// The minimum, maximum and clamp of each kind of number.
const ORDERS: [[u32; 3]; 4] = [[FMin, FMax, FClamp], [NMin, NMax, NClamp], [UMin, UMax, UClamp], [SMin, SMax, SClamp]];

pub fn glsl(s: &mut Site) -> Step {
    let number = s.ir.glsl(s.inst)?;
    let [x] = s.operands(2)?;
    if x.is_const()
        && let done @ Some(_) = s.evaluated()
    {
        return done;
    }
    match number {
        FMin | FMax | NMin | NMax | UMin | UMax | SMin | SMax => extreme(s, number),
        FClamp | NClamp | UClamp | SClamp => clamp(s, number),
        FMix | Fma => blend(s, number),
        _ => function(s, number, x),
    }
}

fn call(s: &mut Site, number: u32, operands: &[Term]) -> Step {
    let mut args = [s.ir.arg(s.inst, 0), number, 0, 0, 0];
    args[2..].iter_mut().zip(operands).for_each(|(arg, operand)| *arg = operand.id);
    s.rewrite(Op::ExtInst, &args[..2 + operands.len()])
}

#[inline]
fn is(s: &Site, term: Term, value: f64) -> bool {
    s.splat(term).is_some_and(|k| k.float() == value)
}

#[rustfmt::skip]
fn function(s: &mut Site, number: u32, x: Term) -> Step {
    match (number, s.ir.glsl(x.def).unwrap_or(0)) {
        (Floor | Ceil | Trunc | Round | RoundEven, Floor | Ceil | Trunc | Round | RoundEven) if s.allows(IEEE) => s.copy(x),
        (FAbs | SAbs | FSign | SSign, inner) if inner == number && s.allows(IEEE) => s.copy(x),
        (FAbs, _) if let Some([z]) = s.of(x, Op::FNegate) && s.allows(IEEE) => call(s, FAbs, &[z]),
        _ => None,
    }
}

/// Whether both are constants, and in each lane `function` of them gives the first.
fn prefers(s: &Site, function: u32, a: Term, b: Term) -> bool {
    let is_number = |k: Number| k.scalar.is_integer() || !k.float().is_nan();
    s.all_pairs(a, b, |a, b| is_number(a) && is_number(b) && exact_lane(function, [a, b, b]) == Some(a.bits))
}

#[rustfmt::skip]
fn extreme(s: &mut Site, number: u32) -> Step {
    let [x, y] = s.operands(2)?;
    let [x, y] = if x.is_const() { [y, x] } else { [x, y] };
    if x.id != y.id && (x.op != Op::ExtInst || !y.is_const()) || !s.allows(KEEP_DENORMALS) {
        return None;
    }
    let [min, max, clamp] = ORDERS.into_iter().find(|order| order.contains(&number))?;
    let inner = |function: u32| s.of_glsl(x, function).map(|[a, b]| if a.is_const() { [b, a] } else { [a, b] });
    match () {
        _ if x.id == y.id => s.copy(x),
        // The order of nested float limits decides what becomes of a NaN.
        _ if matches!(min, FMin | NMin) || s.would_relax(x) || s.type_of(x) != s.ty => None,
        _ if let Some([_, k]) = inner(number) && prefers(s, number, k, y) => s.copy(x),
        _ if let Some([z, k]) = inner(number) && prefers(s, number, y, k) => call(s, number, &[z, y]),
        _ if number == min && let Some([z, k]) = inner(max) && prefers(s, min, k, y) => call(s, clamp, &[z, k, y]),
        _ if number == max && let Some([z, k]) = inner(min) && prefers(s, min, y, k) => call(s, clamp, &[z, y, k]),
        _ if let Some([_, least, most]) = s.of_glsl(x, clamp)
            && prefers(s, number, if number == min { most } else { least }, y) => s.copy(x),
        _ => None,
    }
}

#[rustfmt::skip]
fn clamp(s: &mut Site, number: u32) -> Step {
    let [x, least, most] = s.operands(2)?;
    if !x.is_const() && x.op != Op::ExtInst || !s.allows(NOT_NAN | UNSIGNED_ZERO | KEEP_DENORMALS) {
        return None;
    }
    let [min, max, _] = ORDERS.into_iter().find(|order| order[2] == number)?;
    match () {
        _ if prefers(s, min, most, x) => s.copy(most),
        // Bounds in the wrong order give an undefined result.
        _ if s.folder.standalone && prefers(s, max, least, x) => s.copy(least),
        _ if matches!(number, FClamp | NClamp) => None,
        _ if let Some([_, a, b]) = s.of_glsl(x, number) && prefers(s, max, a, least) && prefers(s, min, b, most) => s.copy(x),
        _ => None,
    }
}

#[rustfmt::skip]
fn blend(s: &mut Site, number: u32) -> Step {
    let [x, y, z] = s.operands(2)?;
    let allows = || s.allows(ZERO_ABSORBS | IEEE);
    match number {
        FMix if is(s, z, 0.0) && allows() => s.copy(x),
        FMix if is(s, z, 1.0) && allows() => s.copy(y),
        Fma if is(s, y, 1.0) && s.allows(IEEE) => s.to(Op::FAdd, [x, z]),
        Fma if is(s, x, 1.0) && s.allows(IEEE) => s.to(Op::FAdd, [y, z]),
        _ => None,
    }
}

/// The operand from which a mix takes one lane whole.
pub fn mixed_lane(s: &Site, mix: Term, lane: u32) -> Option<Term> {
    let [x, y, weights] = s.of_glsl(mix, FMix)?;
    let weight = match weights.op {
        Op::CompositeConstruct if s.ir.part_count(s.type_of(weights))? as usize == s.ir.arg_count(weights.def) => {
            s.splat(s.term(s.ir.arg(weights.def, lane as usize)))?
        }
        _ => s.constant(weights)?.lane(lane as usize),
    };
    let needs = ZERO_ABSORBS | IEEE;
    let allows = s.folder.floats.of(s.ir, mix.id, weight.scalar.width) & needs == needs;
    [(0.0, x), (1.0, y)].into_iter().find(|&(whole, _)| allows && weight.float() == whole).map(|(_, operand)| operand)
}
