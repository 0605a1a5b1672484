//! The instruction that is being folded, and the words in which rules are written.

use super::float_mode::Freedoms;
use super::value::{Number, Shape, Value, float_bits};
use super::{Folded, Folder};
use crate::analysis::floats::{is_less_precise, needs_invariance};
use crate::grammar::{Class, Decoration, Op};
use crate::ir::{Id, Inst, Ir, Marks};

/// What a rule did; `None` if it does not apply.
pub type Step = Option<Folded>;

/// Whether every decoration of `id` is one that the rules know how to honour.
#[inline]
pub fn is_understood(ir: &Ir, id: Id) -> bool {
    #[cold]
    fn all_known(ir: &Ir, id: Id) -> bool {
        use Decoration::*;
        let known = [RelaxedPrecision, NonUniform, NoContraction, FPFastMathMode, NoSignedWrap, NoUnsignedWrap];
        ir.decorations(id).all(|d| known.contains(&d.decoration) || d.decoration == UserSemantic)
    }
    ir.marks(id).without(Marks::NON_UNIFORM | Marks::RELAXED_PRECISION | Marks::NO_CONTRACTION).is_empty()
        || all_known(ir, id)
}

/// A value, with the instruction that gives it.
#[derive(Clone, Copy, Debug)]
pub struct Term {
    pub id: Id,
    pub op: Op,
    pub def: Inst,
}

impl Term {
    #[inline]
    pub fn is_const(self) -> bool {
        use Op::*;
        matches!(
            self.op,
            Constant | ConstantTrue | ConstantFalse | ConstantNull | ConstantComposite | ConstantCompositeReplicateEXT
        )
    }
}

pub struct Site<'a> {
    pub ir: &'a mut Ir,
    pub folder: &'a mut Folder,
    pub inst: Inst,
    pub op: Op,
    pub ty: Id,
    /// Whether [`Site::ordered`] gave the rule the operands the other way round.
    pub is_swapped: bool,
}

/// Looking.
impl Site<'_> {
    #[inline]
    pub fn result(&self) -> Id {
        self.ir[self.inst].result
    }

    #[inline]
    pub fn term(&self, id: Id) -> Term {
        let def = self.ir.def(id);
        Term { id, op: self.ir[def].op, def }
    }

    /// `N` operands from `first` on.
    #[inline]
    pub fn operands<const N: usize>(&self, first: usize) -> Option<[Term; N]> {
        Some(self.ir.args_from(self.inst, first).first_chunk()?.map(|id| self.term(id)))
    }

    /// The first operands of `term`, if `op` gives it.
    #[inline]
    pub fn of<const N: usize>(&self, term: Term, op: Op) -> Option<[Term; N]> {
        if term.op == op { self.operands_of(term, 0) } else { None }
    }

    pub fn operands_of<const N: usize>(&self, term: Term, first: usize) -> Option<[Term; N]> {
        let ids = self.ir.args_from(term.def, first).first_chunk()?;
        (term.def != self.inst && is_understood(self.ir, term.id)).then(|| ids.map(|id| self.term(self.ir.resolve(id))))
    }

    /// The operands of `term`, if this function of `GLSL.std.450` gives it.
    #[inline]
    pub fn of_glsl<const N: usize>(&self, term: Term, number: u32) -> Option<[Term; N]> {
        if term.op == Op::ExtInst && self.ir.glsl(term.def) == Some(number) { self.operands_of(term, 2) } else { None }
    }

    /// The operands of a commutative `op` that gives `term`, if one is a constant, which comes second.
    #[inline]
    pub fn with_const(&self, term: Term, op: Op) -> Option<[Term; 2]> {
        let [a, b] = self.of(term, op)?;
        if b.is_const() { Some([a, b]) } else { a.is_const().then_some([b, a]) }
    }

    /// The operand of a commutative `op` that gives `term`, beside `known`.
    #[inline]
    pub fn beside(&self, term: Term, op: Op, known: Term) -> Option<Term> {
        let [a, b] = self.of(term, op)?;
        if a.id == known.id { Some(b) } else { (b.id == known.id).then_some(a) }
    }

    #[inline]
    pub fn constant(&self, term: Term) -> Option<Value> {
        if term.is_const() { Value::read(self.ir, term.id) } else { None }
    }

    /// The number in every lane of a constant.
    #[inline]
    pub fn splat(&self, term: Term) -> Option<Number> {
        match term.op {
            Op::Constant => {
                Some(Number { scalar: self.ir.scalar(self.type_of(term))?, bits: self.ir.const_bits(term.id)? })
            }
            _ => self.constant(term)?.splat(),
        }
    }

    /// Whether `term` is a constant whose lanes all pass.
    pub fn all(&self, term: Term, test: impl Fn(Number) -> bool) -> bool {
        self.constant(term).is_some_and(|value| value.lanes().all(test))
    }

    /// Whether both are constants whose pairs of lanes all pass.
    pub fn all_pairs(&self, a: Term, b: Term, test: impl Fn(Number, Number) -> bool) -> bool {
        self.constant(a).zip(self.constant(b)).is_some_and(|(a, b)| a.lanes().zip(b.lanes()).all(|(a, b)| test(a, b)))
    }

    /// Whether both have one value: they are one id, or equal constants.
    #[inline]
    pub fn same(&self, a: Term, b: Term) -> bool {
        a.id == b.id || a.is_const() && b.is_const() && self.all_pairs(a, b, |a, b| a == b)
    }

    #[inline]
    pub fn type_of(&self, term: Term) -> Id {
        self.ir[term.def].ty
    }

    pub fn is_used_once(&self, term: Term) -> bool {
        !needs_invariance(self.ir) && self.folder.uses(self.ir).get(term.id) == 1
    }

    /// Whether the instruction has these freedoms, and so has any arithmetic among its operands, which a rule may
    /// merge with it. Both must have the same fast-math flags, as one instruction is left to carry them.
    /// Integers have every freedom.
    pub fn allows(&self, wanted: Freedoms) -> bool {
        let (ir, result) = (&*self.ir, self.result());
        let first = ir.arg(self.inst, if self.op == Op::ExtInst { 2 } else { 0 });
        let Some(shape) = Shape::of(ir, ir.type_of(first)) else { return false };
        let flags = |id: Id| ir.decoration_value(id, Decoration::FPFastMathMode);
        let has = |id: Id| self.folder.floats.of(ir, id, shape.scalar.width) & wanted == wanted;
        let computes = |&id: &Id| ir.op_of(id).class() == Class::Arithmetic || ir.op_of(id) == Op::ExtInst;
        let agrees = |id: Id| has(id) && flags(id) == flags(result);
        !shape.is_float() || has(result) && ir.arg_ids(self.inst).filter(computes).all(agrees)
    }

    /// Whether doing the work of `term` here would do it at a lower precision.
    pub fn would_relax(&self, term: Term) -> bool {
        is_less_precise(self.ir, self.result(), term.id) && !term.is_const()
    }
}

