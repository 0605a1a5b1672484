//! Placing, changing and removing instructions.

use super::{
    Data, Decoration, Field, Handle, Id, Input, Inst, Ir, Loc, Marks, Operand, Operands, Section, Slot, Type, Value,
    attached, is_head, shapes_cfg,
};
use crate::binary::{Definitions, Shape, classify};
use crate::error::{Error, ErrorKind};
use crate::grammar::{ExtSet, Kind, Op};

/// A word count has 16 bits, and covers the opcode, the type and the result too.
const MAX_WORDS: usize = 0xFFFF - 3;

impl Definitions for Ir {
    fn type_of(&self, id: u32) -> u32 {
        self[self.def(Id(id))].ty
    }

    fn number_type(&self, ty: u32) -> Option<(Op, u32)> {
        let def = self.def(Id(ty));
        // Read from the pool alone: `adopt_words` has taken the kinds when it asks.
        Some((self[def].op, *self.words(def).first()?)).filter(|(op, _)| matches!(op, Op::TypeInt | Op::TypeFloat))
    }

    fn ext_set(&self, import: u32) -> Option<ExtSet> {
        self.imports.iter().find(|&&(id, _)| id.0 == import).map(|&(_, set)| set)
    }
}

impl Ir {
    /// An id with no definition yet. Passing the maximum bound fails the pass when it ends.
    #[inline]
    pub fn fresh_id<H: Handle>(&mut self) -> H {
        self.ids.push(Slot::EMPTY);
        H::from_id(Id(self.ids.len() as u32 - 1))
    }

    #[cold]
    pub(super) fn fail(&mut self, message: String) {
        self.fault.get_or_insert_with(|| Error::new(ErrorKind::Internal, message));
    }

    /// In a debug build, an edit that makes no sense is a bug of its pass. An invalid module can cause any such edit,
    /// which then does nothing.
    #[inline]
    #[track_caller]
    pub(super) fn expect(&self, holds: bool, rule: &str) {
        debug_assert!(holds || self.input != Input::Validated, "a pass broke a rule of the IR: {rule}");
    }

    /// Makes the words from `start` to the end of the pool an instruction's operands, with the kinds that the grammar
    /// gives them. Gives their span.
    fn adopt_words(&mut self, op: Op, ty: u32, start: usize) -> (u32, u16) {
        let count = self.pool.len() - start;
        if count > MAX_WORDS {
            self.pool.truncate(start);
            self.fail(format!("{op} would need {count} operands, more than an instruction can hold"));
            return (0, 0);
        }
        if op == Op::CompositeConstruct && self.is_struct_or_array(Type(ty)) {
            self.seen.builds_aggregate = Some(true);
        }
        self.kinds.resize(self.pool.len(), Kind::IdRef);
        let (shape, words) = (Shape::of(op), &self.pool[start..]);
        self.seen.note(op, words.first().copied().unwrap_or(0));
        let mut is_plain = shape.is_plain(shape.head() + count);
        for ((kind, &shaped), &word) in self.kinds[start..].iter_mut().zip(&shape.kinds[shape.head()..]).zip(words) {
            *kind = shaped;
            is_plain &= word != 0 || !shaped.is_id();
        }
        if !is_plain {
            let mut kinds = std::mem::take(&mut self.kinds);
            if let Err(error) = classify(self, op, ty, &self.pool[start..], &mut kinds[start..]) {
                kinds[start..].fill(Kind::LiteralInteger);
                self.fail(format!("the module is invalid, and gave a malformed instruction: {error}"));
            }
            self.kinds = kinds;
        }
        (start as u32, count as u16)
    }

    #[inline]
    fn push_inst(&mut self, data: Data) -> Inst {
        let inst = Inst(self.insts.len() as u32);
        self.insts.push(Data { prev: Inst::NONE, next: Inst::NONE, owner: 0, ..data });
        if let Some(slot) = self.ids.get_mut(data.result as usize).filter(|_| data.result != 0) {
            (slot.def, slot.alias) = (inst, 0);
        }
        inst
    }

