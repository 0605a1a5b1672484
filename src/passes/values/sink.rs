//! `--code-sink`: moves loads and their access chains down to the blocks that need them.

use crate::analysis::memory::{self, Memory};
use crate::analysis::uses::Uses;
use crate::error::Result;
use crate::grammar::Op;
use crate::ir::{Block, Cfg, Inst, Ir};
use crate::passes::Run;

/// How far up the dominator tree the search for one instruction's place may go.
const MAX_STEPS: usize = 256;

pub fn run(ir: &mut Ir, _: &mut Run) -> Result<()> {
    let uses = Uses::new(ir);
    for func in ir.bodies() {
        let cfg = ir.cfg(func);
        // Without merge instructions, the graph does not say which blocks a loop holds.
        if !cfg.has_constructs() && cfg.blocks().any(|block| cfg.successors(block).iter().any(|to| to <= block)) {
            continue;
        }
        // Only memory that nothing writes: a store in between may reach any other by a second name.
        let is_movable = |&inst: &Inst| {
            memory::is_chain(ir[inst].op) || ir[inst].op == Op::Load && memory::of_access(ir, inst) == Memory::ReadOnly
        };
        let movable: Vec<Inst> = cfg.labels().iter().flat_map(|&block| ir.insts(block)).filter(is_movable).collect();
        for inst in movable.into_iter().rev() {
            if let Some(block) = place(ir, &cfg, &uses, inst) {
                ir.move_before(inst, ir.body_start(cfg.label(block)));
                let is_stranded = |&user: &Inst| ir.is_debug(user) && !cfg.dominates(block, cfg.block_of(ir, user));
                let stranded: Vec<Inst> = uses.of(ir[inst].value()).filter(is_stranded).collect();
                stranded.into_iter().for_each(|user| ir.remove(user));
            }
        }
    }
    Ok(())
}

/// The lowest block that dominates every use and is in the same loop, unless the instruction is there.
fn place(ir: &Ir, cfg: &Cfg, uses: &Uses, inst: Inst) -> Option<Block> {
    let (result, home) = (ir[inst].value(), cfg.block_of(ir, inst)?);
    let mut blocks: Vec<Block> = Vec::new();
    for user in uses.of(result).filter(|&user| !ir.is_debug(user)) {
        if ir[user].op == Op::Phi {
            for (_, from) in ir.incoming(user).filter(|&(value, _)| value == result) {
                blocks.push(cfg.block(from)?);
            }
        } else {
            blocks.push(cfg.block_of(ir, user)?);
        }
    }
    let first = blocks.first().copied().filter(|&block| cfg.dominates(home, block));
    let upward = std::iter::successors(first, |&block| cfg.dominator(block)).take_while(|&block| block != home);
    upward
        .take(MAX_STEPS)
        .find(|&block| cfg.loop_of(block) == cfg.loop_of(home) && blocks.iter().all(|&user| cfg.dominates(block, user)))
}
