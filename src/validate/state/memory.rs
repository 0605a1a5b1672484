//! The memory of a [`Validator`], which its thread keeps for the next.

use std::cell::Cell;

use super::functions::Place;
use super::{Block, Decorated, EntryPoint, Function, IdFacts, Type, Validator};
use crate::binary::{IdMap, Inst};
use crate::support::graph::Graph;
use crate::support::spare::{Spare, emptied, shelve};

#[derive(Default)]
pub struct Tables {
    /// The validator's own lists, which are empty here.
    pub(super) functions: Vec<Function>,
    pub(super) blocks: Vec<Block>,
    pub(super) entry_points: Vec<EntryPoint<'static>>,
    pub(super) types: Vec<Type>,
    pub(super) decorations: Vec<Decorated<'static>>,
    pub(super) globals: Vec<&'static Inst>,
    pub(super) modes: Vec<&'static Inst>,
    pub(super) places: Vec<Place>,
    pub(super) ids: IdMap<IdFacts>,
    /// From each function to those that it calls.
    pub calls: Graph,
    /// From each function to the entry points that reach it: the first of each kind.
    pub(super) reached_by: Graph,
    /// One walk after another takes these, with stale contents, and gives them back.
    pub by_id: Cell<IdMap<u32>>,
    pub numbers: Cell<Vec<u32>>,
    pub pairs: Cell<Vec<(u32, u32)>>,
    pub flags: Cell<Vec<bool>>,
}

shelve!(Box<Tables>);

impl Validator<'_> {
    /// Gives its memory to the thread.
    #[inline(always)]
    pub(in crate::validate) fn finish(self) {
        let mut kept = self.kept;
        // Groups and entry points can multiply these two beyond the module's size.
        let size = self.module.size().max(self.decorations.len()).max(kept.reached_by.edge_count());
        put_back(&mut kept.functions, self.functions);
        put_back(&mut kept.blocks, self.blocks);
        put_back(&mut kept.entry_points, self.entry_points);
        put_back(&mut kept.types, self.types);
        put_back(&mut kept.decorations, self.decorations);
        put_back(&mut kept.globals, self.globals);
        put_back(&mut kept.modes, self.modes);
        put_back(&mut kept.places, self.places);
        kept.ids = self.ids;
        kept.keep(size);
    }
}

/// `place` has been taken, so it owns nothing, and the code to drop it would be dead weight.
#[inline(always)]
fn put_back<A, B>(place: &mut Vec<A>, list: Vec<B>) {
    std::mem::forget(std::mem::replace(place, emptied(list)));
}
