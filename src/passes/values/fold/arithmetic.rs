//! Rules for integer and float arithmetic, bits and conversions. They see the constant of a commutative instruction last.

use super::constant::{Constant, Number, Shape, format, sign_bit};
use super::float_mode::Freedoms;
use super::site::{Site, Step, Term};
use crate::grammar::Class;
use crate::grammar::Op::{self, *};
use crate::ir::Type;

const CANCEL: Freedoms = Freedoms::FINITE.union(Freedoms::UNSIGNED_ZERO).union(Freedoms::REASSOCIATE);
/// In a sum, a constant that is this many times another may be a magic number, which rounds what it is added to.
const MAGIC_RATIO: f64 = 256.0;

/// An associative and commutative operation, and the one that undoes it, if any.
#[derive(Clone, Copy)]
struct Group {
    op: Op,
    inverse: Option<Op>,
}

/// The instructions of one kind of number.
#[derive(Clone, Copy)]
struct Ring {
    add: Op,
    sub: Op,
    mul: Op,
    neg: Op,
}

const INTEGERS: Ring = Ring { add: IAdd, sub: ISub, mul: IMul, neg: SNegate };
const FLOATS: Ring = Ring { add: FAdd, sub: FSub, mul: FMul, neg: FNegate };

#[rustfmt::skip]
pub fn integer(s: &mut Site) -> Step {
    let [x, y] = s.ordered()?;
    if let done @ Some(_) = s.over_constants(x, y) {
        return done;
    }
    let k = s.splat(y).map(Number::signed);
    let is_shift = matches!(s.op, ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic);
    let is_division = matches!(s.op, UDiv | SDiv | UMod | SRem | SMod);
    let op = s.op;
    match op {
        IAdd | ISub | BitwiseOr | BitwiseXor if k == Some(0) => s.copy(x),
        IMul | UDiv | SDiv if k == Some(1) => s.copy(x),
        IMul | BitwiseAnd if k == Some(0) => s.number(0),
        IMul | SDiv if k == Some(-1) => s.to(SNegate, [x]),
        UMod | SRem | SMod if k == Some(1) || x.id == y.id => s.number(0),
        UDiv | SDiv if x.id == y.id => s.number(1),
        ISub | BitwiseXor if x.id == y.id => s.number(0),
        ISub if s.all(x, Number::is_zero) => s.to(SNegate, [y]),
        BitwiseAnd | BitwiseOr if x.id == y.id => s.copy(x),
        BitwiseAnd if k == Some(-1) => s.copy(x),
        BitwiseOr if k == Some(-1) => s.number(-1),
        BitwiseXor if k == Some(-1) => s.to(Not, [x]),
        _ if is_shift && k == Some(0) => s.copy(x),
        _ if (is_shift || is_division) && s.all(x, Number::is_zero) => s.number(0),
        _ if is_division && k == Some(0) && s.is_standalone() => s.number(0),
        _ if !matches!(op, UDiv | UMod) && let done @ Some(_) = s.without_sign_casts(x, y) => done,
        _ if is_shift && y.is_const() => shift(s, x, y),

        IAdd | ISub => sum(s, INTEGERS, x, y),
        IMul => signs(s, SNegate, x, y).or_else(|| regroup(s, Group { op: IMul, inverse: None }, x, y)),
        BitwiseAnd if y.is_const() && let done @ Some(_) = mask(s, x, y) => done,
        BitwiseXor if let Some(z) = s.beside(x, BitwiseXor, y).or_else(|| s.beside(y, BitwiseXor, x)) => s.copy(z),
        BitwiseAnd | BitwiseOr | BitwiseXor => regroup(s, Group { op: s.op, inverse: None }, x, y),
        _ => None,
    }
}

