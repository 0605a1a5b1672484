//! The instruction that is being folded, and the words in which rules are written.

use super::constant::{Constant, Number, Shape, float_bits};
use super::float_mode::{Freedoms, fast_math_of};
use super::folder::{Folded, Folder, Role};
use crate::analysis::floats::{is_less_precise, needs_invariance};
use crate::grammar::{Class, Op};
use crate::ir::{Builder, Decoration, Glsl, Id, Inst, Ir, Marks, Operand, Operands, Type, Value};

/// Where the arguments of an `OpExtInst` start, after its set and its number.
const FIRST_ARGUMENT: usize = 2;

/// What a rule did; `None` if it does not apply.
pub type Step = Option<Folded>;

/// Whether every decoration of the instruction's result is one that the rules know how to honour.
#[inline]
pub fn is_understood(ir: &Ir, inst: Inst) -> bool {
    const KNOWN: [Decoration; 7] = [
        Decoration::RelaxedPrecision,
        Decoration::NonUniform,
        Decoration::NoContraction,
        Decoration::FPFastMathMode,
        Decoration::NoSignedWrap,
        Decoration::NoUnsignedWrap,
        Decoration::UserSemantic,
    ];
    #[cold]
    fn all_known(ir: &Ir, id: Id) -> bool {
        ir.decorations(id).all(|d| KNOWN.contains(&d.decoration))
    }
    Marks::OF_COMPUTATIONS.contains(ir.result_marks(inst)) || all_known(ir, ir[inst].id())
}

/// A value, with the instruction that gives it.
#[derive(Clone, Copy, Debug)]
pub struct Term {
    pub id: Value,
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

impl Operands for Term {
    #[inline]
    fn write(&self, words: &mut Vec<u32>) {
        self.id.write(words);
    }
}

pub struct Site<'a> {
    pub ir: &'a mut Ir,
    pub folder: &'a mut Folder,
    pub inst: Inst,
    pub op: Op,
    /// Whether [`Site::ordered`] gave the rule the operands the other way round.
    pub is_swapped: bool,
}