    /// An instruction that is in no list yet. Its operands are the end of the pool, from `start` on.
    #[inline]
    pub(super) fn create(&mut self, op: Op, ty: Option<Type>, result: Option<Id>, start: usize, loc: Loc) -> Inst {
        let (ty, result) = (ty.map_or(0, |ty| ty.0), result.map_or(0, |id| id.0));
        let (start, len) = self.adopt_words(op, ty, start);
        self.push_inst(Data { op, len, ty, result, loc, start, prev: Inst::NONE, next: Inst::NONE, owner: 0 })
    }

    /// An unplaced copy that defines `result`, with the location and the decorations. The name stays with the original,
    /// as SPIRV-Cross may declare both values in one scope.
    #[inline]
    pub fn duplicate(&mut self, inst: Inst, result: Option<Id>) -> Inst {
        let (data, span, start) = (self[inst], self.span(inst), self.pool.len() as u32);
        self.expect(data.result().is_some() == result.is_some(), "a copy has a result just if the original does");
        self.pool.extend_from_within(span.clone());
        self.kinds.extend_from_within(span);
        let copy = self.push_inst(Data { result: result.map_or(0, |id| id.0), start, ..data });
        if let Some(result) = result.filter(|_| !self.result_marks(inst).is_empty()) {
            self.copy_attached(Id(data.result), result, |ir, inst| ir.as_decoration(inst).is_some());
        }
        copy
    }

    /// Places an instruction before `anchor`. Before a label means at the end of its block.
    #[inline]
    pub fn move_before(&mut self, inst: Inst, anchor: Inst) {
        self.expect(self.is_placed(anchor), "an anchor is in the module");
        if inst != anchor && self.is_placed(anchor) {
            self.unlink(inst);
            self.link(inst, self[anchor].prev, self.head_of(anchor));
        }
    }

    /// Places an instruction after `anchor`. After a label means at the start of its block.
    #[inline]
    pub fn move_after(&mut self, inst: Inst, anchor: Inst) {
        self.expect(self.is_placed(anchor), "an anchor is in the module");
        if inst != anchor && self.is_placed(anchor) {
            self.unlink(inst);
            self.link(inst, anchor, self.head_of(anchor));
        }
    }

    pub fn move_to_section(&mut self, inst: Inst, section: Section) {
        let is_new = !self.is_placed(inst);
        self.move_before(inst, section.head());
        if is_new && attached::is_attached(self[inst].op) {
            self.attach(inst);
            if let Some(decoration) = self.as_decoration(inst).map(|d| d.decoration) {
                self.caches.note_decoration(decoration);
            }
        }
        self.pending.global_order |= !is_new && section == Section::Globals;
    }

    #[inline]
    fn head_of(&self, inst: Inst) -> Inst {
        if inst.0 <= Section::COUNT as u32 || is_head(self[inst].op) { inst } else { Inst(self[inst].owner) }
    }

    #[inline]
    pub(super) fn link(&mut self, inst: Inst, prev: Inst, head: Inst) {
        let next = std::mem::replace(&mut self.data_mut(prev).next, inst);
        self.data_mut(next).prev = inst;
        let data = self.data_mut(inst);
        (data.prev, data.next, data.owner) = (prev, next, head.0);
        self.note_edit(inst);
    }

    /// Leaves `next` as it is, so that a cursor on the instruction can go on.
    #[inline]
    pub(super) fn unlink(&mut self, inst: Inst) {
        let Data { prev, next, .. } = self[inst];
        if prev != Inst::NONE {
            self.note_edit(inst);
            self.data_mut(prev).next = next;
            self.data_mut(next).prev = prev;
            self.data_mut(inst).prev = Inst::NONE;
        }
    }

    #[inline]
    fn note_edit(&mut self, inst: Inst) {
        self.edits += 1;
        if shapes_cfg(self[inst].op)
            && let Some(func) = self.function_of(inst)
        {
            self.note_cfg_edit(func);
        }
    }

    fn note_content_edit(&mut self, inst: Inst) {
        self.note_edit(inst);
        if self[inst].op.is_variable() || self[inst].op == Op::EntryPoint {
            self.caches.drop_memory();
        }
        if self.is_in(inst, Section::Globals) {
            self.caches.drop_memory();
            self.pending.global_order = true;
            self.reintern(inst);
        }
    }

