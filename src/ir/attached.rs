//! Names and decorations, which belong to their id: copied with it, dropped with it.
//!
//! Those of one id form a chain through their `loc` field, which they have no other use for.

use rustc_hash::FxHashSet;

use super::{Id, Inst, Ir, Loc, Section};
use crate::binary::{decode_string, encode_string};
use crate::grammar::{Decoration, LinkageType, Op};

/// A summary of the decorations on an id, or on any member of a struct, for tests on hot paths.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Marks(u16);

impl Marks {
    pub const NONE: Marks = Marks(0);
    pub const NON_UNIFORM: Marks = Marks(1);
    pub const RELAXED_PRECISION: Marks = Marks(1 << 1);
    pub const NO_CONTRACTION: Marks = Marks(1 << 2);
    pub const VOLATILE: Marks = Marks(1 << 3);
    pub const COHERENT: Marks = Marks(1 << 4);
    pub const NON_WRITABLE: Marks = Marks(1 << 5);
    pub const BUILT_IN: Marks = Marks(1 << 6);
    pub const BUFFER_BLOCK: Marks = Marks(1 << 7);
    pub const BLOCK: Marks = Marks(1 << 8);
    pub const INVARIANT: Marks = Marks(1 << 9);
    /// Any decoration that has no mark of its own.
    pub const OTHER: Marks = Marks(1 << 10);

    #[inline]
    pub fn any(self, of: Marks) -> bool {
        self.0 & of.0 != 0
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub fn without(self, other: Marks) -> Marks {
        Marks(self.0 & !other.0)
    }

    /// The mark that a decoration leaves.
    pub fn of(decoration: u32) -> Marks {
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

impl std::ops::BitOr for Marks {
    type Output = Marks;

    #[inline]
    fn bitor(self, other: Marks) -> Marks {
        Marks(self.0 | other.0)
    }
}

/// One decoration of an id or of one of its members.
#[derive(Clone, Copy, Debug)]
pub struct Decorated<'a> {
    pub inst: Inst,
    pub member: Option<u32>,
    pub decoration: u32,
    pub values: &'a [u32],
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
    pub fn marks(&self, id: Id) -> Marks {
        self.slot(id).marks
    }

    /// Whether the instruction is a name or a decoration of the id that is its first operand.
    #[inline]
    pub fn is_attachment(&self, inst: Inst) -> bool {
        is_attached(self[inst].op)
    }

    /// The id's names and decorations, latest first. Those that it has through a group are among them.
    #[inline]
    pub fn attached(&self, id: Id) -> impl Iterator<Item = Inst> + Clone {
        let present = |inst: Inst| (inst != Inst::NONE).then_some(inst);
        std::iter::successors(present(self.slot(id).attached), move |&inst| present(Inst(self[inst].loc.0)))
    }

    /// `None` for anything but a decoration.
    #[inline]
    pub fn as_decoration(&self, inst: Inst) -> Option<Decorated<'_>> {
        match (self[inst].op, self.args(inst)) {
            (Op::Decorate | Op::DecorateId | Op::DecorateString, &[_, decoration, ref values @ ..]) => {
                Some(Decorated { inst, member: None, decoration, values })
            }
            (
                Op::MemberDecorate | Op::MemberDecorateString | Op::MemberDecorateIdEXT,
                &[_, member, decoration, ref values @ ..],
            ) => Some(Decorated { inst, member: Some(member), decoration, values }),
            _ => None,
        }
    }

    /// The member that a name or a decoration is about.
    pub fn attached_member(&self, inst: Inst) -> Option<u32> {
        if self[inst].op == Op::MemberName { Some(self.arg(inst, 1)) } else { self.as_decoration(inst)?.member }
    }

    /// The decorations of the id and of its members, latest first.
    #[inline]
    pub fn decorations(&self, id: Id) -> impl Iterator<Item = Decorated<'_>> {
        self.attached(id).filter_map(|inst| self.as_decoration(inst))
    }

    /// The operands of a decoration of the id itself.
    #[inline]
    pub fn decoration(&self, id: Id, decoration: u32) -> Option<&[u32]> {
        self.find_decoration(id, None, decoration)
    }

    pub fn member_decoration(&self, ty: Id, member: u32, decoration: u32) -> Option<&[u32]> {
        self.find_decoration(ty, Some(member), decoration)
    }

    #[inline]
    fn find_decoration(&self, id: Id, member: Option<u32>, decoration: u32) -> Option<&[u32]> {
        if !self.marks(id).any(Marks::of(decoration)) {
            return None;
        }
        self.decorations(id).find(|d| d.decoration == decoration && d.member == member).map(|d| d.values)
    }

