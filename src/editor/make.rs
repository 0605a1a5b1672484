//! Making types, constants, declarations, code and branches.

use super::roles::{Role, is_hidden};
use super::{Editor, Instruction, Operand, known_op, misuse};
use crate::Result;
use crate::edit::control::empty_loop_header;
use crate::grammar::{ExtSet, Op};
use crate::ir::{Builder, Func, Inst, Label, ScalarKind, Section, ShaderDebugInfo, must_be_unique};

/// Which side of its anchor a new instruction goes.
#[derive(Clone, Copy, PartialEq)]
enum Side {
    Before,
    After,
}

impl Editor<'_> {
    /// The undecorated type that has this opcode and these operands, made if it is missing. For a struct or an array
    /// that you will decorate, see [`Editor::add_global`].
    pub fn get_type(&mut self, opcode: u32, operands: &[Operand]) -> Result<Instruction> {
        let op = known_op(opcode)?;
        if Role::of(op) != Role::Type {
            return misuse(format!("{op} makes no type"));
        }
        let words = self.encode(op, None, operands, None)?;
        let ty = self.ir.intern_type(op, &words);
        Ok(self.handle_of(ty))
    }

    /// The integer, float or boolean constant that has these bits, made if it is missing. Bits above the type's width
    /// are ignored.
    pub fn get_constant(&mut self, ty: Instruction, bits: u64) -> Result<Instruction> {
        let ty = self.ty(ty)?;
        if self.ir.scalar(ty).is_none() {
            return self.refuse(self.ir.def(ty), "is no integer, IEEE float or boolean");
        }
        let constant = self.ir.constant(ty, bits);
        Ok(self.handle_of(constant))
    }

    /// The import of an extended instruction set, such as `GLSL.std.450`, made if it is missing.
    pub fn get_import(&mut self, name: &str) -> Result<Instruction> {
        let is_open = |set: &ExtSet| set.info().import == name && !name.ends_with('.') && !set.is_debug_info();
        let Some(set) = ExtSet::from_import(name).filter(is_open) else {
            return misuse(format!("{name:?} is no set of instructions that a pass can import"));
        };
        if set.is_non_semantic() && !self.ir.is_at_least(6) {
            self.ir.add_extension("SPV_KHR_non_semantic_info");
        }
        let import = self.ir.import(set);
        Ok(self.handle_of(import))
    }

    /// Adds an instruction outside functions, in its proper section: a capability, an extension, an entry point, an
    /// execution mode, a string, a type, a constant or a variable.
    ///
    /// It is a new one, but for a capability, an extension or a type that the module has and may not repeat.
    pub fn add_global(&mut self, opcode: u32, ty: Option<Instruction>, operands: &[Operand]) -> Result<Instruction> {
        let (op, ty) = (known_op(opcode)?, ty.map(|ty| self.ty(ty)).transpose()?);
        let section = match (op, Role::of(op)) {
            (Op::Capability, _) => Section::Capabilities,
            (Op::Extension, _) => Section::Extensions,
            (Op::EntryPoint, _) => Section::EntryPoints,
            (Op::ExecutionMode | Op::ExecutionModeId, _) => Section::ExecutionModes,
            (Op::String, _) => Section::Sources,
            (Op::Undef, _) | (_, Role::Type | Role::Constant | Role::Variable) => Section::Globals,
            _ => return misuse(format!("{op} cannot be added outside functions")),
        };
        let words = self.encode(op, ty, operands, None)?;
        if must_be_unique(op) {
            return self.get_type(opcode, operands);
        }
        let is_same = |&other: &Inst| self.ir.has_content(other, op, None, &words);
        let same =
            matches!(op, Op::Capability | Op::Extension).then(|| self.ir.section(section).find(is_same)).flatten();
        let inst = same.unwrap_or_else(|| Builder::in_section(section).inst(self.ir, op, ty, &words));
        Ok(self.handle(inst))
    }

    /// Adds an instruction before `anchor` in its block, with the anchor's line and scope.
    ///
    /// It takes the nearest place that SPIR-V allows: code goes after phis and variables and before a merge instruction,
    /// a phi at the start of the block, and a variable at the start of the function.
    pub fn insert_before(
        &mut self,
        anchor: Instruction,
        opcode: u32,
        ty: Option<Instruction>,
        operands: &[Operand],
    ) -> Result<Instruction> {
        self.insert(Side::Before, anchor, opcode, ty, operands)
    }

    /// As [`Editor::insert_before`], right after `anchor`. If that is a block, at its start.
    pub fn insert_after(
        &mut self,
        anchor: Instruction,
        opcode: u32,
        ty: Option<Instruction>,
        operands: &[Operand],
    ) -> Result<Instruction> {
        self.insert(Side::After, anchor, opcode, ty, operands)
    }

    fn insert(
        &mut self,
        side: Side,
        anchor: Instruction,
        opcode: u32,
        ty: Option<Instruction>,
        operands: &[Operand],
    ) -> Result<Instruction> {
        let (op, ty) = (known_op(opcode)?, ty.map(|ty| self.ty(ty)).transpose()?);
        let (anchor, block, func) = self.anchor(anchor, side)?;
        let place = self.place_beside(anchor, block, side);
        let loc = self.ir[if self.ir[anchor].op == Op::Label { place } else { anchor }].loc;
        let builder = match Role::of(op) {
            Role::Code => Builder::before(place).located(loc),
            Role::Phi => Builder::at_start(block),
            Role::Variable => Builder::at_start(self.ir.entry_block(func)),
            _ => return misuse(format!("{op} cannot be inserted into a block")),
        };
        let words = self.encode_code(op, ty, operands, Some(func))?;
        let inst = builder.inst(self.ir, op, ty, &words);
        Ok(self.handle(inst))
    }

    /// Adds `if (condition) {}` before `anchor`, which splits its block. Gives the branch that ends the empty body:
    /// insert before it, or [rewrite](Editor::rewrite) it into an `OpKill` or a return.
    pub fn insert_if(&mut self, anchor: Instruction, condition: Instruction) -> Result<Instruction> {
        let (mut anchor, mut block, func) = self.anchor(anchor, Side::Before)?;
        let condition = self.inst(condition)?;
        self.check_reach(condition, Op::BranchConditional, Some(func))?;
        let ty = self.ir[condition].ty().and_then(|ty| self.ir.scalar(ty));
        if ty.is_none_or(|scalar| scalar.kind != ScalarKind::Bool) {
            return self.refuse(condition, "is no boolean");
        }
        let (condition, loc) = (self.ir[condition].value(), self.ir[anchor].loc);

        // Back edges lead to a loop's header, so its `OpLoopMerge` cannot move to the second half.
        if self.ir.loop_merge(block).is_some() {
            let place = self.place_beside(anchor, block, Side::Before);
            anchor = if self.ir[place].op == Op::LoopMerge { self.ir.terminator(block) } else { place };
            let rest = empty_loop_header(self.ir, func, block);
            block = self.ir.block_of(anchor).unwrap_or(rest);
        }
        let after = self.ir.split_block(self.place_beside(anchor, block, Side::Before));
        let body = self.ir.add_block(func);
        let end = Builder::at_end(body).located(loc).branch(self.ir, after);
        let merge = Builder::at_end(block).located(loc).selection_merge(self.ir, after);
        Builder::at_end(block).located(loc).effect(self.ir, Op::BranchConditional, (condition, body, after));

        // This one must stay in the function's first block.
        let is_definition = |&inst: &Inst| self.ir.debug_op(inst) == Some(ShaderDebugInfo::DebugFunctionDefinition);
        let definition = self.ir.insts(after).take_while(|_| self.ir.has_debug_info()).find(is_definition);
        if let Some(definition) = definition {
            self.ir.move_before(definition, merge);
        }
        Ok(self.handle(end))
    }

    /// An instruction that has room on that side, with its block and its function.
    fn anchor(&self, handle: Instruction, side: Side) -> Result<(Inst, Label, Func)> {
        let inst = self.inst(handle)?;
        let Some((block, func)) = self.ir.block_of(inst).zip(self.ir.function_of(inst)) else {
            return self.refuse(inst, "is in no block");
        };
        match (side, Role::of(self.ir[inst].op)) {
            (Side::Before, Role::Frame) => self.refuse(inst, "starts its block, so nothing can come before it"),
            (Side::After, Role::Merge | Role::Branch | Role::Exit) => {
                self.refuse(inst, "ends its block, so nothing can come after it")
            }
            _ if is_hidden(self.ir, inst) => self.refuse(inst, "is debug information"),
            _ => Ok((inst, block, func)),
        }
    }

    /// The instruction before which code goes, to be as near to `anchor` as it can.
    fn place_beside(&self, anchor: Inst, block: Label, side: Side) -> Inst {
        match (Role::of(self.ir[anchor].op), side) {
            (Role::Frame | Role::Phi | Role::Variable, _) => self.ir.body_start(block),
            (Role::Merge | Role::Branch | Role::Exit, _) => self.ir.body_end(block),
            (_, Side::Before) => anchor,
            (_, Side::After) => self.ir.next(anchor),
        }
    }
}
