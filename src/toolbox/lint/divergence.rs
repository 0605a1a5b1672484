//! Which values and blocks of a function a group of invocations may disagree on, and why.
//!
//! A value differs if an operand does, if a branch that differs chose it, or if it is used after a loop that invocations
//! leave on different trips. A block differs if it lies between such a branch and the branch's post-dominator.

use super::sources::{Agreement, Group, agreement, is_own};
use crate::analysis::memory;
use crate::grammar::{Class, Op};
use crate::ir::view::{Binary, BranchIf, Choice};
use crate::ir::{Block, Cfg, Inst, Ir, Section, Value};
use crate::support::graph::{Dominators, Graph};
use crate::support::tables::{Key, SideMap, Table};

/// A difference passes one more phi in each round. What is not found in this many is not reported.
const MAX_ROUNDS: usize = 64;
const MAX_TERMS: usize = 16;

#[derive(Clone, Copy)]
pub struct Cause {
    /// The terminator at which the invocations part.
    pub branch: Inst,
    /// The variable or the instruction at which its condition starts to differ.
    pub origin: Inst,
}

#[derive(Clone, Copy, Default)]
struct BlockFacts {
    /// Why only some of the group may run it.
    reached: Option<Cause>,
    /// The origin of the choice between its predecessors.
    joined: Option<Inst>,
    /// For a loop's header, the origin of the choice of a last trip.
    left: Option<Inst>,
    /// Whether its own branch is known to differ.
    is_split: bool,
}

pub struct Divergence<'a> {
    ir: &'a Ir,
    cfg: &'a Cfg,
    group: Group,
    /// `None` stands for the end of the function.
    post_dominators: Table<Block, Option<Block>>,
    /// For each value that differs, where that starts. A variable stands for what it holds.
    origins: SideMap<Value, Inst>,
    blocks: Table<Block, BlockFacts>,
    has_changed: bool,
}

