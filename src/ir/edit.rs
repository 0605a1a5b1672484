//! Making, placing, changing and removing instructions.

use super::{Data, Id, Inst, Ir, Loc, Marks, Section, Slot, attached, is_head, shapes_cfg};
use crate::binary::{Definitions, Shape, classify};
use crate::error::{Error, ErrorKind};
use crate::grammar::{Decoration, ExtSet, Kind, Op};

/// A word count has 16 bits, and covers the opcode, the type and the result too.
const MAX_ARGS: usize = 0xFFFF - 3;

impl Definitions for Ir {
    fn type_of(&self, id: Id) -> Id {
        Ir::type_of(self, id)
    }

    fn number_type(&self, ty: Id) -> Option<(Op, u32)> {
        let op = self.op_of(ty);
        // Read from the pool alone: `store_args` has taken the kinds when it asks.
        Some((op, *self.args(self.def(ty)).first()?)).filter(|_| matches!(op, Op::TypeInt | Op::TypeFloat))
    }

    fn ext_set(&self, import: Id) -> Option<ExtSet> {
        self.imports.iter().find(|&&(id, _)| id == import).map(|&(_, set)| set)
    }
}

impl Ir {
    /// An id with no definition yet. Passing the maximum bound fails the pass when it ends.
    #[inline]
    pub fn fresh_id(&mut self) -> Id {
        self.ids.push(Slot::EMPTY);
        self.ids.len() as Id - 1
    }

    #[cold]
    pub(super) fn fail(&mut self, message: String) {
        self.fault.get_or_insert_with(|| Error::new(ErrorKind::Internal, message));
    }

    /// Adds operands to the pool, with the kinds that the grammar gives them.
    fn store_args(&mut self, op: Op, ty: Id, args: &[u32]) -> (u32, u16) {
        if args.len() > MAX_ARGS {
            self.fail(format!("{op} would need {} operands, more than an instruction can hold", args.len()));
            return (0, 0);
        }
        let start = self.pool.len();
        self.pool.extend_from_slice(args);
        self.kinds.resize(self.pool.len(), Kind::IdRef);
        self.seen.note(op, args.first().copied().unwrap_or(0));
        let shape = Shape::of(op);
        let mut is_plain = shape.is_plain(shape.head() + args.len());
        for ((kind, &shaped), &word) in self.kinds[start..].iter_mut().zip(&shape.kinds[shape.head()..]).zip(args) {
            *kind = shaped;
            is_plain &= word != 0 || !shaped.is_id();
        }
        if !is_plain {
            let mut kinds = std::mem::take(&mut self.kinds);
            if let Err(error) = classify(self, op, ty, args, &mut kinds[start..]) {
                kinds[start..].fill(Kind::LiteralInteger);
                self.fail(format!("the module is invalid, and gave a malformed instruction: {error}"));
            }
            self.kinds = kinds;
        }
        (start as u32, args.len() as u16)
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

    /// An instruction that is in no list yet, with a fresh result if its opcode has one.
    pub fn create(&mut self, op: Op, ty: Id, args: &[u32], loc: Loc) -> Inst {
        let result = if op.has_result() { self.fresh_id() } else { 0 };
        self.create_as(result, op, ty, args, loc)
    }

    /// As [`Ir::create`], to define an id from [`Ir::fresh_id`].
    pub fn create_as(&mut self, result: Id, op: Op, ty: Id, args: &[u32], loc: Loc) -> Inst {
        let (start, len) = self.store_args(op, ty, args);
        self.push_inst(Data { op, len, ty, result, loc, start, prev: Inst::NONE, next: Inst::NONE, owner: 0 })
    }

    /// An unplaced copy that defines `result` (0 if the opcode has none), with the decorations. The name stays with
    /// the original, as SPIRV-Cross may declare both values in one scope.
    #[inline]
    pub fn duplicate(&mut self, inst: Inst, result: Id) -> Inst {
        let (data, span, start) = (self[inst], self.span(inst), self.pool.len() as u32);
        self.pool.extend_from_within(span.clone());
        self.kinds.extend_from_within(span);
        let copy = self.push_inst(Data { result, start, ..data });
        if result != 0 && !self.marks(data.result).is_empty() {
            self.copy_attached(data.result, result, |ir, inst| ir.as_decoration(inst).is_some());
        }
        copy
    }

    /// Makes an instruction before `anchor`, at its location, and gives its result (0 if it has none).
    pub fn insert_before(&mut self, anchor: Inst, op: Op, ty: Id, args: &[u32]) -> Id {
        let inst = self.create(op, ty, args, self[anchor].loc);
        self.move_before(inst, anchor);
        self[inst].result
    }

    /// Makes an instruction after `anchor`, at its location.
    pub fn insert_after(&mut self, anchor: Inst, op: Op, ty: Id, args: &[u32]) -> Inst {
        let inst = self.create(op, ty, args, self[anchor].loc);
        self.move_after(inst, anchor);
        inst
    }

    /// Makes an instruction at the end of a section. For a type or a constant, see [`Ir::intern`].
    pub fn add(&mut self, section: Section, op: Op, ty: Id, args: &[u32]) -> Inst {
        let inst = self.create(op, ty, args, Loc::NONE);
        self.move_to_section(inst, section);
        inst
    }

    /// Places an instruction before `anchor`. Before a label means at the end of its block.
    #[inline]
    pub fn move_before(&mut self, inst: Inst, anchor: Inst) {
        if inst != anchor && self.is_placed(anchor) {
            self.unlink(inst);
            self.link(inst, self[anchor].prev, self.head_of(anchor));
        }
    }

    /// Places an instruction after `anchor`. After a label means at the start of its block.
    #[inline]
    pub fn move_after(&mut self, inst: Inst, anchor: Inst) {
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
        if self.is_in(inst, Section::Globals) {
            self.pending.global_order = true;
            self.reintern(inst);
        }
    }

    /// Takes an instruction out, with its result's names and decorations. For a label or a function, see
    /// [`Ir::remove_block`] and [`Ir::remove_function`].
    #[inline]
    pub fn remove(&mut self, inst: Inst) {
        let op = self[inst].op;
        if !self.is_placed(inst) || is_head(op) {
            return;
        }
        if attached::is_attached(op) {
            self.detach(inst);
        } else if op == Op::ExtInstImport {
            let id = self[inst].result;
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
        let result = data.result;
        self.pending.removals = true;
        if self.slot(result).attached != Inst::NONE && self.def(result) == inst {
            self.remove_attached(result, |_, _| true);
        }
    }

    /// Makes every use of `old` a use of `new`, and removes the definition of `old`. `NonUniform` passes to `new`.
    #[inline]
    pub fn replace(&mut self, old: Id, new: Id) {
        let new = self.resolve(new);
        if old == new || old == 0 || new == 0 || old >= self.bound() {
            return;
        }
        if self.marks(old).any(Marks::NON_UNIFORM) {
            self.mark_non_uniform(new);
        }
        self.pending.global_aliases |= self.block_of(self.def(old)) == 0 && self.op_of(old) != Op::FunctionParameter;
        self.remove(self.def(old));
        self.ids[old as usize].alias = new;
        self.pending.aliases = true;
        self.edits += 1;
    }

    /// Decorates a computed value `NonUniform`. Anything else is uniform by construction.
    pub fn mark_non_uniform(&mut self, id: Id) {
        let computed = !self.is_global(id) && !matches!(self.op_of(id), Op::Variable | Op::Undef);
        if computed && !self.marks(id).any(Marks::NON_UNIFORM) {
            self.decorate(id, Decoration::NonUniform, &[]);
        }
    }

    /// Writes replacements into the operands, so that [`Ir::args`] is current.
    #[inline]
    pub fn resolve_args(&mut self, inst: Inst) {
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
                let old = self.resolve(self.pool[at]);
                self.pool[at] = map(old);
                changed |= self.pool[at] != old;
            }
        }
        if changed {
            self.note_content_edit(inst);
        }
    }

