//! Folds branches on constants, removes the blocks that nothing reaches, and dissolves constructs that no longer choose
//! or repeat anything.

use crate::analysis::branches::{owner, sole_target};
use crate::edit::control::{add_undefined_edges, branch_to};
use crate::grammar::Op;
use crate::ir::{Cfg, Func, Id, Inst, Ir, Loc};
use crate::support::graph::NONE;

#[derive(Clone, Copy)]
struct State {
    live: bool,
    /// The only successor that is still taken, or [`NONE`] if all are.
    taken: u32,
    /// For a header whose construct remains, even under a later header: the block at which it ends.
    exit: u32,
    /// A construct that remains names this block, so it stays as a stub if it is dead.
    named: bool,
}

#[derive(Default)]
pub struct Branches {
    states: Vec<State>,
    stubs: Vec<(Id, Id)>,
}

impl Branches {
    /// Removes unreachable blocks, and touches no reachable branch.
    pub fn prune(&mut self, ir: &mut Ir, func: Func) {
        let cfg = ir.cfg(func);
        if cfg.has_unreachable() {
            self.sweep(ir, func, &cfg, false);
        }
    }

    /// Does all three jobs until nothing changes.
    pub fn fold(&mut self, ir: &mut Ir, func: Func) {
        // Another sweep is only needed where one construct's exits ran through another's.
        for _ in 0..8 {
            if ir.may_have([Op::Switch]) {
                declare_fall_throughs(ir, func);
            }
            let (cfg, edits) = (ir.cfg(func), ir.edits());
            if cfg.len() < 2 || !self.sweep(ir, func, &cfg, true) || edits == ir.edits() {
                break;
            }
        }
    }

    /// Says whether another sweep may find more.
    fn sweep(&mut self, ir: &mut Ir, func: Func, cfg: &Cfg, fold: bool) -> bool {
        self.states.clear();
        self.states.extend(cfg.places.iter().map(|p| State { live: false, taken: NONE, exit: p.merge, named: false }));
        let mut again = false;
        for block in 0..cfg.len() {
            let is_entered =
                |&from: &u32| self.is_taken(from, block) || from >= block && is_irreducible(cfg, from, block);
            self.states[block as usize].live = block == 0 || cfg.predecessors.edges(block).iter().any(is_entered);
            if fold && self.states[block as usize].live {
                again |= self.fold_branch(ir, func, cfg, block);
            }
        }
        for header in (0..cfg.len()).rev() {
            let place = cfg.place(header);
            if self.states[header as usize].live && place.merge != NONE {
                if fold && self.is_idle(ir, cfg, header) {
                    again |= !self.dissolve(ir, cfg, header);
                }
                self.name_blocks(ir, cfg, header);
            }
        }
        self.remove_dead(ir, cfg);
        again
    }

    fn is_taken(&self, from: u32, to: u32) -> bool {
        let state = self.states[from as usize];
        state.live && (state.taken == NONE || state.taken == to)
    }

    fn live_predecessors<'a>(&'a self, cfg: &'a Cfg, block: u32) -> impl Iterator<Item = u32> + Clone + 'a {
        cfg.predecessors.edges(block).iter().copied().filter(move |&from| self.is_taken(from, block))
    }

    /// A selection keeps its merge instruction until [`Branches::dissolve`]. Says whether a back edge went.
    fn fold_branch(&mut self, ir: &mut Ir, func: Func, cfg: &Cfg, block: u32) -> bool {
        let label = cfg.label(block);
        let Some(target) = sole_target(ir, label) else { return false };
        let (last, taken) = (ir.terminator(label), cfg.number(target));
        let header = cfg.successors.edges(block).iter().copied().find(|&to| to <= block && to != taken);
        if let Some(header) = header
            && !(cfg.is_loop_header(header) && self.cut_back_edge(ir, func, cfg, header, label))
        {
            return false;
        }
        self.states[block as usize].taken = taken;
        if ir[last].op == Op::Switch && cfg.place(block).merge != NONE {
            if ir.arg_count(last) > 2 || ir.arg(last, 1) != target {
                ir.rewrite(last, Op::Switch, &[ir.arg(last, 0), target]);
            }
        } else {
            ir.rewrite(last, Op::Branch, &[target]);
        }
        header.is_some()
    }

    /// A loop must keep a back edge, so it gets a new continue target that nothing reaches. The old one joins the body,
    /// which it can only do if nothing jumps to it.
    fn cut_back_edge(&mut self, ir: &mut Ir, func: Func, cfg: &Cfg, header: u32, latch: Id) -> bool {
        let old = cfg.place(header).continue_target;
        let falls_in = |from: u32| {
            owner(cfg, from) == header
                && cfg
                    .successors
                    .edges(from)
                    .iter()
                    .all(|&to| to == old || to == cfg.place(header).merge || !self.is_taken(from, to))
        };
        let Some(merge) = ir.merge_inst(cfg.label(header)) else { return false };
        if old != header && !self.live_predecessors(cfg, old).all(falls_in) {
            return false;
        }
        let stub = ir.add_block(func);
        ir.append(stub, Op::Branch, 0, &[cfg.label(header)], Loc::NONE);
        ir.set_arg(merge, 1, stub);
        ir.rename_predecessor(cfg.label(header), latch, stub);
        true
    }

