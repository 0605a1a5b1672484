//! An instruction's arithmetic apart from its module, so that it can run on operands that are only known later.

use super::constant::{Constant, Number, Shape};
use super::evaluate::Operation;
use super::float_mode::{FloatModes, Freedoms};
use super::folder::Folder;
use super::site::is_understood;
use crate::analysis::effects::{Effect, effect};
use crate::grammar::Op::{self, *};
use crate::ir::{Glsl, Inst, Ir, Operand, Scalar, ScalarKind, Type, Value};

const LANES: usize = 4;

/// A constant scalar, or a vector of up to four lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Numbers {
    pub scalar: Scalar,
    pub len: usize,
    /// Zero above the width, and past the last lane.
    pub lanes: [u64; LANES],
}

impl Numbers {
    /// `None` for any other type.
    pub fn zero(ir: &Ir, ty: Type) -> Option<Numbers> {
        let shape = Shape::of(ir, ty).filter(|shape| shape.columns == 1 && shape.rows <= LANES)?;
        Some(Numbers { scalar: shape.scalar, len: shape.rows, lanes: [0; LANES] })
    }

    /// `None` unless every lane is known.
    pub fn read(ir: &Ir, value: Value) -> Option<Numbers> {
        let zero = Numbers::zero(ir, ir.type_of(value)).filter(|_| ir.is_const(value))?;
        let constant = Constant::read(ir, value)?;
        zero.with(|at| Some(constant.lane(at).bits))
    }

    /// The same shape with other lanes. Bits above the width are dropped.
    pub fn with(mut self, mut lane: impl FnMut(usize) -> Option<u64>) -> Option<Numbers> {
        for at in 0..self.len {
            self.lanes[at] = lane(at)? & self.scalar.mask();
        }
        Some(self)
    }

    /// One lane as a scalar.
    pub fn lane(self, at: usize) -> Numbers {
        Numbers { len: 1, lanes: [self.lanes[at], 0, 0, 0], ..self }
    }

    pub fn is_negative(self) -> bool {
        self.scalar.kind == ScalarKind::Signed && self.scalar.sign_extend(self.lanes[0]) < 0
    }

    fn all(&self) -> &[u64] {
        &self.lanes[..self.len]
    }

    fn splat(&self) -> Option<Number> {
        let bits = self.lanes[0];
        self.all().iter().all(|&lane| lane == bits).then_some(Number { scalar: self.scalar, bits })
    }

