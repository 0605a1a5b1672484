//! Marks the parts that an effect depends on, and lays out the blocks that are left.
//!
//! As in `passes::dead::code`, a construct is needed for what is inside it, and a loop is taken to end unless its
//! constant conditions show that it cannot.

use super::call::Call;
use super::{ALWAYS, BlockNumber, Node, Role, Traits};
use crate::support::spare::refill;

impl Call<'_> {
    pub fn mark(&mut self) {
        refill(&mut self.tables.is_needed, self.template.facts.len() + self.tables.made.len(), false);
        self.tables.work.clear();
        self.need(ALWAYS);
        self.drain();
    }

    #[inline]
    fn need(&mut self, node: Node) {
        let part = self.part(self.resolve(node));
        if !std::mem::replace(&mut self.tables.is_needed[part as usize], true) {
            self.tables.work.push(part);
        }
    }

    fn drain(&mut self) {
        while let Some(part) = self.tables.work.pop() {
            self.visit(part);
        }
    }

    fn visit(&mut self, part: Node) {
        let template = self.template;
        let mut owner = part;
        match template.facts.get(part as usize).map(|facts| facts.role) {
            Some(Role::Plain | Role::Constant(_)) => {}
            Some(Role::Phi(phi)) => {
                let phi = &template.phis[phi as usize];
                for &(value, from) in &template.incoming[phi.incoming.clone()] {
                    if self.is_taken(from, phi.block) {
                        self.need(value);
                        self.need(template.blocks[from as usize].ending);
                    }
                }
            }
            Some(Role::Ending(block)) if !self.state(block).is_live => return,
            Some(Role::Ending(block)) => {
                if let Some(choice) = &template.blocks[block as usize].choice
                    && (self.state(block).taken.is_none() || self.is_bare_switch(block))
                {
                    self.need(choice.selector);
                }
            }
            Some(Role::Function(function)) => {
                template.functions[function as usize].blocks.clone().for_each(|block| self.need_roots(block))
            }
            None => {
                let made = &self.tables.made[part as usize - template.facts.len()];
                let (ty, lanes) = (made.ty, made.lanes);
                owner = made.heir_of;
                lanes.into_iter().chain([ty]).for_each(|node| self.need(node));
                if std::mem::replace(&mut self.tables.is_needed[owner as usize], true) {
                    return;
                }
            }
        }
        template.needs.edges(owner).iter().for_each(|&node| self.need(node));
    }

    fn need_roots(&mut self, number: BlockNumber) {
        let block = &self.template.blocks[number as usize];
        if self.state(number).is_live {
            self.need(block.effects);
            if block.is_ending_needed || block.merge.is_some_and(|merge| !self.state(merge).is_live) {
                self.need(block.ending);
            }
        }
    }

    /// Whether the block heads a switch that has lost its cases, but is still broken out of.
    pub fn is_bare_switch(&self, number: BlockNumber) -> bool {
        let (block, state) = (&self.template.blocks[number as usize], self.state(number));
        state.taken.is_some() && !state.is_dissolved && block.merge.is_some() && block.continue_target.is_none()
    }

    /// Skips the constructs that nothing needs, and joins each block to the one before it if only that leads to it.
    pub fn lay_out(&mut self) -> Option<()> {
        let template = self.template;
        for function in &template.functions {
            if !self.is_needed(function.node) {
                continue;
            }
            // The last block that is written, and the one that it falls into.
            let (mut last, mut falls_into, mut skipped_to) = (function.blocks.start, None, 0);
            for number in function.blocks.clone() {
                let (block, state) = (&template.blocks[number as usize], *self.state(number));
                if number < skipped_to || !state.is_live && !state.is_named {
                    continue;
                } else if !state.is_live {
                    // In a continue construct, it would need a way to the back edge.
                    (!block.in_continue).then_some(())?;
                    (self.state_mut(number).label, falls_into) = (block.label, None);
                    self.tables.is_needed[block.label as usize] = true;
                    continue;
                }
                if let Some(merge) = block.merge.filter(|_| !self.is_needed(block.ending)) {
                    (self.state_mut(number).taken, self.state_mut(number).is_dissolved) = (Some(merge), true);
                    skipped_to = merge;
                }
                let state = *self.state(number);
                let is_header = block.merge.is_some() && !state.is_dissolved;
                let is_joined = falls_into == Some(number)
                    && state.arrivals == 1
                    && !state.is_named
                    && !(is_header && block.continue_target.is_some());
                self.state_mut(number).label = if is_joined { self.state(last).label } else { block.label };
                self.tables.is_needed[block.label as usize] = !is_joined;
                if is_header {
                    block
                        .merge
                        .into_iter()
                        .chain(block.continue_target)
                        .for_each(|named| self.state_mut(named).is_named = true);
                }
                let targets =
                    if state.taken.is_some() { state.taken.as_slice() } else { template.successors.edges(number) };
                targets.iter().for_each(|&to| self.state_mut(to).arrivals += 1);
                let is_plain = !is_header && (block.choice.is_none() || state.taken.is_some());
                (last, falls_into) = (number, targets.first().copied().filter(|_| is_plain));
            }
        }
        Some(())
    }

    /// Keeps the debug instructions of the blocks that are written, unless they name code that is not.
    pub fn describe(&mut self) {
        let template = self.template;
        if template.descriptions.is_empty() {
            return;
        }
        let is_there = |call: &Call, node: Node| {
            call.has(call.resolve(node), Traits::GLOBAL) || call.is_needed(call.resolve(node))
        };
        for (block, number) in template.blocks.iter().zip(0..) {
            if self.state(number).is_live && self.state(number).label != ALWAYS {
                for description in &template.descriptions[block.descriptions.clone()] {
                    if let Some((value, undefined)) = description.stand_in.filter(|&(value, _)| !is_there(self, value))
                    {
                        self.tables.replacements[value as usize] = undefined;
                    }
                    if description.operands.iter().all(|&operand| is_there(self, operand)) {
                        description.operands.iter().chain([&description.node]).for_each(|&node| self.need(node));
                    }
                }
            }
        }
        self.drain();
    }
}
