//! Makes every new instruction, and decides what it inherits.
//!
//! ```text
//! let part = Builder::before(store).carrying(whole).extract(ir, ty, whole, &[index]);
//! let product = Builder::replacing(ir, sum).value(ir, Op::FMul, ty, (x, two));
//! ```
//!
//! | A new instruction that | Inherits |
//! |---|---|
//! | Stands before or after another | Its line and scope |
//! | Does part of another's work ([`Builder::replacing`]) | Also how it computes: `RelaxedPrecision`, `NoContraction` and its fast-math flags |
//! | Holds or passes on a value, or a part of it ([`Builder::carrying`]) | `NonUniform`, and unless it is an address or a handle, `RelaxedPrecision` |
//!
//! When one value takes another's place ([`Ir::replace`]), only `NonUniform` passes to it: its other users must not lose
//! precision, or gain a promise.

use super::{
    Decoration, Glsl, Handle, Id, Inst, Ir, Label, Loc, Operands, Section, SelectionControl, StorageClass, Type, Value,
};
use crate::grammar::{ExtSet, Op};

#[derive(Clone, Copy)]
enum Position {
    Before(Inst),
    After(Inst),
    StartOf(Label),
    EndOf(Label),
    EndOfSection(Section),
}

#[derive(Clone, Copy)]
enum Source {
    None,
    Computation(Id),
    Carried(Id),
}

/// Where new instructions go, and what they stand for. It does not borrow the module, so an operand can be a query.
#[derive(Clone, Copy)]
#[must_use]
pub struct Builder {
    position: Position,
    /// Without one, that of the instruction in `position`, if there is one.
    loc: Option<Loc>,
    source: Source,
    result: Option<Id>,
}

impl Builder {
    #[inline]
    fn new(position: Position) -> Builder {
        Builder { position, loc: None, source: Source::None, result: None }
    }

    /// Instructions come in the order in which they are made.
    #[inline]
    pub fn before(anchor: Inst) -> Builder {
        Builder::new(Position::Before(anchor))
    }

    /// Each goes right after `anchor`, and so before those made earlier.
    #[inline]
    pub fn after(anchor: Inst) -> Builder {
        Builder::new(Position::After(anchor))
    }

    /// Each goes right after the label, as a phi or a variable may.
    #[inline]
    pub fn at_start(block: Label) -> Builder {
        Builder::new(Position::StartOf(block))
    }

    /// For a block that has no terminator yet.
    #[inline]
    pub fn at_end(block: Label) -> Builder {
        Builder::new(Position::EndOf(block))
    }

    /// At the end of a section. For a type or a constant, see [`Ir::intern`].
    #[inline]
    pub fn in_section(section: Section) -> Builder {
        Builder::new(Position::EndOfSection(section))
    }

    /// Before `inst`, for instructions that do some or all of its arithmetic.
    #[inline]
    pub fn replacing(ir: &Ir, inst: Inst) -> Builder {
        Builder { source: ir[inst].result().map_or(Source::None, Source::Computation), ..Builder::before(inst) }
    }

    /// For a variable, a phi, a copy, a part or an address that stands for `source`. A function stands for its result.
    #[inline]
    pub fn carrying(self, source: impl Into<Id>) -> Builder {
        Builder { source: Source::Carried(source.into()), ..self }
    }

    #[inline]
    pub fn located(self, loc: Loc) -> Builder {
        Builder { loc: Some(loc), ..self }
    }

    /// For one instruction, whose result came from [`Ir::fresh_id`].
    #[inline]
    pub fn defining(self, result: impl Into<Id>) -> Builder {
        Builder { result: Some(result.into()), ..self }
    }

    /// Any instruction. It gets a result if its opcode has one.
    #[inline]
    pub fn inst(self, ir: &mut Ir, op: Op, ty: Option<Type>, operands: impl Operands) -> Inst {
        let start = ir.pool.len();
        operands.write(&mut ir.pool);
        self.finish(ir, op, ty, start)
    }