    /// Whether the header has one way in to its construct, and never comes back.
    fn is_idle(&self, ir: &Ir, cfg: &Cfg, header: u32) -> bool {
        match cfg.place(header).continue_target {
            NONE => self.states[header as usize].taken != NONE,
            target => {
                let successors = ir.successors(cfg.label(header));
                let inside = successors.filter(|&to| to != cfg.label(cfg.place(header).merge));
                !self.states[target as usize].live && inside.count() <= 1
            }
        }
    }

    /// Removes an idle construct. If code jumps to its end, the first `if` that does takes its merge block over.
    /// Says whether it is gone.
    fn dissolve(&mut self, ir: &mut Ir, cfg: &Cfg, header: u32) -> bool {
        let (merge, label) = (cfg.place(header).merge, cfg.label(header));
        let exits = self.live_predecessors(cfg, merge).filter(|&from| from < merge);
        let chooses = |from: u32| {
            let stays = |&to: &u32| to > from && to < merge && self.is_taken(from, to);
            cfg.successors.edges(from).iter().any(stays)
        };
        let first_choice = exits.clone().find(|&from| owner(cfg, from) == header && chooses(from));
        let mut nested = exits.map(|from| owner(cfg, from)).filter(|&inner| inner != header);
        let inner = nested.next();
        let is_possible = inner.is_none_or(|inner| {
            nested.all(|other| other == inner)
                && first_choice.is_none_or(|at| at > inner)
                && self.can_grow(ir, cfg, header, inner)
        });
        drop(nested);
        let last = ir.terminator(label);
        if !is_possible {
            if ir[last].op == Op::Branch && !cfg.is_loop_header(header) {
                // Only an invalid module jumps out of an inner construct to the end of an `if`.
                let zero = ir.uint(0);
                ir.rewrite(last, Op::Switch, &[zero, ir.arg(last, 0)]);
            }
            return false;
        }

        if let Some(old) = ir.merge_inst(label) {
            ir.remove(old);
        }
        if ir[last].op == Op::Switch {
            branch_to(ir, label, ir.arg(last, 1));
        }
        match (inner, first_choice) {
            (Some(inner), _) => {
                ir.set_arg(ir.body_end(cfg.label(inner)), 0, cfg.label(merge));
                self.states[cfg.place(inner).merge as usize].named = false;
                self.states[inner as usize].exit = merge;
            }
            (None, Some(from)) => {
                _ = ir.insert_before(ir.terminator(cfg.label(from)), Op::SelectionMerge, 0, &[cfg.label(merge), 0])
            }
            (None, None) => self.states[header as usize].exit = NONE,
        }
        true
    }

    /// Whether the `if` at `inner`, right inside `header`, can reach to the end of it: at most one of its arms may
    /// fall through to the code that follows.
    fn can_grow(&self, ir: &Ir, cfg: &Cfg, header: u32, inner: u32) -> bool {
        let (place, label) = (cfg.place(inner), cfg.label(inner));
        let is_if = ir[ir.terminator(label)].op == Op::BranchConditional && !cfg.is_loop_header(inner);
        if !is_if
            || place.construct != header
            || ir.merge_inst(label).is_none()
            || self.states[inner as usize].exit != place.merge
        {
            return false;
        }
        let only_leaves = |from: u32| cfg.successors.edges(from).iter().all(|&to| to >= place.merge);
        let mut arrivals = self.live_predecessors(cfg, place.merge).filter(|&from| from < place.merge);
        arrivals.next().is_none_or(|from| from == inner || only_leaves(from)) && arrivals.next().is_none()
    }

    fn name_blocks(&mut self, ir: &Ir, cfg: &Cfg, header: u32) {
        let place = cfg.place(header);
        if self.states[header as usize].exit != NONE {
            self.states[place.merge as usize].named = true;
        }
        let is_loop = ir.merge_inst(cfg.label(header)).is_some_and(|merge| ir[merge].op == Op::LoopMerge);
        if is_loop && place.continue_target != NONE {
            self.states[place.continue_target as usize].named = true;
        }
    }

    /// Where a dead block that must stay goes next. In a continue construct every path must lead to the back edge.
    fn stub_target(&self, cfg: &Cfg, block: u32) -> u32 {
        let place = cfg.place(block);
        if place.continue_of != NONE && place.continue_of != block {
            return place.continue_of;
        }
        let mut around = place.construct;
        while around != NONE && self.states[around as usize].exit == NONE {
            around = cfg.place(around).construct;
        }
        match around {
            _ if !place.in_continue || around == NONE => NONE,
            _ if cfg.place(around).continue_target <= block => around,
            _ => self.states[around as usize].exit,
        }
    }

