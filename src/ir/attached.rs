//! Names and decorations, which belong to their id: copied with it, dropped with it.
//!
//! Those of one id form a chain through their `loc` field, which they have no other use for.

use rustc_hash::FxHashSet;

use super::{Builder, BuiltIn, Decoration, Field, Id, Inst, Ir, LinkageType, Loc, Operand, Operands, Section, Type};
use crate::binary::{decode_string, encode_string};
use crate::grammar::Op;

bitflags::bitflags! {
    /// A summary of the decorations on an id, or on any member of a struct, for tests on hot paths.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Marks: u16 {
        const NON_UNIFORM = 1;
        const RELAXED_PRECISION = 1 << 1;
        const NO_CONTRACTION = 1 << 2;
        const VOLATILE = 1 << 3;
        const COHERENT = 1 << 4;
        const NON_WRITABLE = 1 << 5;
        const BUILT_IN = 1 << 6;
        const BUFFER_BLOCK = 1 << 7;
        const BLOCK = 1 << 8;
        const INVARIANT = 1 << 9;
        /// Any decoration that has no mark of its own.
        const OTHER = 1 << 10;
    }
}

impl Marks {
    /// Those that say how a value is computed, and nothing of memory.
    pub const OF_COMPUTATIONS: Marks = Marks::NON_UNIFORM.union(Marks::RELAXED_PRECISION).union(Marks::NO_CONTRACTION);

    /// The mark that a decoration leaves.
    pub fn of(decoration: Decoration) -> Marks {
        match decoration {
            Decoration::NonUniform => Marks::NON_UNIFORM,
            Decoration::RelaxedPrecision => Marks::RELAXED_PRECISION,
            Decoration::NoContraction => Marks::NO_CONTRACTION,
            Decoration::Volatile => Marks::VOLATILE,
            Decoration::Coherent => Marks::COHERENT,
            Decoration::NonWritable => Marks::NON_WRITABLE,
            Decoration::BuiltIn => Marks::BUILT_IN,
            Decoration::BufferBlock => Marks::BUFFER_BLOCK,
            Decoration::Block => Marks::BLOCK,
            Decoration::Invariant => Marks::INVARIANT,
            _ => Marks::OTHER,
        }
    }
}

/// One decoration of an id or of one of its members.
#[derive(Clone, Copy, Debug)]
pub struct Decorated<'a> {
    pub inst: Inst,
    pub member: Option<u32>,
    pub decoration: Decoration,
    pub values: &'a [u32],
}

impl Decorated<'_> {
    /// Where its first value is, for [`Ir::set`].
    pub fn value_field(&self) -> Field<u32> {
        Field::at(if self.member.is_some() { 3 } else { 2 })
    }
}

#[inline]
pub(super) fn is_attached(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        Name | MemberName
            | Decorate
            | DecorateId
            | DecorateString
            | MemberDecorate
            | MemberDecorateString
            | MemberDecorateIdEXT
    )
}

impl Ir {
    #[inline]
    pub fn marks(&self, id: impl Into<Id>) -> Marks {
        self.slot(id.into()).marks
    }

    /// Those of the instruction's result, if it has one.
    #[inline]
    pub fn result_marks(&self, inst: Inst) -> Marks {
        self.marks(Id(self[inst].result))
    }

    /// Whether any variable or member is `Invariant`.
    #[inline]
    pub fn has_invariants(&self) -> bool {
        self.invariants != 0
    }

    /// The id that the instruction names or decorates, if it does either.
    #[inline]
    pub fn attached_to(&self, inst: Inst) -> Option<Id> {
        is_attached(self[inst].op).then(|| self.target(inst))
    }

    #[inline]
    fn target(&self, attachment: Inst) -> Id {
        Id(self.words(attachment).first().copied().unwrap_or(0))
    }

    /// The id's names and decorations, latest first. Those that it has through a group are among them.
    #[inline]
    pub fn attached(&self, id: impl Into<Id>) -> impl Iterator<Item = Inst> + Clone {
        std::iter::successors(self.slot(id.into()).attached.some(), move |&inst| Inst(self[inst].loc.0).some())
    }

