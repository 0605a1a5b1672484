//! Sparse conditional propagation (Wegman and Zadeck, 1991), generic over what is learnt of each value.
//!
//! A fact only falls: from not interesting, to one interesting value, to varying. So each instruction changes at most
//! twice, and only one that is not yet varying needs to hear of its operands: it subscribes when it is first visited.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::grammar::Op;
use crate::ir::{Cfg, Func, Id, Inst, Ir, SideTable};
use crate::support::spare::refill;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fact<T> {
    /// Nothing is known yet. A terminator that says so leads nowhere yet.
    #[default]
    NotInteresting,
    Interesting(T),
    /// For a terminator: only the branch to this block is taken.
    Takes(Id),
    Varying,
}

impl<T: PartialEq> Fact<T> {
    fn meet(self, other: Fact<T>) -> Fact<T> {
        match (self, other) {
            (Fact::NotInteresting, fact) | (fact, Fact::NotInteresting) => fact,
            (a, b) if a == b => a,
            _ => Fact::Varying,
        }
    }
}

/// What is known of each value, and of each block's terminator.
#[derive(Default)]
pub struct Facts<T>(SideTable<Fact<T>>);

impl<T: Copy + PartialEq> Facts<T> {
    /// For a value that is defined in the function's blocks.
    #[inline]
    pub fn of(&self, id: Id) -> Fact<T> {
        self.0.get(id)
    }

    pub fn is_taken(&self, from: Id, to: Id) -> bool {
        matches!(self.of(from), Fact::Varying) || self.of(from) == Fact::Takes(to)
    }
}

pub trait Visitor {
    type Value: Copy + PartialEq;

    /// The fact of a global or a parameter; `None` for any other value.
    fn given(&self, ir: &Ir, id: Id) -> Option<Fact<Self::Value>>;

    /// The fact of a terminator, or of an instruction with a result that is no phi. It must not edit the function.
    fn visit(&mut self, ir: &mut Ir, facts: &Facts<Self::Value>, inst: Inst) -> Fact<Self::Value>;
}

/// An entry of the list of an id. For a value, `user` hears of its changes. For a block, `user` is a phi that waits for
/// the edge from there, which brings `value`.
#[derive(Clone, Copy)]
struct Link {
    user: Inst,
    value: Id,
    next: u32,
}

#[derive(Default)]
pub struct Propagator<T> {
    facts: Facts<T>,
    /// One more than the place in `links` of each id's latest entry.
    heads: SideTable<u32>,
    links: Vec<Link>,
    reached: Vec<bool>,
    /// Blocks are taken in structured order, so that a join is seen after all its forward edges.
    blocks: BinaryHeap<Reverse<u32>>,
    /// Values and blocks whose fact has fallen.
    fallen: Vec<Id>,
}

impl<T: Copy + PartialEq> Propagator<T> {
    /// The facts hold until the next run. What no executable edge leads to stays not interesting.
    pub fn run(&mut self, ir: &mut Ir, func: Func, visitor: &mut impl Visitor<Value = T>) -> &Facts<T> {
        let cfg = ir.cfg(func);
        self.facts.0.clear();
        self.heads.clear();
        self.links.clear();
        refill(&mut self.reached, cfg.blocks.len(), false);
        self.reach(0);
        while let Some(Reverse(number)) = self.blocks.pop() {
            self.enter(ir, cfg.label(number), visitor);
            while let Some(id) = self.fallen.pop() {
                self.spread(ir, &cfg, id, visitor);
            }
        }
        &self.facts
    }

    fn reach(&mut self, number: u32) {
        if self.reached.get_mut(number as usize).is_some_and(|reached| !std::mem::replace(reached, true)) {
            self.blocks.push(Reverse(number));
        }
    }

    fn subscribe(&mut self, to: Id, user: Inst, value: Id) {
        self.links.push(Link { user, value, next: self.heads.get(to) });
        self.heads.set(to, self.links.len() as u32);
    }

    #[inline]
    fn lower(&mut self, id: Id, fact: Fact<T>, is_block: bool) {
        let old = self.facts.of(id);
        if old.meet(fact) != old {
            self.facts.0.set(id, old.meet(fact));
            if is_block || self.heads.get(id) != 0 {
                self.fallen.push(id);
            }
        }
    }

    fn enter(&mut self, ir: &mut Ir, block: Id, visitor: &mut impl Visitor<Value = T>) {
        let mut cursor = ir.cursor(block);
        while let Some(inst) = cursor.next(ir) {
            if ir[inst].op == Op::Phi {
                for (value, from) in ir.incoming(inst) {
                    if self.facts.is_taken(from, block) {
                        self.admit(ir, inst, value, visitor);
                    } else {
                        self.subscribe(from, inst, value);
                    }
                }
            } else if (ir[inst].result != 0 || ir[inst].op.is_terminator()) && self.visit(ir, inst, visitor) {
                for id in ir.arg_ids(inst) {
                    if ir.op_of(id) != Op::Label && self.facts.of(id) != Fact::Varying && !ir.is_global(id) {
                        self.subscribe(id, inst, id);
                    }
                }
            }
        }
    }

    /// Says whether the instruction's fact can still fall.
    #[inline]
    fn visit(&mut self, ir: &mut Ir, inst: Inst, visitor: &mut impl Visitor<Value = T>) -> bool {
        let result = ir[inst].result;
        let id = if result == 0 { ir.block_of(inst) } else { result };
        if self.facts.of(id) != Fact::Varying {
            let fact = visitor.visit(ir, &self.facts, inst);
            self.lower(id, fact, result == 0);
        }
        self.facts.of(id) != Fact::Varying
    }

