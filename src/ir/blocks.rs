//! Functions and their blocks. A block is known by its label.

use super::view::LoopMerge;
use super::{
    Cursor, Field, Func, Function, FunctionControl, Id, Inst, Ir, Label, Loc, Operands, Section, Type, Value, is_head,
};
use crate::grammar::Op;
use crate::support::tables::Key;

impl Ir {
    /// In the order of the binary. It does not borrow the module if collected.
    pub fn functions(&self) -> impl DoubleEndedIterator<Item = Func> + Clone {
        (0..self.functions.len() as u32).map(Func).filter(|&func| self.has_function(func))
    }

    /// The functions that have a body, as a list that outlives edits.
    pub fn bodies(&self) -> Vec<Func> {
        self.functions().filter(|&func| self.has_body(func)).collect()
    }

    /// Calls `job` on each of [`Ir::bodies`] that is still there.
    #[inline]
    pub fn each_body(&mut self, mut job: impl FnMut(&mut Ir, Func)) {
        for func in (0..self.functions.len() as u32).map(Func) {
            if self.has_body(func) {
                job(self, func);
            }
        }
    }

    /// One more than the highest index of a [`Func`].
    pub fn function_limit(&self) -> usize {
        self.functions.len()
    }

    pub fn has_function(&self, func: Func) -> bool {
        self.is_placed(self.function_def(func))
    }

    /// The function that `id` names.
    #[inline]
    pub fn function(&self, id: Id) -> Option<Func> {
        let data = &self[self.def(id)];
        (data.op == Op::Function).then_some(Func(data.owner))
    }

    /// Its `OpFunction`.
    #[inline]
    pub fn function_def(&self, func: Func) -> Inst {
        self.functions[func.index()].def
    }

    pub fn function_id(&self, func: Func) -> Id {
        self[self.function_def(func)].id()
    }

    /// The function that holds the instruction, or that it follows.
    #[inline]
    pub fn function_of(&self, inst: Inst) -> Option<Func> {
        let data = &self[inst];
        let head = if is_head(data.op) { data } else { &self[Inst(data.owner)] };
        (self.is_placed(inst) && is_head(head.op)).then_some(Func(head.owner))
    }

    /// Its `OpFunctionParameter`s. A new one goes before [`Ir::function_def`], which is the end of their list.
    pub fn params(&self, func: Func) -> impl Iterator<Item = Inst> {
        self.members(self.function_def(func)).filter(|&inst| self[inst].op == Op::FunctionParameter)
    }

    /// The non-semantic instructions between this function and the next.
    pub fn trailer(&self, func: Func) -> impl Iterator<Item = Inst> {
        self.members(self.functions[func.index()].end)
    }

    /// From `OpFunction` to `OpFunctionEnd`. Chain [`Ir::trailer`] to include what follows.
    pub fn function_insts(&self, func: Func) -> impl Iterator<Item = Inst> {
        let Function { def, end, .. } = self.functions[func.index()];
        let heads = std::iter::once(def).chain(self.blocks(func).map(|block| self.def(block)));
        heads.flat_map(|head| std::iter::once(head).chain(self.members(head))).chain([end])
    }

    /// [`Ir::function_insts`] as one plain loop, for hot paths.
    #[inline(always)]
    pub fn for_each_inst(&self, func: Func, mut visit: impl FnMut(Inst)) {
        let function = &self.functions[func.index()];
        let (mut blocks, mut head) = (self.blocks(func), function.def);
        let mut inst = head;
        loop {
            visit(inst);
            if inst == function.end {
                return;
            }
            inst = self.next(inst);
            if inst == head {
                head = blocks.next().map_or(function.end, |block| self.def(block));
                inst = head;
            }
        }
    }

    /// The instructions of the function's blocks, without the labels.
    #[inline]
    pub fn code(&self, func: Func) -> impl Iterator<Item = Inst> {
        self.blocks(func).flat_map(|block| self.insts(block))
    }

