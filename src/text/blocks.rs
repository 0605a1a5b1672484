//! Orders a function's blocks as its structured control flow reads, and finds how deeply each is nested.

use std::ops::Range;

use crate::binary::{Id, Inst, Module};
use crate::grammar::Op;

pub struct Block {
    /// Its instructions, from the label on.
    pub insts: Range<usize>,
    /// `None` if nothing leads to it.
    pub depth: Option<usize>,
    visited: bool,
}

/// Splits `body`, which starts with a label, into blocks. Also returns their indices in reading order.
pub fn arrange(module: &Module, body: Range<usize>) -> (Vec<Block>, Vec<usize>) {
    let mut blocks: Vec<Block> = Vec::new();
    for at in body {
        match blocks.last_mut() {
            Some(block) if module.insts[at].op != Op::Label => block.insts.end = at + 1,
            _ => blocks.push(Block { insts: at..at + 1, depth: None, visited: false }),
        }
    }
    blocks[0].depth = Some(0);
    let (mut order, mut stack, mut targets) = (Vec::new(), vec![(0, false)], Vec::new());
    while let Some((at, finished)) = stack.pop() {
        if finished {
            order.push(at);
        } else if !std::mem::replace(&mut blocks[at].visited, true) {
            stack.push((at, true));
            let (depth, pushed) = (blocks[at].depth.unwrap_or(0), stack.len());
            successors(module, &module.insts[blocks[at].insts.clone()], &mut targets);
            for (label, step) in targets.drain(..) {
                let Some(label) = module.def(label) else { continue };
                if let Ok(next) = blocks.binary_search_by_key(&(label.index as usize), |block| block.insts.start) {
                    blocks[next].depth.get_or_insert(depth + step);
                    stack.push((next, false));
                }
            }
            stack[pushed..].reverse();
        }
    }
    order.reverse();
    order.extend((0..blocks.len()).filter(|&at| !blocks[at].visited));
    (blocks, order)
}

/// Adds the labels that a block names, last to be read first, each with how much deeper it lies.
fn successors(module: &Module, block: &[Inst], out: &mut Vec<(Id, usize)>) {
    let [.., merge, branch] = block else { return };
    match (merge.op, module.args(merge)) {
        (Op::LoopMerge, &[merge, continue_target, ..]) => out.extend([(merge, 0), (continue_target, 1)]),
        (Op::SelectionMerge, &[merge, ..]) => out.push((merge, 0)),
        _ => {}
    }
    let first = out.len();
    match branch.op {
        Op::Branch => out.push((module.args(branch)[0], if merge.op == Op::LoopMerge { 2 } else { 0 })),
        Op::BranchConditional | Op::Switch => out.extend(module.arg_ids(branch).skip(1).map(|label| (label, 2))),
        _ => {}
    }
    out[first..].reverse();
}
