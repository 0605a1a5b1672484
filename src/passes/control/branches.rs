//! Folds branches on constants, removes the blocks that nothing reaches, and dissolves constructs that no longer choose
//! or repeat anything.

use crate::analysis::branches::sole_target;
use crate::edit::control::{add_undefined_edges, branch_to};
use crate::grammar::Op;
use crate::ir::view::{Branch, LoopMerge, Merge, Switch};
use crate::ir::{Block, Builder, Cfg, Func, Inst, Ir, Label, Operand};
use crate::support::tables::Table;

#[derive(Clone, Copy)]
struct State {
    live: bool,
    /// The only successor that is still taken; `None` if all are.
    taken: Option<Block>,
    /// For a header whose construct remains, even under a later header: the block at which it ends.
    exit: Option<Block>,
    /// A construct that remains names this block, so it stays as a stub if it is dead.
    named: bool,
}

/// A dead block that must stay, and that branches to `target`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Stub {
    target: Label,
    label: Label,
}

#[derive(Clone, Copy, PartialEq)]
enum Job {
    Prune,
    Fold,
}

#[derive(Default)]
pub struct Branches {
    states: Table<Block, State>,
    stubs: Vec<Stub>,
}

impl Branches {
    /// Removes unreachable blocks, and touches no reachable branch.
    pub fn prune(&mut self, ir: &mut Ir, func: Func) {
        let cfg = ir.cfg(func);
        if cfg.has_unreachable() {
            self.sweep(ir, func, &cfg, Job::Prune);
        }
    }

    /// Does all three jobs until nothing changes.
    pub fn fold(&mut self, ir: &mut Ir, func: Func) {
        let cfg = ir.cfg(func);
        if cfg.has_unreachable() || cfg.labels().iter().any(|&block| sole_target(ir, block).is_some()) {
            drop(cfg);
            self.fold_in_sweeps(ir, func);
        }
    }

    #[inline(never)]
    fn fold_in_sweeps(&mut self, ir: &mut Ir, func: Func) {
        // Another sweep is only needed where one construct's exits ran through another's.
        for _ in 0..8 {
            if ir.may_have([Op::Switch]) {
                declare_fall_throughs(ir, func);
            }
            let (cfg, edits) = (ir.cfg(func), ir.edits());
            if cfg.len() < 2 || !self.sweep(ir, func, &cfg, Job::Fold) || edits == ir.edits() {
                break;
            }
        }
    }

    /// Says whether another sweep may find more.
    fn sweep(&mut self, ir: &mut Ir, func: Func, cfg: &Cfg, job: Job) -> bool {
        let unvisited = |block: Block| State { live: false, taken: None, exit: cfg.place(block).merge, named: false };
        self.states.reset_to(cfg.blocks().map(unvisited));
        let mut again = false;
        for block in cfg.blocks() {
            let is_entered =
                |from: Block| self.is_taken(from, block) || from >= block && is_irreducible(cfg, from, block);
            self.states[block].live = block == Block::ENTRY || cfg.predecessors(block).iter().any(is_entered);
            if job == Job::Fold && self.states[block].live {
                again |= self.fold_branch(ir, func, cfg, block);
            }
        }
        for header in cfg.blocks().rev() {
            if let Some(merge) = cfg.place(header).merge.filter(|_| self.states[header].live) {
                if job == Job::Fold && self.is_idle(ir, cfg, header, merge) {
                    again |= !self.dissolve(ir, cfg, header, merge);
                }
                self.name_blocks(ir, cfg, header, merge);
            }
        }
        self.remove_dead(ir, cfg);
        again
    }

    fn is_taken(&self, from: Block, to: Block) -> bool {
        let state = self.states[from];
        state.live && state.taken.is_none_or(|taken| taken == to)
    }

    fn live_predecessors<'a>(&'a self, cfg: &'a Cfg, block: Block) -> impl Iterator<Item = Block> + Clone + 'a {
        cfg.predecessors(block).iter().filter(move |&from| self.is_taken(from, block))
    }