/// A shift by a constant.
fn shift(s: &mut Site, x: Term, by: Term) -> Step {
    let width = u64::from(Shape::of(s.ir, s.ty())?.scalar.width);
    if s.is_standalone() && s.all(by, |by| by.bits >= width) {
        let fill = if s.op == ShiftRightArithmetic { s.splat(x)?.signed() >> 63 } else { 0 };
        return s.number(fill as i32);
    }
    let [z, first] = s.of(x, s.op).filter(|&[_, first]| s.type_of(first) == s.type_of(by))?;
    let total = |a: Number, b: Number| a.bits.saturating_add(b.bits);
    if s.all_pairs(first, by, |a, b| total(a, b) < width) && !s.would_relax(x) {
        let total = s.compute_as(s.type_of(by), IAdd, [first, by])?;
        return s.to(s.op, [z, total]);
    }
    let empties = s.all_pairs(first, by, |a, b| a.bits.max(b.bits) < width && total(a, b) >= width);
    if empties && s.op != ShiftRightArithmetic { s.number(0) } else { None }
}

/// `x & k`, by the bits of `x` that `k` keeps.
#[rustfmt::skip]
fn mask(s: &mut Site, x: Term, k: Term) -> Step {
    let [z, c] = match x.op {
        BitwiseOr | BitwiseXor | IAdd => s.with_const(x, x.op)?,
        ISub | ShiftLeftLogical | ShiftRightLogical => s.of(x, x.op)?,
        _ => return None,
    };
    let reach = |k: Number, by: Number| match x.op {
        _ if by.bits >= k.scalar.width.into() => None,
        ShiftLeftLogical => Some(k.scalar.mask() << by.bits & k.scalar.mask()),
        _ => Some(k.scalar.mask() >> by.bits),
    };
    let holds = |test: &dyn Fn(Number, Number) -> bool| s.all_pairs(k, c, test);
    match x.op {
        BitwiseOr if holds(&|k, c| k.bits & !c.bits == 0) => s.copy(k),
        BitwiseOr | BitwiseXor if holds(&|k, c| k.bits & c.bits == 0) => s.to(BitwiseAnd, [z, k]),
        IAdd | ISub if holds(&|k, c| k.bits.unbounded_shr(c.bits.trailing_zeros()) == 0) => s.to(BitwiseAnd, [z, k]),
        BitwiseOr | BitwiseXor | IAdd | ISub => None,
        _ if holds(&|k, c| reach(k, c).is_some_and(|bits| bits & k.bits == 0)) => s.number(0),
        _ if holds(&|k, c| reach(k, c).is_some_and(|bits| bits & !k.bits == 0)) => s.copy(x),
        _ => None,
    }
}

