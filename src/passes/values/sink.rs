//! `--code-sink`: moves loads and their access chains down to the blocks that need them.

use crate::analysis::pointers::{Memory, MemoryKinds, is_chain};
use crate::analysis::uses::Uses;
use crate::error::Result;
use crate::grammar::Op;
use crate::ir::{Cfg, Id, Inst, Ir};
use crate::passes::Run;
use crate::support::graph::NONE;

/// How far up the dominator tree the search for one instruction's place may go.
const MAX_STEPS: usize = 256;

pub fn run(ir: &mut Ir, _: &mut Run) -> Result<()> {
    let (uses, mut kinds) = (Uses::new(ir), MemoryKinds::default());
    for func in ir.bodies() {
        let cfg = ir.cfg(func);
        let is_structured = cfg.places.iter().any(|place| place.merge != NONE);
        if !is_structured && (0..cfg.len()).any(|block| cfg.successors.edges(block).iter().any(|&to| to <= block)) {
            continue;
        }
        // Only memory that nothing writes: a store in between may reach any other by a second name.
        let mut is_movable = |inst: Inst| {
            is_chain(ir[inst].op) || ir[inst].op == Op::Load && kinds.of_access(ir, inst) == Memory::ReadOnly
        };
        let movable: Vec<Inst> =
            cfg.blocks.iter().flat_map(|&block| ir.insts(block)).filter(|&inst| is_movable(inst)).collect();
        for inst in movable.into_iter().rev() {
            if let Some(block) = place(ir, &cfg, &uses, inst) {
                ir.move_before(inst, ir.body_start(cfg.label(block)));
                let is_stranded =
                    |&user: &Inst| ir.is_debug(user) && !cfg.dominates(block, cfg.number(ir.block_of(user)));
                let stranded: Vec<Inst> = uses.of(ir[inst].result).filter(is_stranded).collect();
                stranded.into_iter().for_each(|user| ir.remove(user));
            }
        }
    }
    Ok(())
}

/// The lowest block that dominates every use and is in the same loop, unless the instruction is there.
fn place(ir: &Ir, cfg: &Cfg, uses: &Uses, inst: Inst) -> Option<u32> {
    let (id, home) = (ir[inst].result, cfg.number(ir.block_of(inst)));
    let mut blocks: Vec<Id> = Vec::new();
    for user in uses.of(id).filter(|&user| !ir.is_debug(user)) {
        match ir[user].op {
            Op::Phi => blocks.extend(ir.incoming(user).filter(|&(value, _)| value == id).map(|(_, from)| from)),
            _ => blocks.push(ir.block_of(user)),
        }
    }
    let first = Some(cfg.number(*blocks.first()?)).filter(|&block| cfg.dominates(home, block));
    let upward = std::iter::successors(first, |&block| Some(cfg.dom.idom(block))).take_while(|&block| block != home);
    upward.take(MAX_STEPS).find(|&block| {
        cfg.loop_of(block) == cfg.loop_of(home) && blocks.iter().all(|&user| cfg.dominates(block, cfg.number(user)))
    })
}
