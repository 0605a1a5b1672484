//! The engines' scratch space, which passes share and a thread keeps.

use crate::ir::Ir;
use crate::passes::calls::inline::Inliner;
use crate::passes::control::branches::Branches;
use crate::passes::control::common::Common;
use crate::passes::control::same_end::SameEnd;
use crate::passes::dead::code::DeadCode;
use crate::passes::dead::globals::DeadGlobals;
use crate::passes::dead::members::DeadMembers;
use crate::passes::finish::PhiOrder;
use crate::passes::locals::copies::Copies;
use crate::passes::locals::split::Splitter;
use crate::passes::locals::ssa::Ssa;
use crate::passes::loops::unroll::Unroller;
use crate::passes::values::ccp::Ccp;
use crate::passes::values::fold::Folder;
use crate::passes::values::number::Numbering;
use crate::support::spare::{Spare, shelve};

#[derive(Default)]
pub struct Engines {
    /// [`Folder::start`] comes before its use.
    pub folder: Folder,
    pub inliner: Inliner,
    pub splitter: Splitter,
    pub ssa: Ssa,
    pub numbering: Numbering,
    pub ccp: Ccp,
    pub copies: Copies,
    pub branches: Branches,
    pub common: Common,
    pub same_end: SameEnd,
    pub dead_code: DeadCode,
    pub dead_globals: DeadGlobals,
    pub dead_members: DeadMembers,
    pub unroller: Unroller,
    pub phi_order: PhiOrder,
    /// Set by a pass that would find nothing to do if it ran again at once.
    pub has_left_nothing: bool,
    /// The largest [`Ir::size`] that they have served in this call.
    size: usize,
}

shelve!(Option<Box<Engines>>);

impl Engines {
    /// The thread's own, which [`Engines::start`] makes ready.
    pub fn borrow() -> Box<Engines> {
        let mut engines: Box<Engines> = <Option<Box<Engines>> as Spare>::take().unwrap_or_default();
        engines.dead_code.cleaned = None;
        engines
    }

    pub fn give_back(mut self: Box<Engines>, ir: &Ir) {
        self.note_size(ir);
        let size = std::mem::take(&mut self.size);
        Some(self).keep(size);
    }

    /// Renews the budgets. Each engine clears its tables as it runs, so none carries anything from pass to pass.
    pub fn start(&mut self, ir: &Ir) {
        self.note_size(ir);
        self.has_left_nothing = false;
        self.inliner.forget_refusals();
        self.ssa.start();
        self.splitter.start();
        self.copies.start();
        self.unroller.start();
    }

    /// What has cut a job short since [`Engines::start`].
    pub fn over_budget(&self) -> impl Iterator<Item = &'static str> + use<> {
        let jobs = [
            (self.inliner.is_over_budget, "inlining would pass its budget"),
            (self.inliner.is_too_deep, "inlining would pass the limit on nesting"),
            (self.unroller.is_over_budget, "unrolling would pass its budget"),
            (self.splitter.budget.is_passed, "splitting aggregates would pass its budget"),
            (self.ssa.is_over_budget(), "making phis would pass its budget"),
        ];
        jobs.into_iter().filter(|job| job.0).map(|job| job.1)
    }

    pub fn note_size(&mut self, ir: &Ir) {
        self.size = self.size.max(ir.size());
    }
}
