//! From constant operands to a constant result.

use super::aggregates::FEW_PARTS;
use super::float_mode::{KEEP_DENORMALS, NEAREST, ZERO_ABSORBS};
use super::site::is_understood;
use super::value::{MAX_LANES, Number, Shape, Value};
use super::{Folder, exact, glsl, lanes, linear, rules_for};
use crate::binary::Definitions;
use crate::grammar::{ExtSet, Glsl, Op};
use crate::ir::{Id, Inst, Ir};

#[derive(Clone, Copy)]
enum Operation {
    Core(Op),
    Glsl(u32),
}

impl Folder {
    /// The constant that an instruction with these operands gives: ids of constants, and literals where it has them.
    /// `None` if one is not known, the result is undefined, or the module cannot hold it.
    pub fn evaluate(&self, ir: &mut Ir, op: Op, ty: Id, args: &[u32]) -> Option<Id> {
        use Op::*;
        let index = |ir: &Ir, vector: Id, index: Id| ir.const_u32(index).filter(|_| ir.is_const(vector));
        let result = match (op, args) {
            (CopyObject, &[x]) => x,
            (CompositeExtract, &[x, ref path @ ..]) => extract(ir, x, path)?,
            (CompositeInsert, &[object, x, ref path @ ..]) => insert(ir, object, x, path)?,
            (VectorExtractDynamic, &[x, at]) => extract(ir, x, &[index(ir, x, at)?])?,
            (VectorInsertDynamic, &[x, object, at]) => insert(ir, object, x, &[index(ir, x, at)?])?,
            (VectorShuffle, &[x, y, ref picks @ ..]) => shuffle(ir, ty, [x, y], picks)?,
            (CompositeConstruct, _) => construct(ir, ty, args)?,
            (Select, &[condition, x, y]) if let Some(bits) = ir.const_bits(condition) => [y, x][usize::from(bits != 0)],
            (ExtInst, &[set, number, ref args @ ..]) if ir.ext_set(set) == Some(ExtSet::Glsl) => match number {
                Glsl::ModfStruct | Glsl::FrexpStruct => {
                    self.pair(ir, ty, args, |x, _| glsl::compute_pair(number, x))?
                }
                _ => self.numeric(ir, Operation::Glsl(number), ty, args)?,
            },
            (IAddCarry | ISubBorrow | UMulExtended | SMulExtended, _) => {
                self.pair(ir, ty, args, |x, y| lanes::compute_wide(op, x, y))?
            }
            (SDot | UDot | SUDot, &[x, y, _]) => self.evaluate(ir, op, ty, &[x, y])?,
            _ => self.numeric(ir, Operation::Core(op), ty, args)?,
        };
        (ir.is_const(result) && ir.type_of(result) == ty).then_some(result)
    }

    /// Whether [`Folder::evaluate`] may stand for this instruction, decorations and all.
    #[inline]
    pub fn can_evaluate(ir: &Ir, inst: Inst) -> bool {
        let data = &ir[inst];
        data.ty != 0 && rules_for(data.op).is_some() && is_understood(ir, data.result) && !ir.is_continued(inst)
    }

    /// The value of `inst` with these operands, of which some are unknown, if one constant decides it, as a zero factor does.
    pub fn absorbed(&self, ir: &mut Ir, inst: Inst, args: &[u32]) -> Option<Id> {
        use Op::*;
        let (op, ty) = (ir[inst].op, ir[inst].ty);
        let is_float = matches!(op, FMul | Dot | VectorTimesScalar);
        let bits = match op {
            BitwiseOr | LogicalOr => u64::MAX,
            IMul | BitwiseAnd | LogicalAnd => 0,
            _ if is_float => 0,
            _ => return None,
        };
        let shape = Shape::of(ir, ty)?;
        let absorbs = |id: Id| Value::read(ir, id).is_some_and(|k| k.lanes().all(|k| k.bits == bits & k.scalar.mask()));
        let is_allowed =
            !is_float || self.floats.of(ir, ir[inst].result, shape.scalar.width) & ZERO_ABSORBS == ZERO_ABSORBS;
        if !is_allowed || !args.iter().any(|&id| ir.is_const(id) && absorbs(id)) {
            return None;
        }
        Some(Value::from_fn(shape, |_| Some(bits))?.intern(ir, ty))
    }

    fn operands(&self, ir: &Ir, args: &[Id]) -> Option<[Value; 4]> {
        let mut values = [Value::NONE; 4];
        for (value, &id) in values.get_mut(..args.len())?.iter_mut().zip(args) {
            *value = Value::read(ir, id)?;
        }
        (!args.is_empty()).then_some(values)
    }

    /// Whether the device may not keep a denormal lane.
    fn flushes(&self, value: &Value) -> bool {
        self.floats.of_width(value.shape.scalar.width) & KEEP_DENORMALS == 0 && value.lanes().any(Number::is_denormal)
    }

    /// Whether the device may not round such values as the host does.
    fn rounds_otherwise(&self, value: &Value) -> bool {
        value.shape.is_float() && self.floats.of_width(value.shape.scalar.width) & NEAREST == 0
    }

