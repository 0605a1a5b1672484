//! The engines' scratch space, which passes share and a thread keeps.

use super::ccp::Ccp;
use super::control::branches::Branches;
use super::control::phi_order::PhiOrder;
use super::dead::code::DeadCode;
use super::dead::globals::DeadGlobals;
use super::dead::members::DeadMembers;
use super::fold::Folder;
use super::inline::Inliner;
use super::locals::copies::Copies;
use super::locals::split::Splitter;
use super::locals::ssa::Ssa;
use super::loops::unroll::Unroller;
use super::number::Numbering;
use crate::analysis::pointers::MemoryKinds;
use crate::ir::Ir;
use crate::spare::{Spare, shelve};

#[derive(Default)]
pub struct Engines {
    /// [`Folder::start`] comes before its use.
    pub folder: Folder,
    pub kinds: MemoryKinds,
    pub inliner: Inliner,
    pub splitter: Splitter,
    pub ssa: Ssa,
    pub numbering: Numbering,
    pub ccp: Ccp,
    pub copies: Copies,
    pub branches: Branches,
    pub dead_code: DeadCode,
    pub dead_globals: DeadGlobals,
    pub dead_members: DeadMembers,
    pub unroller: Unroller,
    pub phi_order: PhiOrder,
    /// The largest [`Ir::size`] that they have served in this call.
    size: usize,
}

shelve!(Option<Box<Engines>>);

impl Engines {
    /// The thread's own, which [`Engines::start`] makes ready.
    pub fn borrow() -> Box<Engines> {
        <Option<Box<Engines>> as Spare>::take().unwrap_or_default()
    }

    pub fn give_back(mut self: Box<Engines>, ir: &Ir) {
        self.note_size(ir);
        let size = std::mem::take(&mut self.size);
        Some(self).keep(size);
    }

    /// Renews the budgets, and forgets what was learnt in an earlier pass. Each engine clears its tables as it runs.
    pub fn start(&mut self, ir: &Ir) {
        self.note_size(ir);
        self.kinds.clear();
        self.splitter.start();
        self.ssa.start();
        self.copies.start();
        self.unroller.start();
    }

    /// For when a variable has changed its class or its qualifiers.
    pub fn forget_memory(&mut self) {
        self.kinds.clear();
        self.folder.memory.clear();
    }

    pub fn note_size(&mut self, ir: &Ir) {
        self.size = self.size.max(ir.size());
    }
}
