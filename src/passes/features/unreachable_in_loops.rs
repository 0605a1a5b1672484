//! Some drivers fail on `OpUnreachable` inside a loop. Each becomes a break, which is as good since it never runs.

use crate::error::Result;
use crate::grammar::Op;
use crate::ir::{Func, Id, Ir};
use crate::passes::Run;
use crate::support::graph::NONE;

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
    let mut breaks: Vec<Vec<Id>> = vec![Vec::new(); cfg.blocks.len()];
    // Stands for each block in questions of dominance: itself, or its header once a break has made it reachable.
    let mut proxies: Vec<u32> = (0..cfg.len()).collect();
    for number in 0..cfg.structural {
        let (block, header) = (cfg.label(number), cfg.place(number).in_loop);
        let (merge, proxy) = (cfg.place(header).merge, proxies[number as usize]);
        if ir[ir.terminator(block)].op != Op::Unreachable || merge == NONE {
            continue;
        }
        // The new edge must not bypass a definition that the code after the loop may use.
        let keeps_dominance = if cfg.is_reachable(merge) {
            cfg.dominates(cfg.dom.idom(merge), proxy)
        } else {
            let mut code = ir.insts(cfg.label(merge)).filter(|&inst| !ir.is_debug(inst));
            code.all(|inst| matches!(ir[inst].op, Op::Unreachable | Op::Return))
        };
        if number >= cfg.place(header).continue_target || cfg.is_reachable(proxy) && !keeps_dominance {
            run.warn(format_args!("block {} keeps its OpUnreachable, as it cannot break", ir.describe(block)));
            continue;
        }
        if cfg.is_reachable(proxy) && !cfg.is_reachable(merge) {
            proxies[merge as usize] = header;
        }
        ir.rewrite(ir.terminator(block), Op::Branch, &[cfg.label(merge)]);
        breaks[merge as usize].push(block);
    }
    for (&merge, sources) in cfg.blocks.iter().zip(breaks).filter(|(_, sources)| !sources.is_empty()) {
        let mut phis = ir.phi_cursor(merge);
        while let Some(phi) = phis.next(ir) {
            let undef = ir.undef(ir[phi].ty);
            ir.push_args(phi, &sources.iter().flat_map(|&source| [undef, source]).collect::<Vec<_>>());
        }
    }
}
