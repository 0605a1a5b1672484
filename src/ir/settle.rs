//! What every pass would otherwise have to do for itself: it runs after each, and does only what edits have left.

use super::view::DebugValue;
use super::{Field, Id, Inst, Ir, Pending, Section, ShaderDebugInfo, Type};
use crate::error::Result;
use crate::grammar::Op;
use crate::support::tables::Key;

impl Ir {
    /// Writes replacements into all operands, mends what mentions a removed id without computing with it, and puts
    /// globals and blocks in a valid order. Fails if an edit could not be encoded.
    pub fn settle(&mut self) -> Result<()> {
        if self.pending.global_aliases {
            self.resolve_globals();
        }
        if self.pending.removals && self.may_have([Op::DecorationGroup]) {
            self.mend_groups();
        }
        if self.pending.global_aliases {
            self.resolve_types();
            self.resolve_words(0..self.pool.len());
        } else if self.pending.aliases {
            self.resolve_words(self.code_start.1 as usize..self.pool.len());
        }
        if self.pending.removals {
            self.mend_preamble();
            if self.has_descriptions() {
                self.mend_non_semantic();
            }
        }
        if self.pending.repeated_decorations {
            self.remove_repeated_decorations();
        }
        if self.pending.global_order {
            self.order_globals();
        }
        self.pending = Pending::default();
        self.caches.drop_memory();
        for func in (0..self.functions.len() as u32).map(super::Func) {
            if self.functions[func.index()].disordered && self.blocks(func).nth(2).is_some() {
                self.cfg(func);
            }
        }
        self.take_fault()
    }

    /// All that is left to do after a pass that has changed nothing.
    #[inline]
    pub fn take_fault(&mut self) -> Result<()> {
        if self.fault.is_some() { self.fault.take().map_or(Ok(()), Err) } else { Ok(()) }
    }

    /// Their order and their place in the table of interned ones may change with their operands, and a type may become a repeat.
    #[inline(never)]
    fn resolve_globals(&mut self) {
        let mut cursor = self.section_cursor(Section::Globals);
        while let Some(inst) = cursor.next(self) {
            let mut operands = self.words(inst).iter().zip(self.kinds(inst));
            if operands.any(|(&word, kind)| kind.is_id() && self.slot(Id(word)).alias != 0) {
                self.resolve_operands(inst);
                self.reintern(inst);
                self.pending.global_order = true;
                if super::intern::must_be_unique(self[inst].op) {
                    let words = self.words(inst).to_vec();
                    if let Some(first) = self.find_interned(self[inst].op, None, &words) {
                        self.replace(self[inst].id(), first);
                    }
                }
            }
        }
    }

    #[inline(never)]
    pub(super) fn resolve_types(&mut self) {
        for inst in (0..self.insts.len() as u32).map(Inst) {
            let ty = Type(self[inst].ty);
            if self.slot(ty.into()).alias != 0 {
                self.set_type(inst, self.resolve(ty));
            }
        }
    }

    fn mend_preamble(&mut self) {
        let mut entries = self.section_cursor(Section::EntryPoints);
        while let Some(inst) = entries.next(self) {
            if self.ids(inst).any(|id| !self.exists(id)) {
                self.drop_missing_operands(inst, 1);
            }
        }
        if self.may_have([Op::DecorateId, Op::MemberDecorateIdEXT]) {
            self.mend_decorations();
        }
    }

    #[cold]
    fn mend_decorations(&mut self) {
        let mut cursor = self.section_cursor(Section::Annotations);
        while let Some(inst) = cursor.next(self) {
            let takes_ids = matches!(self[inst].op, Op::DecorateId | Op::MemberDecorateIdEXT);
            if takes_ids && self.ids(inst).any(|id| !self.exists(id)) {
                self.remove(inst);
            }
        }
    }

    /// A replaced id leaves its groups, as it loses its own decorations. So this comes before aliases are written out.
    #[cold]
    fn mend_groups(&mut self) {
        let mut cursor = self.section_cursor(Section::Annotations);
        while let Some(inst) = cursor.next(self) {
            if let Some(width) = self[inst].op.group_target_words() {
                self.drop_missing_operands(inst, width);
            }
        }
    }

    /// Drops each removed id, with the `width - 1` words after it.
    #[inline(never)]
    fn drop_missing_operands(&mut self, inst: Inst, width: usize) {
        let (mut kept, mut at) = (Vec::with_capacity(self.word_count(inst)), 0);
        while let Some(&word) = self.words(inst).get(at) {
            let is_missing = self.kinds(inst)[at].is_id() && !self.exists(Id(word));
            kept.extend((!is_missing).then_some(word));
            at += if is_missing { width } else { 1 };
        }
        if kept.len() <= 1 {
            self.remove(inst);
        } else if kept.len() < self.word_count(inst) {
            self.rewrite(inst, self[inst].op, &kept);
        }
    }