#[rustfmt::skip]
pub fn float(s: &mut Site) -> Step {
    let [x, y] = s.ordered()?;
    if let done @ Some(_) = s.over_constants(x, y) {
        return done;
    }
    let k = s.splat(y).map(Number::float);
    // Adding -0 changes nothing, and adding +0 only the sign of a zero.
    let zero_needs = |op: Op| {
        let keeps_sign = k.is_some_and(f64::is_sign_negative) == (op == FAdd);
        if keeps_sign { Freedoms::IEEE } else { Freedoms::IEEE | Freedoms::UNSIGNED_ZERO }
    };
    match s.op {
        FAdd | FSub if k == Some(0.0) && s.allows(zero_needs(s.op)) => s.copy(x),
        // An undefined term may as well be the zero that changes nothing.
        FAdd | FSub if y.op == Undef && s.allows(Freedoms::IEEE) => s.copy(x),
        FAdd if x.op == Undef && s.allows(Freedoms::IEEE) => s.copy(y),
        FSub if x.id == y.id && s.allows(Freedoms::FINITE | Freedoms::NEAREST) => s.number(0),
        FSub if s.all(x, Number::is_zero) && s.allows(Freedoms::IEEE | Freedoms::UNSIGNED_ZERO) => s.to(FNegate, [y]),
        FAdd | FSub => sum(s, FLOATS, x, y),

        FMul | FDiv if k == Some(1.0) && s.allows(Freedoms::KEEP_DENORMALS) => s.copy(x),
        FMul | FDiv if k == Some(-1.0) && s.allows(Freedoms::KEEP_DENORMALS) => s.to(FNegate, [x]),
        FMul if k == Some(0.0) && s.allows(Freedoms::ZERO_ABSORBS) => s.number(0),
        FDiv | FMod if !y.is_const() && s.all(x, Number::is_zero) && s.allows(Freedoms::ZERO_ABSORBS) => s.number(0),
        FDiv if x.id == y.id && s.allows(Freedoms::FINITE) => s.number(1),
        FDiv if (negates(s, x, y) || negates(s, y, x)) && s.allows(Freedoms::FINITE) => s.number(-1),
        FDiv if s.all(y, has_exact_reciprocal) && s.allows(Freedoms::IEEE) => {
            let divisor = s.constant(y)?;
            let reciprocal = Constant::from_floats(divisor.shape, |at| 1.0 / divisor.float(at))?;
            let factor = reciprocal.intern(s.ir, s.type_of(y));
            s.rewrite(FMul, (x, factor))
        }
        FMul if let Some(z) = repeated(s, y) && s.allows(Freedoms::IEEE) => s.to(VectorTimesScalar, [x, z]),
        FMul if let Some(z) = repeated(s, x) && s.allows(Freedoms::IEEE) => s.to(VectorTimesScalar, [y, z]),
        FMul | FDiv => signs(s, FNegate, x, y).or_else(|| regroup(s, Group { op: FMul, inverse: Some(FDiv) }, x, y)),
        _ => None,
    }
}

fn negates(s: &Site, x: Term, y: Term) -> bool {
    s.of(x, FNegate).is_some_and(|[z]| z.id == y.id)
}

fn has_exact_reciprocal(k: Number) -> bool {
    let is_power_of_two = k.bits.trailing_zeros() >= format(k.scalar).fraction_bits;
    is_power_of_two
        && k.is_normal()
        && (k.bits & format(k.scalar).infinity()) + (1 << format(k.scalar).fraction_bits) < format(k.scalar).infinity()
}

/// The scalar of which a vector is built in every lane.
#[inline]
pub fn repeated(s: &Site, vector: Term) -> Option<Term> {
    let [first] = s.of(vector, CompositeConstruct)?;
    let is_scalar = s.ir.lanes(s.type_of(vector)) == (s.type_of(first), s.ir.word_count(vector.def) as u32);
    (is_scalar && s.ir.op_of(s.type_of(vector)) == TypeVector && s.ir.ids(vector.def).all(|id| id == first.id))
        .then_some(first)
}

/// `x + y` or `x - y`.
#[rustfmt::skip]
#[inline]
fn sum(s: &mut Site, Ring { add, sub, mul, neg }: Ring, x: Term, y: Term) -> Step {
    let adds = s.op == add;
    match () {
        _ if let Some([z]) = s.of(y, neg) && s.allows(Freedoms::IEEE) => s.to(if adds { sub } else { add }, [x, z]),
        _ if adds && let Some([z]) = s.of(x, neg) && s.allows(Freedoms::IEEE) => s.to(sub, [y, z]),
        _ if !adds && let Some([z]) = s.of(x, neg) && s.allows(Freedoms::IEEE) && let Some(k) = s.compute(neg, [y])
            => s.to(sub, [k, z]),
        _ if s.op == ISub && let Some(z) = s.beside(y, IAdd, x) => s.to(SNegate, [z]),
        _ if x.op == mul && y.op == mul && s.is_used_once(x) && s.is_used_once(y) => factor(s, x, y),
        _ => regroup(s, Group { op: add, inverse: Some(sub) }, x, y),
    }
}

