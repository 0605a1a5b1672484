//! Which entry points reach which function, at a cost that does not grow with entry points × functions.
//!
//! A rule on code asks only what *kind* of entry point reaches it: its model and its modes, but for the numbers of a
//! workgroup's size. So each function knows one entry point of each kind. Rules on what an entry point lists use
//! [`Validator::find_users`].

use std::ops::ControlFlow;

use rustc_hash::FxHashMap;

use super::{EntryPoint, Validator};
use crate::binary::{Id, Inst};
use crate::grammar::ExecutionMode;
use crate::support::graph::reach::{ItemUse, visit_reached};
use crate::support::graph::{Graph, NONE};
use crate::support::spare::refill;

impl<'a> Validator<'a> {
    /// Fills `reached_by`, once `calls` is known. `edges` is room for pairs of a function and an entry point.
    pub(super) fn link_entry_points(&mut self, edges: &mut Vec<(u32, u32)>) {
        let mut last_kind = self.kept.numbers.take();
        refill(&mut last_kind, self.functions.len(), NONE);
        edges.clear();
        for (kind, entry) in self.entry_points_by_kind() {
            let mut is_new = |function: u32| std::mem::replace(&mut last_kind[function as usize], kind) != kind;
            let (root, mut next) = (self.function(self.entry_points[entry as usize].function), edges.len());
            edges.extend(root.filter(|root| is_new(root.index)).map(|root| (root.index, entry)));
            while let Some(&(caller, _)) = edges.get(next) {
                let callees = self.kept.calls.edges(caller).iter().filter(|&&callee| is_new(callee));
                edges.extend(callees.map(|&callee| (callee, entry)));
                next += 1;
            }
        }
        edges.sort_unstable_by_key(|&(_, entry)| entry);
        self.kept.reached_by.rebuild(self.functions.len(), edges.iter().copied());
        self.kept.numbers.set(last_kind);
    }

    /// The number of each entry point's kind with its own place, sorted.
    fn entry_points_by_kind(&self) -> Vec<(u32, u32)> {
        use ExecutionMode::{LocalSize, LocalSizeHint, LocalSizeHintId, LocalSizeId};
        if self.entry_points.len() == 1 {
            return vec![(0, 0)];
        }
        let telling = |mode: &&Inst| match &self.args(mode)[1..] {
            size @ [LocalSize | LocalSizeId | LocalSizeHint | LocalSizeHintId, ..] => &size[..1],
            all => all,
        };
        let (mut mode_sets, mut by_function, mut kinds) =
            <(FxHashMap<_, u32>, FxHashMap<Id, u32>, FxHashMap<_, u32>)>::default();
        let mut entries: Vec<(u32, u32)> = Vec::with_capacity(self.entry_points.len());
        for (entry, at) in self.entry_points.iter().zip(0..) {
            let modes = *by_function.entry(entry.function).or_insert_with(|| {
                let mut modes: Vec<&[u32]> = self.modes(entry.function).iter().map(telling).collect();
                modes.sort_unstable();
                *mode_sets.entry(modes).or_insert(at)
            });
            entries.push((*kinds.entry((entry.model, modes)).or_insert(at), at));
        }
        entries.sort_unstable();
        entries
    }

    /// The first entry point of each kind whose static call tree holds `inst`. None for an instruction outside functions.
    #[inline]
    pub fn entry_points_reaching(&self, inst: &Inst) -> impl Iterator<Item = &EntryPoint<'a>> + Clone {
        let entries = self.function_of(inst).map_or(&[][..], |function| self.kept.reached_by.edges(function.index));
        entries.iter().map(|&entry| &self.entry_points[entry as usize])
    }

    /// The entry points that start at `function`.
    pub fn entry_points_of(&self, function: Id) -> impl Iterator<Item = &EntryPoint<'a>> + Clone {
        let entries = match (self.function(function), &self.entry_points[..]) {
            (Some(_), [only]) if only.function == function => &[0],
            (Some(function), [_, _, ..]) => self.starts().edges(function.index),
            _ => &[],
        };
        entries.iter().map(|&entry| &self.entry_points[entry as usize])
    }

    fn starts(&self) -> &Graph {
        self.rare().starts.get_or_init(|| {
            let entries = self.entry_points.iter().zip(0..);
            let edges = entries.filter_map(|(entry, at)| Some((self.function(entry.function)?.index, at)));
            let mut starts = Graph::default();
            starts.rebuild(self.functions.len(), edges);
            starts
        })
    }

    /// For each of the global `variables`, an entry point that uses it and passes `test`, if there is one. An entry point
    /// is tested with its variables in their order.
    pub fn find_users(
        &self,
        variables: &[Id],
        mut test: impl FnMut(&EntryPoint<'a>, Id) -> bool,
    ) -> FxHashMap<Id, &EntryPoint<'a>> {
        if variables.is_empty() {
            return FxHashMap::default();
        }
        if let [only] = &self.entry_points[..] {
            let is_used = |id: Id| self.first_users(id).any(|user| self.entry_points_reaching(user).next().is_some());
            return variables.iter().filter(|&&id| is_used(id) && test(only, id)).map(|&id| (id, only)).collect();
        }
        let uses = variables.iter().zip(0..).flat_map(|(&id, item)| {
            self.first_users(id).filter_map(move |user| Some(ItemUse { item, node: self.function_of(user)?.index }))
        });
        let (starts, mut found) = (self.starts(), FxHashMap::default());
        let visit = |function: u32, item: u32| {
            let id = variables[item as usize];
            let mut entries = starts.edges(function).iter().map(|&entry| &self.entry_points[entry as usize]);
            entries.find(|entry| test(entry, id)).map_or(ControlFlow::Continue(()), |entry| {
                found.insert(id, entry);
                ControlFlow::Break(())
            })
        };
        visit_reached(&self.kept.calls, |function| !starts.edges(function).is_empty(), uses.collect(), visit);
        found
    }
}
