//! Rules for comparisons, booleans, selects and phis.

use super::arithmetic::repeated;
use super::constant::{Constant, MAX_LANES, Number, Shape, sign_bit};
use super::float_mode::Freedoms;
use super::folder::Folded;
use super::lanes;
use super::site::{Site, Step, Term};
use crate::analysis::floats::is_less_precise;
use crate::grammar::Op::{self, *};
use crate::ir::{Decoration, Glsl, Marks, ScalarKind};

/// Each comparison, beside the one that holds when it does not.
const OPPOSITES: [[Op; 2]; 12] = [
    [IEqual, INotEqual],
    [LogicalEqual, LogicalNotEqual],
    [ULessThan, UGreaterThanEqual],
    [UGreaterThan, ULessThanEqual],
    [SLessThan, SGreaterThanEqual],
    [SGreaterThan, SLessThanEqual],
    [FOrdEqual, FUnordNotEqual],
    [FOrdNotEqual, FUnordEqual],
    [FOrdLessThan, FUnordGreaterThanEqual],
    [FOrdGreaterThan, FUnordLessThanEqual],
    [FOrdLessThanEqual, FUnordGreaterThan],
    [FOrdGreaterThanEqual, FUnordLessThan],
];

fn opposite(op: Op) -> Option<Op> {
    OPPOSITES.iter().find_map(|&[a, b]| if op == a { Some(b) } else { (op == b).then_some(a) })
}

pub fn comparison(s: &mut Site) -> Step {
    let is_equality = s.op.is_commutative();
    let [x, y] = s.ordered()?;
    match s.op {
        _ if let done @ Some(_) = s.over_constants(x, y).or_else(|| s.without_sign_casts(x, y)) => done,
        // For floats this is how programs look for NaN.
        _ if x.id == y.id => {
            let any = Number { scalar: Shape::of(s.ir, s.type_of(x))?.scalar, bits: 0 };
            let holds = lanes::compute(s.op, any.scalar, [any; 4]).filter(|_| any.scalar.is_integer())?;
            s.number(holds as i32)
        }
        _ if is_equality => None,
        _ if y.is_const() => by_range(s, x, y, |end, k| [end, k, k, k]),
        _ if x.is_const() => by_range(s, y, x, |end, k| [k, end, k, k]),
        _ => None,
    }
}

/// An ordering that gives one answer at both ends of the range of `x` gives it everywhere.
fn by_range(s: &mut Site, x: Term, k: Term, arrange: fn(Number, Number) -> [Number; 4]) -> Step {
    let (clamp, is_signed) = match s.op {
        ULessThan | ULessThanEqual | UGreaterThan | UGreaterThanEqual => (Glsl::UClamp, false),
        SLessThan | SLessThanEqual | SGreaterThan | SGreaterThanEqual => (Glsl::SClamp, true),
        _ if x.op == ExtInst && s.allows(Freedoms::NOT_NAN | Freedoms::KEEP_DENORMALS) => (Glsl::FClamp, true),
        _ => return None,
    };
    let bounds = s.of_glsl(x, clamp).and_then(|[_, least, most]| s.constant(least).zip(s.constant(most)));
    let (k, out) = (s.constant(k)?, Shape::of(s.ir, s.ty())?);
    let scalar = k.shape.scalar;
    let least = if is_signed { sign_bit(scalar) } else { 0 };
    let answer = Constant::from_fn(out, |at| {
        let ends = match &bounds {
            Some((least, most)) => [least.lane(at), most.lane(at)],
            None if scalar.kind == ScalarKind::Float => return None,
            None => [least, !least & scalar.mask()].map(|bits| Number { scalar, bits }),
        };
        let [low, high] = ends.map(|end| lanes::compute(s.op, out.scalar, arrange(end, k.lane(at))));
        low.filter(|_| low == high)
    })?;
    Some(Folded::Value(answer.intern(s.ir, s.ty())))
}

#[inline]
fn truth(s: &Site, term: Term) -> Option<bool> {
    s.splat(term).map(|k| k.bits != 0)
}

