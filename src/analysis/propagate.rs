//! Sparse conditional propagation (Wegman and Zadeck, 1991), generic over what is learnt of each value.
//!
//! A fact only falls: from not interesting, to one interesting value, to varying. So each instruction changes at most
//! twice, and only one that is not yet varying needs to hear of its operands: it subscribes when it is first visited.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::grammar::Op;
use crate::ir::{Block, Cfg, Func, Handle, Id, Inst, Ir, Label, Value};
use crate::support::tables::{SideMap, SideTable, Table};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fact<T> {
    /// Nothing is known yet. A terminator that says so leads nowhere yet.
    #[default]
    NotInteresting,
    Interesting(T),
    /// For a terminator: only the branch to this block is taken.
    Takes(Label),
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
pub struct Facts<T>(SideTable<Id, Fact<T>>);

impl<T: Copy + PartialEq> Facts<T> {
    /// For a value that is defined in the function's blocks.
    #[inline]
    pub fn of(&self, id: impl Into<Id>) -> Fact<T> {
        self.0.get(id)
    }

    pub fn is_taken(&self, from: Label, to: Label) -> bool {
        matches!(self.of(from), Fact::Varying) || self.of(from) == Fact::Takes(to)
    }
}

pub trait Visitor {
    type Known: Copy + PartialEq;

    /// The fact of a global or a parameter; `None` for any other value.
    fn given(&self, ir: &Ir, value: Value) -> Option<Fact<Self::Known>>;

    /// The fact of a terminator, or of an instruction with a result that is no phi. It must not edit the function.
    fn visit(&mut self, ir: &mut Ir, facts: &Facts<Self::Known>, inst: Inst) -> Fact<Self::Known>;
}

/// An entry of the list of an id. For a value, `user` hears of its changes. For a block, `user` is a phi that waits for
/// the edge from there, which brings `value`.
#[derive(Clone, Copy)]
struct Link {
    user: Inst,
    value: Value,
    next: Option<u32>,
}

pub struct Propagator<T> {
    facts: Facts<T>,
    /// The place in `links` of each id's latest entry.
    heads: SideMap<Id, usize>,
    links: Vec<Link>,
    reached: Table<Block, bool>,
    /// Blocks are taken in structured order, so that a join is seen after all its forward edges.
    blocks: BinaryHeap<Reverse<Block>>,
    /// Values and blocks whose fact has fallen.
    fallen: Vec<Id>,
}

// A derived one would ask for a default `T`.
impl<T> Default for Propagator<T> {
    fn default() -> Self {
        let (heads, links, reached, blocks, fallen) = Default::default();
        Propagator { facts: Facts(SideTable::default()), heads, links, reached, blocks, fallen }
    }
}

impl<T: Copy + PartialEq> Propagator<T> {
    /// The facts hold until the next run. What no executable edge leads to stays not interesting.
    pub fn run(&mut self, ir: &mut Ir, func: Func, visitor: &mut impl Visitor<Known = T>) -> &Facts<T> {
        let cfg = ir.cfg(func);
        self.facts.0.clear();
        self.heads.clear();
        self.links.clear();
        self.reached.reset(cfg.len(), false);
        self.reach(Block::ENTRY);
        while let Some(Reverse(block)) = self.blocks.pop() {
            self.enter(ir, cfg.label(block), visitor);
            while let Some(id) = self.fallen.pop() {
                self.spread(ir, &cfg, id, visitor);
            }
        }
        &self.facts
    }

    fn reach(&mut self, block: Block) {
        if self.reached.get_mut(block).is_some_and(|reached| !std::mem::replace(reached, true)) {
            self.blocks.push(Reverse(block));
        }
    }

    fn subscribe(&mut self, to: Id, user: Inst, value: Value) {
        self.links.push(Link { user, value, next: self.heads.get(to).map(|at| at as u32) });
        self.heads.insert(to, self.links.len() - 1);
    }

    #[inline]
    fn lower(&mut self, ir: &Ir, id: Id, fact: Fact<T>) {
        let old = self.facts.of(id);
        if old.meet(fact) != old {
            self.facts.0.set(id, old.meet(fact));
            if self.heads.get(id).is_some() || ir.op_of(id) == Op::Label {
                self.fallen.push(id);
            }
        }
    }

    fn enter(&mut self, ir: &mut Ir, block: Label, visitor: &mut impl Visitor<Known = T>) {
        let mut cursor = ir.cursor(block);
        while let Some(inst) = cursor.next(ir) {
            if ir[inst].op == Op::Phi {
                for (value, from) in ir.incoming(inst) {
                    if self.facts.is_taken(from, block) {
                        self.admit(ir, inst, value, visitor);
                    } else {
                        self.subscribe(from.into(), inst, value);
                    }
                }
            } else if (ir[inst].result().is_some() || ir[inst].op.is_terminator()) && self.visit(ir, inst, visitor) {
                for id in ir.ids(inst) {
                    if ir.op_of(id) != Op::Label && self.facts.of(id) != Fact::Varying && !ir.is_global(id) {
                        self.subscribe(id, inst, Value::from_id(id));
                    }
                }
            }
        }
    }

    /// Says whether the instruction's fact can still fall.
    #[inline]
    fn visit(&mut self, ir: &mut Ir, inst: Inst, visitor: &mut impl Visitor<Known = T>) -> bool {
        let Some(id) = ir[inst].result().or_else(|| ir.block_of(inst).map(Id::from)) else { return false };
        if self.facts.of(id) != Fact::Varying {
            let fact = visitor.visit(ir, &self.facts, inst);
            self.lower(ir, id, fact);
        }
        self.facts.of(id) != Fact::Varying
    }

    /// Lets a phi take a value, whose edge is executable.
    fn admit(&mut self, ir: &Ir, phi: Inst, value: Value, visitor: &impl Visitor<Known = T>) {
        let given = visitor.given(ir, value);
        self.lower(ir, ir[phi].id(), given.unwrap_or_else(|| self.facts.of(value)));
        if given.is_none() && self.facts.of(ir[phi].id()) != Fact::Varying {
            self.subscribe(value.into(), phi, value);
        }
    }

    fn spread(&mut self, ir: &mut Ir, cfg: &Cfg, id: Id, visitor: &mut impl Visitor<Known = T>) {
        let block = (ir.op_of(id) == Op::Label).then(|| Label::from_id(id));
        match (self.facts.of(id), block.and_then(|label| cfg.block(label))) {
            (Fact::Takes(to), Some(_)) => cfg.block(to).into_iter().for_each(|to| self.reach(to)),
            (Fact::Varying, Some(from)) => cfg.successors(from).iter().for_each(|to| self.reach(to)),
            _ => {}
        }
        let mut link = self.heads.get(id);
        while let Some(Link { user, value, next }) = link.map(|at| self.links[at]) {
            if ir[user].op != Op::Phi {
                self.visit(ir, user, visitor);
            } else if block.is_none() {
                self.lower(ir, ir[user].id(), self.facts.of(id));
            } else if block.zip(ir.block_of(user)).is_some_and(|(from, to)| self.facts.is_taken(from, to)) {
                self.admit(ir, user, value, visitor);
            }
            link = next.map(|at| at as usize);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::Operand;

    fn label(word: u32) -> Label {
        Label::from_word(word)
    }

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
        type Known = bool;

        fn given(&self, ir: &Ir, value: Value) -> Option<Fact<bool>> {
            ir.const_bits(value).map(|bits| Fact::Interesting(bits & 1 == 1))
        }

        fn visit(&mut self, ir: &mut Ir, facts: &Facts<bool>, inst: Inst) -> Fact<bool> {
            let of = |at| {
                ir.operand(inst, at).map_or(Fact::Varying, |value| self.given(ir, value).unwrap_or(facts.of(value)))
            };
            match (ir[inst].op, of(0), of(1)) {
                (Op::IAdd, Fact::Interesting(a), Fact::Interesting(b)) => Fact::Interesting(a != b),
                (Op::BranchConditional, ..) if ir.block_of(inst) == Some(label(12)) => self.0,
                _ => Fact::Varying,
            }
        }
    }

    /// Notes the blocks whose terminators it sees, and takes each one's last branch.
    struct LastBranch(Vec<Label>);

    impl Visitor for LastBranch {
        type Known = ();

        fn given(&self, _: &Ir, _: Value) -> Option<Fact<()>> {
            None
        }

        fn visit(&mut self, ir: &mut Ir, _: &Facts<()>, inst: Inst) -> Fact<()> {
            let block = ir.block_of(inst).unwrap();
            self.0.extend(ir[inst].op.is_terminator().then_some(block));
            ir.successors(block).last().filter(|_| ir[inst].result().is_none()).map_or(Fact::Varying, Fact::Takes)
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
            (Takes(label(14)), [even, even, NotInteresting, even]),
            (NotInteresting, [even, even, NotInteresting, NotInteresting]),
        ] {
            let facts = propagator.run(&mut ir, func, &mut Parity(branch));
            assert_eq!([21, 22, 23, 24].map(|id| facts.of(Id::from_word(id))), expected, "{branch:?}");
        }
    }

    #[test]
    fn only_named_branches_are_followed() {
        let (mut ir, mut visitor) = (Ir::from_text(LOOP), LastBranch(Vec::new()));
        let func = ir.bodies()[0];
        let mut propagator = Propagator::default();
        let facts = propagator.run(&mut ir, func, &mut visitor);
        assert_eq!(visitor.0, [10, 11, 15].map(label));
        assert!(facts.is_taken(label(11), label(15)) && !facts.is_taken(label(11), label(12)));
    }
}
