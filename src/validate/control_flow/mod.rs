//! Rules on blocks and the edges between them.
//!
//! All functions share one graph, whose nodes are places in `Validator::blocks`. One more node, the root, leads to each
//! function's first block, so a module costs one dominator tree however many functions it has.

mod adjacency;
mod branches;
mod dominance;
mod structured;
mod switches;

pub use adjacency::check_adjacency;
pub use branches::Declarations;

use super::prelude::*;
use super::structure::Uses;
use crate::support::graph::{Dominators, Graph};
use crate::support::spare::{Spare, refill, shelve};

/// The merge block and the continue target that a block declares, or `NONE`.
#[derive(Clone, Copy)]
struct Header {
    merge: u32,
    continue_target: u32,
}

impl Header {
    const NONE: Header = Header { merge: NONE, continue_target: NONE };

    fn is_loop(self) -> bool {
        self.continue_target != NONE
    }
}

#[derive(Default)]
struct Cfg {
    /// Without repeats.
    successors: Graph,
    /// Sorted.
    predecessors: Graph,
    headers: Vec<Header>,
    /// For each block, the last block or phi that named it.
    marks: Vec<u32>,
    /// The first branch or merge instruction that names something other than a block of its function, and that id.
    stray: Option<(u32, Id)>,
    /// Built by [`Cfg::check_functions`].
    dominators: Dominators,
}

shelve!(Box<Cfg>);

/// Builds the graph when a rule first needs it, which in straight-line code none does.
#[derive(Default)]
pub struct Flow(Option<Box<Cfg>>);

impl Flow {
    fn cfg(&mut self, v: &Validator) -> &mut Cfg {
        self.0.get_or_insert_with(|| Cfg::new(v))
    }

    /// The rules on one instruction.
    #[inline]
    pub fn check(&mut self, v: &Validator, inst: &Inst) -> Result<()> {
        if inst.op == Op::Phi { branches::check_phi(v, self.cfg(v), inst) } else { branches::check(v, inst) }
    }

    /// The rules on whole functions. Each merge instruction must be followed by a branch.
    #[inline]
    pub fn check_functions(&mut self, v: &Validator, uses: &Uses) -> Result<()> {
        let has_branches = (0..v.blocks.len() as u32).any(|block| terminator(v, block).op.is_branch());
        if has_branches || !uses.distant.is_empty() {
            self.cfg(v).check_functions(v, uses, has_branches)
        } else {
            Ok(())
        }
    }

    pub fn give_back(self, v: &Validator) {
        if let Some(cfg) = self.0 {
            cfg.keep(v.module.size());
        }
    }
}

/// The block that `label` starts, or `NONE`.
fn block_named(v: &Validator, label: Id) -> u32 {
    v.def(label).filter(|def| def.op == Op::Label).map_or(NONE, |def| v.block_of(def))
}

fn label<'a>(v: &Validator<'a>, block: u32) -> &'a Inst {
    &v.insts[v.blocks[block as usize].insts.start]
}

/// The block's id, for messages.
fn name(v: &Validator, block: u32) -> Id {
    v.blocks[block as usize].label
}

fn terminator<'a>(v: &Validator<'a>, block: u32) -> &'a Inst {
    &v.insts[v.blocks[block as usize].insts.end - 1]
}

/// The labels that a terminator branches to, with repeats.
fn targets(v: &Validator, terminator: &Inst) -> impl Iterator<Item = Id> {
    let skipped = match terminator.op {
        Op::Branch => 0,
        Op::BranchConditional | Op::Switch => 1,
        _ => usize::MAX,
    };
    v.module.arg_ids(terminator).skip(skipped)
}

/// The blocks that `block` branches to, with repeats, in a module whose branches have been checked.
pub fn successors(v: &Validator, block: u32) -> impl Iterator<Item = u32> {
    targets(v, terminator(v, block)).map(|label| block_named(v, label))
}

impl Cfg {
    /// Needs a module whose layout is right.
    #[inline(never)]
    fn new(v: &Validator) -> Box<Cfg> {
        let count = v.blocks.len();
        let mut cfg: Box<Cfg> = Spare::take();
        let Cfg { successors, predecessors, headers, marks, stray, .. } = &mut *cfg;
        *stray = None;
        successors.clear();
        refill(headers, count, Header::NONE);
        refill(marks, count, NONE);
        for function in &v.functions {
            for block in function.blocks.start as u32..function.blocks.end as u32 {
                let last = terminator(v, block);
                let mut resolve = |id: Id| {
                    let found = Some(block_named(v, id)).filter(|&to| function.blocks.contains(&(to as usize)));
                    if found.is_none() {
                        stray.get_or_insert((last.index, id));
                    }
                    found
                };
                let before = &v.insts[last.index as usize - 1];
                if matches!(before.op, Op::SelectionMerge | Op::LoopMerge) {
                    let header = &mut headers[block as usize];
                    header.merge = resolve(v.arg(before, 0)).unwrap_or(NONE);
                    if before.op == Op::LoopMerge {
                        header.continue_target = resolve(v.arg(before, 1)).unwrap_or(NONE);
                    }
                }
                for to in targets(v, last).filter_map(resolve) {
                    if std::mem::replace(&mut marks[to as usize], block) != block {
                        successors.push_edge(to);
                    }
                }
                successors.end_node();
            }
        }
        v.functions.iter().filter(|f| !f.blocks.is_empty()).for_each(|f| successors.push_edge(f.blocks.start as u32));
        successors.end_node();
        predecessors.rebuild_reversed(successors);
        marks.fill(NONE);
        cfg
    }

    fn root(&self) -> u32 {
        self.headers.len() as u32
    }

    #[inline(never)]
    fn check_functions(&mut self, v: &Validator, uses: &Uses, has_branches: bool) -> Result<()> {
        if let Some((at, id)) = self.stray
            && let Some(function) = v.function_of(&v.insts[at as usize])
        {
            // A branch to what is not a label has been reported already.
            if v.op_of(id) != Op::Label && v.reports.count() > 0 {
                return Ok(());
            }
            let start = &v.insts[function.insts.start];
            fail!(
                v,
                start,
                InvalidCfg,
                "the function %{} branches to or merges at %{id}, which is none of its blocks",
                function.id
            );
        }
        self.dominators.rebuild(&self.successors, &self.predecessors, self.root());
        v.report(dominance::check_block_order(v, &self.dominators))?;
        if v.has(Capability::Shader) && has_branches {
            v.report(structured::check(v, self))?;
            v.report(branches::check_maximal_reconvergence(v, self))?;
        }
        dominance::check_uses(v, &self.dominators, uses)
    }
}
