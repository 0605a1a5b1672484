//! The view of a loop that the passes share, and the edits that prepare one for them.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::analysis::branches::owner;
use crate::edit::control::{body, gather_edges};
use crate::edit::copy_blocks::{copy_blocks, copy_of};
use crate::grammar::{Capability, Decoration, Op};
use crate::ir::{Cfg, Func, Id, Inst, Ir, Loc, SideTable};
use crate::support::graph::NONE;

/// A loop with one way in and a back edge that can run. Blocks are numbers in `cfg`.
#[derive(Clone, Copy)]
pub struct Loop<'a> {
    pub cfg: &'a Cfg,
    pub header: u32,
    pub entry: u32,
    pub latch: u32,
    pub merge: u32,
}

/// A test that every iteration passes through, and that leaves the loop.
#[derive(Clone, Copy)]
pub struct ExitTest {
    pub branch: Inst,
    /// The operand of `branch` that stays in the loop.
    pub stay: usize,
}

impl<'a> Loop<'a> {
    pub fn at(cfg: &'a Cfg, header: u32) -> Option<Loop<'a>> {
        let merge = Some(cfg.place(header).merge).filter(|_| cfg.is_loop_header(header))?;
        let &[entry, latch] = cfg.predecessors.edges(header) else { return None };
        (entry < header && (header..merge).contains(&latch) && cfg.is_reachable(latch)).then_some(Loop {
            cfg,
            header,
            entry,
            latch,
            merge,
        })
    }

    /// A plan for each outermost loop that has one.
    pub fn plan_each<T>(cfg: &'a Cfg, mut plan: impl FnMut(Loop<'a>) -> Option<T>) -> Vec<(Loop<'a>, T)> {
        let (mut plans, mut header) = (Vec::new(), 0);
        while header < cfg.len() {
            let planned = Loop::at(cfg, header).and_then(|each| Some((each, plan(each)?)));
            header = planned.as_ref().map_or(header + 1, |(each, _)| each.merge);
            plans.extend(planned);
        }
        plans
    }

    pub fn label(self, block: u32) -> Id {
        self.cfg.label(block)
    }

    pub fn range(self) -> Range<u32> {
        self.header..self.merge
    }

    pub fn labels(self) -> &'a [Id] {
        &self.cfg.blocks[self.header as usize..self.merge as usize]
    }

    /// Its instructions, without merges, terminators and debug information.
    pub fn code(self, ir: &'a Ir) -> impl Iterator<Item = Inst> {
        self.labels().iter().flat_map(|&block| body(ir, block))
    }

    pub fn size(self, ir: &Ir) -> usize {
        3 * self.labels().len() + self.labels().iter().map(|&block| body(ir, block).count()).sum::<usize>()
    }

    pub fn defines(self, ir: &Ir, id: Id) -> bool {
        self.range().contains(&self.cfg.number(ir.block_of(ir.def(id))))
    }

    pub fn exits(self) -> impl Iterator<Item = u32> {
        self.cfg.predecessors.edges(self.merge).iter().copied().filter(move |&from| from < self.merge)
    }

    pub fn has_breaks(self) -> bool {
        self.exits().nth(1).is_some()
    }

    /// Whether something jumps to the continue target, rather than falling into it.
    pub fn has_continues(self) -> bool {
        let target = self.cfg.place(self.header).continue_target;
        let sources = || self.cfg.predecessors.edges(target).iter().filter(|&&from| from < target);
        let falls_in = |&from: &u32| {
            owner(self.cfg, from) == self.header
                && self.cfg.successors.edges(from).iter().all(|&to| to == target || to == self.merge)
        };
        target != self.header && (sources().count() > 1 || !sources().all(falls_in))
    }

    /// Whether it chooses between handles or pointers in a way that the module's capabilities forbid.
    pub fn has_illegal_phi(self, ir: &Ir) -> bool {
        let mut phis = (self.header..=self.merge).flat_map(|block| ir.phis(self.label(block)));
        phis.any(|phi| ir.is_barred_from_phis(ir[phi].ty))
            && ![Capability::VariablePointersStorageBuffer, Capability::BindlessTextureNV]
                .into_iter()
                .any(|capability| ir.has_capability(capability))
    }

    /// Whether no merge instruction names the header and the merge block heads no loop, so code can go on either side.
    pub fn stands_alone(self) -> bool {
        let place = self.cfg.place(self.header);
        place.merge_of == NONE
            && [NONE, self.header].contains(&place.continue_of)
            && !self.cfg.is_loop_header(self.merge)
    }

    pub fn exit_tests(self, ir: &Ir) -> impl Iterator<Item = ExitTest> {
        let Loop { cfg, header, latch, merge, .. } = self;
        self.exits().filter_map(move |from| {
            let (branch, place) = (ir.terminator(cfg.label(from)), cfg.place(from));
            let is_bare = owner(cfg, from) == header
                || place.construct == header
                    && !cfg.is_loop_header(from)
                    && cfg.predecessors.edges(place.merge) == [from];
            (ir[branch].op == Op::BranchConditional && is_bare && cfg.dominates(from, latch))
                .then(|| ExitTest { branch, stay: if ir.arg(branch, 1) == cfg.label(merge) { 2 } else { 1 } })
        })
    }

    /// The test, if it is the only way to the merge block.
    pub fn only_test(self, ir: &Ir) -> Option<ExitTest> {
        self.exit_tests(ir).next().filter(|_| !self.has_breaks())
    }
}

