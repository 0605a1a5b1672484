//! Values that the code computes more than once. The module keeps each, as none dominates another until branches fold.

use rustc_hash::FxHashMap;

use super::build::{Bond, Builder};
use super::call::Call;
use super::{ALWAYS, Block, BlockNumber, Node, Traits};
use crate::analysis::effects::{Effect, effect};
use crate::analysis::memory::{self, Memory};
use crate::grammar::Op;
use crate::ir::{Func, Id, Inst, Ir, Marks, Operand};

/// One of the instructions that compute a value.
#[derive(Debug)]
pub struct Repeat {
    node: Node,
    /// Which value, of [`super::Template::repeated_values`].
    value: usize,
}

/// By node, which repeated value it computes.
pub type Repeated = FxHashMap<Node, usize>;

impl Builder<'_> {
    /// Numbers a function's values without regard to dominance.
    pub fn find_repeats(&mut self, func: Func) -> Repeated {
        let ir = self.ir;
        let (mut by_content, mut firsts) = (FxHashMap::<Vec<u32>, Node>::default(), FxHashMap::<Node, Node>::default());
        let (mut repeated, mut content) = (Repeated::default(), Vec::new());
        for inst in ir.code(func).filter(|&inst| depends_on_operands_alone(ir, inst)) {
            let (node, first_of) = (self.node_at(inst), |node: Node| firsts.get(&node).copied().unwrap_or(node));
            content.clear();
            content.extend([ir[inst].op.code(), ir[inst].value_type().word(), ir.result_marks(inst).bits().into()]);
            for (&word, kind) in ir.words(inst).iter().zip(ir.kinds(inst)) {
                content.push(if kind.is_id() { first_of(self.node(Id::from_word(word))) } else { word });
            }
            let Some(&first) = by_content.get(&content) else {
                by_content.insert(content.clone(), node);
                continue;
            };
            firsts.insert(node, first);
            if self.may_be_used_anywhere(inst) {
                let value = *repeated.entry(first).or_insert(self.template.repeated_values);
                self.template.repeated_values = self.template.repeated_values.max(value + 1);
                repeated.insert(node, value);
            }
        }
        repeated
    }

    fn may_be_used_anywhere(&self, inst: Inst) -> bool {
        let (ir, ty) = (self.ir, self.ir[inst].value_type());
        ir.storage_class(ty).is_none()
            && !ir.is_barred_from_phis(ty)
            && !ir.is_narrow(ty)
            && !self.has(self.node_at(inst), Traits::BUILDS_AGGREGATE)
    }

    pub fn add_repeat(&mut self, node: Node, value: usize) {
        self.template.repeats.push(Repeat { node, value });
        self.template.facts[node as usize].traits |= Traits::REPLACEABLE;
        self.bonds[node as usize] = Bond::Alone;
    }
}

fn depends_on_operands_alone(ir: &Ir, inst: Inst) -> bool {
    let is_fixed = match effect(ir, inst) {
        Effect::Pure | Effect::Guarded => !matches!(ir[inst].op, Op::CopyObject | Op::Undef),
        Effect::Load => memory::of_access(ir, inst) == Memory::ReadOnly,
        _ => false,
    };
    is_fixed
        && ir[inst].ty().is_some()
        && (Marks::RELAXED_PRECISION | Marks::NO_CONTRACTION).contains(ir.result_marks(inst))
}

impl Call<'_> {
    /// Replaces each of the block's repeats by one in a block that dominates it.
    pub fn share_repeats(&mut self, block: &Block, number: BlockNumber) {
        for &Repeat { node, value } in &self.template.repeats[block.repeats.clone()] {
            let (earlier, home) = self.tables.computed[value];
            if earlier != ALWAYS && self.state(home).is_in_reach {
                self.tables.replacements[node as usize] = self.resolve(earlier);
            } else {
                self.tables.computed[value] = (node, number);
            }
        }
    }

    /// Takes an edge, which makes its target live, and keeps the target's dominator right.
    #[inline]
    pub fn take_edge(&mut self, from: BlockNumber, to: BlockNumber) {
        if to > from {
            let (mut left, mut right) = (from, if self.state(to).is_live { self.state(to).dominator } else { from });
            while left != right {
                (left, right) = (left.min(right), self.state(left.max(right)).dominator);
            }
            (self.state_mut(to).is_live, self.state_mut(to).dominator) = (true, left);
        }
    }

    /// Moves on from one live block of a function to the next, so that just those that dominate it are in reach.
    pub fn enter(&mut self, mut last: BlockNumber, mut next: BlockNumber) {
        while last != next {
            let (block, is_in_reach) = if last > next { (&mut last, false) } else { (&mut next, true) };
            self.state_mut(*block).is_in_reach = is_in_reach;
            *block = self.state(*block).dominator;
        }
        self.state_mut(next).is_in_reach = true;
    }
}
