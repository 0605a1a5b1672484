//! From constant operands to a constant result.

use super::composites::{construct, extract, insert, shuffle};
use super::constant::{Constant, Number, Shape};
use super::float_mode::{FloatModes, Freedoms};
use super::folder::Folder;
use super::{exact, glsl, lanes, linear};
use crate::binary::Definitions;
use crate::grammar::{ExtSet, Op};
use crate::ir::{Glsl, Inst, Ir, Operand, Type, Value};

#[derive(Clone, Copy, Debug)]
pub(super) enum Operation {
    Core(Op),
    Glsl(Glsl),
}

impl Folder {
    /// The constant that an instruction with these operands gives: ids of constants, and literals where it has them.
    /// `None` if one is not known, the result is undefined, or the module cannot hold it.
    pub fn evaluate(&self, ir: &mut Ir, op: Op, ty: Type, words: &[u32]) -> Option<Value> {
        use Op::*;
        let value = Value::from_word;
        let index =
            |ir: &Ir, vector: u32, index: u32| ir.const_u32(value(index)).filter(|_| ir.is_const(value(vector)));
        let result = match (op, words) {
            (CopyObject, &[x]) => value(x),
            (CompositeExtract, &[x, ref path @ ..]) => extract(ir, value(x), path)?,
            (CompositeInsert, &[object, x, ref path @ ..]) => insert(ir, value(object), value(x), path)?,
            (VectorExtractDynamic, &[x, at]) => extract(ir, value(x), &[index(ir, x, at)?])?,
            (VectorInsertDynamic, &[x, object, at]) => insert(ir, value(object), value(x), &[index(ir, x, at)?])?,
            (VectorShuffle, &[x, y, ref picks @ ..]) => shuffle(ir, ty, [x, y].map(value), picks)?,
            (CompositeConstruct, _) => construct(ir, ty, words.iter().copied().map(value))?,
            (Select, &[condition, x, y]) if let Some(bits) = ir.const_bits(value(condition)) => {
                value(if bits != 0 { x } else { y })
            }
            (ExtInst, &[set, number, ref arguments @ ..]) if ir.ext_set(set) == Some(ExtSet::Glsl) => {
                match Glsl::from_word(number) {
                    function @ (Glsl::ModfStruct | Glsl::FrexpStruct) => {
                        self.pair(ir, ty, arguments, |x, _| glsl::compute_pair(function, x))?
                    }
                    function => self.numeric(ir, Operation::Glsl(function), ty, arguments)?,
                }
            }
            (IAddCarry | ISubBorrow | UMulExtended | SMulExtended, _) => {
                self.pair(ir, ty, words, |x, y| lanes::compute_wide(op, x, y))?
            }
            (SDot | UDot | SUDot, &[x, y, _]) => self.evaluate(ir, op, ty, &[x, y])?,
            _ => self.numeric(ir, Operation::Core(op), ty, words)?,
        };
        (ir.is_const(result) && ir.type_of(result) == ty).then_some(result)
    }

    /// The value of `inst` with these operands, of which some are unknown, if one constant decides it, as a zero
    /// factor does.
    pub fn absorbed(&self, ir: &mut Ir, inst: Inst, words: &[u32]) -> Option<Value> {
        let op = ir[inst].op;
        let is_float = matches!(op, Op::FMul | Op::Dot | Op::VectorTimesScalar);
        let bits = match op {
            Op::BitwiseOr | Op::LogicalOr => u64::MAX,
            Op::IMul | Op::BitwiseAnd | Op::LogicalAnd => 0,
            _ if is_float => 0,
            _ => return None,
        };
        let (result, ty) = (ir[inst].value(), ir[inst].value_type());
        let shape = Shape::of(ir, ty)?;
        let absorbs = |value: Value| {
            ir.is_const(value)
                && Constant::read(ir, value).is_some_and(|k| k.lanes().all(|k| k.bits == bits & k.scalar.mask()))
        };
        let is_allowed = !is_float || self.floats.of(ir, result, shape.scalar.width).contains(Freedoms::ZERO_ABSORBS);
        if !is_allowed || !words.iter().copied().map(Value::from_word).any(absorbs) {
            return None;
        }
        Some(Constant::from_fn(shape, |_| Some(bits))?.intern(ir, ty))
    }

    fn operands(&self, ir: &Ir, words: &[u32]) -> Option<[Constant; 4]> {
        let mut values = [Constant::UNUSED; 4];
        for (value, &word) in values.get_mut(..words.len())?.iter_mut().zip(words) {
            *value = Constant::read(ir, Value::from_word(word))?;
        }
        (!words.is_empty()).then_some(values)
    }

    fn numeric(&self, ir: &mut Ir, operation: Operation, ty: Type, words: &[u32]) -> Option<Value> {
        let (values, out) = (self.operands(ir, words)?, Shape::of(ir, ty)?);
        let result = self.floats.compute(operation, out, &values, words.len())?;
        ir.can_compute_with(out.scalar).then(|| result.intern(ir, ty))
    }

    /// A struct of two members, computed lane by lane.
    fn pair(
        &self,
        ir: &mut Ir,
        ty: Type,
        words: &[u32],
        lane: impl Fn(Number, Number) -> Option<[u64; 2]>,
    ) -> Option<Value> {
        let [x, y, ..] = self.operands(ir, words).filter(|values| !self.floats.flushes(&values[0]))?;
        let mut members = [None; 2];
        for (member, at) in members.iter_mut().zip(0..) {
            let part = ir.part_type(ty, at)?;
            let value = Constant::from_fn(Shape::of(ir, part)?, |k| Some(lane(x.lane(k), y.lane(k))?[at as usize]))?;
            *member = Some(value.intern(ir, part));
        }
        Some(ir.intern(Op::ConstantComposite, ty, members))
    }
}

impl FloatModes {
    /// Whether the device may not keep a denormal lane.
    fn flushes(&self, value: &Constant) -> bool {
        !self.of_width(value.shape.scalar.width).contains(Freedoms::KEEP_DENORMALS)
            && value.lanes().any(Number::is_denormal)
    }

    /// Whether the device may not round such values as the host does.
    fn rounds_otherwise(&self, value: &Constant) -> bool {
        value.shape.is_float() && !self.of_width(value.shape.scalar.width).contains(Freedoms::NEAREST)
    }

    /// The operation on the first `count` of `values`, unless that is left to the device.
    pub(super) fn compute(
        &self,
        operation: Operation,
        out: Shape,
        values: &[Constant; 4],
        count: usize,
    ) -> Option<Constant> {
        let result = match operation {
            Operation::Core(op) => linear::compute(op, out, values),
            Operation::Glsl(function) => glsl::compute(function, out, values),
        }?;
        let is_exact = || match operation {
            Operation::Core(op) => exact::is_exact(op, values, &result),
            Operation::Glsl(function) => exact::is_exact_function(function, values),
        };
        let any =
            |test: fn(&FloatModes, &Constant) -> bool| values[..count].iter().chain([&result]).any(|k| test(self, k));
        let only_moves = matches!(operation, Operation::Core(Op::Bitcast | Op::Select | Op::Transpose));
        (only_moves || !any(FloatModes::flushes) && (!any(FloatModes::rounds_otherwise) || is_exact()))
            .then_some(result)
    }
}
