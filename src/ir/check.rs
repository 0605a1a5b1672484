//! The references that passes rely on, checked when validation is off.
//!
//! Every used id is defined. Outside phis, branches and calls a definition comes before its uses, so types and values
//! have no cycles. A function uses no other's values, and branches only to its own blocks. Types may still be wrong.

use std::ops::Range;

use super::load::fault;
use super::view::Call;
use super::{Data, Id, Inst, Ir, Label, Section, attached};
use crate::error::{ErrorKind, Result};
use crate::grammar::Op;

impl Ir {
    /// Instructions must still be in the order of the binary, where a function's are one run of handles.
    /// `suspects` ascend, and include each `OpFunction`.
    pub(super) fn check_references(&self, suspects: &[Inst]) -> Result<()> {
        let mut foreign = 0..0;
        for &inst in suspects {
            if self[inst].op == Op::Function {
                foreign = self.functions[0].def.0..inst.0;
            }
            self.check_closely(inst, &foreign)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn has_earlier_type(&self, inst: Inst) -> bool {
        let ty = Id(self[inst].ty);
        (ty.0 == 0) | self.op_of(ty).is_type() & (self.def(ty) < inst)
    }

    /// Whether `id` is defined before `user`, and not among the `foreign` instructions of earlier functions.
    #[inline(always)]
    fn is_in_scope(&self, id: Id, user: Inst, foreign: &Range<u32>) -> bool {
        let def = self.def(id).0;
        (def.wrapping_sub(1) < user.0 - 1) & (def.wrapping_sub(foreign.start) >= foreign.end - foreign.start)
    }

    #[inline]
    fn check_closely(&self, inst: Inst, foreign: &Range<u32>) -> Result<()> {
        let Data { op, ty, owner, .. } = self[inst];
        if !self.has_earlier_type(inst) {
            return Err(fault(ErrorKind::InvalidId, inst, format_args!("the type %{ty} of {op} is no earlier type")));
        }
        let is_own_label = |id: Id| {
            let label = &self[self.def(id)];
            label.op == Op::Label && super::shapes_cfg(op) && label.owner == self[Inst(owner)].owner
        };
        for id in self.ids(inst).filter(|&id| !is_own_label(id) && !self.is_in_scope(id, inst, foreign)) {
            self.check_rare_reference(inst, id)?;
        }
        let is_sound = match op {
            Op::Branch | Op::BranchConditional | Op::Switch => {
                self.successors(Label(self[Inst(owner)].result)).all(|target| self.op_of(target) == Op::Label)
                    && (op == Op::Branch || self.as_value(self.required(inst, 0)).is_some())
            }
            Op::SelectionMerge | Op::LoopMerge => {
                self[self.next(inst)].op.is_branch() && self.ids(inst).all(|id| self.op_of(id) == Op::Label)
            }
            Op::Phi if !self.word_count(inst).is_multiple_of(2) => false,
            Op::Phi => {
                self.incoming(inst).all(|(value, from)| self.type_of(value).0 != 0 && self.op_of(from) == Op::Label)
            }
            Op::FunctionCall => Call::at(self, inst)
                .and_then(|call| self.function(call.function))
                .is_some_and(|callee| self.params(callee).count() + 1 == self.word_count(inst)),
            _ => true,
        };
        if !is_sound {
            return Err(fault(ErrorKind::InvalidCfg, inst, format_args!("{op} is misplaced, or has wrong operands")));
        }
        Ok(())
    }

    /// A use of an id that is undefined, comes later, or is in an earlier function.
    #[inline(never)]
    fn check_rare_reference(&self, inst: Inst, id: Id) -> Result<()> {
        let (op, def) = (self[inst].op, self.def(id));
        let wrong = |why: &str| Err(fault(ErrorKind::InvalidId, inst, format_args!("{op} uses {id}, which {why}")));
        let is_description = self[inst].owner < Section::Globals as u32 && !super::is_head(op);
        match self[def].op {
            Op::Nop if attached::is_attached(op) && self.words(inst)[0] == id.0 && id.0 < self.bound() => Ok(()),
            Op::Nop => wrong("is not defined"),
            _ if is_description || self.is_in(inst, Section::Graphs) || self.is_in(inst, Section::Markers) => Ok(()),
            _ if self.block_of(inst).is_none() && self.is_non_semantic(inst) || self.is_debug(inst) => Ok(()),
            Op::Function if !op.is_type() => Ok(()),
            Op::TypePointer | Op::TypeUntypedPointerKHR if op.is_type() || op == Op::TypeForwardPointer => Ok(()),
            _ if self.function_of(def).is_some_and(|func| Some(func) != self.function_of(inst)) => {
                wrong("belongs to another function")
            }
            Op::Label if op == Op::Phi || super::shapes_cfg(op) => Ok(()),
            _ if def >= inst && op != Op::Phi => wrong("is defined later"),
            _ => Ok(()),
        }
    }
}
