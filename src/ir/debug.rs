//! Extended instructions, and among them those that describe source code.
//!
//! `OpenCL.DebugInfo.100` and `NonSemantic.Shader.DebugInfo.100` number their common instructions alike, so the
//! constants of `ShaderDebugInfo` serve both. They differ in numbers: literals in the first, constants in the second.

use super::view::DebugValue;
use super::{Builder, Glsl, Id, Inst, Ir, Operand, Operands, Section, ShaderDebugInfo, ShaderDebugOperation};
use crate::binary::Definitions;
use crate::grammar::{ExtSet, Op};

impl Ir {
    /// The set and the number of an extended instruction.
    #[inline]
    pub fn ext(&self, inst: Inst) -> Option<(ExtSet, u32)> {
        match self.words(inst) {
            &[import, number, ..] if self[inst].op.is_ext_inst() => {
                Some((self.ext_set(self.resolve(Id(import)).0)?, number))
            }
            _ => None,
        }
    }

    /// The function of `GLSL.std.450` that the instruction calls.
    #[inline]
    pub fn glsl(&self, inst: Inst) -> Option<Glsl> {
        self.ext(inst).filter(|&(set, _)| set == ExtSet::Glsl).map(|(_, number)| Glsl::from_word(number))
    }

    /// Which instruction it is, of either set of debug information.
    #[inline]
    pub fn debug_op(&self, inst: Inst) -> Option<ShaderDebugInfo> {
        let known = |set: ExtSet| matches!(set, ExtSet::ShaderDebugInfo | ExtSet::ClDebugInfo);
        self.ext(inst).filter(|&(set, _)| known(set)).map(|(_, number)| ShaderDebugInfo::from_word(number))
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

    /// Whether the module imports any set whose instructions mention values without keeping them alive.
    #[inline]
    pub fn has_descriptions(&self) -> bool {
        self.imports.iter().any(|&(_, set)| set.is_non_semantic() || set.is_debug_info())
    }

    /// The operand word that stands for a number in the debug set `import`.
    pub fn debug_number(&mut self, import: Id, number: u32) -> u32 {
        if self.ext_set(import.0) == Some(ExtSet::ShaderDebugInfo) { self.uint(number).0 } else { number }
    }

    /// The number that an operand of a debug instruction stands for.
    pub fn debug_number_at(&self, inst: Inst, position: usize) -> Option<u32> {
        self.operand(inst, position).map_or_else(|| self.operand(inst, position), |constant| self.const_u32(constant))
    }

    /// A new global instruction of the debug set `import`.
    pub fn add_debug(&mut self, import: Id, op: ShaderDebugInfo, operands: impl Operands) -> Id {
        let void = self.void_type();
        Builder::in_section(Section::Globals).value(self, Op::ExtInst, void, (import, op, operands)).into()
    }

    /// As [`Ir::add_debug`], unless the module has the same one. For the few that many instructions share.
    pub fn shared_debug(&mut self, import: Id, op: ShaderDebugInfo, operand: Option<u32>) -> Id {
        let (void, words) = (self.void_type(), [import.0, op.word(), operand.unwrap_or(0)]);
        let words = &words[..2 + usize::from(operand.is_some())];
        let is_same = |&inst: &Inst| self.has_content(inst, Op::ExtInst, Some(void), words);
        if let Some(known) = self.caches.shared_debug.iter().copied().find(is_same) {
            return self[known].id();
        }
        let found = self.section(Section::Globals).find(is_same).map(|inst| self[inst].id());
        let id = found.unwrap_or_else(|| self.add_debug(import, op, operand));
        self.caches.shared_debug.push(self.def(id));
        id
    }

    /// The instruction, if it says that a source variable lives behind the pointer that is its `value`: a `DebugDeclare`,
    /// or a `DebugValue` whose expression is one `Deref`.
    pub fn as_debug_declare(&self, inst: Inst) -> Option<DebugValue> {
        DebugValue::at(self, inst).filter(|described| {
            let expression = self.def(described.expression);
            let operation = || self.debug_number_at(self.def(self.required::<Id>(expression, 2)), 2);
            self.debug_op(inst) == Some(ShaderDebugInfo::DebugDeclare)
                || self.word_count(expression) == 3 && operation() == Some(ShaderDebugOperation::Deref.word())
        })
    }
}
