//! Decides where phis may go, and which variables would need too many.
//!
//! Variables × joins can be the square of a function's size, so the search and its result each have a budget. A variable
//! that passes one stays in memory.

use super::{Content, Index, Phi, Promote, Ssa, Variable};
use crate::grammar::Op;
use crate::ir::view::Access;
use crate::ir::{Block, Cfg, Ir};
use crate::passes::locals::budget::Budget;
use crate::support::tables::Key;

/// The steps of the search for a whole module, beyond those for each access and each block.
const STEPS: u64 = 1_000_000;
const STEPS_PER_ACCESS: u64 = 32;
const STEPS_PER_BLOCK: u64 = 16;
/// The incoming values of phis for a whole module, beyond those for each function and each access.
const VALUES: usize = 8192;
const VALUES_PER_FUNCTION: usize = 256;
const VALUES_PER_ACCESS: usize = 4;

impl Ssa {
    /// Renews the budgets, for a pass or a recipe.
    pub fn start(&mut self) {
        (self.steps, self.spare_values) = (Budget::new(STEPS), VALUES);
    }

    /// Whether a budget has left a variable in memory since [`Ssa::start`].
    pub fn is_over_budget(&self) -> bool {
        self.steps.is_passed
    }

    pub(super) fn place_phis(&mut self, ir: &mut Ir, cfg: &Cfg, promote: Promote) {
        self.phis.clear();
        self.incoming.clear();
        let (mut has_frontiers, mut accesses) = (None, 0);
        for index in 0..self.variables.len() as Index {
            let variable = &mut self.variables[index as usize];
            let (home, stores) = (variable.home, variable.latest.take());
            let is_stored_once = variable.stores == 0 || variable.stores == 1 && (home.is_some() || stores.is_none());
            variable.pinned |= promote.single_store && !is_stored_once;
            accesses += variable.accesses as usize;
            if variable.pinned || !variable.crosses_blocks || is_stored_once || cfg.len() == 1 {
                continue;
            }
            let is_placed = (promote.handle_phis || !ir.is_barred_from_phis(variable.ty))
                && *has_frontiers.get_or_insert_with(|| self.find_frontiers(ir, cfg))
                && self.place_for(ir, cfg, index, stores);
            self.variables[index as usize].pinned = !is_placed;
        }
        let allowance = VALUES_PER_FUNCTION + VALUES_PER_ACCESS * accesses;
        if self.incoming.len() > allowance {
            self.pin_costly(ir, cfg, allowance);
        }
    }

    /// Says whether the budget let it finish.
    #[inline(never)]
    fn find_frontiers(&mut self, ir: &Ir, cfg: &Cfg) -> bool {
        self.frontier_edges.clear();
        self.last_joins.reset(cfg.len(), None);
        self.steps.allow(STEPS_PER_BLOCK * cfg.len() as u64);
        for join in cfg.blocks().filter(|&block| cfg.predecessors(block).len() > 1 && cfg.is_reachable(block)) {
            let (top, known) = (cfg.dominator(join), self.frontier_edges.len());
            for from in cfg.predecessors(join).iter().filter(|&from| cfg.is_reachable(from)) {
                let mut runner = Some(from);
                while let Some(block) = runner.filter(|_| runner != top)
                    && self.last_joins[block].replace(join) != Some(join)
                {
                    self.frontier_edges.push((block, join));
                    runner = cfg.dominator(block);
                }
            }
            if !self.steps.spend_for_all(ir, (self.frontier_edges.len() - known) as u64) {
                return false;
            }
        }
        let places = self.frontier_edges.iter().enumerate().map(|(at, edge)| (edge.0.index() as u32, at as Index));
        self.frontiers.rebuild(cfg.len(), places);
        true
    }

