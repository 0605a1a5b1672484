//! Sparse conditional constant propagation. It replaces values, and leaves blocks and branches to other passes.

use super::fold::Folder;
use crate::analysis::branches::target_when;
use crate::analysis::propagate::{Fact, Facts, Propagator, Visitor};
use crate::grammar::Op;
use crate::ir::{Func, Id, Inst, Ir};

#[derive(Default)]
pub struct Ccp {
    propagator: Propagator<Id>,
    args: Vec<u32>,
    found: Vec<Id>,
}

impl Ccp {
    /// Says whether it replaced anything.
    pub fn run(&mut self, ir: &mut Ir, folder: &mut Folder, func: Func) -> bool {
        self.found.clear();
        let mut constants = Constants { folder, args: &mut self.args };
        let facts = self.propagator.run(ir, func, &mut constants);
        let results = ir.code(func).map(|inst| ir[inst].result);
        self.found.extend(results.filter(|&id| matches!(facts.of(id), Fact::Interesting(_))));
        for &id in &self.found {
            if let Fact::Interesting(constant) = facts.of(id)
                && ir.type_of(constant) == ir.type_of(id)
            {
                ir.replace(id, constant);
            }
        }
        !self.found.is_empty()
    }
}

/// A value is interesting when it is a constant, whose id is then its fact.
struct Constants<'a> {
    folder: &'a Folder,
    args: &'a mut Vec<u32>,
}

impl Constants<'_> {
    #[inline]
    fn fact(&self, ir: &Ir, facts: &Facts<Id>, id: Id) -> Fact<Id> {
        match facts.of(id) {
            Fact::NotInteresting => self.given(ir, id).unwrap_or(Fact::Varying),
            fact => fact,
        }
    }

    fn branch(&self, ir: &Ir, facts: &Facts<Id>, inst: Inst) -> Option<Id> {
        let Fact::Interesting(selector) = self.fact(ir, facts, ir.arg(inst, 0)) else { return None };
        Some(target_when(ir, inst, ir.const_bits(selector)?))
    }

    fn value(&mut self, ir: &mut Ir, facts: &Facts<Id>, inst: Inst) -> Option<Id> {
        let (op, ty) = (ir[inst].op, ir[inst].ty);
        let (mut constants, mut varying) = (0, 0);
        self.args.clear();
        for (at, kind) in ir.arg_kinds(inst).iter().enumerate() {
            let mut word = ir.arg(inst, at);
            if kind.is_id() && !(op == Op::ExtInst && at == 0) {
                match self.fact(ir, facts, word) {
                    Fact::Interesting(constant) => (word, constants) = (constant, constants + 1),
                    _ => varying += 1,
                }
            }
            self.args.push(word);
        }
        match op {
            _ if constants == 0 => None,
            Op::Select | Op::VectorShuffle => self.folder.evaluate(ir, op, ty, self.args),
            _ if varying == 0 => self.folder.evaluate(ir, op, ty, self.args),
            _ => self.folder.absorbed(ir, inst, self.args),
        }
    }
}

impl Visitor for Constants<'_> {
    type Value = Id;

    #[inline]
    fn given(&self, ir: &Ir, id: Id) -> Option<Fact<Id>> {
        let is_outside = ir.block_of(ir.def(id)) == 0;
        is_outside.then(|| if ir.is_const(id) { Fact::Interesting(id) } else { Fact::Varying })
    }

    #[inline]
    fn visit(&mut self, ir: &mut Ir, facts: &Facts<Id>, inst: Inst) -> Fact<Id> {
        match ir[inst].op {
            Op::BranchConditional | Op::Switch => self.branch(ir, facts, inst).map_or(Fact::Varying, Fact::Takes),
            _ if Folder::can_evaluate(ir, inst) => self.value(ir, facts, inst).map_or(Fact::Varying, Fact::Interesting),
            _ => Fact::Varying,
        }
    }
}