    /// The operands are the end of the pool, from `start` on.
    #[inline(never)]
    pub(super) fn finish(&self, ir: &mut Ir, op: Op, ty: Option<Type>, start: usize) -> Inst {
        ir.expect(op.info().has_type == ty.is_some(), "an instruction has a type just if its opcode does");
        let loc = self.loc.unwrap_or_else(|| match self.position {
            Position::Before(anchor) | Position::After(anchor) => ir[anchor].loc,
            _ => Loc::default(),
        });
        let result = self.result.or_else(|| op.has_result().then(|| ir.fresh_id()));
        let inst = ir.create(op, ty, result, start, loc);
        match self.position {
            Position::Before(anchor) => ir.move_before(inst, anchor),
            Position::After(anchor) => ir.move_after(inst, anchor),
            Position::StartOf(block) => ir.move_after(inst, ir.label_inst(block)),
            Position::EndOf(block) => ir.move_before(inst, ir.label_inst(block)),
            Position::EndOfSection(section) => ir.move_to_section(inst, section),
        }
        match (self.source, result) {
            (Source::Computation(source), Some(result)) => ir.copy_decorations(source, result, |decoration| {
                matches!(
                    decoration,
                    Decoration::RelaxedPrecision | Decoration::NoContraction | Decoration::FPFastMathMode
                )
            }),
            (Source::Carried(source), Some(result)) => ir.carry(source, Value::from_id(result)),
            _ => {}
        }
        inst
    }

    /// An instruction that computes a value.
    #[inline]
    pub fn value(self, ir: &mut Ir, op: Op, ty: Type, operands: impl Operands) -> Value {
        let inst = self.inst(ir, op, Some(ty), operands);
        ir[inst].value()
    }

    /// An instruction that has no type.
    #[inline]
    pub fn effect(self, ir: &mut Ir, op: Op, operands: impl Operands) -> Inst {
        self.inst(ir, op, None, operands)
    }

    /// A type with an identity of its own, such as a struct that will be decorated.
    pub fn new_type(ir: &mut Ir, op: Op, operands: impl Operands) -> Type {
        let inst = Builder::in_section(Section::Globals).effect(ir, op, operands);
        Type(ir[inst].result)
    }

    #[inline]
    pub fn variable(self, ir: &mut Ir, class: StorageClass, pointee: Type) -> Value {
        let ty = ir.pointer_type(class, pointee);
        self.value(ir, Op::Variable, ty, class)
    }

    #[inline]
    pub fn load(self, ir: &mut Ir, ty: Type, pointer: Value) -> Value {
        self.value(ir, Op::Load, ty, pointer)
    }

    #[inline]
    pub fn store(self, ir: &mut Ir, pointer: Value, value: Value) -> Inst {
        self.effect(ir, Op::Store, (pointer, value))
    }

    /// `ty` is the type of the pointer.
    #[inline]
    pub fn chain(self, ir: &mut Ir, ty: Type, base: Value, indexes: &[Value]) -> Value {
        self.value(ir, Op::AccessChain, ty, (base, indexes))
    }

    #[inline]
    pub fn extract(self, ir: &mut Ir, ty: Type, composite: Value, path: &[u32]) -> Value {
        self.value(ir, Op::CompositeExtract, ty, (composite, path))
    }

    #[inline]
    pub fn construct(self, ir: &mut Ir, ty: Type, parts: &[Value]) -> Value {
        self.value(ir, Op::CompositeConstruct, ty, parts)
    }

    #[inline]
    pub fn phi(self, ir: &mut Ir, ty: Type, incoming: &[(Value, Label)]) -> Value {
        self.value(ir, Op::Phi, ty, incoming)
    }

    pub fn glsl(self, ir: &mut Ir, function: Glsl, ty: Type, operands: &[Value]) -> Value {
        let import = ir.import(ExtSet::Glsl);
        self.value(ir, Op::ExtInst, ty, (import, function, operands))
    }

    #[inline]
    pub fn branch(self, ir: &mut Ir, target: Label) -> Inst {
        self.effect(ir, Op::Branch, target)
    }

    #[inline]
    pub fn selection_merge(self, ir: &mut Ir, merge: Label) -> Inst {
        self.effect(ir, Op::SelectionMerge, (merge, SelectionControl::empty()))
    }
}

impl Ir {
    /// What [`Builder::carrying`] gives a new instruction, for one that an edit has made to stand for `source`.
    #[inline]
    pub fn carry(&mut self, source: impl Into<Id>, carrier: Value) {
        let source = source.into();
        if !self.marks(source).is_empty() {
            let ty = self.type_of(carrier);
            let is_data = self.op_of(carrier).is_variable() || self.storage_class(ty).is_none() && !self.is_handle(ty);
            self.copy_decorations(source, carrier, |decoration| {
                decoration == Decoration::NonUniform || decoration == Decoration::RelaxedPrecision && is_data
            });
        }
    }
}