    /// A selection keeps its merge instruction until [`Branches::dissolve`]. Says whether a back edge went.
    fn fold_branch(&mut self, ir: &mut Ir, func: Func, cfg: &Cfg, block: Block) -> bool {
        let label = cfg.label(block);
        let Some(target) = sole_target(ir, label) else { return false };
        let (last, taken) = (ir.terminator(label), cfg.block(target));
        let header = cfg.successors(block).iter().find(|&to| to <= block && Some(to) != taken);
        if header.is_some_and(|header| !self.cut_back_edge(ir, func, cfg, header, label)) {
            return false;
        }
        self.states[block].taken = taken;
        match Switch::at(ir, last).filter(|_| cfg.place(block).merge.is_some()) {
            Some(switch) if has_cases(ir, switch) || switch.default != target => {
                ir.rewrite(last, Op::Switch, (switch.selector, target));
            }
            Some(_) => {}
            None => ir.rewrite(last, Op::Branch, target),
        }
        header.is_some()
    }

    /// A loop must keep a back edge, so it gets a new continue target that nothing reaches. The old one joins the body,
    /// which it can only do if nothing jumps to it. Says whether the edge from `latch` may go.
    fn cut_back_edge(&mut self, ir: &mut Ir, func: Func, cfg: &Cfg, header: Block, latch: Label) -> bool {
        let (place, label) = (cfg.place(header), cfg.label(header));
        let (Some(old), Some(merge)) = (place.continue_target, ir.merge_inst(label)) else { return false };
        let falls_in = |from: Block| {
            cfg.owner(from) == Some(header)
                && cfg
                    .successors(from)
                    .iter()
                    .all(|to| to == old || Some(to) == place.merge || !self.is_taken(from, to))
        };
        if old != header && !self.live_predecessors(cfg, old).all(falls_in) {
            return false;
        }
        let stub = ir.add_block(func);
        Builder::at_end(stub).branch(ir, label);
        ir.set(merge, LoopMerge::continue_target, stub);
        ir.rename_predecessor(label, latch, stub);
        true
    }

    /// Whether the header has one way in to its construct, and never comes back.
    fn is_idle(&self, ir: &Ir, cfg: &Cfg, header: Block, merge: Block) -> bool {
        match cfg.place(header).continue_target {
            None => self.states[header].taken.is_some(),
            Some(target) => {
                let inside = ir.successors(cfg.label(header)).filter(|&to| to != cfg.label(merge));
                !self.states[target].live && inside.count() <= 1
            }
        }
    }

    /// Removes an idle construct. If code jumps to its end, the first `if` that does takes its merge block over.
    /// Says whether it is gone.
    fn dissolve(&mut self, ir: &mut Ir, cfg: &Cfg, header: Block, merge: Block) -> bool {
        let label = cfg.label(header);
        let exits = self.live_predecessors(cfg, merge).filter(|&from| from < merge);
        let chooses =
            |from: Block| cfg.successors(from).iter().any(|to| to > from && to < merge && self.is_taken(from, to));
        let first_choice = exits.clone().find(|&from| cfg.owner(from) == Some(header) && chooses(from));
        let mut nested = exits.map(|from| cfg.owner(from)).filter(|&inner| inner != Some(header));
        let first_nested = nested.next();
        let inner = first_nested.flatten();
        let is_possible = first_nested.is_none()
            || inner.is_some_and(|inner| {
                nested.all(|other| other == Some(inner))
                    && first_choice.is_none_or(|at| at > inner)
                    && self.can_grow(ir, cfg, header, inner)
            });
        drop(nested);
        let last = ir.terminator(label);
        if !is_possible {
            if let Some(Branch { target, .. }) = Branch::at(ir, last).filter(|_| !cfg.is_loop_header(header)) {
                // Only an invalid module jumps out of an inner construct to the end of an `if`.
                let zero = ir.uint(0);
                ir.rewrite(last, Op::Switch, (zero, target));
            }
            return false;
        }

        if let Some(old) = ir.merge_inst(label) {
            ir.remove(old);
        }
        if let Some(switch) = Switch::at(ir, last) {
            branch_to(ir, label, switch.default);
        }
        match (inner, first_choice) {
            (Some(inner), _) => {
                ir.set(ir.body_end(cfg.label(inner)), Merge::merge, cfg.label(merge));
                if let Some(former) = self.states[inner].exit.replace(merge) {
                    self.states[former].named = false;
                }
            }
            (None, Some(from)) => {
                Builder::before(ir.terminator(cfg.label(from))).selection_merge(ir, cfg.label(merge));
            }
            (None, None) => self.states[header].exit = None,
        }
        true
    }

