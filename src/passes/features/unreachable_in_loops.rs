//! Some drivers fail on `OpUnreachable` inside a loop. Each becomes a break, which is as good since it never runs.

use crate::edit::control::add_undefined_edges;
use crate::error::Result;
use crate::grammar::Op;
use crate::ir::{Block, Func, Ir, Label};
use crate::passes::Run;
use crate::support::tables::Table;

pub fn run(ir: &mut Ir, run: &mut Run) -> Result<()> {
    for func in ir.bodies() {
        if ir.blocks(func).any(|block| ir[ir.terminator(block)].op == Op::Unreachable) {
            break_instead(ir, run, func);
        }
    }
    Ok(())
}

fn break_instead(ir: &mut Ir, run: &mut Run, func: Func) {
    let cfg = ir.cfg(func);
    // The new predecessors of each block.
    let mut breaks: Table<Block, Vec<Label>> = Table::new(cfg.len(), Vec::new());
    // Stands for each block in questions of dominance: itself, or its header once a break has made it reachable.
    let mut proxies: Table<Block, Block> = Table::default();
    proxies.reset_to(cfg.blocks());
    for block in cfg.structural().iter() {
        let (label, proxy) = (cfg.label(block), proxies[block]);
        let Some(header) = cfg.place(block).in_loop else { continue };
        let Some(merge) = cfg.place(header).merge.filter(|_| ir[ir.terminator(label)].op == Op::Unreachable) else {
            continue;
        };
        // The new edge must not bypass a definition that the code after the loop may use.
        let keeps_dominance = if cfg.is_reachable(merge) {
            cfg.dominates(cfg.dominator(merge), proxy)
        } else {
            let mut code = ir.insts(cfg.label(merge)).filter(|&inst| !ir.is_debug(inst));
            code.all(|inst| matches!(ir[inst].op, Op::Unreachable | Op::Return))
        };
        let is_in_continue = cfg.place(header).continue_target.is_some_and(|target| block >= target);
        if is_in_continue || cfg.is_reachable(proxy) && !keeps_dominance {
            run.warn(format_args!("block {} keeps its OpUnreachable, as it cannot break", ir.describe(label)));
            continue;
        }
        if cfg.is_reachable(proxy) && !cfg.is_reachable(merge) {
            proxies[merge] = header;
        }
        ir.rewrite(ir.terminator(label), Op::Branch, cfg.label(merge));
        breaks[merge].push(label);
    }
    cfg.blocks().for_each(|merge| add_undefined_edges(ir, cfg.label(merge), &breaks[merge]));
}