    fn numeric(&self, ir: &mut Ir, operation: Operation, ty: Id, args: &[Id]) -> Option<Id> {
        let (values, out) = (self.operands(ir, args)?, Shape::of(ir, ty)?);
        let result = match operation {
            Operation::Core(op) => linear::compute(op, out, &values),
            Operation::Glsl(number) => glsl::compute(number, out, &values),
        }?;
        let is_exact = || match operation {
            Operation::Core(op) => exact::is_exact(op, &values, &result),
            Operation::Glsl(number) => exact::is_exact_function(number, &values),
        };
        let any =
            |test: fn(&Folder, &Value) -> bool| values[..args.len()].iter().chain([&result]).any(|k| test(self, k));
        let only_moves = matches!(operation, Operation::Core(Op::Bitcast | Op::Select | Op::Transpose));
        if !only_moves && (any(Folder::flushes) || any(Folder::rounds_otherwise) && !is_exact()) {
            return None;
        }
        ir.can_compute_with(out.scalar).then(|| result.intern(ir, ty))
    }

    /// A struct of two members, computed lane by lane.
    fn pair(&self, ir: &mut Ir, ty: Id, args: &[Id], lane: impl Fn(Number, Number) -> Option<[u64; 2]>) -> Option<Id> {
        let [x, y, ..] = self.operands(ir, args).filter(|values| !self.flushes(&values[0]))?;
        let mut members = [0; 2];
        for (member, at) in members.iter_mut().zip(0..) {
            let part = ir.part_type(ty, at);
            let value = Value::from_fn(Shape::of(ir, part)?, |k| Some(lane(x.lane(k), y.lane(k))?[at as usize]))?;
            *member = value.intern(ir, part);
        }
        Some(ir.intern(Op::ConstantComposite, ty, &members))
    }
}

/// The part of a constant or an `OpUndef` at the end of a path.
pub fn extract(ir: &mut Ir, composite: Id, path: &[u32]) -> Option<Id> {
    path.iter().try_fold(composite, |id, &index| {
        let is_inside = ir.part_count(ir.type_of(id)).is_none_or(|count| index < count);
        if is_inside { ir.const_part(id, index) } else { None }
    })
}

/// `None` for a large composite, of which each insert would make a new copy.
fn parts(ir: &mut Ir, composite: Id) -> Option<Vec<Id>> {
    let count = ir.part_count(ir.type_of(composite)).filter(|&count| count <= FEW_PARTS)?;
    (0..count).map(|index| ir.const_part(composite, index)).collect()
}

fn insert(ir: &mut Ir, object: Id, composite: Id, path: &[u32]) -> Option<Id> {
    let (mut levels, mut old) = (Vec::new(), composite);
    for &index in path {
        let level = parts(ir, old)?;
        let inner = *level.get(index as usize)?;
        levels.push((ir.type_of(old), level, index as usize));
        old = inner;
    }
    if ir.type_of(old) != ir.type_of(object) {
        return None;
    }
    levels.into_iter().rev().try_fold(object, |part, (ty, mut level, index)| {
        level[index] = part;
        compose(ir, ty, &level)
    })
}

fn shuffle(ir: &mut Ir, ty: Id, [x, y]: [Id; 2], picks: &[u32]) -> Option<Id> {
    let (mut lanes, first) = ([0; MAX_LANES], ir.lanes(ir.type_of(x)).1);
    let lanes = lanes.get_mut(..picks.len())?;
    for (lane, &pick) in lanes.iter_mut().zip(picks) {
        *lane = match pick {
            u32::MAX => ir.undef(ir.part_type(ty, 0)),
            _ if pick < first => extract(ir, x, &[pick])?,
            _ => extract(ir, y, &[pick - first])?,
        };
    }
    compose(ir, ty, lanes)
}

fn construct(ir: &mut Ir, ty: Id, args: &[Id]) -> Option<Id> {
    if ir.op_of(ty) != Op::TypeVector || ir.part_count(ty) == Some(args.len() as u32) {
        return compose(ir, ty, args);
    }
    let mut lanes = Vec::new();
    for &arg in args.iter().take(MAX_LANES) {
        if ir.op_of(ir.type_of(arg)) == Op::TypeVector { lanes.extend(parts(ir, arg)?) } else { lanes.push(arg) }
    }
    compose(ir, ty, &lanes)
}

/// A composite constant with one constituent for each part. Some may be undefined.
fn compose(ir: &mut Ir, ty: Id, parts: &[Id]) -> Option<Id> {
    let is_undefined = |id: Id| ir.op_of(id) == Op::Undef && ir.is_global(id);
    let fits = |(&id, at): (&Id, u32)| (ir.is_const(id) || is_undefined(id)) && ir.type_of(id) == ir.part_type(ty, at);
    let is_whole = ir.part_count(ty) == Some(parts.len() as u32) && parts.iter().zip(0..).all(fits);
    is_whole.then(|| if parts.is_empty() { ir.null(ty) } else { ir.intern(Op::ConstantComposite, ty, parts) })
}