/// Making.
impl Site<'_> {
    /// The instruction's value if its operands are constants.
    pub fn evaluated(&mut self) -> Step {
        let first = usize::from(self.op == Op::ExtInst);
        if !self.ir.arg_ids(self.inst).skip(first).all(|id| self.ir.is_const(id) || self.ir.op_of(id) == Op::Undef) {
            return None;
        }
        self.with_words(|site, words| {
            words.extend_from_slice(site.ir.args(site.inst));
            site.folder.evaluate(site.ir, site.op, site.ty, words).map(Folded::Value)
        })
    }

    /// Lends an empty list.
    pub fn with_words<T>(&mut self, work: impl FnOnce(&mut Self, &mut Vec<u32>) -> T) -> T {
        let mut words = std::mem::take(&mut self.folder.words);
        words.clear();
        let outcome = work(self, &mut words);
        self.folder.words = words;
        outcome
    }

    /// A constant of the result's type, from constants.
    pub fn compute<const N: usize>(&mut self, op: Op, args: [Term; N]) -> Option<Term> {
        self.compute_as(self.ty, op, args)
    }

    pub fn compute_as<const N: usize>(&mut self, ty: Id, op: Op, args: [Term; N]) -> Option<Term> {
        if !args.iter().all(|arg| arg.is_const()) {
            return None;
        }
        self.folder.evaluate(self.ir, op, ty, &args.map(|arg| arg.id)).map(|id| self.term(id))
    }

    /// The result is this whole number in every lane.
    pub fn number(&mut self, value: i32) -> Step {
        let shape = Shape::of(self.ir, self.ty)?;
        let bits = if shape.is_float() { float_bits(shape.scalar, value.into()) } else { value as u64 };
        Some(Folded::Value(Value::from_fn(shape, |_| Some(bits))?.intern(self.ir, self.ty)))
    }

    /// The result is `term`, cast if it is an integer of the other signedness.
    pub fn copy(&mut self, term: Term) -> Step {
        if self.type_of(term) == self.ty {
            let is_float = || Shape::of(self.ir, self.ty).is_some_and(Shape::is_float);
            let relaxes = is_less_precise(self.ir, term.id, self.result()) && is_float();
            return if relaxes { None } else { self.is(term.id) };
        }
        let (from, to) = (Shape::of(self.ir, self.type_of(term))?, Shape::of(self.ir, self.ty)?);
        let fits = from.rows == to.rows && from.scalar.width == to.scalar.width && self.op != Op::Bitcast;
        if fits && from.scalar.is_integer() && to.scalar.is_integer() { self.to(Op::Bitcast, [term]) } else { None }
    }

    /// The result is `id`, if that has its type.
    pub fn is(&mut self, id: Id) -> Step {
        if id == self.result() || self.ir.type_of(id) != self.ty {
            return None;
        }
        if self.drops_non_uniform(&[id]) {
            self.ir.mark_non_uniform(id);
        }
        Some(Folded::Value(id))
    }

    /// Undoes the swap of [`Site::ordered`], as readers of the output count on the front end's order.
    pub fn to<const N: usize>(&mut self, op: Op, mut args: [Term; N]) -> Step {
        if self.is_swapped && op == self.op {
            args.reverse();
        }
        self.rewrite(op, &args.map(|arg| arg.id))
    }

    /// `None` if the instruction is that already.
    pub fn rewrite(&mut self, op: Op, args: &[u32]) -> Step {
        let result = self.result();
        if self.ir.has_content(self.inst, op, self.ty, args) {
            return None;
        }
        if result != 0 && self.drops_non_uniform(args) {
            self.ir.mark_non_uniform(result);
        }
        // A promise not to wrap was about other operands.
        if self.ir.marks(result).any(Marks::OTHER) {
            self.ir.remove_decoration(result, Decoration::NoSignedWrap);
            self.ir.remove_decoration(result, Decoration::NoUnsignedWrap);
        }
        self.ir.rewrite(self.inst, op, args);
        Some(Folded::Rewritten)
    }

    /// Whether an operand that says `NonUniform` is not among those that are kept.
    fn drops_non_uniform(&self, kept: &[u32]) -> bool {
        self.ir.arg_ids(self.inst).any(|id| self.ir.marks(id).any(Marks::NON_UNIFORM) && !kept.contains(&id))
    }

    /// A new instruction that does part of this one's work.
    pub fn emit(&mut self, op: Op, ty: Id, args: &[u32]) -> Term {
        use Decoration::*;
        let id = self.ir.insert_before(self.inst, op, ty, args);
        self.ir.copy_decorations(self.result(), id, |d| matches!(d, RelaxedPrecision | NoContraction | FPFastMathMode));
        self.folder.uses.get_mut().counts.set(id, 1);
        self.term(id)
    }

    /// The two operands, with a constant last if they commute. The instruction keeps its own order.
    #[inline]
    pub fn ordered(&mut self) -> Option<[Term; 2]> {
        let [x, y] = self.operands(0)?;
        self.is_swapped = x.is_const() && !y.is_const() && self.op.is_commutative();
        Some(if self.is_swapped { [y, x] } else { [x, y] })
    }

    /// For an instruction that takes integers of either signedness: drops the casts that only change that.
    #[inline]
    pub fn without_sign_casts(&mut self, x: Term, y: Term) -> Step {
        if x.op != Op::Bitcast && y.op != Op::Bitcast {
            return None;
        }
        let width = |term: Term| {
            let scalar = Shape::of(self.ir, self.type_of(term))?.scalar;
            scalar.is_integer().then_some(scalar.width)
        };
        let uncast = |term: Term| match self.of(term, Op::Bitcast) {
            Some([z]) if width(z).is_some() && width(z) == width(term) => z,
            _ => term,
        };
        self.to(self.op, [uncast(x), uncast(y)])
    }

    /// What every lane-wise instruction of two operands does with constants, and with a choice between constants.
    #[inline]
    pub fn over_constants(&mut self, x: Term, y: Term) -> Step {
        match (x.is_const(), y.is_const()) {
            (true, true) => self.evaluated(),
            (false, true) if x.op == Op::Select => self.through_select(x, |arm| [arm, y]),
            (true, false) if y.op == Op::Select => self.through_select(y, |arm| [x, arm]),
            _ => None,
        }
    }

    /// Applies the instruction to each arm of a choice between constants.
    pub fn through_select<const N: usize>(&mut self, select: Term, args: impl Fn(Term) -> [Term; N]) -> Step {
        let [condition, a, b] = self.of(select, Op::Select).filter(|[_, a, b]| a.is_const() && b.is_const())?;
        if self.ir.lanes(self.ty).1 != self.ir.lanes(self.type_of(select)).1 {
            return None;
        }
        let (a, b) = (self.compute(self.op, args(a))?, self.compute(self.op, args(b))?);
        self.to(Op::Select, [condition, a, b])
    }
}
