//! What sort of instruction an opcode makes, which decides where it can stand and what can become of it.

use super::{Editor, Instruction};
use crate::Result;
use crate::grammar::{Op, Part};
use crate::ir::{Inst, Ir, Section};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// It can stand anywhere among a block's statements.
    Code,
    Phi,
    Variable,
    Merge,
    Branch,
    /// A terminator with no successor.
    Exit,
    Type,
    Constant,
    /// It has a section of its own before the types.
    Preamble,
    /// It starts or ends a function, a block, a graph or a line.
    Frame,
}

impl Role {
    pub fn of(op: Op) -> Role {
        use Op::*;
        match op {
            Phi => Role::Phi,
            SelectionMerge | LoopMerge => Role::Merge,
            Function | FunctionParameter | FunctionEnd | Label | Line | NoLine | Nop | TypeForwardPointer => {
                Role::Frame
            }
            GraphEntryPointARM | GraphARM | GraphEndARM => Role::Frame,
            _ if op.is_variable() => Role::Variable,
            _ if op.is_branch() => Role::Branch,
            _ if op.is_terminator() => Role::Exit,
            _ if op.is_type() => Role::Type,
            _ if op.is_constant() => Role::Constant,
            _ if Part::of(op).is_some() => Role::Preamble,
            _ => Role::Code,
        }
    }
}

/// Whether the instruction is left out of what the editor shows, so that a pass acts alike with and without debug
/// information.
pub(super) fn is_hidden(ir: &Ir, inst: Inst) -> bool {
    ir[inst].op == Op::Nop || ir.is_in(inst, Section::Markers) || ir.is_debug(inst)
}

impl Editor<'_> {
    /// The instruction behind a handle, if a pass may change it.
    pub(super) fn editable(&self, handle: Instruction) -> Result<Inst> {
        let inst = self.inst(handle)?;
        let op = self.ir[inst].op;
        if self.ir.attached_to(inst).is_some() {
            return self.refuse(inst, "changes only through the methods for names and decorations");
        }
        let is_fixed = match Role::of(op) {
            Role::Frame => !matches!(op, Op::Function | Op::FunctionParameter),
            _ => op.is_annotation() || op == Op::ExtInstImport || self.ir.is_in(inst, Section::Graphs),
        };
        if is_fixed || is_hidden(self.ir, inst) { self.refuse(inst, "cannot be changed") } else { Ok(inst) }
    }
}