/// Looking.
impl Site<'_> {
    /// Not for the rules of a store or an image write, which have no result.
    #[inline]
    pub fn result(&self) -> Value {
        self.ir[self.inst].value()
    }

    /// The type of [`Site::result`].
    #[inline]
    pub fn ty(&self) -> Type {
        self.ir[self.inst].value_type()
    }

    #[inline]
    pub fn is_standalone(&self) -> bool {
        self.folder.role == Role::Standalone
    }

    #[inline]
    pub fn term(&self, id: Value) -> Term {
        let def = self.ir.def(id);
        Term { id, op: self.ir[def].op, def }
    }

    /// The first `N` operands.
    #[inline]
    pub fn operands<const N: usize>(&self) -> Option<[Term; N]> {
        self.operands_from(0)
    }

    /// The first `N` arguments of an extended instruction.
    #[inline]
    pub fn arguments<const N: usize>(&self) -> Option<[Term; N]> {
        self.operands_from(FIRST_ARGUMENT)
    }

    #[inline]
    fn operands_from<const N: usize>(&self, first: usize) -> Option<[Term; N]> {
        Some(self.ir.words_from(self.inst, first).first_chunk()?.map(|word| self.term(Value::from_word(word))))
    }

    /// The first operands of `term`, if `op` gives it.
    #[inline]
    pub fn of<const N: usize>(&self, term: Term, op: Op) -> Option<[Term; N]> {
        if term.op == op { self.operands_of(term, 0) } else { None }
    }

    fn operands_of<const N: usize>(&self, term: Term, first: usize) -> Option<[Term; N]> {
        let words = self.ir.words_from(term.def, first).first_chunk()?;
        (term.def != self.inst && is_understood(self.ir, term.def))
            .then(|| words.map(|word| self.term(self.ir.resolve(Value::from_word(word)))))
    }

    /// The arguments of `term`, if this function of `GLSL.std.450` gives it.
    #[inline]
    pub fn of_glsl<const N: usize>(&self, term: Term, function: Glsl) -> Option<[Term; N]> {
        let is_call = term.op == Op::ExtInst && self.ir.glsl(term.def) == Some(function);
        if is_call { self.operands_of(term, FIRST_ARGUMENT) } else { None }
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
    pub fn constant(&self, term: Term) -> Option<Constant> {
        if term.is_const() { Constant::read(self.ir, term.id) } else { None }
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
    pub fn type_of(&self, term: Term) -> Type {
        self.ir.type_of(term.id)
    }

    pub fn is_used_once(&self, term: Term) -> bool {
        !needs_invariance(self.ir) && self.folder.is_used_once(self.ir, term.id)
    }

    /// Whether the instruction has these freedoms, and so has any arithmetic among its operands, which a rule may
    /// merge with it. Both must have the same fast-math flags, as one instruction is left to carry them.
    /// Integers have every freedom.
    pub fn allows(&self, wanted: Freedoms) -> bool {
        let (ir, result) = (&*self.ir, self.result());
        let first = ir.operand::<Value>(self.inst, if self.op == Op::ExtInst { FIRST_ARGUMENT } else { 0 });
        let Some(shape) = first.and_then(|first| Shape::of(ir, ir.type_of(first))) else { return false };
        let has = |value: Value| self.folder.floats.of(ir, value, shape.scalar.width).contains(wanted);
        let computes = |&value: &Value| ir.op_of(value).class() == Class::Arithmetic || ir.op_of(value) == Op::ExtInst;
        let agrees = |value: Value| has(value) && fast_math_of(ir, value) == fast_math_of(ir, result);
        !shape.is_float() || has(result) && ir.values(self.inst).filter(computes).all(agrees)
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
        if !self.ir.values(self.inst).all(|value| self.ir.is_const(value) || self.ir.op_of(value) == Op::Undef) {
            return None;
        }
        self.with_words(|site, words| {
            words.extend_from_slice(site.ir.words(site.inst));
            site.folder.evaluate(site.ir, site.op, site.ty(), words).map(Folded::Value)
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
        self.compute_as(self.ty(), op, args)
    }

    pub fn compute_as<const N: usize>(&mut self, ty: Type, op: Op, args: [Term; N]) -> Option<Term> {
        if !args.iter().all(|arg| arg.is_const()) {
            return None;
        }
        self.folder.evaluate(self.ir, op, ty, &args.map(|arg| arg.id.word())).map(|id| self.term(id))
    }

    /// The result is this whole number in every lane.
    pub fn number(&mut self, value: i32) -> Step {
        let shape = Shape::of(self.ir, self.ty())?;
        let bits = if shape.is_float() { float_bits(shape.scalar, value.into()) } else { value as u64 };
        Some(Folded::Value(Constant::from_fn(shape, |_| Some(bits))?.intern(self.ir, self.ty())))
    }

    /// The result is `term`, cast if it is an integer of the other signedness.
    pub fn copy(&mut self, term: Term) -> Step {
        if self.type_of(term) == self.ty() {
            let is_float = || Shape::of(self.ir, self.ty()).is_some_and(Shape::is_float);
            let relaxes = is_less_precise(self.ir, term.id, self.result()) && is_float();
            return if relaxes { None } else { self.is(term.id) };
        }
        let (from, to) = (Shape::of(self.ir, self.type_of(term))?, Shape::of(self.ir, self.ty())?);
        let fits = from.rows == to.rows && from.scalar.width == to.scalar.width && self.op != Op::Bitcast;
        if fits && from.scalar.is_integer() && to.scalar.is_integer() { self.to(Op::Bitcast, [term]) } else { None }
    }

    /// The result is `id`, if that has its type.
    pub fn is(&mut self, id: Value) -> Step {
        if id == self.result() || self.ir.type_of(id) != self.ty() {
            return None;
        }
        if self.drops_non_uniform(&[id.word()]) {
            self.ir.mark_non_uniform(id);
        }
        Some(Folded::Value(id))
    }

    /// Undoes the swap of [`Site::ordered`], as readers of the output count on the front end's order.
    pub fn to<const N: usize>(&mut self, op: Op, mut args: [Term; N]) -> Step {
        if self.is_swapped && op == self.op {
            args.reverse();
        }
        self.rewrite_words(op, &args.map(|arg| arg.id.word()))
    }

    /// `None` if the instruction is that already.
    pub fn rewrite(&mut self, op: Op, operands: impl Operands) -> Step {
        let mut words = std::mem::take(&mut self.folder.rewritten);
        words.clear();
        operands.write(&mut words);
        let step = self.rewrite_words(op, &words);
        self.folder.rewritten = words;
        step
    }

    /// As [`Site::rewrite`], for operands that are words already.
    pub fn rewrite_words(&mut self, op: Op, words: &[u32]) -> Step {
        let ty = self.ir[self.inst].ty();
        if self.ir.has_content(self.inst, op, ty, words) {
            return None;
        }
        if ty.is_some() {
            let result = self.result();
            if self.drops_non_uniform(words) {
                self.ir.mark_non_uniform(result);
            }
            // A promise not to wrap was about other operands.
            if self.ir.marks(result).intersects(Marks::OTHER) {
                self.ir.remove_decoration(result, Decoration::NoSignedWrap);
                self.ir.remove_decoration(result, Decoration::NoUnsignedWrap);
            }
        }
        self.ir.rewrite(self.inst, op, words);
        Some(Folded::Rewritten)
    }

    /// Whether an operand that says `NonUniform` is not among the words that are kept.
    fn drops_non_uniform(&self, kept: &[u32]) -> bool {
        self.ir.ids(self.inst).any(|id| self.ir.marks(id).intersects(Marks::NON_UNIFORM) && !kept.contains(&id.word()))
    }

    /// A new instruction that does part of this one's work.
    pub fn emit(&mut self, op: Op, ty: Type, operands: impl Operands) -> Term {
        let value = Builder::replacing(self.ir, self.inst).value(self.ir, op, ty, operands);
        self.folder.note_single_use(value);
        self.term(value)
    }

    /// The two operands, with a constant last if they commute. The instruction keeps its own order.
    #[inline]
    pub fn ordered(&mut self) -> Option<[Term; 2]> {
        let [x, y] = self.operands()?;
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
        if self.ir.lanes(self.ty()).1 != self.ir.lanes(self.type_of(select)).1 {
            return None;
        }
        let (a, b) = (self.compute(self.op, args(a))?, self.compute(self.op, args(b))?);
        self.to(Op::Select, [condition, a, b])
    }
}
