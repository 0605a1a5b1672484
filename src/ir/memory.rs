//! Where an [`Ir`] gets its memory, and what becomes of it.

use std::mem::take;
use std::sync::Arc;

use super::{Cfg, Data, Function, Id, InstSet, Ir, Slot};
use crate::binary::Header;
use crate::grammar::{ExtSet, Kind};
use crate::spare::{Spare, shelve};

/// How many unused graphs, and how many lists of blocks, are kept.
const MAX_UNUSED: usize = 8;

/// What is out of date, and waits to be built again.
#[derive(Debug, Default)]
pub(super) struct Unused {
    cfgs: Vec<Arc<Cfg>>,
    block_lists: Vec<Vec<Id>>,
    pub interned: InstSet,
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

    pub fn add_block_list(&mut self, mut list: Vec<Id>) {
        if self.block_lists.len() < MAX_UNUSED && list.capacity() > 0 {
            list.clear();
            self.block_lists.push(list);
        }
    }

    pub fn take_block_list(&mut self) -> Vec<Id> {
        self.block_lists.pop().unwrap_or_default()
    }
}

/// The lists are empty.
#[derive(Default)]
struct Tables {
    insts: Vec<Data>,
    pool: Vec<u32>,
    kinds: Vec<Kind>,
    ids: Vec<Slot>,
    functions: Vec<Function>,
    imports: Vec<(Id, ExtSet)>,
    unused: Unused,
}

shelve!(Tables);

impl Ir {
    /// With nothing in it, and room for a module of this size to grow.
    #[inline]
    pub(super) fn with_room(header: Header, inst_count: usize, words: usize, bound: usize) -> Ir {
        let Tables { mut insts, mut pool, mut kinds, mut ids, functions, imports, unused } = Tables::take();
        // Room that is never used is never touched, and inlining often doubles the code.
        insts.reserve(2 * inst_count + 64);
        pool.reserve(words + words / 2 + 64);
        kinds.reserve(words + words / 2 + 64);
        ids.reserve(bound + inst_count / 2 + 64);
        let (locations, interned, seen, pending, edits, fault) = Default::default();
        Ir {
            header,
            insts,
            pool,
            kinds,
            ids,
            functions,
            imports,
            locations,
            interned,
            seen,
            pending,
            edits,
            doubts_merges: false,
            fault,
            unused,
        }
    }
}

impl Clone for Ir {
    fn clone(&self) -> Ir {
        let mut ir = Ir::with_room(self.header, self.insts.len(), self.pool.len(), self.ids.len());
        ir.insts.extend_from_slice(&self.insts);
        ir.pool.extend_from_slice(&self.pool);
        ir.kinds.extend_from_slice(&self.kinds);
        ir.ids.extend_from_slice(&self.ids);
        ir.functions.extend_from_slice(&self.functions);
        ir.imports.extend_from_slice(&self.imports);
        (ir.locations, ir.interned, ir.fault) = (self.locations.clone(), self.interned.clone(), self.fault.clone());
        (ir.seen, ir.pending, ir.edits, ir.doubts_merges) = (self.seen, self.pending, self.edits, self.doubts_merges);
        ir
    }
}

impl Drop for Ir {
    fn drop(&mut self) {
        let (size, Ir { insts, pool, kinds, ids, functions, imports, interned, unused, .. }) = (self.size(), self);
        while let Some(Function { blocks, cfg, .. }) = functions.pop() {
            unused.add_block_list(blocks);
            cfg.into_iter().for_each(|cfg| unused.add_cfg(cfg));
        }
        // A copy of the module may share a graph, and live on.
        unused.cfgs.retain(|cfg| Arc::strong_count(cfg) == 1);
        if let Some(set) = interned.take() {
            unused.interned = set;
        }
        insts.clear();
        pool.clear();
        kinds.clear();
        ids.clear();
        imports.clear();
        let (insts, pool, kinds, ids) = (take(insts), take(pool), take(kinds), take(ids));
        Tables { insts, pool, kinds, ids, functions: take(functions), imports: take(imports), unused: take(unused) }
            .keep(size);
    }
}