    /// [`Ir::code`] of every function.
    pub fn all_code(&self) -> impl Iterator<Item = Inst> {
        self.functions().flat_map(|func| self.code(func))
    }

    /// The entry first. During a pass that has changed control flow, the order is arbitrary; see [`Ir::cfg`].
    #[inline]
    pub fn blocks(&self, func: Func) -> impl DoubleEndedIterator<Item = Label> + Clone {
        self.functions[func.index()].blocks.iter().copied().filter(move |&block| self.holds_block(func, block))
    }

    #[inline]
    pub(super) fn holds_block(&self, func: Func, block: Label) -> bool {
        let label = &self[self.def(block)];
        label.op == Op::Label && label.owner == func.0
    }

    /// False for a declaration.
    #[inline]
    pub fn has_body(&self, func: Func) -> bool {
        self.blocks(func).next().is_some()
    }

    /// For a function that has a body.
    #[inline]
    pub fn entry_block(&self, func: Func) -> Label {
        let entry = self.blocks(func).next();
        self.expect(entry.is_some(), "only a function with a body has an entry block");
        entry.unwrap_or(Label(0))
    }

    /// Whether the function has more than one block.
    #[inline(always)]
    pub fn has_branches(&self, func: Func) -> bool {
        self.functions[func.index()].blocks.len() > 1 && self.blocks(func).nth(1).is_some()
    }

    /// The block that holds the instruction.
    #[inline]
    pub fn block_of(&self, inst: Inst) -> Option<Label> {
        let data = &self[inst];
        let head = if is_head(data.op) { data } else { &self[Inst(data.owner)] };
        (head.op == Op::Label).then_some(Label(head.result))
    }

    #[inline]
    pub(super) fn label_inst(&self, block: Label) -> Inst {
        let inst = self.def(block);
        if self[inst].op == Op::Label { inst } else { Inst::NONE }
    }

    /// A block's instructions after its label.
    #[inline]
    pub fn insts(&self, block: Label) -> impl Iterator<Item = Inst> + Clone {
        self.members(self.label_inst(block))
    }

    /// As [`Ir::insts`], from the terminator back.
    #[inline]
    pub fn insts_backwards(&self, block: Label) -> impl Iterator<Item = Inst> {
        self.members_backwards(self.label_inst(block))
    }

    #[inline]
    pub fn cursor(&self, block: Label) -> Cursor {
        let head = self.label_inst(block);
        Cursor { head, next: self[head].next }
    }

    /// The next instruction of the list; after a block's last, its label.
    #[inline]
    pub fn next(&self, inst: Inst) -> Inst {
        self[inst].next
    }

    /// The previous instruction of the list; before a block's first, its label.
    #[inline]
    pub fn prev(&self, inst: Inst) -> Inst {
        self[inst].prev
    }

    /// The phis, which start the block.
    #[inline]
    pub fn phis(&self, block: Label) -> impl Iterator<Item = Inst> + Clone {
        let start = self.insts(block).take_while(|&inst| self[inst].op == Op::Phi || self.is_debug(inst));
        start.filter(|&inst| self[inst].op == Op::Phi)
    }

    /// A phi's `(value, predecessor)` pairs.
    #[inline]
    pub fn incoming(&self, phi: Inst) -> impl DoubleEndedIterator<Item = (Value, Label)> + ExactSizeIterator + Clone {
        self.words(phi).as_chunks::<2>().0.iter().map(|&[value, from]| (self.decode(value), self.decode(from)))
    }

    /// The first instruction after the block's phis and variables.
    pub fn body_start(&self, block: Label) -> Inst {
        let leads = |inst: Inst| matches!(self[inst].op, Op::Phi | Op::Variable | Op::UntypedVariableKHR);
        let start = self.insts(block).take_while(|&inst| leads(inst) || self.is_debug(inst));
        self.next(start.filter(|&inst| leads(inst)).last().unwrap_or(self.label_inst(block)))
    }

