//! Walking the module, and reading instructions. Each list is a copy, so a pass can edit as it goes through one.

use super::roles::is_hidden;
use super::{Editor, Instruction, Operand, known_op};
use crate::Result;
use crate::ir::{Id, Inst, Operand as _};

impl Editor<'_> {
    fn shown(&self, insts: impl IntoIterator<Item = Inst>) -> Vec<Instruction> {
        insts.into_iter().filter(|&inst| !is_hidden(self.ir, inst)).map(|inst| self.handle(inst)).collect()
    }

    /// Every instruction that has this opcode, in the module's order: its entry points, variables, stores and so on.
    pub fn find(&self, opcode: u32) -> Result<Vec<Instruction>> {
        let op = known_op(opcode)?;
        Ok(self.shown(self.ir.module_insts().filter(|&inst| self.ir[inst].op == op)))
    }

    /// The `OpFunction` of each function.
    pub fn functions(&self) -> Vec<Instruction> {
        self.shown(self.ir.functions().map(|func| self.ir.function_def(func)))
    }

    /// A function's parameters.
    pub fn parameters(&self, function: Instruction) -> Result<Vec<Instruction>> {
        Ok(self.shown(self.ir.params(self.func(function)?)))
    }

    /// The `OpLabel` of each of a function's blocks. The entry is first. After this pass has changed control flow,
    /// the rest are in any order.
    pub fn blocks(&self, function: Instruction) -> Result<Vec<Instruction>> {
        Ok(self.ir.blocks(self.func(function)?).map(|block| self.handle_of(block)).collect())
    }

    /// A block's instructions, from after its label to its terminator.
    pub fn instructions(&self, block: Instruction) -> Result<Vec<Instruction>> {
        Ok(self.shown(self.ir.insts(self.label(block)?)))
    }

    /// The block that holds an instruction, if one does.
    pub fn block_of(&self, instruction: Instruction) -> Result<Option<Instruction>> {
        Ok(self.ir.block_of(self.inst(instruction)?).map(|block| self.handle_of(block)))
    }

    /// The function that holds an instruction, if one does.
    pub fn function_of(&self, instruction: Instruction) -> Result<Option<Instruction>> {
        Ok(self.ir.function_of(self.inst(instruction)?).map(|func| self.handle(self.ir.function_def(func))))
    }

    /// The instruction whose result has this number, if there is one.
    pub fn definition(&self, id: u32) -> Option<Instruction> {
        let def = self.ir.def(Id::from_word(id));
        (!is_hidden(self.ir, def)).then(|| self.handle(def))
    }

    /// The instructions that have this one's result as an operand or as their type, each once. Its own names and
    /// decorations are not among them.
    pub fn users(&self, instruction: Instruction) -> Result<Vec<Instruction>> {
        let users = self.ir[self.inst(instruction)?].result().map_or_else(Vec::new, |id| self.all_users(id));
        Ok(self.shown(users.into_iter().filter(|&user| self.ir[user].op.group_target_words().is_none())))
    }

    /// An instruction's opcode.
    pub fn opcode(&self, instruction: Instruction) -> Result<u32> {
        Ok(self.ir[self.inst(instruction)?].op.code())
    }

    /// The number of an instruction's result, if it has one.
    pub fn id(&self, instruction: Instruction) -> Result<Option<u32>> {
        Ok(self.ir[self.inst(instruction)?].result().map(Id::word))
    }

    /// An instruction's result type, if it has one.
    pub fn type_of(&self, instruction: Instruction) -> Result<Option<Instruction>> {
        Ok(self.ir[self.inst(instruction)?].ty().map(|ty| self.handle_of(ty)))
    }

    /// The operands after the result type and the result.
    pub fn operands(&self, instruction: Instruction) -> Result<Vec<Operand>> {
        Ok(self.decode(self.inst(instruction)?))
    }

    /// One of the [operands](Editor::operands).
    pub fn operand_at(&self, instruction: Instruction, index: usize) -> Result<Operand> {
        let inst = self.inst(instruction)?;
        let operand = self.decode(inst).into_iter().nth(index);
        operand.map_or_else(|| self.refuse(inst, &format!("has no operand {index}")), Ok)
    }

    /// The bits of a scalar constant, zero above its width. `None` for anything else, specialization constants included.
    pub fn constant_bits(&self, instruction: Instruction) -> Result<Option<u64>> {
        let value = self.ir[self.inst(instruction)?].result().and_then(|id| self.ir.as_value(id));
        Ok(value.and_then(|value| self.ir.const_bits(value)))
    }
}