    /// Lets a phi take a value, whose edge is executable.
    fn admit(&mut self, ir: &Ir, phi: Inst, value: Id, visitor: &impl Visitor<Value = T>) {
        let given = visitor.given(ir, value);
        self.lower(ir[phi].result, given.unwrap_or_else(|| self.facts.of(value)), false);
        if given.is_none() && self.facts.of(ir[phi].result) != Fact::Varying {
            self.subscribe(value, phi, value);
        }
    }

    fn spread(&mut self, ir: &mut Ir, cfg: &Cfg, id: Id, visitor: &mut impl Visitor<Value = T>) {
        let is_block = ir.op_of(id) == Op::Label;
        match self.facts.of(id) {
            Fact::Takes(to) if is_block => self.reach(cfg.number(to)),
            Fact::Varying if is_block => cfg.successors.edges(cfg.number(id)).iter().for_each(|&to| self.reach(to)),
            _ => {}
        }
        let mut at = self.heads.get(id);
        while at != 0 {
            let Link { user, value, next } = self.links[at as usize - 1];
            if ir[user].op != Op::Phi {
                self.visit(ir, user, visitor);
            } else if !is_block {
                self.lower(ir[user].result, self.facts.of(id), false);
            } else if self.facts.is_taken(id, ir.block_of(user)) {
                self.admit(ir, user, value, visitor);
            }
            at = next;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `%21` starts at 2 and grows by 2, or by 1 in block `%13`.
    const LOOP: &str = "
        OpCapability Shader
        OpMemoryModel Logical GLSL450
        %1 = OpTypeInt 32 0
        %2 = OpTypeBool
        %3 = OpTypeFunction %1 %2
        %4 = OpConstant %1 1
        %5 = OpConstant %1 2
        %6 = OpFunction %1 None %3
        %7 = OpFunctionParameter %2
        %10 = OpLabel
        OpBranch %11
        %11 = OpLabel
        %21 = OpPhi %1 %5 %10 %24 %14
        %22 = OpIAdd %1 %21 %5
        OpLoopMerge %15 %14 None
        OpBranchConditional %7 %12 %15
        %12 = OpLabel
        OpBranchConditional %7 %13 %14
        %13 = OpLabel
        %23 = OpIAdd %1 %21 %4
        OpBranch %14
        %14 = OpLabel
        %24 = OpPhi %1 %22 %12 %23 %13
        OpBranch %11
        %15 = OpLabel
        OpReturnValue %21
        OpFunctionEnd";

    /// Whether each value is odd. It takes the given branch out of block `%12`.
    struct Parity(Fact<bool>);

    impl Visitor for Parity {
        type Value = bool;

        fn given(&self, ir: &Ir, id: Id) -> Option<Fact<bool>> {
            ir.const_bits(id).map(|bits| Fact::Interesting(bits & 1 == 1))
        }

        fn visit(&mut self, ir: &mut Ir, facts: &Facts<bool>, inst: Inst) -> Fact<bool> {
            let of = |at| self.given(ir, ir.arg(inst, at)).unwrap_or(facts.of(ir.arg(inst, at)));
            match (ir[inst].op, of(0), of(1)) {
                (Op::IAdd, Fact::Interesting(a), Fact::Interesting(b)) => Fact::Interesting(a != b),
                (Op::BranchConditional, ..) if ir.block_of(inst) == 12 => self.0,
                _ => Fact::Varying,
            }
        }
    }

    /// Notes the blocks whose terminators it sees, and takes each one's last branch.
    struct LastBranch(Vec<Id>);

    impl Visitor for LastBranch {
        type Value = ();

        fn given(&self, _: &Ir, _: Id) -> Option<Fact<()>> {
            None
        }

        fn visit(&mut self, ir: &mut Ir, _: &Facts<()>, inst: Inst) -> Fact<()> {
            let block = ir.block_of(inst);
            self.0.extend(ir[inst].op.is_terminator().then_some(block));
            ir.successors(block).last().filter(|_| ir[inst].result == 0).map_or(Fact::Varying, Fact::Takes)
        }
    }

    #[test]
    fn values_pass_through_phis_along_executable_edges() {
        use Fact::*;
        let (mut ir, mut propagator) = (Ir::from_text(LOOP), Propagator::default());
        let func = ir.bodies()[0];
        let even = Interesting(false);
        for (branch, expected) in [
            (Varying, [Varying; 4]),
            (Takes(14), [even, even, NotInteresting, even]),
            (NotInteresting, [even, even, NotInteresting, NotInteresting]),
        ] {
            let facts = propagator.run(&mut ir, func, &mut Parity(branch));
            assert_eq!([21, 22, 23, 24].map(|id| facts.of(id)), expected, "{branch:?}");
        }
    }

    #[test]
    fn only_named_branches_are_followed() {
        let (mut ir, mut visitor) = (Ir::from_text(LOOP), LastBranch(Vec::new()));
        let func = ir.bodies()[0];
        let mut propagator = Propagator::default();
        let facts = propagator.run(&mut ir, func, &mut visitor);
        assert_eq!(visitor.0, [10, 11, 15]);
        assert!(facts.is_taken(11, 15) && !facts.is_taken(11, 12));
    }
}
