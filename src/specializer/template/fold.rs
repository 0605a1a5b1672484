//! Follows the values through the code: which instructions fold, which blocks still run, and which constructs dissolve.
//!
//! Each function here gives `None` where the result would need a repair that only the recipe makes.

use super::call::{BlockState, Call};
use super::{ALWAYS, Block, BlockNumber, Node, OpenConstant, Phi, Site, Source, Traits};
use crate::ir::ScalarKind;
use crate::passes::values::fold::{Numbers, Outcome};
use crate::support::spare::refill;

/// A phi of a loop is only seen to be idle at the end of a sweep, so it folds in the next.
const MAX_SWEEPS: usize = 4;

/// Which of a phi's edges count.
#[derive(Clone, Copy, PartialEq)]
enum Edges {
    Forward,
    All,
}

impl Call<'_> {
    pub fn fold(&mut self) -> Option<()> {
        self.tables.idle.clear();
        for _ in 0..MAX_SWEEPS {
            let idle = self.tables.idle.len();
            self.sweep()?;
            self.find_idle_phis()?;
            if idle == self.tables.idle.len() {
                return Some(());
            }
            self.tables.idle.sort_unstable();
        }
        None
    }

    fn sweep(&mut self) -> Option<()> {
        let template = self.template;
        refill(&mut self.tables.replacements, template.facts.len(), ALWAYS);
        refill(&mut self.tables.blocks, template.blocks.len(), BlockState::default());
        self.tables.made.clear();
        self.tables.shared.clear();
        template.open.iter().enumerate().try_for_each(|(at, open)| self.freeze(open, self.tables.given[at]))?;
        refill(&mut self.tables.computed, template.repeated_values, (ALWAYS, 0));
        for function in &template.functions {
            let mut last = function.blocks.start;
            for number in function.blocks.clone() {
                let block = &template.blocks[number as usize];
                self.state_mut(number).folds = self.folds;
                self.state_mut(number).is_live |= number == function.blocks.start;
                if self.state(number).is_live {
                    self.enter(std::mem::replace(&mut last, number), number);
                    template.phis[block.phis.clone()].iter().try_for_each(|phi| self.fold_phi(phi, block))?;
                    self.share_repeats(block, number);
                    template.sites[block.sites.clone()].iter().try_for_each(|site| self.fold_site(site))?;
                    self.fold_branch(block, number)?;
                }
            }
        }
        Some(())
    }

    fn freeze(&mut self, open: &OpenConstant, given: Option<u64>) -> Option<()> {
        let ty = self.template.facts[open.node as usize].ty;
        let (numbers, component) = match &open.source {
            Source::Default(default) => (given.map_or(Some(*default), |bits| default.with(|_| Some(bits)))?, ty),
            Source::Computed(site) => (evaluate(site, |operand| self.constant(operand).copied())?, site.component),
        };
        let types = [ty, component];
        self.tables.replacements[open.node as usize] =
            if open.is_shared { self.intern(numbers, types, open.node) } else { self.make(numbers, types, open.node) };
        Some(())
    }

    fn replace(&mut self, node: Node, by: Node) -> Option<()> {
        // The replacement would have to take the decoration over, or might need a copy for SPIRV-Cross.
        let loses_decoration =
            self.has(node, Traits::NON_UNIFORM) && !self.has(by, Traits::NON_UNIFORM) && self.constant(by).is_none();
        if loses_decoration || self.has(by, Traits::BUILDS_AGGREGATE) {
            return None;
        }
        self.tables.replacements[node as usize] = by;
        self.folds += 1;
        Some(())
    }

    /// The one value that the phi gets over the edges that are taken, itself aside.
    fn only_value(&self, phi: &Phi, edges: Edges) -> Option<Node> {
        let (mut only, mut undefined) = (None, None);
        for &(value, from) in &self.template.incoming[phi.incoming.clone()] {
            let value = self.resolve(value);
            if !self.is_taken(from, phi.block) || value == phi.node || from >= phi.block && edges == Edges::Forward {
                continue;
            } else if self.has(value, Traits::UNDEFINED) && self.has(value, Traits::GLOBAL) {
                undefined = Some(value);
            } else if *only.get_or_insert(value) != value {
                return None;
            }
        }
        // An undefined operand can be any value, but only a global is sure to dominate.
        match only {
            Some(only) => (undefined.is_none() || self.constant(only).is_some()).then_some(only),
            None => undefined,
        }
    }

    fn fold_phi(&mut self, phi: &Phi, block: &Block) -> Option<()> {
        if block.continue_target.is_some() && self.tables.idle.binary_search(&phi.node).is_err() {
            return Some(());
        }
        self.only_value(phi, Edges::Forward).map_or(Some(()), |value| self.replace(phi.node, value))
    }

    /// Also fails if a loop no longer repeats.
    fn find_idle_phis(&mut self) -> Option<()> {
        let (template, known) = (self.template, self.tables.idle.len());
        for (block, header) in template.blocks.iter().zip(0..).filter(|(block, _)| block.continue_target.is_some()) {
            if self.state(header).is_live {
                template
                    .predecessors
                    .edges(header)
                    .iter()
                    .find(|&&from| from >= header && self.is_taken(from, header))?;
                for phi in &template.phis[block.phis.clone()] {
                    if self
                        .only_value(phi, Edges::All)
                        .is_some_and(|value| Some(value) == self.only_value(phi, Edges::Forward))
                        && self.tables.idle[..known].binary_search(&phi.node).is_err()
                    {
                        self.tables.idle.push(phi.node);
                    }
                }
            }
        }
        Some(())
    }

    fn fold_site(&mut self, site: &Site) -> Option<()> {
        let operands = site.operands.map(|operand| self.resolve(operand));
        if operands[..site.count].iter().all(|&operand| !self.has(operand, Traits::GLOBAL)) {
            return Some(());
        }
        let (values, ty) =
            (operands.map(|operand| self.constant(operand).copied()), self.template.facts[site.node as usize].ty);
        let is_exact =
            self.has(site.node, Traits::EXACT) || operands.iter().any(|&operand| self.has(operand, Traits::EXACT));
        let by = match site.calculation.run(&values[..site.count], is_exact) {
            Some(Outcome::Constant(numbers)) => self.intern(numbers, [ty, site.component], ALWAYS),
            Some(Outcome::Chosen(at)) => operands[at],
            Some(Outcome::Operand(at)) => {
                let is_float = values.iter().flatten().any(|value| value.scalar.kind == ScalarKind::Float);
                let relaxes =
                    is_float && self.has(operands[at], Traits::RELAXED) && !self.has(site.node, Traits::RELAXED);
                if relaxes || self.template.facts[site.operands[at] as usize].ty != ty {
                    return Some(());
                }
                operands[at]
            }
            None => return Some(()),
        };
        self.replace(site.node, by)
    }

    fn fold_branch(&mut self, block: &Block, number: BlockNumber) -> Option<()> {
        if let Some(choice) = &block.choice
            && let Some(selector) = self.constant(choice.selector)
        {
            let taken =
                choice.cases.iter().find(|case| case.0 == selector.lanes[0]).map_or(choice.default, |case| case.1);
            self.state_mut(number).taken = Some(taken);
            self.take_edge(number, taken);
            self.folds += u32::from(!choice.cases.is_empty());
            return choice.can_lose_cases.then_some(());
        }
        self.template.successors.edges(number).iter().for_each(|&to| self.take_edge(number, to));
        Some(())
    }

    /// Takes the merge instruction from each selection that no longer chooses, inner ones first. A switch that code
    /// breaks out of stays, with one target.
    pub fn dissolve(&mut self) -> Option<()> {
        let template = self.template;
        for (number, block) in template.blocks.iter().enumerate().rev() {
            let header = number as BlockNumber;
            let (Some(merge), None, Some(_)) = (block.merge, block.continue_target, self.state(header).taken) else {
                continue;
            };
            let mut exits =
                template.predecessors.edges(merge).iter().filter(|&&from| from < merge && self.is_taken(from, merge));
            if exits.all(|&from| from == header || self.falls_out(from, header, merge)) {
                self.state_mut(header).is_dissolved = true;
            } else if !block.choice.as_ref()?.is_switch {
                return None;
            }
        }
        Some(())
    }

    /// Whether the branch from a block to the end of a construct is valid without that construct.
    fn falls_out(&self, from: BlockNumber, header: BlockNumber, merge: BlockNumber) -> bool {
        let block = |number: BlockNumber| &self.template.blocks[number as usize];
        let mut outward = std::iter::successors(Some(from), |&inner| block(inner).construct);
        let owner = outward.find(|&at| block(at).merge.is_some() && !self.state(at).is_dissolved);
        let stays = |&to: &BlockNumber| from < to && to < merge && self.is_taken(from, to);
        owner == Some(header) && !self.template.successors.edges(from).iter().any(stays)
    }
}

/// The value of a site, if `value_of` knows enough of its operands.
pub fn evaluate(site: &Site, value_of: impl Fn(Node) -> Option<Numbers>) -> Option<Numbers> {
    let values = site.operands.map(value_of);
    let is_exact = false;
    match site.calculation.run(&values[..site.count], is_exact)? {
        Outcome::Constant(numbers) => Some(numbers),
        Outcome::Chosen(at) | Outcome::Operand(at) => values[at],
    }
}