    /// A non-semantic instruction goes when something that it uses has gone, and so on through its own users.
    /// Descriptions of the source stay, and say that the thing is missing.
    #[inline(never)]
    fn mend_non_semantic(&mut self) {
        let mut again = true;
        while std::mem::take(&mut again) {
            for inst in (0..self.insts.len() as u32).map(Inst) {
                if self[inst].op.is_ext_inst() && self.is_placed(inst) {
                    again |= self.mend_extended(inst);
                }
            }
        }
    }

    /// Says whether it removed something that others may use.
    fn mend_extended(&mut self, inst: Inst) -> bool {
        let (op, described) = (self.debug_op(inst), DebugValue::at(self, inst).map(|described| described.value));
        // A parameter may have been replaced by any pointer, which `DebugDeclare` cannot take.
        let is_variable = |op: Op| op.is_variable() || op == Op::FunctionParameter;
        if op == Some(ShaderDebugInfo::DebugDeclare) && !described.is_some_and(|value| is_variable(self.op_of(value))) {
            self.remove(inst);
        }
        if self.ids(inst).all(|id| self.exists(id)) {
            return false;
        }
        if let Some(value) = described.filter(|_| op == Some(ShaderDebugInfo::DebugValue))
            && self.ids(inst).all(|id| id == value || self.exists(id))
            && self.can_be_undefined(self.type_of(value))
        {
            let undef = self.undef(self.type_of(value));
            self.set(inst, DebugValue::value, undef);
        } else if op.is_some() && self.is_in(inst, Section::Globals) {
            let none = self.shared_debug(self.required(inst, 0), ShaderDebugInfo::DebugInfoNone, None);
            for at in 2..self.word_count(inst) {
                if self.operand::<Id>(inst, at).is_some_and(|id| !self.exists(id)) {
                    self.set(inst, Field::at(at), none);
                }
            }
        } else if op.is_some() || self.is_non_semantic(inst) {
            self.remove(inst);
            return op.is_none();
        }
        false
    }

    pub fn can_be_undefined(&self, ty: Type) -> bool {
        self.scalar(ty).is_some() || self.part_count(ty).is_some()
    }

    /// Moves each global up to just before the first that needs it, and leaves the rest in order.
    #[inline(never)]
    fn order_globals(&mut self) {
        let original: Vec<Inst> = self.section(Section::Globals).collect();
        let mut entered = vec![false; self.insts.len()];
        let mut stack: Vec<(Inst, usize)> = Vec::new();
        let mut declared_forward = rustc_hash::FxHashSet::default();
        for root in original {
            if self[root].op == Op::TypeForwardPointer {
                declared_forward.insert(self.required::<Id>(root, 0));
            }
            if !std::mem::replace(&mut entered[root.0 as usize], true) {
                stack.push((root, 0));
            }
            // Step 0 is the type, and step `n + 1` is operand `n`.
            while let Some(&mut (inst, ref mut step)) = stack.last_mut() {
                let at = std::mem::replace(step, *step + 1);
                let needed = match at.checked_sub(1) {
                    None => Id(self[inst].ty),
                    Some(at) if at >= self.word_count(inst) || self[inst].op == Op::TypeForwardPointer => {
                        stack.pop();
                        self.move_before(inst, Section::Globals.head());
                        continue;
                    }
                    Some(at) if self.kinds(inst)[at].is_id() => self.required(inst, at),
                    Some(_) => continue,
                };
                let def = self.def(needed);
                if self.is_global(needed) && !entered[def.0 as usize] && !self.may_precede(inst, def) {
                    if self[inst].op.is_type() && declared_forward.contains(&needed) {
                        continue;
                    }
                    entered[def.0 as usize] = true;
                    stack.push((def, 0));
                }
            }
        }
    }

    /// Whether the input already had this forward reference between descriptions, which may be part of a cycle.
    fn may_precede(&self, user: Inst, def: Inst) -> bool {
        self[def].op.is_ext_inst()
            && self.debug_op(def) != Some(ShaderDebugInfo::DebugInfoNone)
            && (self[user].op == Op::ExtInstWithForwardRefsKHR
                || self.debug_op(user) == Some(ShaderDebugInfo::DebugTypeComposite) && self.is_member(def))
    }

    fn is_member(&self, inst: Inst) -> bool {
        use ShaderDebugInfo as Debug;
        matches!(self.debug_op(inst), Some(Debug::DebugTypeMember | Debug::DebugFunction | Debug::DebugTypeInheritance))
    }
}
