//! Where an [`Ir`] gets its memory, and what becomes of it.

use std::sync::Arc;

use super::{Cfg, Function, Inst, InstSet, Ir, Label};
use crate::binary::Header;
use crate::support::spare::{Spare, shelve};

/// How many unused graphs, and how many lists of blocks, are kept.
const MAX_UNUSED: usize = 8;

/// What is out of date, and waits to be built again.
#[derive(Debug, Default)]
pub(super) struct Unused {
    cfgs: Vec<Arc<Cfg>>,
    block_lists: Vec<Vec<Label>>,
    pub interned: InstSet,
    /// Scratch space of the reader.
    pub suspects: Vec<Inst>,
}

impl Unused {
    pub fn add_cfg(&mut self, cfg: Arc<Cfg>) {
        if self.cfgs.len() < MAX_UNUSED {
            self.cfgs.push(cfg);
        }
    }

    /// One that no pass is looking at.
    pub fn take_cfg(&mut self) -> Arc<Cfg> {
        let free = self.cfgs.iter().rposition(|cfg| Arc::strong_count(cfg) == 1);
        free.map(|at| self.cfgs.swap_remove(at)).unwrap_or_default()
    }

    pub fn add_block_list(&mut self, mut list: Vec<Label>) {
        if self.block_lists.len() < MAX_UNUSED && list.capacity() > 0 {
            list.clear();
            self.block_lists.push(list);
        }
    }

    pub fn take_block_list(&mut self) -> Vec<Label> {
        self.block_lists.pop().unwrap_or_default()
    }
}

shelve!(Option<Box<Ir>>);

impl Ir {
    /// The thread's own, with nothing in it, and room for a module of this size to grow.
    #[inline]
    pub(super) fn with_room(header: Header, inst_count: usize, words: usize, bound: usize) -> Box<Ir> {
        let mut ir = <Option<Box<Ir>> as Spare>::take().unwrap_or_else(Ir::fresh);
        ir.header = header;
        // Room that is never used is never touched, and inlining often doubles the code.
        ir.insts.reserve(2 * inst_count + 64);
        ir.pool.reserve(words + words / 2 + 64);
        ir.kinds.reserve(words + words / 2 + 64);
        ir.ids.reserve(bound + inst_count / 2 + 64);
        ir
    }

    #[cold]
    fn fresh() -> Box<Ir> {
        Box::default()
    }

    /// Empties it, and leaves its memory to the thread.
    pub fn give_back(mut self: Box<Ir>) {
        let size = self.size();
        // Every field is named, so that a new one cannot reach the next call by oversight.
        let Ir {
            header: _,
            insts,
            pool,
            kinds,
            ids,
            functions,
            imports,
            locations,
            interned,
            caches,
            seen,
            invariants,
            pending,
            edits,
            takeovers,
            code_start,
            doubts_merges,
            input: _,
            fault,
            unused,
        } = &mut *self;
        while let Some(Function { blocks, cfg, .. }) = functions.pop() {
            unused.add_block_list(blocks);
            cfg.into_iter().for_each(|cfg| unused.add_cfg(cfg));
        }
        // A copy of the module may share a graph, and live on.
        unused.cfgs.retain(|cfg| Arc::strong_count(cfg) == 1);
        if let Some(set) = interned.take() {
            unused.interned = set;
        }
        caches.drop_memory();
        caches.shared_debug.clear();
        insts.clear();
        pool.clear();
        kinds.clear();
        ids.clear();
        imports.clear();
        locations.entries.clear();
        (*seen, *invariants, *pending, *edits, *doubts_merges, *fault) = Default::default();
        (*takeovers, *code_start) = Default::default();
        Some(self).keep(size);
    }

    /// In the thread's memory, if that is free.
    pub fn copy(&self) -> Box<Ir> {
        let mut ir = Ir::with_room(self.header, self.insts.len(), self.pool.len(), self.ids.len());
        ir.insts.extend_from_slice(&self.insts);
        ir.pool.extend_from_slice(&self.pool);
        ir.kinds.extend_from_slice(&self.kinds);
        ir.ids.extend_from_slice(&self.ids);
        ir.functions.extend_from_slice(&self.functions);
        ir.imports.extend_from_slice(&self.imports);
        (ir.locations, ir.interned, ir.fault) = (self.locations.clone(), self.interned.clone(), self.fault.clone());
        (ir.input, ir.invariants, ir.code_start) = (self.input, self.invariants, self.code_start);
        (ir.seen, ir.pending, ir.edits, ir.doubts_merges) = (self.seen, self.pending, self.edits, self.doubts_merges);
        ir
    }

    /// Becomes `other`.
    pub fn take_over(&mut self, mut other: Box<Ir>) {
        other.takeovers = self.takeovers + 1;
        std::mem::swap(self, &mut other);
        other.give_back();
    }
}