impl<'a> Divergence<'a> {
    pub fn new(ir: &'a Ir, cfg: &'a Cfg, group: Group) -> Divergence<'a> {
        let (post_dominators, blocks) = (post_dominators(ir, cfg), Table::new(cfg.len(), BlockFacts::default()));
        let mut found =
            Divergence { ir, cfg, group, post_dominators, origins: SideMap::default(), blocks, has_changed: true };
        for inst in ir.section(Section::Globals).filter(|&inst| ir[inst].op.is_variable()) {
            found.visit(inst, Block::ENTRY);
        }
        for _ in 0..MAX_ROUNDS {
            for block in cfg.blocks().filter(|&block| cfg.is_reachable(block)) {
                ir.insts(cfg.label(block)).for_each(|inst| found.visit(inst, block));
            }
            if !std::mem::take(&mut found.has_changed) {
                break;
            }
        }
        found
    }

    pub fn of_block(&self, block: Block) -> Option<Cause> {
        self.blocks[block].reached
    }

    /// Where the value, as `block` sees it, starts to differ.
    pub fn of_value(&self, value: Value, block: Block) -> Option<Inst> {
        let cfg = self.cfg;
        let loops =
            std::iter::successors(cfg.loop_of(cfg.home_of(self.ir, value)), |&header| cfg.place(header).in_loop);
        let mut left = loops.take_while(|&header| !cfg.construct_blocks(header).contains(block));
        let origin = self.origins.get(value).or_else(|| left.find_map(|header| self.blocks[header].left))?;
        (!self.is_known_equal(value, block)).then_some(origin)
    }

    /// A waterfall loop uses a value only where it equals one that all agree on.
    fn is_known_equal(&self, value: Value, block: Block) -> bool {
        let (ir, cfg) = (self.ir, self.cfg);
        std::iter::successors(cfg.place(block).construct, |&header| cfg.place(header).construct).any(|header| {
            let Some(branch) = BranchIf::at(ir, ir.terminator(cfg.label(header))) else { return false };
            let Some(Binary { inst, left, right, .. }) = Binary::of(ir, branch.condition) else { return false };
            let other = [(left, right), (right, left)].into_iter().find(|pair| pair.0 == value).map(|pair| pair.1);
            ir[inst].op == Op::IEqual
                && other.is_some_and(|other| self.origins.get(other).is_none())
                && cfg.dominates(cfg.block(branch.on_true), block)
        })
    }

    /// All agree on `i < end` in `for (i = start + id; i < end + id; i += step)`.
    fn compares_like_offsets(&self, inst: Inst, block: Block) -> bool {
        let is_comparison = self.ir[inst].op.class() == Class::RelationalAndLogical;
        Binary::at(self.ir, inst).is_some_and(|Binary { left, right, .. }| {
            is_comparison && left != right && self.varying_term(left, block) == self.varying_term(right, block)
        })
    }

    /// What is left of a sum, or of a loop's counter, without the terms that all agree on.
    fn varying_term(&self, value: Value, block: Block) -> Value {
        let ir = self.ir;
        let agrees = |value: Value| self.of_value(value, block).is_none();
        let other_term = |value: Value| match (ir.op_of(value), Binary::of(ir, value)?) {
            (Op::IAdd | Op::ISub, sum) if agrees(sum.right) => Some(sum.left),
            (Op::IAdd, sum) if agrees(sum.left) => Some(sum.right),
            _ => None,
        };
        let start = |counter: Value| {
            let home = self.cfg.home_of(ir, counter).filter(|_| ir.op_of(counter) == Op::Phi)?;
            let mut entering = ir.incoming(ir.def(counter)).filter(|&(next, _)| other_term(next) != Some(counter));
            let first = entering.next().filter(|_| self.cfg.construct_blocks(home).contains(block))?;
            entering.next().is_none().then_some(first.0)
        };
        let terms = std::iter::successors(Some(value), |&value| other_term(value).or_else(|| start(value)));
        terms.take(MAX_TERMS).last().unwrap_or(value)
    }

    fn set(&mut self, value: Value, origin: Inst) {
        if self.origins.get(value).is_none() {
            self.origins.insert(value, origin);
            self.has_changed = true;
        }
    }

    fn visit(&mut self, inst: Inst, block: Block) {
        let ir = self.ir;
        if let Some(Choice { selector, .. }) = Choice::at(ir, inst) {
            return self.visit_branch(inst, block, self.of_value(selector, block));
        }
        if ir.is_non_semantic(inst) {
            return;
        }
        let of_operands = || ir.values(inst).find_map(|value| self.of_value(value, block));
        let origin = match agreement(ir, inst, self.group) {
            Agreement::Always => None,
            Agreement::Never => Some(inst),
            Agreement::IfOperandsDo if ir[inst].op == Op::Phi => of_operands().or(self.blocks[block].joined),
            Agreement::IfOperandsDo if self.compares_like_offsets(inst, block) => None,
            Agreement::IfOperandsDo => of_operands(),
        };
        let Some(origin) = origin else { return };
        if ir[inst].ty().is_some() {
            self.set(ir[inst].value(), origin);
        }
        if ir[inst].op != Op::Load && !memory::is_chain(ir[inst].op) {
            let written = ir.values(inst).filter(|&pointer| ir.class_of(pointer).is_some_and(is_own));
            written.for_each(|pointer| self.set(memory::root(ir, pointer), origin));
        }
    }

    /// `origin` is that of the condition, if it differs. Even if not, those who never came here miss what follows.
    fn visit_branch(&mut self, branch: Inst, block: Block, origin: Option<Inst>) {
        let Some(cause) = origin.map(|origin| Cause { branch, origin }).or(self.blocks[block].reached) else { return };
        if self.blocks[block].is_split {
            return;
        }
        self.blocks[block].is_split = origin.is_some();
        self.has_changed |= origin.is_some();
        let (cfg, end) = (self.cfg, self.post_dominators[block]);
        for successor in cfg.successors(block).iter() {
            let mut next = Some(successor);
            while let Some(dependent) = next {
                let (facts, is_end) = (&mut self.blocks[dependent], next == end);
                if !is_end && facts.reached.is_none() {
                    (facts.reached, self.has_changed) = (Some(cause), true);
                }
                if !cfg.is_loop_header(dependent) && cfg.dominates(cfg.dominator(dependent), block) {
                    facts.joined = facts.joined.or(origin);
                }
                next = self.post_dominators[dependent].filter(|_| !is_end);
            }
        }
        let loops = std::iter::successors(cfg.loop_of(block), |&header| cfg.place(header).in_loop);
        for header in loops.take_while(|&header| end.is_some() && !cfg.construct_blocks(header).contains(end)) {
            self.blocks[header].left = self.blocks[header].left.or(origin);
        }
    }
}

fn post_dominators(ir: &Ir, cfg: &Cfg) -> Table<Block, Option<Block>> {
    let (blocks, exit) = (cfg.blocks().collect::<Vec<Block>>(), cfg.len() as u32);
    let (mut forward, mut backward, mut dominators) = (Graph::default(), Graph::default(), Dominators::default());
    for &block in &blocks {
        cfg.successors(block).iter().for_each(|to| forward.push_edge(to.index() as u32));
        if cfg.successors(block).len() == 0 && ir[ir.terminator(cfg.label(block))].op != Op::Unreachable {
            forward.push_edge(exit);
        }
        forward.end_node();
    }
    forward.end_node();
    backward.rebuild_reversed(&forward);
    dominators.rebuild(&backward, &forward, exit);
    let mut table = Table::default();
    table.reset_to((0..exit).map(|node| blocks.get(dominators.idom(node) as usize).copied()));
    table
}