    /// An `OpNop` for a block that is still empty.
    #[inline]
    pub fn terminator(&self, block: Label) -> Inst {
        let last = self[self.label_inst(block)].prev;
        if self[last].op == Op::Label { Inst::NONE } else { last }
    }

    /// The block's `OpSelectionMerge` or `OpLoopMerge`.
    #[inline]
    pub fn merge_inst(&self, block: Label) -> Option<Inst> {
        let inst = self[self.terminator(block)].prev;
        matches!(self[inst].op, Op::SelectionMerge | Op::LoopMerge).then_some(inst)
    }

    /// `None` unless the block heads a loop.
    #[inline]
    pub fn loop_merge(&self, block: Label) -> Option<LoopMerge> {
        LoopMerge::at(self, self.merge_inst(block)?)
    }

    /// The merge instruction, or else the terminator: new code at the end of a block goes before it.
    #[inline]
    pub fn body_end(&self, block: Label) -> Inst {
        self.merge_inst(block).unwrap_or_else(|| self.terminator(block))
    }

    /// The targets of the terminator, in its order, repeats included.
    #[inline]
    pub fn successors(&self, block: Label) -> impl DoubleEndedIterator<Item = Label> + Clone {
        let last = self.terminator(block);
        let op = self[last].op;
        let first = if op.is_branch() { usize::from(op != Op::Branch) } else { self.word_count(last) };
        let words = self.words(last).iter().zip(self.kinds(last)).skip(first);
        words.filter(|(_, kind)| kind.is_id()).map(|(&word, _)| self.decode(word))
    }

    pub(super) fn note_cfg_edit(&mut self, func: Func) {
        let function = &mut self.functions[func.index()];
        function.disordered = true;
        if let Some(cfg) = function.cfg.take() {
            self.unused.add_cfg(cfg);
        }
    }

    pub(super) fn make_head(&mut self, inst: Inst, func: Func) {
        let data = self.data_mut(inst);
        (data.prev, data.next, data.owner) = (inst, inst, func.0);
    }

    /// A function with no parameter and no block yet, after the others.
    pub fn add_function(&mut self, returned: Type, signature: Type) -> Func {
        let (func, id, start) = (Func(self.functions.len() as u32), self.fresh_id(), self.pool.len());
        (FunctionControl::empty(), signature).write(&mut self.pool);
        let def = self.create(Op::Function, Some(returned), Some(id), start, Loc::default());
        let end = self.create(Op::FunctionEnd, None, None, self.pool.len(), Loc::default());
        self.make_head(def, func);
        self.make_head(end, func);
        self.functions.push(Function { def, end, blocks: Vec::new(), cfg: None, disordered: false });
        self.edits += 1;
        func
    }

    /// The non-semantic instructions that followed it join the function before, or the globals. [`Ir::settle`] then
    /// removes those that used the function or its values, and all that use them.
    pub fn remove_function(&mut self, func: Func) {
        if !self.has_function(func) {
            return;
        }
        let blocks = std::mem::take(&mut self.functions[func.index()].blocks);
        for &block in &blocks {
            if self.holds_block(func, block) {
                self.remove_block(block);
            }
        }
        self.unused.add_block_list(blocks);
        let Function { def, end, .. } = self.functions[func.index()];
        if self.next(end) != end {
            let before = (0..func.0).rev().map(Func).find(|&other| self.has_function(other));
            let head = before.map_or(Section::Globals.head(), |other| self.functions[other.index()].end);
            while self.next(end) != end {
                self.move_before(self.next(end), head);
            }
        }
        self.remove_list(def);
        self.remove_list(end);
    }

    fn remove_list(&mut self, head: Inst) {
        while self.next(head) != head {
            self.remove(self.next(head));
        }
        let data = self.data_mut(head);
        (data.prev, data.owner) = (Inst::NONE, 0);
        self.bury(head);
        self.edits += 1;
    }