#[rustfmt::skip]
pub fn connective(s: &mut Site) -> Step {
    let [x, y] = s.ordered()?;
    let denies = |a: Term, b: Term| s.of(a, LogicalNot).is_some_and(|[z]| z.id == b.id);
    let differ = denies(x, y) || denies(y, x);
    match (s.op, truth(s, y)) {
        _ if let done @ Some(_) = s.over_constants(x, y) => done,
        (LogicalAnd | LogicalEqual, Some(true)) | (LogicalOr | LogicalNotEqual, Some(false)) => s.copy(x),
        (LogicalAnd, Some(false)) | (LogicalOr, Some(true)) => s.copy(y),
        (LogicalEqual | LogicalNotEqual, Some(_)) => s.to(LogicalNot, [x]),
        (LogicalAnd | LogicalOr, _) if x.id == y.id => s.copy(x),
        _ if x.id == y.id => s.number((s.op == LogicalEqual).into()),
        _ if differ => s.number(matches!(s.op, LogicalOr | LogicalNotEqual).into()),
        (LogicalAnd | LogicalOr, _) if s.beside(x, s.op, y).is_some() => s.copy(x),
        (LogicalAnd | LogicalOr, _) if s.beside(y, s.op, x).is_some() => s.copy(y),
        _ => None,
    }
}

#[rustfmt::skip]
pub fn unary(s: &mut Site) -> Step {
    let [x] = s.operands()?;
    match s.op {
        _ if x.is_const() => s.evaluated(),
        Any | All => s.copy(repeated(s, x)?),
        _ if let Some([z]) = s.of(x, LogicalNot) => s.copy(z),
        // The comparison's own float mode would be lost.
        _ if s.ir.marks(x.id).intersects(Marks::OTHER) && s.ir.has_decoration(x.id, Decoration::FPFastMathMode) => None,
        // At another precision, the two could hold at once.
        _ if s.would_relax(x) || is_less_precise(s.ir, x.id, s.result()) => None,
        _ => s.to::<2>(opposite(x.op)?, s.of(x, x.op)?),
    }
}

#[rustfmt::skip]
pub fn select(s: &mut Site) -> Step {
    let [c, x, y] = s.operands()?;
    let is_logical = s.type_of(c) == s.ty();
    match () {
        _ if let Some(holds) = truth(s, c) => s.is(if holds { x.id } else { y.id }),
        _ if s.same(x, y) || y.op == Undef => s.is(x.id),
        _ if x.op == Undef => s.is(y.id),
        _ if let Some(mask) = s.constant(c) => {
            let (len, mut picks) = (mask.shape.len(), [0; MAX_LANES]);
            (0..len).for_each(|at| picks[at] = (if mask.lane(at).bits != 0 { at } else { len + at }) as u32);
            s.rewrite(VectorShuffle, (x, y, &picks[..len]))
        }
        _ if let Some([z]) = s.of(c, LogicalNot) => s.to(Select, [z, y, x]),
        _ if let Some([d, z, _]) = s.of(x, Select) && d.id == c.id => s.to(Select, [c, z, y]),
        _ if let Some([d, _, z]) = s.of(y, Select) && d.id == c.id => s.to(Select, [c, x, z]),
        _ if is_logical && (y.id == c.id || truth(s, y) == Some(false)) => s.to(LogicalAnd, [c, x]),
        _ if is_logical && (x.id == c.id || truth(s, x) == Some(true)) => s.to(LogicalOr, [c, y]),
        _ if is_logical && truth(s, x) == Some(false) && truth(s, y) == Some(true) => s.to(LogicalNot, [c]),
        _ if let Some(z) = repeated(s, c) && s.ir.is_at_least(4) => s.to(Select, [z, x, y]),
        _ => None,
    }
}

/// A phi of one value, itself aside. An undefined operand can be any value, but only a global is sure to dominate.
pub fn phi(s: &mut Site) -> Step {
    let (result, mut only, mut undefined) = (s.result(), None, None);
    for (id, _) in s.ir.incoming(s.inst).filter(|&(id, _)| id != result) {
        let term = s.term(id);
        match only {
            _ if term.op == Undef => undefined = Some(term),
            None => only = Some(term),
            Some(first) if s.same(first, term) => {}
            Some(_) => return None,
        }
    }
    match (only, undefined) {
        (Some(only), None) => s.is(only.id),
        (Some(only), Some(_)) if only.op.is_constant() => s.is(only.id),
        (None, Some(undefined)) if s.ir.is_global(undefined.id) => s.is(undefined.id),
        _ => None,
    }
}
