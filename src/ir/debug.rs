//! Extended instructions, and among them those that describe source code.
//!
//! `OpenCL.DebugInfo.100` and `NonSemantic.Shader.DebugInfo.100` number their common instructions alike, so the
//! constants of `ShaderDebugInfo` serve both. They differ in numbers: literals in the first, constants in the second.

use super::{Id, Inst, Ir, Section};
use crate::binary::Definitions;
use crate::grammar::{ExtSet, Op, ShaderDebugInfo};

impl Ir {
    /// The set and the number of an extended instruction. Its own operands start at [`Ir::arg`] 2.
    #[inline]
    pub fn ext(&self, inst: Inst) -> Option<(ExtSet, u32)> {
        match self.args(inst) {
            &[import, number, ..] if self[inst].op.is_ext_inst() => Some((self.ext_set(self.resolve(import))?, number)),
            _ => None,
        }
    }

    /// The number of a `GLSL.std.450` instruction.
    #[inline]
    pub fn glsl(&self, inst: Inst) -> Option<u32> {
        self.ext(inst).filter(|&(set, _)| set == ExtSet::Glsl).map(|(_, number)| number)
    }

    /// The number of an instruction of either set of debug information.
    #[inline]
    pub fn debug_op(&self, inst: Inst) -> Option<u32> {
        let known = |set: ExtSet| matches!(set, ExtSet::ShaderDebugInfo | ExtSet::ClDebugInfo);
        self.ext(inst).filter(|&(set, _)| known(set)).map(|(_, number)| number)
    }

    /// Whether the instruction only describes the source. It must never keep code alive or sway a decision.
    #[inline]
    pub fn is_debug(&self, inst: Inst) -> bool {
        self[inst].op.is_ext_inst() && self.debug_op(inst).is_some()
    }

    #[inline]
    pub fn is_non_semantic(&self, inst: Inst) -> bool {
        self.ext(inst).is_some_and(|(set, _)| set.is_non_semantic())
    }

    /// Whether the instruction mentions ids without computing with them, so that they may change or go.
    pub fn only_describes(&self, inst: Inst) -> bool {
        self.is_in(inst, Section::EntryPoints)
            || self.is_in(inst, Section::Annotations)
            || self.is_debug(inst)
            || self.is_non_semantic(inst)
    }

    /// Whether the module imports a set for which [`Ir::is_debug`] holds.
    pub fn has_debug_info(&self) -> bool {
        self.imports.iter().any(|&(_, set)| matches!(set, ExtSet::ShaderDebugInfo | ExtSet::ClDebugInfo))
    }

    /// A number as an operand of the debug set `import`.
    pub fn debug_number(&mut self, import: Id, value: u32) -> u32 {
        if self.ext_set(import) == Some(ExtSet::ShaderDebugInfo) { self.uint(value) } else { value }
    }

    /// The number that an operand of a debug instruction stands for.
    pub fn debug_number_at(&self, inst: Inst, index: usize) -> Option<u32> {
        let word = self.arg(inst, index);
        if self.arg_kinds(inst).get(index)?.is_id() { self.const_u32(word) } else { Some(word) }
    }

    /// A new global instruction of the debug set `import`.
    pub fn add_debug(&mut self, import: Id, number: u32, operands: &[u32]) -> Id {
        let void = self.void_type();
        let inst = self.add(Section::Globals, Op::ExtInst, void, &[&[import, number], operands].concat());
        self[inst].result
    }

    /// As [`Ir::add_debug`], unless the module has the same one. It walks the globals, so keep the answer.
    pub fn shared_debug(&mut self, import: Id, number: u32, operands: &[u32]) -> Id {
        let (void, args) = (self.void_type(), [&[import, number], operands].concat());
        let found = self.section(Section::Globals).find(|&inst| self.has_content(inst, Op::ExtInst, void, &args));
        found.map(|inst| self[inst].result).unwrap_or_else(|| self.add_debug(import, number, operands))
    }

    /// Whether the instruction says that a source variable lives behind the pointer that is its operand 3:
    /// a `DebugDeclare`, or a `DebugValue` whose expression is one `Deref`.
    pub fn is_debug_declare(&self, inst: Inst) -> bool {
        match self.debug_op(inst) {
            Some(ShaderDebugInfo::DebugDeclare) => true,
            Some(ShaderDebugInfo::DebugValue) => {
                let expression = self.def(self.arg(inst, 4));
                let operation = self.def(self.arg(expression, 2));
                self.arg_count(expression) == 3
                    && self.debug_number_at(operation, 2) == Some(crate::grammar::ShaderDebugOperation::Deref)
            }
            _ => false,
        }
    }
}