    /// An empty block. The first of a function is its entry.
    pub fn add_block(&mut self, func: Func) -> Label {
        let block: Label = self.fresh_id();
        let label = self.create(Op::Label, None, Some(block.into()), self.pool.len(), Loc::default());
        self.make_head(label, func);
        self.move_block(block, func);
        block
    }

    /// Hands a block to a function that has never held it.
    pub fn move_block(&mut self, block: Label, func: Func) {
        let label = self.label_inst(block);
        if let Some(old) = self.function_of(label) {
            self.note_cfg_edit(old);
            self.data_mut(label).owner = func.0;
            self.functions[func.index()].blocks.push(block);
            self.note_cfg_edit(func);
            self.edits += 1;
        }
    }

    /// Removes the block and its instructions. Branches and phis that name it are the caller's to mend.
    pub fn remove_block(&mut self, block: Label) {
        let label = self.label_inst(block);
        if let Some(func) = self.function_of(label) {
            self.note_cfg_edit(func);
            self.remove_list(label);
        }
    }

    /// Moves `first` and all that follows it in its block to the end of block `to`.
    pub fn move_tail(&mut self, first: Inst, to: Label) {
        let (mut inst, label) = (first, self.label_inst(to));
        while label != Inst::NONE && self.is_placed(inst) && !is_head(self[inst].op) && self[inst].owner != label.0 {
            let next = self.next(inst);
            self.move_before(inst, label);
            inst = next;
        }
    }

    /// Moves `first` and all that follows it to a new block, and mends the successors' phis. The old block is left
    /// without a terminator.
    pub fn split_block(&mut self, first: Inst) -> Label {
        self.expect(self.block_of(first).is_some(), "a block is split at one of its instructions");
        let (Some(old), Some(func)) = (self.block_of(first), self.function_of(first)) else { return Label(0) };
        let new = self.add_block(func);
        self.move_tail(first, new);
        let mut successors: Vec<Label> = self.successors(new).collect();
        successors.sort_unstable();
        successors.dedup();
        for successor in successors {
            self.rename_predecessor(successor, old, new);
        }
        new
    }

    /// In the phis of `block`, what came from `old` now comes from `new`.
    pub fn rename_predecessor(&mut self, block: Label, old: Label, new: Label) {
        let mut cursor = self.phi_cursor(block);
        while let Some(phi) = cursor.next(self) {
            self.map_ids(phi, |id| if id == old { new.into() } else { id });
        }
    }

    /// Keeps the pairs of a phi whose predecessor passes `keep`.
    pub fn retain_incoming(&mut self, phi: Inst, mut keep: impl FnMut(Label) -> bool) {
        let (start, mut len) = (self[phi].start as usize, 0);
        for at in (start..start + self.word_count(phi) / 2 * 2).step_by(2) {
            if keep(self.decode(self.pool[at + 1])) {
                self.pool.copy_within(at..at + 2, start + len);
                len += 2;
            }
        }
        self.truncate_operands(phi, len);
    }

    /// Changes the value of the phi's pair at `place`, as [`Ir::incoming`] counts them.
    pub fn set_incoming(&mut self, phi: Inst, place: usize, value: Value) {
        self.set(phi, Field::at(2 * place), value);
    }

    /// Makes the block's terminator branch to `new` wherever it branched to `old`. Phis are the caller's to mend.
    pub fn retarget(&mut self, block: Label, old: Label, new: Label) {
        self.map_ids(self.terminator(block), |id| if id == old { new.into() } else { id });
    }

    #[inline]
    pub fn phi_cursor(&self, block: Label) -> PhiCursor {
        PhiCursor(self.cursor(block))
    }
}

/// A [`Cursor`] over a block's phis.
pub struct PhiCursor(Cursor);

impl PhiCursor {
    #[inline]
    pub fn next(&mut self, ir: &Ir) -> Option<Inst> {
        loop {
            let inst = self.0.next(ir)?;
            if !ir.is_debug(inst) {
                return (ir[inst].op == Op::Phi).then_some(inst);
            }
        }
    }
}
