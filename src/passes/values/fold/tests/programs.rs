//! Random well-typed expressions. They draw on few values, so that the patterns of the rules come up often.

use super::super::constant::{Constant, Shape};
use super::GLSL;
use crate::grammar::ExtSet;
use crate::grammar::Op::{self, *};
use crate::ir::{Builder, Glsl, Inst, Ir, Operand, Operands, ScalarKind, Signedness, StorageClass, Type, Value};

pub struct Programs<'a> {
    pub ir: &'a mut Ir,
    pub random: fastrand::Rng,
    /// The bits that numbers are drawn from.
    pub numbers: &'a [u64],
    pub scalar: Type,
    /// Loads, which stand for unknown values.
    pub inputs: Vec<Value>,
    /// What the current expression can use again.
    pub recent: Vec<Value>,
    pub end: Inst,
    /// Chooses the instructions that the current expression favours.
    pub theme: usize,
}

impl Programs<'_> {
    pub fn below(&mut self, limit: usize) -> usize {
        self.random.usize(..limit)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// Scalars, vectors, booleans, an array and a struct.
    pub fn any_type(&mut self) -> Type {
        let (boolean, len) = (self.ir.bool_type(), self.pick(&[1, 1, 1, 2, 3, 4]));
        match self.below(8) {
            0 | 1 => self.ir.vector_type(boolean, len),
            2 => self.aggregate(),
            _ => self.ir.vector_type(self.scalar, len),
        }
    }

    fn aggregate(&mut self) -> Type {
        let (pair, three) = (self.ir.vector_type(self.scalar, 2), self.ir.uint(3));
        let array = self.ir.intern_type(TypeArray, (self.scalar, three));
        let record = self.ir.intern_type(TypeStruct, [self.scalar, pair, array]);
        self.pick(&[array, record])
    }

    pub fn constant(&mut self, ty: Type) -> Value {
        let Some(shape) = Shape::of(self.ir, ty) else {
            let types: Vec<Type> =
                (0..self.ir.part_count(ty).unwrap()).map(|at| self.ir.part_type(ty, at).unwrap()).collect();
            let parts: Vec<Value> = types.into_iter().map(|part| self.constant(part)).collect();
            return self.ir.intern(ConstantComposite, ty, &parts);
        };
        let numbers = if shape.scalar.kind == ScalarKind::Bool { &[0, 1] } else { self.numbers };
        let (splat, is_splat) = (self.pick(numbers), self.below(3) > 0);
        let value = Constant::from_fn(shape, |_| Some(if is_splat { splat } else { self.pick(numbers) }));
        if self.below(16) == 0 { self.ir.null(ty) } else { value.unwrap().intern(self.ir, ty) }
    }

    fn emit(&mut self, op: Op, ty: Type, operands: impl Operands) -> Value {
        let id = Builder::before(self.end).value(self.ir, op, ty, operands);
        self.recent.push(id);
        id
    }

    fn leaf(&mut self, ty: Type) -> Value {
        let of_type =
            |ir: &Ir, ids: &[Value]| ids.iter().copied().filter(|&id| ir.type_of(id) == ty).collect::<Vec<_>>();
        let (recent, inputs) = (of_type(self.ir, &self.recent), of_type(self.ir, &self.inputs));
        match self.below(5) {
            0 | 1 => self.constant(ty),
            2 if !recent.is_empty() => self.pick(&recent),
            _ if inputs.len() >= 2 => self.pick(&inputs),
            _ => {
                let entry = self.ir.entry_block(self.ir.bodies()[0]);
                let variable = Builder::at_start(entry).variable(self.ir, StorageClass::Function, ty);
                let input = Builder::before(self.end).load(self.ir, ty, variable);
                self.inputs.push(input);
                input
            }
        }
    }

    /// An instruction whose operands have these types, after any literals in `head`, and before those in `tail`.
    fn apply(&mut self, op: Op, ty: Type, depth: u32, (head, types, tail): (&[u32], &[Type], &[u32])) -> Value {
        let operands: Vec<Value> = types.iter().map(|&ty| self.operand(ty, depth)).collect();
        self.emit(op, ty, (head, &operands, tail))
    }

    fn operand(&mut self, ty: Type, depth: u32) -> Value {
        if depth == 0 || self.below(3) == 0 { self.leaf(ty) } else { self.expression(ty, depth - 1) }
    }

    pub fn expression(&mut self, ty: Type, depth: u32) -> Value {
        let moves_parts = self.below(10) < if self.theme.is_multiple_of(5) { 9 } else { 1 };
        match Shape::of(self.ir, ty).map(|shape| shape.scalar.kind) {
            _ if self.below(10) == 0 => {
                let (boolean, len) = (self.ir.bool_type(), self.ir.lanes(ty).1);
                let condition = self.ir.vector_type(boolean, len);
                self.apply(Select, ty, depth, (&[], &[condition, ty, ty], &[]))
            }
            None => self.composite(ty, depth),
            Some(_) if moves_parts => self.composite(ty, depth),
            Some(ScalarKind::Bool) => self.condition(ty, depth),
            Some(ScalarKind::Float) => self.float(ty, depth),
            Some(kind) => self.integer(ty, kind, depth),
        }
    }

    /// One of the instructions that this program favours.
    fn favourite<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[(self.theme + self.below(4)) % choices.len()]
    }

    #[rustfmt::skip]
    fn integer(&mut self, ty: Type, kind: ScalarKind, depth: u32) -> Value {
        const OPS: [Op; 21] = [
            IAdd, ISub, SNegate, IMul, SDiv, SNegate, SRem, SMod, UDiv, UMod, ExtInst, ExtInst, Bitcast, Not,
            BitwiseXor, BitwiseOr, BitwiseAnd, ShiftLeftLogical, ShiftRightLogical, ShiftRightArithmetic, BitwiseAnd,
        ];
        let Shape { scalar, rows, .. } = Shape::of(self.ir, ty).unwrap();
        let opposite = if kind == ScalarKind::Unsigned { Signedness::Signed } else { Signedness::Unsigned };
        let twin = self.ir.int_type(scalar.width, opposite);
        let twin = self.ir.vector_type(twin, rows as u32);
        let other = self.pick(&[ty, ty, ty, ty, twin]);
        match self.favourite(&OPS) {
            UDiv | UMod if kind == ScalarKind::Signed => self.leaf(ty),
            op @ (UDiv | UMod) => self.apply(op, ty, depth, (&[], &[ty, ty], &[])),
            op @ (SNegate | Not | Bitcast) => self.apply(op, ty, depth, (&[], &[other], &[])),
            ExtInst => self.call(ty, depth, &[
                Glsl::UMin, Glsl::UMax, Glsl::UClamp, Glsl::SMin, Glsl::SMax, Glsl::SClamp, Glsl::SAbs,
            ]),
            op => self.apply(op, ty, depth, (&[], &[other, ty], &[])),
        }
    }

    fn float(&mut self, ty: Type, depth: u32) -> Value {
        const OPS: [Op; 12] =
            [FAdd, FSub, FNegate, FMul, FDiv, FNegate, VectorTimesScalar, FAdd, FMul, Dot, ExtInst, ExtInst];
        let (component, len) = self.ir.lanes(ty);
        let pair = self.ir.vector_type(component, 2);
        match self.favourite(&OPS) {
            FNegate => self.apply(FNegate, ty, depth, (&[], &[ty], &[])),
            VectorTimesScalar | Dot if len > 1 => {
                self.apply(VectorTimesScalar, ty, depth, (&[], &[ty, component], &[]))
            }
            VectorTimesScalar | Dot => self.apply(Dot, ty, depth, (&[], &[pair, pair], &[])),
            ExtInst => self.call(
                ty,
                depth,
                &[
                    Glsl::FMin,
                    Glsl::FMax,
                    Glsl::FClamp,
                    Glsl::NMin,
                    Glsl::NMax,
                    Glsl::NClamp,
                    Glsl::FMix,
                    Glsl::Fma,
                    Glsl::FAbs,
                    Glsl::FSign,
                    Glsl::Floor,
                    Glsl::Trunc,
                ],
            ),
            op => self.apply(op, ty, depth, (&[], &[ty, ty], &[])),
        }
    }

    fn call(&mut self, ty: Type, depth: u32, functions: &[Glsl]) -> Value {
        let number = functions[(self.theme / 32 + self.below(3)) % functions.len()].word();
        let count = ExtSet::Glsl.instruction(number).unwrap().operands.len();
        self.apply(ExtInst, ty, depth, (&[GLSL, number], &[ty; 3][..count], &[]))
    }

    fn condition(&mut self, ty: Type, depth: u32) -> Value {
        let is_float = self.ir.scalar(self.scalar).unwrap().kind == ScalarKind::Float;
        // Each family of comparisons is a run of opcodes.
        let (first, last) = if is_float { (FOrdEqual, FUnordGreaterThanEqual) } else { (IEqual, SLessThanEqual) };
        let compare =
            Op::from_code(first.code() + self.below((last.code() - first.code() + 1) as usize) as u32).unwrap();
        let numbers = self.ir.vector_type(self.scalar, self.ir.lanes(ty).1);
        match self.pick(&[LogicalNot, LogicalAnd, LogicalOr, LogicalEqual, LogicalNotEqual, Nop, Nop, Nop]) {
            LogicalNot => self.apply(LogicalNot, ty, depth, (&[], &[ty], &[])),
            Nop => self.apply(compare, ty, depth, (&[], &[numbers, numbers], &[])),
            op => self.apply(op, ty, depth, (&[], &[ty, ty], &[])),
        }
    }

    /// A path into `ty`, and the type at its end.
    fn path(&mut self, mut ty: Type) -> (Vec<u32>, Type) {
        let mut path = Vec::new();
        while let Some(count) = self.ir.part_count(ty).filter(|_| path.is_empty() || self.below(3) > 0) {
            path.push(self.below(count as usize) as u32);
            ty = self.ir.part_type(ty, path[path.len() - 1]).unwrap();
        }
        (path, ty)
    }

    fn vector_of(&mut self, component: Type) -> Type {
        let len = self.pick(&[2, 3, 4, 4]);
        self.ir.vector_type(component, len)
    }

    fn composite(&mut self, ty: Type, depth: u32) -> Value {
        let (component, len) = self.ir.lanes(ty);
        let Some(count) = self.ir.part_count(ty).filter(|_| self.below(5) > 0) else {
            let whole =
                if self.ir.scalar(ty).is_some() && self.below(3) > 0 { self.vector_of(ty) } else { self.aggregate() };
            let found = (0..8).map(|_| self.path(whole)).find(|&(_, end)| end == ty);
            let Some((path, _)) = found else { return self.leaf(ty) };
            return self.apply(CompositeExtract, ty, depth, (&[], &[whole], &path));
        };
        match self.below(4) {
            0 if len > 1 => {
                let sources = [self.vector_of(component), self.vector_of(component)];
                let total = sources.iter().map(|&source| self.ir.lanes(source).1 as usize).sum();
                let picks: Vec<u32> = (0..len).map(|_| self.below(total) as u32).collect();
                self.apply(VectorShuffle, ty, depth, (&[], &sources, &picks))
            }
            0 | 1 => {
                let (path, part) = self.path(ty);
                self.apply(CompositeInsert, ty, depth, (&[], &[part, ty], &path))
            }
            2 if len > 2 => {
                let mut parts = [self.ir.vector_type(component, len - 1), component];
                parts.rotate_left(self.below(2));
                self.apply(CompositeConstruct, ty, depth, (&[], &parts, &[]))
            }
            _ => {
                let (source, mut parts) = (self.operand(ty, depth), Vec::new());
                for at in 0..count {
                    let (part, is_kept) = (self.ir.part_type(ty, at).unwrap(), self.below(3) > 0);
                    let id = if is_kept {
                        self.emit(CompositeExtract, part, (source, at))
                    } else {
                        self.operand(part, depth)
                    };
                    parts.push(id);
                }
                self.emit(CompositeConstruct, ty, &parts)
            }
        }
    }
}