    /// Takes an instruction out, with its result's names and decorations, unless it is out already. For a label or a function, see
    /// [`Ir::remove_block`] and [`Ir::remove_function`].
    #[inline]
    pub fn remove(&mut self, inst: Inst) {
        let op = self[inst].op;
        self.expect(!is_head(op), "a block or a function is removed whole");
        if !self.is_placed(inst) || is_head(op) {
            return;
        }
        if attached::is_attached(op) {
            self.detach(inst);
        } else if op == Op::ExtInstImport {
            let id = self[inst].id();
            self.imports.retain(|&(import, _)| import != id);
        }
        self.unlink(inst);
        self.bury(inst);
    }

    /// The type stays readable, for debug information that outlives the value.
    #[inline]
    pub(super) fn bury(&mut self, inst: Inst) {
        let data = self.data_mut(inst);
        (data.op, data.len) = (Op::Nop, 0);
        let result = Id(data.result);
        self.pending.removals = true;
        if self.slot(result).attached != Inst::NONE && self.def(result) == inst {
            self.remove_attached(result, |_, _| true);
        }
    }

    /// Makes every use of `old` a use of `new`, and removes the definition of `old`. `NonUniform` passes to `new`.
    #[inline]
    pub fn replace<H: Handle>(&mut self, old: H, new: H) {
        self.replace_id(old.id(), new.id());
    }

    #[inline]
    fn replace_id(&mut self, old: Id, new: Id) {
        let new = self.resolve(new);
        let is_defined = |id: Id| (1..self.bound()).contains(&id.0);
        self.expect(is_defined(old) && is_defined(new), "only an id of the module replaces another");
        if old == new || !is_defined(old) || new.0 == 0 {
            return;
        }
        debug_assert!(self.can_stand_for(old, new), "a pass replaced {old} by {new}, which has another type");
        if self.marks(old).intersects(Marks::NON_UNIFORM) {
            self.mark_non_uniform(Value(new.0));
        }
        let def = self.def(old);
        self.pending.global_aliases |= self.block_of(def).is_none() && self[def].op != Op::FunctionParameter;
        if !is_head(self[def].op) {
            self.remove(def);
        }
        self.ids[old.0 as usize].alias = new.0;
        self.pending.aliases = true;
        self.edits += 1;
    }

    /// Numbers and vectors have one type each. Passes change the other types, and so may be between two.
    fn can_stand_for(&self, old: Id, new: Id) -> bool {
        let [old, new] = [old, new].map(|id| self.resolve(Type(self[self.def(id)].ty)));
        let is_plain = |ty: Type| self.scalar(self.lanes(ty).0).is_some();
        self.input != Input::Validated || old == new || !is_plain(old) || !is_plain(new)
    }

    /// Decorates a computed value `NonUniform`. Anything else is uniform by construction.
    pub fn mark_non_uniform(&mut self, value: Value) {
        let is_computed = !self.is_global(value) && !matches!(self.op_of(value), Op::Variable | Op::Undef);
        if is_computed && !self.marks(value).intersects(Marks::NON_UNIFORM) {
            self.decorate(value, Decoration::NonUniform, ());
        }
    }

    /// Writes replacements into the operands, so that [`Ir::words`] is current.
    #[inline]
    pub fn resolve_operands(&mut self, inst: Inst) {
        if self.pending.aliases {
            self.resolve_words(self.span(inst));
        }
    }

    #[inline]
    pub(super) fn resolve_words(&mut self, span: std::ops::Range<usize>) {
        for (word, kind) in self.pool[span.clone()].iter_mut().zip(&self.kinds[span]) {
            // Few words are a replaced id, whatever their kind.
            if self.ids.get(*word as usize).unwrap_or(&Slot::EMPTY).alias != 0 && kind.is_id() {
                *word = follow_aliases(&mut self.ids, *word);
            }
        }
    }

    /// Passes each id among the operands, with replacements followed, through `map`.
    #[inline]
    pub fn map_ids(&mut self, inst: Inst, mut map: impl FnMut(Id) -> Id) {
        let mut changed = false;
        for at in self.span(inst) {
            if self.kinds[at].is_id() {
                let old = self.resolve(Id(self.pool[at]));
                self.pool[at] = map(old).0;
                changed |= self.pool[at] != old.0;
            }
        }
        if changed {
            self.note_content_edit(inst);
        }
    }