/// A header phi's first value, and its value in the next iteration.
pub fn phi_values(ir: &Ir, phi: Inst, latch: Id) -> (Id, Id) {
    if ir.arg(phi, 1) == latch { (ir.arg(phi, 2), ir.arg(phi, 0)) } else { (ir.arg(phi, 0), ir.arg(phi, 2)) }
}

/// Gives a block of its own to the way in to each loop whose header has several, or is also a merge block.
pub fn separate_loops(ir: &mut Ir, func: Func) {
    let cfg = ir.cfg(func);
    for header in (0..cfg.len()).filter(|&block| cfg.is_loop_header(block) && cfg.is_reachable(block)) {
        let (place, label) = (cfg.place(header), cfg.label(header));
        let entries: Vec<Id> =
            cfg.predecessors.edges(header).iter().filter(|&&from| from < header).map(|&from| cfg.label(from)).collect();
        if (entries.len() > 1 || place.merge_of != NONE) && [NONE, header].contains(&place.continue_of) {
            let entry = gather_edges(ir, func, label, &entries);
            if let Some(merge) = ir.merge_inst(cfg.label(place.merge_of)) {
                ir.set_arg(merge, 0, entry);
            }
        }
    }
}

/// Puts a copy of a loop before it. `blocks` are the loop's, the header first. The copy leaves to a new block, which
/// this gives, and which enters the original.
pub fn copy_in_front(ir: &mut Ir, func: Func, each: Loop, blocks: &[Id], copies: &mut SideTable<Id>) -> Id {
    let (header, entry, between) = (blocks[0], each.label(each.entry), ir.add_block(func));
    ir.append(between, Op::Branch, 0, &[header], Loc::NONE);
    copies.clear();
    copies.set(each.label(each.merge), between);
    copy_blocks(ir, func, blocks, copies);
    ir.retarget(entry, header, copy_of(copies, header));
    ir.rename_predecessor(header, entry, between);
    between
}

/// The blocks that were made since the bound was `first`.
pub fn blocks_since(ir: &Ir, first: Id) -> impl Iterator<Item = Id> {
    (first..ir.bound()).filter(|&id| ir.op_of(id) == Op::Label)
}

/// Makes code after each loop that `wanted` picks take the loop's values through phis in its merge block, so that
/// copies can add their own. Drops the plan of a loop that hands on something which a phi cannot carry, unless the loop is
/// illegal as it is, and its copies are the way to legalize it.
pub fn close_loops<T>(ir: &mut Ir, plans: &mut Vec<(Loop, T)>, wanted: impl Fn(&(Loop, T)) -> bool) {
    let Some(cfg) = plans.iter().find(|plan| wanted(plan)).map(|plan| plan.0.cfg) else { return };
    let mut loop_of = vec![NONE; cfg.blocks.len()];
    for (each, _) in plans.iter().filter(|plan| wanted(plan)) {
        each.range().for_each(|block| loop_of[block as usize] = each.header);
    }
    let illegal: Vec<u32> =
        plans.iter().filter(|plan| wanted(plan) && plan.0.has_illegal_phi(ir)).map(|plan| plan.0.header).collect();
    let loop_at = |block: Id| loop_of.get(cfg.number(block) as usize).copied().unwrap_or(NONE);
    let mut phis: FxHashMap<Id, Id> = FxHashMap::default();
    let mut open: Vec<u32> = Vec::new();
    for inst in cfg.blocks.iter().flat_map(|&block| ir.insts(block)).collect::<Vec<Inst>>() {
        for at in 0..ir.arg_count(inst) {
            let (value, ty) = (ir.arg(inst, at), ir.type_of(ir.arg(inst, at)));
            let is_value = ir.arg_kinds(inst)[at].is_id() && ty != 0;
            let header = if is_value { loop_at(ir.block_of(ir.def(value))) } else { NONE };
            let place = if ir[inst].op == Op::Phi { ir.arg(inst, at + 1) } else { ir.block_of(inst) };
            if header == NONE || header == loop_at(place) {
                continue;
            }
            if ir.is_debug(inst) {
                ir.remove(inst);
                break;
            }
            let is_plain = (ir.scalar(ty).is_some() || ir.part_count(ty).is_some()) && !ir.is_narrow(ty);
            if !is_plain && illegal.binary_search(&header).is_err() {
                open.push(header);
                continue;
            }
            let merge = cfg.place(header).merge;
            let phi = *phis.entry(value).or_insert_with(|| {
                let exits = cfg.predecessors.edges(merge).iter();
                let incoming: Vec<Id> = exits.flat_map(|&from| [value, cfg.label(from)]).collect();
                let phi = ir.add_phi(cfg.label(merge), ty, &incoming);
                ir.copy_decorations(value, phi, |kind| kind == Decoration::NonUniform);
                phi
            });
            ir.set_arg(inst, at, phi);
        }
    }
    open.sort_unstable();
    plans.retain(|plan| open.binary_search(&plan.0.header).is_err());
}
