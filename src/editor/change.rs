//! Changing and removing instructions.

use super::roles::{Role, is_hidden};
use super::{Editor, Instruction, Operand, known_op};
use crate::Result;
use crate::grammar::Op;
use crate::ir::{Id, Inst, Label, Section, Value};

impl Editor<'_> {
    /// Changes one of the [operands](Editor::operands).
    pub fn set_operand(&mut self, instruction: Instruction, index: usize, operand: Operand) -> Result<()> {
        let inst = self.editable(instruction)?;
        let mut operands = self.decode(inst);
        let Some(old) = operands.get_mut(index) else { return self.refuse(inst, &format!("has no operand {index}")) };
        *old = operand;
        self.rewrite(instruction, self.ir[inst].op.code(), &operands)
    }

    /// Changes the opcode and all operands. The result, the type, the decorations and the line stay.
    ///
    /// The new opcode must suit the place. A branch keeps its targets, but one with no merge instruction can become an
    /// `OpKill`, a return or the like.
    pub fn rewrite(&mut self, instruction: Instruction, opcode: u32, operands: &[Operand]) -> Result<()> {
        let (inst, op) = (self.editable(instruction)?, known_op(opcode)?);
        let (old, block) = (self.ir[inst].op, self.ir.block_of(inst));
        let suits_place = match (Role::of(old), Role::of(op)) {
            (Role::Code, Role::Code) => block.is_some(),
            (Role::Type, Role::Type) | (Role::Constant, Role::Constant) => true,
            (Role::Branch | Role::Exit, Role::Exit) => block.is_some_and(|block| self.ir.merge_inst(block).is_none()),
            _ => false,
        };
        if op != old && !(suits_place && op.has_result() == old.has_result()) {
            return self.refuse(inst, &format!("cannot become an {op}"));
        }
        let words = self.encode_code(op, self.ir[inst].ty(), operands, self.ir.function_of(inst))?;
        match (Role::of(op), block) {
            (Role::Branch | Role::Merge, _) if !targets(op, operands).eq(targets(op, &self.decode(inst))) => {
                return self.refuse(inst, "must keep its targets");
            }
            (Role::Exit, Some(block)) => self.leave_successors(block),
            _ => {}
        }
        self.ir.rewrite(inst, op, &words);
        self.note_change(inst);
        Ok(())
    }

    /// Takes `block` out of the phis of the blocks that it branches to.
    fn leave_successors(&mut self, block: Label) {
        let phis: Vec<Inst> = self.ir.successors(block).flat_map(|successor| self.ir.phis(successor)).collect();
        phis.into_iter().for_each(|phi| self.ir.retain_incoming(phi, |from| from != block));
    }

    /// Changes the result type, of this instruction alone.
    pub fn set_type(&mut self, instruction: Instruction, ty: Instruction) -> Result<()> {
        let (inst, ty) = (self.editable(instruction)?, self.ty(ty)?);
        // A constant's type says how many words it has.
        self.encode(self.ir[inst].op, Some(ty), &self.decode(inst), self.ir.function_of(inst))?;
        self.ir.set_type(inst, ty);
        self.note_change(inst);
        Ok(())
    }

    /// Removes an instruction or a whole function, with its names and decorations. Nothing may still use it, though
    /// an entry point may list a variable. Terminators, merge instructions and parameters cannot go.
    pub fn remove(&mut self, instruction: Instruction) -> Result<()> {
        let inst = self.editable(instruction)?;
        let (op, result) = (self.ir[inst].op, self.ir[inst].result());
        if matches!(Role::of(op), Role::Merge | Role::Branch | Role::Exit) || op == Op::FunctionParameter {
            return self.refuse(inst, "cannot be removed");
        }
        if let Some(user) = result.and_then(|id| self.lasting_user(id)) {
            let user = if is_hidden(self.ir, user) { "debug information".into() } else { self.describe(user) };
            return self.refuse(inst, &format!("is still used by {user}"));
        }
        if let Some(variable) = result.filter(|&id| op.is_variable() && self.ir.is_global(id)) {
            for entry in self.ir.entry_points().collect::<Vec<_>>() {
                let others: Vec<Value> = self.ir.interface(entry).filter(|&other| other != variable).collect();
                self.ir.set_interface(entry, &others);
            }
        }
        match result.and_then(|id| self.ir.function(id)) {
            Some(func) => self.ir.remove_function(func),
            None => self.ir.remove(inst),
        }
        Ok(())
    }

    /// A user that would neither go with `id`, nor be mended.
    fn lasting_user(&self, id: Id) -> Option<Inst> {
        let (ir, def) = (&*self.ir, self.ir.def(id));
        let is_data = ir.block_of(def).is_some() || ir[def].op.is_variable() || ir[def].op == Op::Function;
        self.all_users(id).into_iter().find(|&user| {
            let goes_too = user == def || ir.function(id).is_some_and(|func| ir.function_of(user) == Some(func));
            let is_mended = is_data && is_hidden(ir, user)
                || ir[user].op.group_target_words().is_some()
                || ir[def].op.is_variable() && ir.is_in(user, Section::EntryPoints);
            !goes_too && !is_mended
        })
    }
}

/// The ids among the operands of a branch or a merge instruction, without a condition or a selector.
fn targets(op: Op, operands: &[Operand]) -> impl Iterator<Item = Instruction> {
    operands.iter().skip(matches!(op, Op::BranchConditional | Op::Switch).into()).filter_map(Operand::id)
}