    /// Changes one operand, as in `ir.set(inst, Store::value, zero)`.
    #[inline]
    pub fn set<T: Operand>(&mut self, inst: Inst, field: Field<T>, operand: T) {
        let kind = self.kinds(inst).get(field.0);
        self.expect(kind.is_some_and(|kind| kind.is_id() || !T::IS_ID), "only an operand that is there changes");
        self.set_word(inst, field.0, operand.word());
    }

    fn set_word(&mut self, inst: Inst, position: usize, word: u32) {
        if self.words(inst).get(position).is_none_or(|&old| old == word) {
            return;
        }
        let edit = |ir: &mut Ir| {
            let at = ir[inst].start as usize + position;
            ir.pool[at] = word;
            ir.seen.note(ir[inst].op, ir.pool[at - position]);
        };
        // A decoration's value has no bearing on its id's chain, which may be long.
        let is_value = self.as_decoration(inst).is_some_and(|d| position >= d.value_field().0);
        if is_value && !self.is_in(inst, Section::FromGroups) {
            self.note_attachment_edit(inst);
            edit(self);
            self.edits += 1;
        } else {
            self.edit_content(inst, edit);
        }
    }

    pub fn set_type(&mut self, inst: Inst, ty: Type) {
        self.expect(self[inst].ty != 0, "only a value has a type");
        if self[inst].ty != ty.0 && self[inst].ty != 0 {
            // An access chain's memory is that of its base.
            if !matches!(self[inst].op, Op::AccessChain | Op::InBoundsAccessChain) && self.storage_class(ty).is_some() {
                self.caches.drop_memory();
            }
            self.edit_content(inst, |ir| ir.data_mut(inst).ty = ty.0);
        }
    }

    /// Changes the opcode and the operands, and keeps the type, the result, the decorations and the place.
    #[inline]
    pub fn rewrite(&mut self, inst: Inst, op: Op, operands: impl Operands) {
        let start = self.pool.len();
        operands.write(&mut self.pool);
        self.rewrite_from(inst, op, start);
    }

    /// The new operands are the end of the pool, from `start` on.
    fn rewrite_from(&mut self, inst: Inst, op: Op, start: usize) {
        let fits = op.has_result() == (self[inst].result != 0) && op.info().has_type == (self[inst].ty != 0);
        self.expect(fits && inst != Inst::NONE, "a rewritten instruction keeps its type and its result");
        if inst == Inst::NONE {
            return self.pool.truncate(start);
        }
        self.note_edit(inst);
        // Dropping operands cannot make a global need one that comes later.
        let mut old = self.words(inst).iter();
        let keeps_order = !self.pending.global_order
            && op == self[inst].op
            && self.pool[start..].iter().all(|word| old.any(|other| other == word));
        let (start, len) = self.adopt_words(op, self[inst].ty, start);
        self.edit_content(inst, |ir| {
            let data = ir.data_mut(inst);
            (data.op, data.start, data.len) = (op, start, len);
        });
        self.pending.global_order &= !keeps_order;
    }

    /// Drops the operand words from `len` on.
    pub fn truncate_operands(&mut self, inst: Inst, len: usize) {
        if len < self.word_count(inst) {
            self.edit_content(inst, |ir| ir.data_mut(inst).len = len as u16);
        }
    }

    /// Adds operands at the end. Each call copies those that are there, so gather many additions into one.
    pub fn push_operands(&mut self, inst: Inst, more: impl Operands) {
        let start = self.pool.len();
        self.pool.extend_from_within(self.span(inst));
        more.write(&mut self.pool);
        self.rewrite_from(inst, self[inst].op, start);
    }

    #[inline]
    fn edit_content(&mut self, inst: Inst, edit: impl FnOnce(&mut Ir)) {
        let is_attached = attached::is_attached(self[inst].op) && self.is_placed(inst);
        if is_attached {
            self.detach(inst);
        }
        edit(self);
        if is_attached {
            self.attach(inst);
        }
        self.note_content_edit(inst);
    }
}

/// Shortens the chain as it goes, so that a long one is walked once.
fn follow_aliases(ids: &mut [Slot], start: u32) -> u32 {
    let mut end = start;
    while let alias @ 1.. = ids.get(end as usize).map_or(0, |slot| slot.alias) {
        end = alias;
    }
    let mut at = start;
    while at != end {
        at = std::mem::replace(&mut ids[at as usize].alias, end);
    }
    end
}