/// `a*p + a*q` is `a*(p + q)`.
fn factor(s: &mut Site, x: Term, y: Term) -> Step {
    let ([a, b], [c, d]) = (s.of(x, x.op)?, s.of(y, y.op)?);
    let pairings = [(a, c, b, d), (b, d, a, c), (a, d, b, c), (b, c, a, d)];
    let (common, _, p, q) = pairings.into_iter().find(|(m, n, ..)| m.id == n.id)?;
    if !s.allows(CANCEL | Freedoms::TRANSFORM) || s.would_relax(x) || s.would_relax(y) {
        return None;
    }
    let ty = s.type_of(p);
    let rest = s.compute_as(ty, s.op, [p, q]).unwrap_or_else(|| s.emit(s.op, ty, [p, q]));
    s.to(x.op, if common.id == a.id { [common, rest] } else { [rest, common] })
}

/// Takes negations out of a product or a quotient.
#[inline]
fn signs(s: &mut Site, neg: Op, x: Term, y: Term) -> Step {
    let unsigned = |s: &mut Site, term: Term| match s.of(term, neg) {
        Some([z]) => Some(z),
        None => s.compute_as(s.type_of(term), neg, [term]),
    };
    if x.op != neg && y.op != neg || !s.allows(Freedoms::IEEE) {
        return None;
    }
    let (x, y) = (unsigned(s, x)?, unsigned(s, y)?);
    s.to(s.op, [x, y])
}

/// A term of a group.
#[derive(Clone, Copy)]
struct Signed {
    term: Term,
    /// Whether it is taken away and not added.
    inverted: bool,
}

impl Group {
    /// A term as a variable and a constant.
    fn split(self, s: &Site, whole: Signed) -> Option<(Option<Signed>, Signed)> {
        let Signed { term, inverted } = whole;
        if term.is_const() {
            return Some((None, whole));
        }
        let undoes = Some(term.op) == self.inverse;
        let [a, b] = s.of(term, if undoes { term.op } else { self.op }).filter(|_| !s.would_relax(term))?;
        let (first, second) = (Signed { term: a, inverted }, Signed { term: b, inverted: inverted != undoes });
        if b.is_const() { Some((Some(first), second)) } else { a.is_const().then_some((Some(second), first)) }
    }

    /// The instruction that joins two terms, and whether its result is taken away.
    fn join(self, a: Signed, b: Signed) -> Option<(Op, [Term; 2], bool)> {
        Some(match (a.inverted, b.inverted) {
            (false, true) => (self.inverse?, [a.term, b.term], false),
            (true, false) => (self.inverse?, [b.term, a.term], false),
            _ => (self.op, [a.term, b.term], a.inverted),
        })
    }
}

/// Cancels a term against its inverse, or gathers two constants into one.
#[inline]
fn regroup(s: &mut Site, group: Group, x: Term, y: Term) -> Step {
    let belongs = |term: Term| term.op == group.op || Some(term.op) == group.inverse;
    if belongs(x) || belongs(y) { cancel(s, group, x, y).or_else(|| gather(s, group, x, y)) } else { None }
}

/// Float sums never cancel: shaders add and take away a term to round by it, to split a float or to find an error.
#[rustfmt::skip]
fn cancel(s: &mut Site, group: Group, x: Term, y: Term) -> Step {
    let inverse = group.inverse.filter(|&inverse| inverse != FSub)?;
    let without = |whole: Term, part: Term| s.of(whole, inverse).filter(|[_, b]| b.id == part.id).map(|[a, _]| a);
    let left = match s.op {
        ISub if let Some([a, b]) = s.of(y, ISub) && a.id == x.id => b,
        op if op == inverse => s.beside(x, group.op, y)?,
        _ => without(x, y).or_else(|| without(y, x))?,
    };
    let has_odd_factor = inverse == FDiv && [x, y].iter().any(|&k| k.is_const() && !s.all(k, Number::is_normal));
    if s.allows(CANCEL | Freedoms::RECIPROCAL) && !has_odd_factor { s.copy(left) } else { None }
}

