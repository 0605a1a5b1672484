//! Each id's decorations, with those of its members and its groups.

use super::Collected;
use super::Validator;
use crate::binary::{Id, Inst};
use crate::grammar::{BuiltIn, Decoration};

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

    /// The target, the member, the kind and the place, as one number that compares without branches.
    fn key(&self) -> u128 {
        // No kind of the grammar's needs the top bit of its word.
        let member = self.member.map_or(0, |member| u128::from(member) + 1);
        u128::from(self.target) << 96 | member << 63 | u128::from(self.kind) << 32 | u128::from(self.inst.index)
    }
}

/// An id with more decorations than this is searched, not scanned.
const FEW: usize = 32;

/// The run at the start of `sorted` that passes `test`. Nothing after the run may pass it.
#[inline]
fn leading<T>(sorted: &[T], test: impl Fn(&T) -> bool) -> &[T] {
    let end = sorted.iter().take(FEW).position(|item| !test(item));
    &sorted[..end.unwrap_or_else(|| sorted.partition_point(test))]
}

impl<'a> Validator<'a> {
    pub(super) fn add_decoration(&mut self, inst: &'a Inst, collected: Collected) {
        let on_member = matches!(collected, Collected::MemberDecoration);
        let (target, member, rest) = match (self.args(inst), on_member) {
            ([target, member, rest @ ..], true) => (*target, Some(*member), rest),
            ([target, rest @ ..], false) => (*target, None, rest),
            _ => return,
        };
        if let [kind, params @ ..] = rest {
            self.decorations.push(Decorated { target, member, kind: *kind, params, inst });
        }
    }

    /// Gives each target of a group a copy of its decorations, up to the use that passes the budget.
    #[cold]
    fn expand_groups(&mut self, group_uses: &[&'a Inst]) {
        let mut copies = Vec::new();
        for &inst in group_uses {
            let ([group, targets @ ..], Some(words)) = (self.args(inst), inst.op.group_target_words()) else {
                continue;
            };
            let rest = &self.decorations[self.decorations.partition_point(|d| d.target < *group)..];
            let (on_group, targets) = (leading(rest, |d| d.target == *group), targets.chunks_exact(words));
            if on_group.len().saturating_mul(targets.len()) > self.group_budget() - copies.len() {
                self.group_over_budget = Some(inst);
                return;
            }
            for to in targets {
                copies.extend(on_group.iter().map(|&d| Decorated { target: to[0], member: to.get(1).copied(), ..d }));
            }
        }
        self.decorations.append(&mut copies);
        self.decorations.sort_unstable_by_key(Decorated::key);
    }

    /// How many decorations the groups may stand for, as a small module can ask for billions.
    pub fn group_budget(&self) -> usize {
        self.insts.len().saturating_mul(16).saturating_add(1 << 20)
    }

    pub(super) fn index_decorations(&mut self, group_uses: &[&'a Inst]) {
        self.decorations.sort_unstable_by_key(Decorated::key);
        if !group_uses.is_empty() {
            self.expand_groups(group_uses);
        }
        for (at, decoration) in self.decorations.iter().enumerate().rev() {
            let facts = self.ids.get_mut(decoration.target);
            facts.decorations = at as u32 + 1;
            facts.decoration_kinds |= 1 << (decoration.kind % 32);
            self.decoration_kinds |= 1 << decoration.kind.min(63);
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
    #[inline(never)]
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
        leading(rest, |d| d.member == Some(member))
    }

    /// False if nothing in the module has this decoration.
    #[inline]
    pub fn may_have_any_decoration(&self, kind: u32) -> bool {
        self.decoration_kinds >> kind.min(63) & 1 != 0
    }

    /// False if neither `id` nor any member has this decoration.
    #[inline(always)]
    fn may_have_decoration(&self, id: Id, kind: u32) -> bool {
        self.ids.get(id).decoration_kinds >> (kind % 32) & 1 != 0
    }

    /// The first decoration of this kind on `id` itself, not on a member.
    #[inline]
    pub fn decoration(&self, id: Id, kind: u32) -> Option<&Decorated<'a>> {
        if self.may_have_decoration(id, kind) { self.find_decoration(id, kind) } else { None }
    }

    #[inline(never)]
    fn find_decoration(&self, id: Id, kind: u32) -> Option<&Decorated<'a>> {
        let rest = self.decorations.get(self.ids.get(id).decorations.wrapping_sub(1) as usize..)?;
        let is_own = |d: &Decorated| d.target == id && d.member.is_none();
        rest.get(leading(rest, |d| is_own(d) && d.kind < kind).len()).filter(|d| is_own(d) && d.kind == kind)
    }

    /// Whether `id` itself has this decoration.
    #[inline]
    pub fn has_decoration(&self, id: Id, kind: u32) -> bool {
        self.decoration(id, kind).is_some()
    }

    pub fn member_decoration(&self, id: Id, member: u32, kind: u32) -> Option<&Decorated<'a>> {
        let all = self.member_decorations(id, member);
        all.get(leading(all, |d| d.kind < kind).len()).filter(|d| d.kind == kind)
    }

    /// Whether any member of `id` has this decoration.
    #[inline]
    pub fn has_member_decoration(&self, id: Id, kind: u32) -> bool {
        self.may_have_decoration(id, kind) && self.find_member_decoration(id, kind)
    }

    #[inline(never)]
    fn find_member_decoration(&self, id: Id, kind: u32) -> bool {
        let all = self.decorations(id);
        if all.len() <= 8 * FEW {
            return all.iter().any(|d| d.kind == kind && d.member.is_some());
        }
        let on_members =
            || self.decorations.iter().filter(|d| d.member.is_some()).map(|d| (d.target, d.kind)).collect();
        self.rare().member_kinds.get_or_init(on_members).contains(&(id, kind))
    }

    /// Whether `id` itself or any of its members has this decoration.
    #[inline]
    pub fn has_decoration_anywhere(&self, id: Id, kind: u32) -> bool {
        self.may_have_decoration(id, kind)
            && (self.find_decoration(id, kind).is_some() || self.find_member_decoration(id, kind))
    }
}
