//! Each id's decorations, with those of its members and its groups.

use super::Validator;
use crate::binary::{Id, Inst};
use crate::grammar::{BuiltIn, Decoration, Op};

/// One decoration on one id or member.
#[derive(Clone, Copy, Debug)]
pub struct Decorated<'a> {
    pub target: Id,
    pub member: Option<u32>,
    /// A `Decoration`.
    pub kind: u32,
    pub params: &'a [u32],
    /// The instruction that states it. For one that comes through a group, that on the group.
    pub inst: &'a Inst,
}

impl Decorated<'_> {
    /// The first parameter, or 0.
    #[inline]
    pub fn value(&self) -> u32 {
        self.params.first().copied().unwrap_or(0)
    }

    fn key(&self) -> (Id, Option<u32>, u32, u32) {
        (self.target, self.member, self.kind, self.inst.index)
    }
}

impl<'a> Validator<'a> {
    pub(super) fn add_decoration(&mut self, inst: &'a Inst, on_member: bool) {
        let (target, member, rest) = match (self.args(inst), on_member) {
            ([target, member, rest @ ..], true) => (*target, Some(*member), rest),
            ([target, rest @ ..], false) => (*target, None, rest),
            _ => return,
        };
        if let [kind, params @ ..] = rest {
            self.decorations.push(Decorated { target, member, kind: *kind, params, inst });
        }
    }

    pub(super) fn index_decorations(&mut self, group_uses: &[&Inst]) {
        self.decorations.sort_unstable_by_key(Decorated::key);
        let mut copies = Vec::new();
        for inst in group_uses {
            let [group, targets @ ..] = self.args(inst) else { continue };
            let on_group = &self.decorations[self.decorations.partition_point(|d| d.target < *group)..];
            for &stated in on_group.iter().take_while(|d| d.target == *group) {
                let each = targets.chunks_exact(if inst.op == Op::GroupDecorate { 1 } else { 2 });
                copies.extend(each.map(|to| Decorated { target: to[0], member: to.get(1).copied(), ..stated }));
            }
        }
        if !copies.is_empty() {
            self.decorations.append(&mut copies);
            self.decorations.sort_unstable_by_key(Decorated::key);
        }
        for (at, decoration) in self.decorations.iter().enumerate().rev() {
            self.ids.get_mut(decoration.target).decorations = at as u32 + 1;
            if decoration.kind == Decoration::BuiltIn && decoration.value() == BuiltIn::WorkgroupSize {
                self.workgroup_size = self.def(decoration.target);
            }
        }
    }

    /// Every decoration, sorted by target, then member (the id's own first), then kind. Repeats are kept.
    pub fn all_decorations(&self) -> &[Decorated<'a>] {
        &self.decorations
    }

    /// Those of `id` and of its members, in the order of [`Self::all_decorations`].
    #[inline]
    pub fn decorations(&self, id: Id) -> &[Decorated<'a>] {
        let Some(rest) = self.decorations.get(self.ids.get(id).decorations.wrapping_sub(1) as usize..) else {
            return &[];
        };
        // Most ids have few, so gallop before the binary search.
        let mut bound = 1;
        while rest.get(bound).is_some_and(|d| d.target == id) {
            bound *= 2;
        }
        let rest = &rest[..bound.min(rest.len())];
        &rest[..rest.partition_point(|d| d.target == id)]
    }

    /// Those of one member of a struct.
    pub fn member_decorations(&self, id: Id, member: u32) -> &[Decorated<'a>] {
        let all = self.decorations(id);
        let rest = &all[all.partition_point(|d| d.member < Some(member))..];
        &rest[..rest.iter().take_while(|d| d.member == Some(member)).count()]
    }

    /// The first decoration of this kind on `id` itself, not on a member.
    #[inline]
    pub fn decoration(&self, id: Id, kind: u32) -> Option<&Decorated<'a>> {
        let rest = self.decorations.get(self.ids.get(id).decorations.wrapping_sub(1) as usize..)?;
        rest.iter().take_while(|d| d.target == id && d.member.is_none()).find(|d| d.kind == kind)
    }

    /// Whether `id` itself has this decoration.
    #[inline]
    pub fn has_decoration(&self, id: Id, kind: u32) -> bool {
        self.decoration(id, kind).is_some()
    }

    pub fn member_decoration(&self, id: Id, member: u32, kind: u32) -> Option<&Decorated<'a>> {
        self.member_decorations(id, member).iter().find(|d| d.kind == kind)
    }
}
