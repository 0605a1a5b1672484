//! Sparse conditional constant propagation. It replaces values, and leaves blocks and branches to other passes.

use super::fold::Folder;
use crate::analysis::branches::target_when;
use crate::analysis::propagate::{Fact, Facts, Propagator, Visitor};
use crate::grammar::Op;
use crate::ir::view::{Choice, Extended};
use crate::ir::{Func, Inst, Ir, Label, Operand, Value};

#[derive(Default)]
pub struct Ccp {
    propagator: Propagator<Value>,
    words: Vec<u32>,
    /// Each value that is constant, with that constant.
    found: Vec<(Value, Value)>,
}

impl Ccp {
    /// Says whether it replaced anything.
    pub fn run(&mut self, ir: &mut Ir, folder: &Folder, func: Func) -> bool {
        self.found.clear();
        let mut constants = Constants { folder, words: &mut self.words };
        let facts = self.propagator.run(ir, func, &mut constants);
        self.found.extend(ir.code(func).filter_map(|inst| match facts.of(ir[inst].result()?) {
            Fact::Interesting(constant) => Some((ir[inst].value(), constant)),
            _ => None,
        }));
        for &(value, constant) in &self.found {
            if ir.type_of(constant) == ir.type_of(value) {
                ir.replace(value, constant);
            }
        }
        !self.found.is_empty()
    }
}

/// False if [`Ccp::run`] would find nothing. The first constant that it finds has to come from the module's own.
pub fn may_find_constant(ir: &Ir) -> bool {
    ir.scan_code(Folder::has_rules).any(|inst| {
        let op = ir[inst].op;
        let operands = ir.words_from(inst, if op == Op::ExtInst { Extended::number.position() + 1 } else { 0 });
        let is_const = |at: usize| operands.get(at).is_some_and(|&word| ir.is_const(Value::from_word(word)));
        (is_const(0) | is_const(1) | (op == Op::Phi)) && may_be_constant(ir, inst)
    })
}

#[inline(never)]
fn may_be_constant(ir: &Ir, inst: Inst) -> bool {
    let mut values = ir.values(inst);
    match ir[inst].op {
        Op::Phi | Op::VectorShuffle | Op::BitwiseOr | Op::LogicalOr | Op::LogicalAnd => {
            values.any(|value| ir.is_const(value))
        }
        Op::Select => values.next().is_some_and(|condition| ir.is_const(condition)),
        Op::FMul | Op::IMul | Op::BitwiseAnd | Op::Dot | Op::VectorTimesScalar => {
            let may_be_zero = |value: Value| ir.is_const(value) && ir.const_bits(value).is_none_or(|bits| bits == 0);
            values.clone().any(may_be_zero) || values.all(|value| ir.is_const(value))
        }
        _ => values.all(|value| ir.is_const(value)),
    }
}

/// A value is interesting when it is a constant, which is then its fact.
struct Constants<'a> {
    folder: &'a Folder,
    /// An instruction's operands, with constants in place of the values that are known.
    words: &'a mut Vec<u32>,
}

impl Constants<'_> {
    #[inline]
    fn fact(&self, ir: &Ir, facts: &Facts<Value>, value: Value) -> Fact<Value> {
        match facts.of(value) {
            Fact::NotInteresting => self.given(ir, value).unwrap_or(Fact::Varying),
            fact => fact,
        }
    }

    fn branch(&self, ir: &Ir, facts: &Facts<Value>, choice: Choice) -> Option<Label> {
        let Fact::Interesting(selector) = self.fact(ir, facts, choice.selector) else { return None };
        target_when(ir, choice.inst, ir.const_bits(selector)?)
    }

    fn value(&mut self, ir: &mut Ir, facts: &Facts<Value>, inst: Inst) -> Option<Value> {
        let (op, ty) = (ir[inst].op, ir[inst].ty()?);
        let (mut constants, mut varying) = (0, 0);
        self.words.clear();
        for (at, &word) in ir.words(inst).iter().enumerate() {
            let mut operand = ir.operand::<Value>(inst, at);
            let is_import = op == Op::ExtInst && at == Extended::import.position();
            if let Some(value) = operand.filter(|_| !is_import) {
                match self.fact(ir, facts, value) {
                    Fact::Interesting(constant) => (operand, constants) = (Some(constant), constants + 1),
                    _ => varying += 1,
                }
            }
            self.words.push(operand.map_or(word, Value::word));
        }
        match op {
            _ if constants == 0 => None,
            Op::Select | Op::VectorShuffle => self.folder.evaluate(ir, op, ty, self.words),
            _ if varying == 0 => self.folder.evaluate(ir, op, ty, self.words),
            _ => self.folder.absorbed(ir, inst, self.words),
        }
    }
}

impl Visitor for Constants<'_> {
    type Known = Value;

    #[inline]
    fn given(&self, ir: &Ir, value: Value) -> Option<Fact<Value>> {
        let is_outside = ir.block_of(ir.def(value)).is_none();
        is_outside.then(|| if ir.is_const(value) { Fact::Interesting(value) } else { Fact::Varying })
    }

    #[inline]
    fn visit(&mut self, ir: &mut Ir, facts: &Facts<Value>, inst: Inst) -> Fact<Value> {
        match Choice::at(ir, inst) {
            Some(choice) => self.branch(ir, facts, choice).map_or(Fact::Varying, Fact::Takes),
            _ if Folder::can_evaluate(ir, inst) => self.value(ir, facts, inst).map_or(Fact::Varying, Fact::Interesting),
            _ => Fact::Varying,
        }
    }
}