    fn remove_dead(&mut self, ir: &mut Ir, cfg: &Cfg) {
        for block in 0..cfg.len() {
            let (State { live, named, .. }, label) = (self.states[block as usize], cfg.label(block));
            if live {
                continue;
            }
            if !named {
                ir.remove_block(label);
                continue;
            }
            let (target, last) = (cfg.label(self.stub_target(cfg, block)), ir.terminator(label));
            while ir.next(ir.def(label)) != last {
                ir.remove(ir.next(ir.def(label)));
            }
            let (op, args) = if target == 0 { (Op::Unreachable, &[][..]) } else { (Op::Branch, &[target][..]) };
            if !ir.has_content(last, op, 0, args) {
                ir.rewrite(last, op, args);
            }
            self.stubs.extend((target != 0).then_some((target, label)));
        }
        self.stubs.sort_unstable();
        for block in (0..cfg.len()).filter(|&block| self.states[block as usize].live) {
            let label = cfg.label(block);
            let stubs = &self.stubs[self.stubs.partition_point(|stub| stub.0 < label)..];
            let stubs = &stubs[..stubs.partition_point(|stub| stub.0 == label)];
            if !stubs.is_empty() || cfg.predecessors.edges(block).iter().any(|&from| !self.is_taken(from, block)) {
                self.mend_phis(ir, cfg, block, stubs);
            }
        }
        self.stubs.clear();
        if cfg.has_unreachable() {
            cfg.blocks.iter().for_each(|&block| forget_removed_values(ir, block));
        }
    }

    fn mend_phis(&self, ir: &mut Ir, cfg: &Cfg, block: u32, stubs: &[(Id, Id)]) {
        let label = cfg.label(block);
        let is_live = |from: Id| cfg.number(from) == NONE || self.is_taken(cfg.number(from), block);
        let is_settled = |phi: Inst| {
            let dead = ir.incoming(phi).filter(|&(_, from)| !is_live(from));
            dead.map(|(value, from)| (ir.op_of(value), from)).eq(stubs.iter().map(|&(_, stub)| (Op::Undef, stub)))
        };
        if ir.phis(label).all(is_settled) {
            return;
        }
        let mut phis = ir.phi_cursor(label);
        while let Some(phi) = phis.next(ir) {
            ir.retain_incoming(phi, |_, from| is_live(from));
            if ir.arg_count(phi) == 2 && stubs.is_empty() {
                ir.replace(ir[phi].result, ir.arg(phi, 0));
            }
        }
        add_undefined_edges(ir, label, &stubs.iter().map(|&(_, stub)| stub).collect::<Vec<Id>>());
    }
}

/// A branch between the next case and the rest of its own needs no merge, but only while that is a case. Where a switch is
/// about to lose its cases, this takes them away and makes each such branch an `if` that ends at the former case.
fn declare_fall_throughs(ir: &mut Ir, func: Func) {
    let cfg = ir.cfg(func);
    for header in (0..cfg.len()).filter(|&block| cfg.successors.edges(block).len() > 1 && cfg.is_reachable(block)) {
        let (label, merge, last) = (cfg.label(header), cfg.place(header).merge, ir.terminator(cfg.label(header)));
        if ir[last].op != Op::Switch || merge == NONE {
            continue;
        }
        let Some(taken) = sole_target(ir, label) else { continue };
        let dropped = || cfg.successors.edges(header).iter().copied().filter(|&case| cfg.label(case) != taken);
        let choice = |case: u32| {
            let from = cfg.predecessors.edges(case).iter().copied().find(|&from| from > header)?;
            let stays = |&to: &u32| to != case && to > from && to < merge;
            let chooses = from < case
                && case < merge
                && owner(&cfg, from) == header
                && cfg.successors.edges(from).iter().any(stays);
            chooses.then(|| (cfg.label(from), cfg.label(case)))
        };
        let edits = ir.edits();
        for (from, case) in dropped().filter_map(choice) {
            ir.insert_before(ir.terminator(from), Op::SelectionMerge, 0, &[case, 0]);
        }
        if edits != ir.edits() {
            ir.rewrite(last, Op::Switch, &[ir.arg(last, 0), taken]);
            for case in dropped() {
                let mut phis = ir.phi_cursor(cfg.label(case));
                while let Some(phi) = phis.next(ir) {
                    ir.retain_incoming(phi, |_, from| from != label);
                }
            }
        }
    }
}

/// A valid phi may take a value of an unreachable block over a reachable edge.
fn forget_removed_values(ir: &mut Ir, block: Id) {
    let mut phis = ir.phi_cursor(block);
    while let Some(phi) = phis.next(ir) {
        for at in (0..ir.arg_count(phi)).step_by(2) {
            if !ir.exists(ir.arg(phi, at)) {
                let undef = ir.undef(ir[phi].ty);
                ir.set_arg(phi, at, undef);
            }
        }
    }
}

/// Whether a backward edge can be the first way in to its target, which only unstructured code allows.
fn is_irreducible(cfg: &Cfg, from: u32, to: u32) -> bool {
    cfg.is_reachable(from) && !cfg.dominates(to, from)
}