    /// Changes one operand word to another of the same kind.
    pub fn set_arg(&mut self, inst: Inst, index: usize, word: u32) {
        if index >= self.arg_count(inst) || self.args(inst)[index] == word {
            return;
        }
        let edit = |ir: &mut Ir| {
            let at = ir[inst].start as usize + index;
            ir.pool[at] = word;
            ir.seen.note(ir[inst].op, ir.pool[at - index]);
        };
        // A decoration's value has no bearing on its id's chain, which may be long.
        let is_value = self.as_decoration(inst).is_some_and(|d| index + d.values.len() >= self.arg_count(inst));
        if is_value && !self.is_in(inst, Section::FromGroups) {
            edit(self);
            self.edits += 1;
        } else {
            self.edit_content(inst, edit);
        }
    }

    pub fn set_type(&mut self, inst: Inst, ty: Id) {
        if self[inst].ty != ty && self[inst].ty != 0 {
            self.edit_content(inst, |ir| ir.data_mut(inst).ty = ty);
        }
    }

    /// Changes the opcode and the operands, and keeps the type, the result, the decorations and the place.
    pub fn rewrite(&mut self, inst: Inst, op: Op, args: &[u32]) {
        if inst != Inst::NONE {
            self.note_edit(inst);
            // Dropping operands cannot make a global need one that comes later.
            let mut old = self.args(inst).iter();
            let keeps_order = !self.pending.global_order
                && op == self[inst].op
                && args.iter().all(|word| old.any(|other| other == word));
            self.edit_content(inst, |ir| {
                let (start, len) = ir.store_args(op, ir[inst].ty, args);
                let data = ir.data_mut(inst);
                (data.op, data.start, data.len) = (op, start, len);
            });
            self.pending.global_order &= !keeps_order;
        }
    }

    /// Drops the operand words from `len` on.
    pub fn truncate_args(&mut self, inst: Inst, len: usize) {
        if len < self.arg_count(inst) {
            self.edit_content(inst, |ir| ir.data_mut(inst).len = len as u16);
        }
    }

    /// Adds operand words at the end. Each call copies the operands, so gather many additions into one.
    pub fn push_args(&mut self, inst: Inst, more: &[u32]) {
        let args = [self.args(inst), more].concat();
        self.rewrite(inst, self[inst].op, &args);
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
fn follow_aliases(ids: &mut [Slot], start: Id) -> Id {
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