fn gather(s: &mut Site, group: Group, x: Term, y: Term) -> Step {
    let (v, j) = group.split(s, Signed { term: x, inverted: false })?;
    let (w, k) = group.split(s, Signed { term: y, inverted: s.op != group.op })?;
    let divides = [s.op, x.op, y.op].contains(&FDiv);
    let pays = v.is_none() || w.is_none() || s.is_used_once(x) && s.is_used_once(y);
    let mut needs = Freedoms::REASSOCIATE | Freedoms::UNSIGNED_ZERO;
    needs.set(Freedoms::RECIPROCAL, divides);
    if !pays || !s.allows(needs) {
        return None;
    }
    let (op, constants, inverted) = group.join(j, k)?;
    let constant = s.compute(op, constants)?;
    let are_alike = |a: Number, b: Number| (1.0 / MAGIC_RATIO..=MAGIC_RATIO).contains(&(a.float() / b.float()).abs());
    let has_magic = || !constants.iter().all(|&k| s.all_pairs(constant, k, are_alike));
    if matches!(group.op, FAdd | FMul) && !s.all(constant, Number::is_normal) || group.op == FAdd && has_magic() {
        return None;
    }
    let variable = match (v, w) {
        (Some(v), Some(w)) => {
            let (op, args, inverted) = group.join(v, w)?;
            Signed { term: s.emit(op, s.ty(), args), inverted }
        }
        _ => v.or(w)?,
    };
    // A variable that is taken away comes with a constant that is not.
    let (op, args, _) = group.join(variable, Signed { term: constant, inverted })?;
    s.to(op, args)
}

/// Products of vectors and matrices.
#[rustfmt::skip]
pub fn product(s: &mut Site) -> Step {
    let [x, y] = s.ordered()?;
    if let done @ Some(_) = untransposed(s, x, y) {
        return done;
    }
    if !x.is_const() && !y.is_const() {
        return signs(s, FNegate, x, y);
    }
    let scales = matches!(s.op, VectorTimesScalar | MatrixTimesScalar);
    let k = s.splat(y).map(Number::float);
    let op = s.op;
    match op {
        _ if let done @ Some(_) = s.evaluated() => done,
        _ if !Shape::of(s.ir, s.ty())?.is_float() => None,
        VectorTimesScalar | Dot if (s.all(x, Number::is_zero) || s.all(y, Number::is_zero))
            && s.allows(Freedoms::ZERO_ABSORBS) => s.number(0),
        _ if scales && k == Some(1.0) && s.allows(Freedoms::KEEP_DENORMALS) => s.copy(x),
        VectorTimesScalar if k == Some(-1.0) && s.allows(Freedoms::KEEP_DENORMALS) => s.to(FNegate, [x]),
        Dot if let Some(axis) = unit_axis(s, y) && s.allows(Freedoms::ZERO_ABSORBS | Freedoms::KEEP_DENORMALS)
            => s.rewrite(CompositeExtract, (x, axis)),
        VectorTimesScalar | Dot => signs(s, FNegate, x, y),
        _ => None,
    }
}

/// The one lane that is 1, if the others are 0.
fn unit_axis(s: &Site, vector: Term) -> Option<u32> {
    let value = s.constant(vector)?;
    let axis = value.lanes().position(|lane| lane.float() == 1.0)?;
    (value.lanes().filter(|lane| !lane.is_zero()).count() == 1).then_some(axis as u32)
}

/// A vector and a transposed matrix change sides, which adds the same products in the same order.
#[inline]
fn untransposed(s: &mut Site, x: Term, y: Term) -> Step {
    let (op, args) = match s.op {
        VectorTimesMatrix => (MatrixTimesVector, [s.of::<1>(y, Transpose)?[0], x]),
        MatrixTimesVector => (VectorTimesMatrix, [y, s.of::<1>(x, Transpose)?[0]]),
        _ => return None,
    };
    if s.allows(Freedoms::IEEE) { s.to(op, args) } else { None }
}

