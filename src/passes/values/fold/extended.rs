//! Rules for `GLSL.std.450`.

use super::constant::Number;
use super::float_mode::Freedoms;
use super::glsl::exact_lane;
use super::parts::constituent;
use super::site::{Site, Step, Term};
use crate::grammar::Op;
use crate::ir::Glsl;
use crate::ir::view::Extended;

/// The minimum, maximum and clamp of each kind of number.
const ORDERS: [[Glsl; 3]; 4] = [
    [Glsl::FMin, Glsl::FMax, Glsl::FClamp],
    [Glsl::NMin, Glsl::NMax, Glsl::NClamp],
    [Glsl::UMin, Glsl::UMax, Glsl::UClamp],
    [Glsl::SMin, Glsl::SMax, Glsl::SClamp],
];

pub fn glsl(s: &mut Site) -> Step {
    let function = s.ir.glsl(s.inst)?;
    let [x] = s.arguments()?;
    if x.is_const()
        && let done @ Some(_) = s.evaluated()
    {
        return done;
    }
    match function {
        Glsl::FMin | Glsl::FMax | Glsl::NMin | Glsl::NMax | Glsl::UMin | Glsl::UMax | Glsl::SMin | Glsl::SMax => {
            extreme(s, function)
        }
        Glsl::FClamp | Glsl::NClamp | Glsl::UClamp | Glsl::SClamp => clamp(s, function),
        Glsl::FMix | Glsl::Fma => blend(s, function),
        _ => unary(s, function, x),
    }
}

fn call(s: &mut Site, function: Glsl, operands: &[Term]) -> Step {
    let import = Extended::at(s.ir, s.inst)?.import;
    s.rewrite(Op::ExtInst, (import, function, operands))
}

#[inline]
fn is(s: &Site, term: Term, value: f64) -> bool {
    s.splat(term).is_some_and(|k| k.float() == value)
}

#[rustfmt::skip]
fn unary(s: &mut Site, function: Glsl, x: Term) -> Step {
    let rounds = |function: Glsl| {
        matches!(function, Glsl::Floor | Glsl::Ceil | Glsl::Trunc | Glsl::Round | Glsl::RoundEven)
    };
    let inner = s.ir.glsl(x.def);
    let allows = || s.allows(Freedoms::IEEE);
    match function {
        _ if rounds(function) && inner.is_some_and(rounds) && allows() => s.copy(x),
        Glsl::FAbs | Glsl::SAbs | Glsl::FSign | Glsl::SSign if inner == Some(function) && allows() => s.copy(x),
        Glsl::FAbs if let Some([z]) = s.of(x, Op::FNegate) && allows() => call(s, Glsl::FAbs, &[z]),
        _ => None,
    }
}

/// Whether both are constants, and in each lane `function` of them gives the first.
fn prefers(s: &Site, function: Glsl, a: Term, b: Term) -> bool {
    let is_number = |k: Number| k.scalar.is_integer() || !k.float().is_nan();
    s.all_pairs(a, b, |a, b| is_number(a) && is_number(b) && exact_lane(function, [a, b, b]) == Some(a.bits))
}

#[rustfmt::skip]
fn extreme(s: &mut Site, function: Glsl) -> Step {
    let [x, y] = s.arguments()?;
    let [x, y] = if x.is_const() { [y, x] } else { [x, y] };
    if x.id != y.id && (x.op != Op::ExtInst || !y.is_const()) || !s.allows(Freedoms::KEEP_DENORMALS) {
        return None;
    }
    let [min, max, clamp] = ORDERS.into_iter().find(|order| order.contains(&function))?;
    let inner = |wanted: Glsl| s.of_glsl(x, wanted).map(|[a, b]| if a.is_const() { [b, a] } else { [a, b] });
    match () {
        _ if x.id == y.id => s.copy(x),
        // The order of nested float limits decides what becomes of a NaN.
        _ if matches!(min, Glsl::FMin | Glsl::NMin) || s.would_relax(x) || s.type_of(x) != s.ty() => None,
        _ if let Some([_, k]) = inner(function) && prefers(s, function, k, y) => s.copy(x),
        _ if let Some([z, k]) = inner(function) && prefers(s, function, y, k) => call(s, function, &[z, y]),
        _ if function == min && let Some([z, k]) = inner(max) && prefers(s, min, k, y) => call(s, clamp, &[z, k, y]),
        _ if function == max && let Some([z, k]) = inner(min) && prefers(s, min, y, k) => call(s, clamp, &[z, y, k]),
        _ if let Some([_, least, most]) = s.of_glsl(x, clamp)
            && prefers(s, function, if function == min { most } else { least }, y) => s.copy(x),
        _ => None,
    }
}

#[rustfmt::skip]
fn clamp(s: &mut Site, function: Glsl) -> Step {
    let [x, least, most] = s.arguments()?;
    let needs = Freedoms::NOT_NAN | Freedoms::UNSIGNED_ZERO | Freedoms::KEEP_DENORMALS;
    if !x.is_const() && x.op != Op::ExtInst || !s.allows(needs) {
        return None;
    }
    let [min, max, _] = ORDERS.into_iter().find(|order| order[2] == function)?;
    match () {
        _ if prefers(s, min, most, x) => s.copy(most),
        // Bounds in the wrong order give an undefined result.
        _ if s.is_standalone() && prefers(s, max, least, x) => s.copy(least),
        _ if matches!(function, Glsl::FClamp | Glsl::NClamp) => None,
        _ if let Some([_, a, b]) = s.of_glsl(x, function)
            && prefers(s, max, a, least) && prefers(s, min, b, most) => s.copy(x),
        _ => None,
    }
}

#[rustfmt::skip]
fn blend(s: &mut Site, function: Glsl) -> Step {
    let [x, y, z] = s.arguments()?;
    let allows = || s.allows(Freedoms::ZERO_ABSORBS | Freedoms::IEEE);
    match function {
        Glsl::FMix if is(s, z, 0.0) && allows() => s.copy(x),
        Glsl::FMix if is(s, z, 1.0) && allows() => s.copy(y),
        Glsl::Fma if is(s, y, 1.0) && s.allows(Freedoms::IEEE) => s.to(Op::FAdd, [x, z]),
        Glsl::Fma if is(s, x, 1.0) && s.allows(Freedoms::IEEE) => s.to(Op::FAdd, [y, z]),
        _ => None,
    }
}

/// The operand from which a mix takes one lane whole.
pub fn mixed_lane(s: &Site, mix: Term, lane: u32) -> Option<Term> {
    let [x, y, weights] = s.of_glsl(mix, Glsl::FMix)?;
    let weight = match weights.op {
        Op::CompositeConstruct if s.ir.part_count(s.type_of(weights))? as usize == s.ir.word_count(weights.def) => {
            s.splat(s.term(constituent(s.ir, weights.def, lane)?))?
        }
        _ => s.constant(weights)?.lane(lane as usize),
    };
    let needs = Freedoms::ZERO_ABSORBS | Freedoms::IEEE;
    let allows = s.folder.floats.of(s.ir, mix.id, weight.scalar.width).contains(needs);
    [(0.0, x), (1.0, y)].into_iter().find(|&(whole, _)| allows && weight.float() == whole).map(|(_, operand)| operand)
}