    fn shape(self) -> Shape {
        Shape { scalar: self.scalar, rows: self.len, columns: 1 }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Outcome {
    Constant(Numbers),
    /// The result equals this operand, if their types are the same.
    Operand(usize),
    /// The result is this operand, which a select has chosen.
    Chosen(usize),
}

#[derive(Clone, Copy, Debug)]
pub struct Calculation {
    operation: Operation,
    /// Zero in the result's type. Only a select may have a type without one.
    out: Option<Numbers>,
    /// The lanes that an extract, an insert or a shuffle names.
    picks: [u32; LANES],
    floats: FloatModes,
    /// What the instruction may assume of floats.
    freedoms: Freedoms,
}

impl Calculation {
    /// That of an instruction in a function, an `OpSpecConstantOp` or an `OpSpecConstantComposite`. Its operands are the
    /// instruction's [`Ir::values`], of which there are at most four.
    pub fn of(ir: &Ir, folder: &Folder, inst: Inst) -> Option<Calculation> {
        let ty = ir[inst].ty()?;
        let (op, first) = match ir[inst].op {
            SpecConstantOp if is_understood(ir, inst) => (Op::from_code(ir.operand(inst, 0)?)?, 1),
            SpecConstantComposite => (CompositeConstruct, 0),
            // A copy is there for SPIRV-Cross.
            CopyObject => return None,
            op if Folder::can_evaluate(ir, inst) && matches!(effect(ir, inst), Effect::Pure | Effect::Guarded) => {
                (op, 0)
            }
            _ => return None,
        };
        let (out, count) = (Numbers::zero(ir, ty), ir.values(inst).count());
        let is_numeric = ir.values(inst).all(|value| Numbers::zero(ir, ir.type_of(value)).is_some());
        let is_computed =
            is_numeric && out.is_some_and(|out| op == CompositeConstruct || ir.can_compute_with(out.scalar));
        if !(1..=4).contains(&count) || !is_computed && (op != Select || ir.is_barred_from_phis(ty)) {
            return None;
        }
        let (operation, literals) = match op {
            ExtInst => (Operation::Glsl(ir.glsl(inst)?), &[][..]),
            _ => (Operation::Core(op), ir.words_from(inst, first + count)),
        };
        if literals.is_empty() == matches!(op, CompositeExtract | CompositeInsert | VectorShuffle) {
            return None;
        }
        let mut picks = [0; LANES];
        picks.get_mut(..literals.len())?.copy_from_slice(literals);
        let of_width = |out: Numbers| folder.floats.of(ir, Value::from_word(ir[inst].id().word()), out.scalar.width);
        let freedoms = out.map_or(Freedoms::empty(), of_width);
        Some(Calculation { operation, out: out.filter(|_| is_computed), picks, floats: folder.floats, freedoms })
    }

    /// Whether the operand at this place may give an outcome when no other is known.
    pub fn may_be_decided_by(&self, at: usize) -> bool {
        match self.operation {
            Operation::Glsl(function) => function == Glsl::FMix && at == 2,
            Operation::Core(Select) => at == 0,
            Operation::Core(ISub | UDiv | SDiv | UMod | FSub) => at == 1,
            Operation::Core(ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic) => at == 1,
            Operation::Core(IAdd | IMul | BitwiseAnd | BitwiseOr | BitwiseXor | LogicalAnd | LogicalOr) => true,
            Operation::Core(op) => matches!(op, FAdd | FMul | FDiv | VectorTimesScalar | Dot),
        }
    }

    /// `None` if the result is still unknown. With `is_exact`, an operand's float controls forbid all but evaluation.
    pub fn run(&self, operands: &[Option<Numbers>], is_exact: bool) -> Option<Outcome> {
        if let (Operation::Core(Select), [Some(condition), _, _]) = (self.operation, operands)
            && let Some(condition) = condition.splat()
        {
            return Some(Outcome::Chosen(if condition.bits != 0 { 1 } else { 2 }));
        }
        if operands.iter().all(Option::is_some) {
            return self.evaluate(operands).map(Outcome::Constant);
        }
        let (at, k) = operands.iter().enumerate().rev().find_map(|(at, k)| Some((at, k.as_ref()?.splat()?)))?;
        self.may_be_decided_by(at).then_some(())?;
        self.by_one_operand(at, k, if is_exact { Freedoms::empty() } else { self.freedoms })
    }

    fn evaluate(&self, operands: &[Option<Numbers>]) -> Option<Numbers> {
        let out = self.out?;
        let lane = |at: usize| operands.iter().flatten().flat_map(Numbers::all).nth(at).copied();
        match self.operation {
            Operation::Core(CompositeConstruct) => out.with(lane),
            Operation::Core(CompositeExtract | VectorShuffle) => out.with(|at| lane(self.picks[at] as usize)),
            Operation::Core(CompositeInsert) => {
                out.with(|at| lane(if at == self.picks[0] as usize { 0 } else { at + 1 }))
            }
            operation => {
                let mut values = [Constant::UNUSED; 4];
                for (value, operand) in values.iter_mut().zip(operands.iter().flatten()) {
                    *value = Constant::from_fn(operand.shape(), |at| Some(operand.lanes[at]))?;
                }
                let result = self.floats.compute(operation, out.shape(), &values, operands.len())?;
                out.with(|at| Some(result.lane(at).bits))
            }
        }
    }

    /// Identities and absorbing elements. `k` is in every lane of the operand `at`.
    fn by_one_operand(&self, at: usize, k: Number, freedoms: Freedoms) -> Option<Outcome> {
        let (out, allows) = (self.out?, |wanted: Freedoms| freedoms.contains(wanted | Freedoms::IEEE));
        let Operation::Core(op) = self.operation else {
            let end = [0.0, 1.0].into_iter().position(|end| k.float() == end);
            return end.filter(|_| allows(Freedoms::ZERO_ABSORBS)).map(Outcome::Operand);
        };
        let all = |bits: u64| out.with(|_| Some(bits)).map(Outcome::Constant);
        let (is_full, other) = (k.bits == k.scalar.mask(), Some(Outcome::Operand(usize::from(at == 0))));
        match op {
            IAdd | ISub | BitwiseOr | BitwiseXor | LogicalOr if k.bits == 0 => other,
            ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic if k.bits == 0 => other,
            IMul | UDiv | SDiv if k.bits == 1 => other,
            BitwiseAnd | LogicalAnd if is_full => other,
            IMul | BitwiseAnd | LogicalAnd if k.bits == 0 => all(0),
            UMod if k.bits == 1 => all(0),
            BitwiseOr | LogicalOr if is_full => all(u64::MAX),
            FAdd | FSub if k.is_zero() && allows(Freedoms::UNSIGNED_ZERO) => other,
            FDiv if at == 0 => all(0).filter(|_| k.is_zero() && allows(Freedoms::ZERO_ABSORBS)),
            FMul | FDiv | VectorTimesScalar if k.float() == 1.0 && allows(Freedoms::empty()) => other,
            FMul | VectorTimesScalar | Dot if k.is_zero() && allows(Freedoms::ZERO_ABSORBS) => all(0),
            _ => None,
        }
    }
}