#[rustfmt::skip]
pub fn negation(s: &mut Site) -> Step {
    let Ring { add, sub, mul, neg } = if s.op == FNegate { FLOATS } else { INTEGERS };
    let [x] = s.operands()?;
    let has_opposite = |k: Number| k.bits != sign_bit(k.scalar);
    match x.op {
        _ if x.is_const() => s.evaluated(),
        Select => s.through_select(x, |arm| [arm]),
        _ if x.op.class() != Class::Arithmetic || !s.allows(Freedoms::IEEE) || s.would_relax(x) => None,
        _ if let Some([z]) = s.of(x, neg) => s.copy(z),
        _ if let Some([a, b]) = s.of(x, sub) && (sub == ISub || a.is_const() || b.is_const())
            && s.allows(Freedoms::UNSIGNED_ZERO) => s.to(sub, [b, a]),
        _ if let Some([z, k]) = s.with_const(x, add) && s.allows(Freedoms::UNSIGNED_ZERO)
            && let Some(k) = s.compute(neg, [k]) => s.to(sub, [k, z]),
        _ if let Some([z, k]) = s.with_const(x, mul) && let Some(k) = s.compute(neg, [k]) => s.to(mul, [z, k]),
        // The least integer has no opposite, and cannot be divided by -1.
        SDiv if let Some([_, k]) = s.with_const(x, SDiv) && !s.all(k, has_opposite) => None,
        SDiv if let Some([_, k]) = s.of(x, SDiv) && k.is_const() && !s.all(k, |k| k.bits != 1) => None,
        FDiv | SDiv | VectorTimesScalar => {
            let [a, b] = s.of(x, x.op)?;
            match s.compute_as(s.type_of(b), neg, [b]) {
                Some(k) => s.to(x.op, [a, k]),
                None => s.compute_as(s.type_of(a), neg, [a]).and_then(|k| s.to(x.op, [k, b])),
            }
        }
        _ => None,
    }
}

/// Conversions, and other instructions of one operand.
#[rustfmt::skip]
pub fn unary(s: &mut Site) -> Step {
    let [x] = s.operands()?;
    let width = |s: &Site, ty: Type| Shape::of(s.ir, ty).map(|shape| shape.scalar.width);
    match (s.op, x.op) {
        (Bitcast, _) if s.type_of(x) == s.ty() => s.is(x.id),
        _ if x.is_const() => s.evaluated(),
        (_, Select) => s.through_select(x, |arm| [arm]),
        (Not, Not) | (BitReverse, BitReverse) | (Transpose, Transpose) => s.copy(s.of::<1>(x, x.op)?[0]),
        (QuantizeToF16, QuantizeToF16) => s.copy(x),
        (Bitcast, Bitcast) => {
            let [z] = s.of(x, Bitcast)?;
            // Not every pair of types with a pointer in it can be cast.
            let are_numbers = width(s, s.type_of(z)).and(width(s, s.ty())).is_some();
            let (from, to) = (s.ir.lanes(s.type_of(z)).1, s.ir.lanes(s.ty()).1);
            if are_numbers && from.max(to).is_multiple_of(from.min(to)) { s.to(Bitcast, [z]) } else { None }
        }
        // Widening loses nothing, so narrowing again gives the first value.
        (UConvert | SConvert, UConvert | SConvert) | (FConvert, FConvert) => {
            let [z] = s.of(x, x.op)?;
            let (first, middle) = (width(s, s.type_of(z))?, width(s, s.type_of(x))?);
            let keeps = |width: u32| {
                s.op != FConvert || s.folder.floats.of_width(width).contains(Freedoms::KEEP_DENORMALS)
            };
            let is_undone = first < middle && keeps(first) && keeps(middle) && s.type_of(z) == s.ty();
            if is_undone && s.allows(Freedoms::IEEE) { s.copy(z) } else { None }
        }
        _ => None,
    }
}