    /// Whether the `if` at `inner`, right inside `header`, can reach to the end of it: at most one of its arms may
    /// fall through to the code that follows.
    fn can_grow(&self, ir: &Ir, cfg: &Cfg, header: Block, inner: Block) -> bool {
        let (place, label) = (cfg.place(inner), cfg.label(inner));
        let Some(merge) = place.merge.filter(|&merge| self.states[inner].exit == Some(merge)) else { return false };
        let is_if = ir[ir.terminator(label)].op == Op::BranchConditional && !cfg.is_loop_header(inner);
        if !is_if || place.construct != Some(header) || ir.merge_inst(label).is_none() {
            return false;
        }
        let only_leaves = |from: Block| cfg.successors(from).iter().all(|to| to >= merge);
        let mut arrivals = self.live_predecessors(cfg, merge).filter(|&from| from < merge);
        arrivals.next().is_none_or(|from| from == inner || only_leaves(from)) && arrivals.next().is_none()
    }

    /// Marks the merge block and the continue target that the header's construct still needs.
    fn name_blocks(&mut self, ir: &Ir, cfg: &Cfg, header: Block, merge: Block) {
        if self.states[header].exit.is_some() {
            self.states[merge].named = true;
        }
        if let Some(target) = cfg.place(header).continue_target.filter(|_| ir.loop_merge(cfg.label(header)).is_some()) {
            self.states[target].named = true;
        }
    }

    /// Where a dead block that must stay goes next. In a continue construct every path must lead to the back edge.
    fn stub_target(&self, cfg: &Cfg, block: Block) -> Option<Block> {
        let place = cfg.place(block);
        if let Some(header) = place.continue_of.filter(|&header| header != block) {
            return Some(header);
        }
        let innermost = place.construct.filter(|_| place.in_continue);
        let mut headers = std::iter::successors(innermost, |&header| cfg.place(header).construct);
        let around = headers.find(|&header| self.states[header].exit.is_some())?;
        match cfg.place(around).continue_target {
            Some(target) if target <= block => Some(around),
            _ => self.states[around].exit,
        }
    }

    fn remove_dead(&mut self, ir: &mut Ir, cfg: &Cfg) {
        for block in cfg.blocks() {
            let (State { live, named, .. }, label) = (self.states[block], cfg.label(block));
            if live {
                continue;
            }
            if !named {
                ir.remove_block(label);
                continue;
            }
            let (target, last) = (self.stub_target(cfg, block).map(|target| cfg.label(target)), ir.terminator(label));
            while ir.next(ir.def(label)) != last {
                ir.remove(ir.next(ir.def(label)));
            }
            let op = if target.is_some() { Op::Branch } else { Op::Unreachable };
            if !ir.has_content(last, op, None, target.map(Label::word).as_slice()) {
                ir.rewrite(last, op, target);
            }
            self.stubs.extend(target.map(|target| Stub { target, label }));
        }
        self.stubs.sort_unstable();
        for block in cfg.blocks().filter(|&block| self.states[block].live) {
            let label = cfg.label(block);
            let stubs = &self.stubs[self.stubs.partition_point(|stub| stub.target < label)..];
            let stubs = &stubs[..stubs.partition_point(|stub| stub.target == label)];
            if !stubs.is_empty() || cfg.predecessors(block).iter().any(|from| !self.is_taken(from, block)) {
                self.mend_phis(ir, cfg, block, stubs);
            }
        }
        self.stubs.clear();
        if cfg.has_unreachable() {
            cfg.labels().iter().for_each(|&block| forget_removed_values(ir, block));
        }
    }

