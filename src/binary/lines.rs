//! The source line that a module gives for each instruction.

use std::ops::Range;

use super::{Definitions, Id, Inst, Module, decode_string};
use crate::grammar::ShaderDebugInfo::{DebugLine, DebugNoLine};
use crate::grammar::{ExtSet, Op};

/// For each instruction, the place of the `OpLine` or `DebugLine` that covers it.
pub struct Lines(Vec<Option<u32>>);

impl Lines {
    pub fn new(module: &Module) -> Lines {
        let mut current = None;
        let step = |inst: &Inst| {
            match (inst.op, module.shader_debug_op(inst)) {
                (Op::Line, _) | (_, Some(DebugLine)) => current = Some(inst.index),
                (Op::NoLine, _) | (_, Some(DebugNoLine)) => current = None,
                (op, _) if op.is_terminator() => return current.take(),
                _ => {}
            }
            current
        };
        Lines(module.insts.iter().map(step).collect())
    }

    /// The file and the line of the first of these instructions that has one.
    pub fn first(&self, module: &Module, insts: Range<usize>) -> Option<(String, u32)> {
        let marker = &module.insts[self.0[insts].iter().find_map(|&line| line)? as usize];
        match (marker.op, module.args(marker)) {
            (Op::Line, &[file, line, ..]) => Some((module.string(file)?, line)),
            (_, &[_, _, source, line, ..]) => {
                let file = *module.args(module.def(source)?).get(2)?;
                let line = module.def(line).filter(|line| line.op == Op::Constant)?;
                Some((module.string(file)?, *module.args(line).first()?))
            }
            _ => None,
        }
    }
}

impl Module<'_> {
    /// The text of an `OpString`.
    pub fn string(&self, id: Id) -> Option<String> {
        self.def(id).filter(|inst| inst.op == Op::String).map(|inst| decode_string(self.args(inst)))
    }

    /// The instruction's number in `NonSemantic.Shader.DebugInfo`.
    pub fn shader_debug_op(&self, inst: &Inst) -> Option<u32> {
        let &[set, number, ..] = self.args(inst) else { return None };
        (inst.op.is_ext_inst() && self.ext_set(set) == Some(ExtSet::ShaderDebugInfo)).then_some(number)
    }
}