    #[inline]
    pub fn has_decoration(&self, id: Id, decoration: u32) -> bool {
        self.decoration(id, decoration).is_some()
    }

    /// The first operand of a decoration of the id itself, such as its `Binding`.
    pub fn decoration_value(&self, id: Id, decoration: u32) -> Option<u32> {
        self.decoration(id, decoration)?.first().copied()
    }

    /// Whether the id is linked, and defined here.
    pub fn is_exported(&self, id: Id) -> bool {
        self.decoration(id, Decoration::LinkageAttributes)
            .is_some_and(|values| values.last() != Some(&LinkageType::Import))
    }

    /// The member, kind and operands of each decoration, in an order that can be compared.
    pub fn sorted_decorations(&self, id: Id) -> Vec<(Option<u32>, u32, &[u32])> {
        let mut list: Vec<_> = self.decorations(id).map(|d| (d.member, d.decoration, d.values)).collect();
        list.sort_unstable();
        list.dedup();
        list
    }

    /// Whether two ids have the same decorations, in any order.
    pub fn same_decorations(&self, a: Id, b: Id) -> bool {
        let is_summarized = !self.marks(a).any(Marks::OTHER | Marks::BUILT_IN) && self.op_of(a) != Op::TypeStruct;
        self.marks(a) == self.marks(b) && (is_summarized || self.sorted_decorations(a) == self.sorted_decorations(b))
    }

    /// Adds an `OpDecorate`.
    pub fn decorate(&mut self, id: Id, decoration: u32, values: &[u32]) {
        self.add(Section::Annotations, Op::Decorate, 0, &[&[id, decoration], values].concat());
    }

    pub fn name(&self, id: Id) -> Option<String> {
        self.attached(id).find(|&inst| self[inst].op == Op::Name).map(|inst| decode_string(self.args_from(inst, 1)))
    }

    /// The id for a message: `%7`, or `'lights' (%7)`.
    pub fn describe(&self, id: Id) -> String {
        self.name(id).map_or_else(|| format!("%{id}"), |name| format!("'{name}' (%{id})"))
    }

    pub fn add_name(&mut self, id: Id, name: &str) {
        let mut args = vec![id];
        encode_string(name.as_bytes(), &mut args);
        self.add(Section::Names, Op::Name, 0, &args);
    }

    /// Gives `to` those names and decorations of `from` that pass `wanted`.
    pub fn copy_attached(&mut self, from: Id, to: Id, wanted: impl Fn(&Ir, Inst) -> bool) {
        let chosen: Vec<Inst> = self.attached(from).filter(|&inst| wanted(self, inst)).collect();
        for &inst in chosen.iter().rev() {
            self.copy_attachment(inst, to, Section::Annotations);
        }
    }

    /// Gives `to` those decorations of `from` itself whose kind passes `wanted`, and that it lacks.
    #[inline]
    pub fn copy_decorations(&mut self, from: Id, to: Id, wanted: impl Fn(u32) -> bool) {
        if !self.marks(from).is_empty() {
            self.copy_attached(from, to, |ir, inst| {
                let is_new = |d: Decorated| ir.decoration(to, d.decoration) != Some(d.values);
                ir.as_decoration(inst).is_some_and(|d| d.member.is_none() && wanted(d.decoration) && is_new(d))
            });
        }
    }

    fn copy_attachment(&mut self, inst: Inst, to: Id, section: Section) {
        self.pending.repeated_decorations |= self.is_in(inst, Section::FromGroups);
        let copy = self.duplicate(inst, 0);
        self.set_arg(copy, 0, to);
        let is_name = matches!(self[inst].op, Op::Name | Op::MemberName);
        self.move_to_section(copy, if is_name { Section::Names } else { section });
    }

    /// Removes those names and decorations of the id that pass `unwanted`, in one walk.
    pub fn remove_attached(&mut self, id: Id, unwanted: impl Fn(&Ir, Inst) -> bool) {
        let (mut inst, mut last_kept, mut marks) = (self.slot(id).attached, Inst::NONE, Marks::default());
        while inst != Inst::NONE {
            let following = Inst(self[inst].loc.0);
            if unwanted(self, inst) {
                if self.is_in(inst, Section::FromGroups) && self.exists(id) {
                    self.flatten_groups();
                }
                match last_kept {
                    Inst::NONE => self.ids[id as usize].attached = following,
                    kept => self.data_mut(kept).loc = Loc(following.0),
                }
                self.unlink(inst);
                self.bury(inst);
            } else {
                marks = marks | self.mark_of(inst);
                last_kept = inst;
            }
            inst = following;
        }
        if let Some(slot) = self.ids.get_mut(id as usize) {
            slot.marks = marks;
        }
    }

