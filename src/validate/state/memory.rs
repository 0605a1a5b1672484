//! The memory of a [`Validator`], which its thread keeps for the next.

use std::mem::take;

use super::functions::Place;
use super::{Block, Decorated, EntryPoint, Function, IdFacts, Type, Validator};
use crate::binary::{IdMap, Inst};
use crate::support::graph::Graph;
use crate::support::spare::{Spare, emptied, shelve};

/// The lists are empty.
#[derive(Default)]
pub struct Tables {
    pub functions: Vec<Function>,
    pub blocks: Vec<Block>,
    pub entry_points: Vec<EntryPoint<'static>>,
    pub types: Vec<Type>,
    pub decorations: Vec<Decorated<'static>>,
    pub globals: Vec<&'static Inst>,
    pub modes: Vec<&'static Inst>,
    pub places: Vec<Place>,
    pub(super) ids: IdMap<IdFacts>,
    pub scratch: IdMap<u32>,
    pub calls: Graph,
    pub reached_by: Graph,
}

shelve!(Tables);

impl Drop for Validator<'_> {
    fn drop(&mut self) {
        // Groups and entry points can multiply these two beyond the module's size.
        let size = self.module.size().max(self.decorations.len()).max(self.reached_by.edge_count());
        let tables = Tables {
            functions: emptied(take(&mut self.functions)),
            blocks: emptied(take(&mut self.blocks)),
            entry_points: emptied(take(&mut self.entry_points)),
            types: emptied(take(&mut self.types)),
            decorations: emptied(take(&mut self.decorations)),
            globals: emptied(take(&mut self.globals)),
            modes: emptied(take(&mut self.modes)),
            places: emptied(take(&mut self.places)),
            ids: take(&mut self.ids),
            scratch: self.scratch.take(),
            calls: take(&mut self.calls),
            reached_by: take(&mut self.reached_by),
        };
        tables.keep(size);
    }
}