    /// Drops the edges into `block` that are not taken, and adds those from `stubs`.
    fn mend_phis(&self, ir: &mut Ir, cfg: &Cfg, block: Block, stubs: &[Stub]) {
        let label = cfg.label(block);
        let is_live = |from: Label| cfg.block(from).is_none_or(|from| self.is_taken(from, block));
        let is_settled = |phi: Inst| {
            let dead = ir.incoming(phi).filter(|&(_, from)| !is_live(from));
            dead.map(|(value, from)| (ir.op_of(value), from)).eq(stubs.iter().map(|stub| (Op::Undef, stub.label)))
        };
        if ir.phis(label).all(is_settled) {
            return;
        }
        let mut phis = ir.phi_cursor(label);
        while let Some(phi) = phis.next(ir) {
            ir.retain_incoming(phi, is_live);
            let only = ir.incoming(phi).next().filter(|_| ir.incoming(phi).len() == 1 && stubs.is_empty());
            if let Some((value, _)) = only {
                ir.replace(ir[phi].value(), value);
            }
        }
        add_undefined_edges(ir, label, &stubs.iter().map(|stub| stub.label).collect::<Vec<Label>>());
    }
}

fn has_cases(ir: &Ir, switch: Switch) -> bool {
    ir.word_count(switch.inst) > Switch::default.position() + 1
}

/// A case may choose between its own code and falling through to the next case, with no merge instruction. That is only
/// valid while the next is a case. So before a switch loses its cases, this makes each such choice an `if` that ends at
/// the former case, and takes the cases away.
fn declare_fall_throughs(ir: &mut Ir, func: Func) {
    let cfg = ir.cfg(func);
    for header in cfg.blocks().filter(|&block| cfg.successors(block).len() > 1 && cfg.is_reachable(block)) {
        let label = cfg.label(header);
        let (Some(switch), Some(merge)) = (Switch::at(ir, ir.terminator(label)), cfg.place(header).merge) else {
            continue;
        };
        let Some(taken) = sole_target(ir, label) else { continue };
        let dropped = || cfg.successors(header).iter().filter(|&case| cfg.label(case) != taken);
        let choice = |case: Block| {
            let from = cfg.predecessors(case).iter().find(|&from| from > header)?;
            let stays = |to: Block| to != case && to > from && to < merge;
            let chooses = from < case
                && case < merge
                && cfg.owner(from) == Some(header)
                && cfg.successors(from).iter().any(stays);
            chooses.then(|| (cfg.label(from), cfg.label(case)))
        };
        let edits = ir.edits();
        for (from, case) in dropped().filter_map(choice) {
            Builder::before(ir.terminator(from)).selection_merge(ir, case);
        }
        if edits != ir.edits() {
            ir.rewrite(switch.inst, Op::Switch, (switch.selector, taken));
            for case in dropped() {
                let mut phis = ir.phi_cursor(cfg.label(case));
                while let Some(phi) = phis.next(ir) {
                    ir.retain_incoming(phi, |from| from != label);
                }
            }
        }
    }
}

/// A valid phi may take a value of an unreachable block over a reachable edge.
fn forget_removed_values(ir: &mut Ir, block: Label) {
    let mut phis = ir.phi_cursor(block);
    while let Some(phi) = phis.next(ir) {
        let removed = ir.incoming(phi).enumerate().filter(|&(_, (value, _))| !ir.exists(value));
        for place in removed.map(|(place, _)| place).collect::<Vec<usize>>() {
            let undef = ir.undef(ir[phi].value_type());
            ir.set_incoming(phi, place, undef);
        }
    }
}

/// Whether a backward edge can be the first way in to its target, which only unstructured code allows.
fn is_irreducible(cfg: &Cfg, from: Block, to: Block) -> bool {
    cfg.is_reachable(from) && !cfg.dominates(to, from)
}