    /// `stores` starts the variable's chain of `store_blocks`. Says whether the budget let it finish.
    fn place_for(&mut self, ir: &Ir, cfg: &Cfg, index: Index, mut stores: Option<Index>) -> bool {
        let (Variable { home, ty, accesses, .. }, first) = (self.variables[index as usize], self.phis.len());
        self.steps.allow(STEPS_PER_ACCESS * u64::from(accesses));
        self.work.clear();
        while let Some((block, previous)) = stores.map(|at| self.store_blocks[at as usize]) {
            self.blocks[block].queued = Some(index);
            self.work.push(block);
            stores = previous;
        }
        while let Some(block) = self.work.pop() {
            for &edge in self.frontiers.edges(block.index() as u32) {
                let (_, join) = self.frontier_edges[edge as usize];
                let state = &mut self.blocks[join];
                let is_live = home.is_none_or(|home| home != join && cfg.dominates(home, join));
                let is_new = is_live && state.has_phi.replace(index) != Some(index);
                let values = if is_new { cfg.predecessors(join).len() } else { 0 };
                if !self.steps.spend(ir, ty, 1 + values as u64) {
                    self.take_back(first);
                    return false;
                }
                if is_new {
                    let next = state.first_phi.replace(self.phis.len() as Index);
                    let start = self.incoming.len();
                    self.phis.push(Phi { variable: index, block: join, next, start: start as Index, result: None });
                    self.incoming.resize(start + values, Content::Undefined);
                    self.work.extend((state.queued.replace(index) != Some(index)).then_some(join));
                }
            }
        }
        true
    }

    /// Drops the phis from `first` on, which are in different blocks.
    #[cold]
    fn take_back(&mut self, first: usize) {
        for Phi { block, next, start, .. } in self.phis.drain(first..) {
            self.blocks[block].first_phi = next;
            self.incoming.truncate(start as usize);
        }
    }

    /// If the needed phis pass the budget, keeps just the variables whose own accesses pay for theirs. A second run then
    /// decides the same, so rounds do not add up.
    #[cold]
    fn pin_costly(&mut self, ir: &mut Ir, cfg: &Cfg, allowance: usize) {
        let mut costs = self.count_needed_values(ir, cfg);
        for (variable, cost) in self.variables.iter().zip(&mut costs) {
            if self.steps.is_opaque(ir, variable.ty) {
                *cost = 0;
            }
        }
        let excess = costs.iter().sum::<usize>().saturating_sub(allowance);
        if let Some(left) = self.spare_values.checked_sub(excess) {
            self.spare_values = left;
            return;
        }
        self.steps.is_passed = true;
        for (variable, cost) in self.variables.iter_mut().zip(costs) {
            variable.pinned |= cost > VALUES_PER_ACCESS * variable.accesses as usize;
        }
    }

    /// By variable, the incoming values of the phis that renaming would make. It changes no code.
    fn count_needed_values(&mut self, ir: &mut Ir, cfg: &Cfg) -> Vec<usize> {
        let mut read: Vec<Content> = Vec::new();
        self.walk(ir, cfg, |ssa, ir, inst, variable, block: Block| {
            let Some(access) = Access::at(ir, inst) else { return };
            let is_store = ir[inst].op == Op::Store;
            if !is_store || access.pointer != ssa.variables[variable as usize].pointer {
                read.push(ssa.current(cfg, variable, block));
            }
            if is_store {
                ssa.define(variable, Content::Undefined, block);
            }
        });
        self.variables.iter_mut().for_each(|variable| variable.latest = None);
        let (mut costs, mut is_needed) = (vec![0; self.variables.len()], vec![false; self.phis.len()]);
        while let Some(content) = read.pop() {
            if let Content::Phi(index) = content
                && !std::mem::replace(&mut is_needed[index as usize], true)
            {
                let Phi { variable, block, start, .. } = self.phis[index as usize];
                let values = &self.incoming[start as usize..][..cfg.predecessors(block).len()];
                costs[variable as usize] += values.len();
                read.extend(values);
            }
        }
        costs
    }
}