    /// Gives the names and decorations of a struct's members their new indexes, and removes those that get none.
    pub fn renumber_members(&mut self, ty: Id, new_index: impl Fn(u32) -> Option<u32>) {
        self.remove_attached(ty, |ir, inst| ir.attached_member(inst).is_some_and(|old| new_index(old).is_none()));
        let mut inst = self.slot(ty).attached;
        while inst != Inst::NONE {
            if let Some(new) = self.attached_member(inst).and_then(&new_index).filter(|&new| new != self.arg(inst, 1)) {
                if self.is_in(inst, Section::FromGroups) {
                    self.flatten_groups();
                }
                let at = self[inst].start as usize + 1;
                (self.pool[at], self.edits) = (new, self.edits + 1);
            }
            inst = Inst(self[inst].loc.0);
        }
    }

    /// Removes a decoration from the id and from its members.
    pub fn remove_decoration(&mut self, id: Id, decoration: u32) {
        self.remove_attached(id, |ir, inst| ir.as_decoration(inst).is_some_and(|d| d.decoration == decoration));
    }

    /// Removes these decorations from every id and member.
    pub fn remove_decorations(&mut self, decorations: &[u32]) {
        let unwanted =
            |ir: &Ir, inst: Inst| ir.as_decoration(inst).is_some_and(|d| decorations.contains(&d.decoration));
        let all = self.section(Section::Annotations).chain(self.section(Section::FromGroups));
        for inst in all.filter(|&inst| unwanted(self, inst)).collect::<Vec<_>>() {
            self.remove_attached(self.arg(inst, 0), unwanted);
        }
    }

    #[inline]
    fn mark_of(&self, inst: Inst) -> Marks {
        self.as_decoration(inst).map_or(Marks::default(), |d| Marks::of(d.decoration))
    }

    #[inline(always)]
    pub(super) fn attach(&mut self, inst: Inst) {
        let (target, mark) = (self.args(inst).first().map_or(0, |&id| id as usize), self.mark_of(inst));
        self.seen.marks = self.seen.marks | mark;
        let mut following = Inst::NONE;
        if let Some(slot) = self.ids.get_mut(target).filter(|_| target != 0) {
            following = std::mem::replace(&mut slot.attached, inst);
            slot.marks = slot.marks | mark;
        }
        self.data_mut(inst).loc = Loc(following.0);
    }

    /// Takes the instruction out of its id's chain, and leaves it in its section.
    pub(super) fn detach(&mut self, inst: Inst) {
        if self.is_in(inst, Section::FromGroups) {
            self.flatten_groups();
        }
        let (target, following) = (self.args(inst).first().copied().unwrap_or(0), self[inst].loc);
        let before = self.attached(target).find(|&other| self[other].loc.0 == inst.0);
        if let Some(before) = before {
            self.data_mut(before).loc = following;
        } else if self.slot(target).attached == inst {
            self.ids[target as usize].attached = Inst(following.0);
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
            let decorations: Vec<Inst> = self.decorations(self.arg(inst, 0)).map(|d| d.inst).collect();
            for at in (1..self.arg_count(inst)).step_by(step) {
                if self.insts.len() > limit {
                    return self.fail("the decoration groups stand for too many decorations".into());
                }
                for &decoration in decorations.iter().rev() {
                    if step == 1 {
                        self.copy_attachment(decoration, self.arg(inst, at), Section::FromGroups);
                    } else {
                        let op = match self[decoration].op {
                            Op::DecorateString => Op::MemberDecorateString,
                            _ => Op::MemberDecorate,
                        };
                        let args = [&self.args(inst)[at..at + 2], self.args_from(decoration, 1)].concat();
                        self.add(Section::FromGroups, op, 0, &args);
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
        let repeats = self.section(Section::Annotations).filter(|&inst| !seen.insert((self[inst].op, self.args(inst))));
        let repeats: Vec<Inst> = repeats.collect();
        let unwanted: FxHashSet<Inst> = repeats.iter().copied().collect();
        for inst in repeats {
            self.remove_attached(self.arg(inst, 0), |_, other| unwanted.contains(&other));
        }
    }
}