    /// `None` for anything but a decoration.
    #[inline]
    pub fn as_decoration(&self, inst: Inst) -> Option<Decorated<'_>> {
        let (member, decoration, values) = match (self[inst].op, self.words(inst)) {
            (Op::Decorate | Op::DecorateId | Op::DecorateString, &[_, decoration, ref values @ ..]) => {
                (None, decoration, values)
            }
            (
                Op::MemberDecorate | Op::MemberDecorateString | Op::MemberDecorateIdEXT,
                &[_, member, decoration, ref values @ ..],
            ) => (Some(member), decoration, values),
            _ => return None,
        };
        Some(Decorated { inst, member, decoration: Decoration::from_word(decoration), values })
    }

    /// The member that a name or a decoration is about.
    pub fn attached_member(&self, inst: Inst) -> Option<u32> {
        if self[inst].op == Op::MemberName { self.operand(inst, 1) } else { self.as_decoration(inst)?.member }
    }

    /// The decorations of the id and of its members, latest first.
    #[inline]
    pub fn decorations(&self, id: impl Into<Id>) -> impl Iterator<Item = Decorated<'_>> {
        self.attached(id.into()).filter_map(|inst| self.as_decoration(inst))
    }

    /// The operands of a decoration of the id itself.
    #[inline]
    pub fn decoration(&self, id: impl Into<Id>, decoration: Decoration) -> Option<&[u32]> {
        self.find_decoration(id.into(), None, decoration)
    }

    pub fn member_decoration(&self, ty: Type, member: u32, decoration: Decoration) -> Option<&[u32]> {
        self.find_decoration(ty.into(), Some(member), decoration)
    }

    #[inline]
    fn find_decoration(&self, id: Id, member: Option<u32>, decoration: Decoration) -> Option<&[u32]> {
        if !self.marks(id).intersects(Marks::of(decoration)) {
            return None;
        }
        self.decorations(id).find(|d| d.decoration == decoration && d.member == member).map(|d| d.values)
    }

    #[inline]
    pub fn has_decoration(&self, id: impl Into<Id>, decoration: Decoration) -> bool {
        self.decoration(id, decoration).is_some()
    }

    /// The first operand of a decoration of the id itself, such as its `Binding`.
    pub fn decoration_value(&self, id: impl Into<Id>, decoration: Decoration) -> Option<u32> {
        self.decoration(id, decoration)?.first().copied()
    }

    pub fn built_in(&self, id: impl Into<Id>) -> Option<BuiltIn> {
        self.decoration_value(id, Decoration::BuiltIn).map(BuiltIn::from_word)
    }

    /// Whether the id is linked, and defined here.
    pub fn is_exported(&self, id: impl Into<Id>) -> bool {
        self.decoration(id, Decoration::LinkageAttributes)
            .is_some_and(|values| values.last() != Some(&LinkageType::Import.word()))
    }

    /// The member, kind and operands of each decoration, in an order that can be compared.
    pub fn sorted_decorations(&self, id: Id) -> Vec<(Option<u32>, Decoration, &[u32])> {
        let mut list: Vec<_> = self.decorations(id).map(|d| (d.member, d.decoration, d.values)).collect();
        list.sort_unstable();
        list.dedup();
        list
    }

    /// Whether two ids have the same decorations, in any order.
    pub fn same_decorations(&self, a: Id, b: Id) -> bool {
        let is_summarized =
            !self.marks(a).intersects(Marks::OTHER | Marks::BUILT_IN) && self.op_of(a) != Op::TypeStruct;
        self.marks(a) == self.marks(b) && (is_summarized || self.sorted_decorations(a) == self.sorted_decorations(b))
    }

    /// Adds an `OpDecorate`.
    pub fn decorate(&mut self, id: impl Into<Id>, decoration: Decoration, values: impl Operands) {
        Builder::in_section(Section::Annotations).effect(self, Op::Decorate, (id.into(), decoration, values));
    }

    pub fn name(&self, id: impl Into<Id>) -> Option<String> {
        self.attached(id).find(|&inst| self[inst].op == Op::Name).map(|inst| decode_string(self.words_from(inst, 1)))
    }

    /// The id for a message: `%7`, or `'lights' (%7)`.
    pub fn describe(&self, id: impl Into<Id>) -> String {
        let id = id.into();
        self.name(id).map_or_else(|| id.to_string(), |name| format!("'{name}' ({id})"))
    }

    pub fn add_name(&mut self, id: impl Into<Id>, name: &str) {
        let mut words = vec![id.into().0];
        encode_string(name.as_bytes(), &mut words);
        Builder::in_section(Section::Names).effect(self, Op::Name, &words);
    }

    /// Gives `to` those names and decorations of `from` that pass `wanted`.
    pub fn copy_attached(&mut self, from: Id, to: Id, wanted: impl Fn(&Ir, Inst) -> bool) {
        let chosen: Vec<Inst> = self.attached(from).filter(|&inst| wanted(self, inst)).collect();
        for &inst in chosen.iter().rev() {
            self.copy_attachment(inst, to, Section::Annotations);
        }
    }

    /// Gives `to` those decorations of `from` itself whose kind passes `wanted`, and that it lacks. This is for a
    /// declaration that splits or moves. What code inherits is up to the [`Builder`].
    #[inline]
    pub fn copy_decorations(&mut self, from: impl Into<Id>, to: impl Into<Id>, wanted: impl Fn(Decoration) -> bool) {
        let (from, to) = (from.into(), to.into());
        if !self.marks(from).is_empty() {
            self.copy_chosen_decorations(from, to, &wanted);
        }
    }

    #[inline(never)]
    fn copy_chosen_decorations(&mut self, from: Id, to: Id, wanted: &dyn Fn(Decoration) -> bool) {
        self.copy_attached(from, to, |ir, inst| {
            let is_new = |d: Decorated| ir.decoration(to, d.decoration) != Some(d.values);
            ir.as_decoration(inst).is_some_and(|d| d.member.is_none() && wanted(d.decoration) && is_new(d))
        });
    }

    fn copy_attachment(&mut self, inst: Inst, to: Id, section: Section) {
        self.pending.repeated_decorations |= self.is_in(inst, Section::FromGroups);
        let copy = self.duplicate(inst, None);
        self.set(copy, Field::at(0), to);
        let is_name = matches!(self[inst].op, Op::Name | Op::MemberName);
        self.move_to_section(copy, if is_name { Section::Names } else { section });
    }

    /// Removes those names and decorations of the id that pass `unwanted`, in one walk.
    pub fn remove_attached(&mut self, id: Id, unwanted: impl Fn(&Ir, Inst) -> bool) {
        let (mut inst, mut last_kept, mut marks) = (self.slot(id).attached, Inst::NONE, Marks::empty());
        while inst != Inst::NONE {
            let following = Inst(self[inst].loc.0);
            if unwanted(self, inst) {
                if self.exists(id) {
                    self.note_attachment_edit(inst);
                }
                self.invariants -= u32::from(self.mark_of(inst) == Marks::INVARIANT);
                match last_kept {
                    Inst::NONE => self.ids[id.0 as usize].attached = following,
                    kept => self.data_mut(kept).loc = Loc(following.0),
                }
                self.unlink(inst);
                self.bury(inst);
            } else {
                marks |= self.mark_of(inst);
                last_kept = inst;
            }
            inst = following;
        }
        if let Some(slot) = self.ids.get_mut(id.0 as usize) {
            slot.marks = marks;
        }
    }

    /// Comes before a name or a decoration changes or goes. What one target has of a group cannot change alone.
    pub(super) fn note_attachment_edit(&mut self, inst: Inst) {
        if let Some(decoration) = self.as_decoration(inst).map(|d| d.decoration) {
            self.caches.note_decoration(decoration);
        }
        if self.is_in(inst, Section::FromGroups) {
            self.flatten_groups();
        }
    }

    /// Gives the names and decorations of a struct's members their new indexes, and removes those that get none.
    pub fn renumber_members(&mut self, ty: Type, new_index: impl Fn(u32) -> Option<u32>) {
        self.remove_attached(ty.into(), |ir, inst| {
            ir.attached_member(inst).is_some_and(|old| new_index(old).is_none())
        });
        let mut inst = self.slot(ty.into()).attached;
        while inst != Inst::NONE {
            let old = self.attached_member(inst);
            if let Some(new) = old.and_then(&new_index).filter(|&new| Some(new) != old) {
                self.note_attachment_edit(inst);
                let at = self[inst].start as usize + 1;
                (self.pool[at], self.edits) = (new, self.edits + 1);
            }
            inst = Inst(self[inst].loc.0);
        }
    }

    /// Removes a decoration from the id and from its members.
    pub fn remove_decoration(&mut self, id: impl Into<Id>, decoration: Decoration) {
        self.remove_attached(id.into(), |ir, inst| ir.as_decoration(inst).is_some_and(|d| d.decoration == decoration));
    }

    /// Removes these decorations from every id and member.
    pub fn remove_decorations(&mut self, decorations: &[Decoration]) {
        let unwanted =
            |ir: &Ir, inst: Inst| ir.as_decoration(inst).is_some_and(|d| decorations.contains(&d.decoration));
        let all = self.section(Section::Annotations).chain(self.section(Section::FromGroups));
        for inst in all.filter(|&inst| unwanted(self, inst)).collect::<Vec<_>>() {
            self.remove_attached(self.target(inst), unwanted);
        }
    }

    #[inline]
    fn mark_of(&self, inst: Inst) -> Marks {
        self.as_decoration(inst).map_or(Marks::empty(), |d| Marks::of(d.decoration))
    }

    /// Puts the instruction into its id's chain.
    #[inline(always)]
    pub(super) fn attach(&mut self, inst: Inst) {
        let (target, mark) = (self.target(inst).0 as usize, self.mark_of(inst));
        self.seen.marks |= mark;
        self.invariants += u32::from(mark == Marks::INVARIANT);
        let mut following = Inst::NONE;
        if let Some(slot) = self.ids.get_mut(target).filter(|_| target != 0) {
            following = std::mem::replace(&mut slot.attached, inst);
            slot.marks |= mark;
        }
        self.data_mut(inst).loc = Loc(following.0);
    }

    /// Takes the instruction out of its id's chain, and leaves it in its section.
    pub(super) fn detach(&mut self, inst: Inst) {
        self.note_attachment_edit(inst);
        self.invariants -= u32::from(self.mark_of(inst) == Marks::INVARIANT);
        let (target, following) = (self.target(inst), self[inst].loc);
        let before = self.attached(target).find(|&other| self[other].loc.0 == inst.0);
        if let Some(before) = before {
            self.data_mut(before).loc = following;
        } else if self.slot(target).attached == inst {
            self.ids[target.0 as usize].attached = Inst(following.0);
        }
        self.remove_attached(target, |_, _| false);
    }

    /// Gives each target of a group its own copy of the group's decorations, which is not written.
    #[cold]
    pub(super) fn expand_groups(&mut self) {
        let limit = 16 * self.insts.len() + 4096;
        let mut cursor = self.section_cursor(Section::Annotations);
        while let Some(inst) = cursor.next(self) {
            let Some(step) = self[inst].op.group_target_words() else { continue };
            let decorations: Vec<Inst> = self.decorations(self.target(inst)).map(|d| d.inst).collect();
            for at in (1..self.word_count(inst)).step_by(step) {
                if self.insts.len() > limit {
                    return self.fail("the decoration groups stand for too many decorations".into());
                }
                for &decoration in decorations.iter().rev() {
                    if step == 1 {
                        self.copy_attachment(decoration, self.required(inst, at), Section::FromGroups);
                    } else {
                        let op = match self[decoration].op {
                            Op::DecorateString => Op::MemberDecorateString,
                            _ => Op::MemberDecorate,
                        };
                        let words = [&self.words(inst)[at..at + 2], self.words_from(decoration, 1)].concat();
                        Builder::in_section(Section::FromGroups).effect(self, op, &words);
                    }
                }
            }
        }
    }

    /// Replaces every decoration group by plain decorations on its targets.
    #[cold]
    pub fn flatten_groups(&mut self) {
        let mut cursor = self.section_cursor(Section::FromGroups);
        while let Some(inst) = cursor.next(self) {
            self.pending.repeated_decorations = true;
            self.move_to_section(inst, Section::Annotations);
        }
        let mut cursor = self.section_cursor(Section::Annotations);
        while let Some(inst) = cursor.next(self) {
            if matches!(self[inst].op, Op::DecorationGroup | Op::GroupDecorate | Op::GroupMemberDecorate) {
                self.remove(inst);
            }
        }
    }

    /// A group may repeat what its target has already, and a plain decoration may not.
    #[cold]
    pub(super) fn remove_repeated_decorations(&mut self) {
        let mut seen: FxHashSet<(Op, &[u32])> = FxHashSet::default();
        let repeats =
            self.section(Section::Annotations).filter(|&inst| !seen.insert((self[inst].op, self.words(inst))));
        let repeats: Vec<Inst> = repeats.collect();
        let unwanted: FxHashSet<Inst> = repeats.iter().copied().collect();
        for inst in repeats {
            self.remove_attached(self.target(inst), |_, other| unwanted.contains(&other));
        }
    }
}
