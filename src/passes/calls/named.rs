//! The named passes over calls and returns.

use super::returns;
use crate::analysis::calls::CallGraph;
use crate::edit::control::body;
use crate::error::Result;
use crate::grammar::Op;
use crate::ir::{Func, Ir, Section, SideTable};
use crate::passes::Run;
use crate::support::graph::NONE;

/// With `takes`, only calls that have an operand of one of those types are inlined.
fn inline(ir: &mut Ir, run: &mut Run, takes: Option<&SideTable<bool>>) -> Result<()> {
    if !ir.may_have([Op::FunctionCall]) {
        return Ok(());
    }
    let (graph, inliner) = (CallGraph::new(ir), &mut run.engines.inliner);
    let live = graph.live();
    inliner.start(ir, &graph, &live, true);
    // Inlining them takes a switch of one case, which is what clients leave --merge-return out to avoid.
    let mut early: Vec<Func> = live.iter().flat_map(|&func| graph.callees(func)).collect();
    early.sort_unstable();
    early.dedup();
    early.retain(|&func| takes.is_none_or(|types| types.get(ir.arg(ir.function_def(func), 1))));
    early.retain(|&func| !inliner.is_barred(func) && returns::has_nested_return(ir, func));
    early.iter().for_each(|&func| inliner.bar(func));
    for func in live {
        let stays_in_use = takes.is_some() || graph.roots.binary_search(&func).is_ok() || inliner.is_barred(func);
        if ir.entry_block(func) != 0 && stays_in_use {
            inliner.fill(ir, func, |ir, call| {
                takes.is_none_or(|types| ir.arg_ids(call).any(|id| types.get(ir.type_of(id))))
            });
        }
    }
    if inliner.is_over_budget {
        run.warn("inlining would pass its budget, so some calls are left");
    }
    for func in early {
        let name = ir.describe(ir.function_id(func));
        run.warn(format_args!("calls to {name} stay, as it returns from inside a construct; put --merge-return first"));
    }
    Ok(())
}

pub fn inline_all(ir: &mut Ir, run: &mut Run) -> Result<()> {
    inline(ir, run, None)
}

pub fn inline_opaque(ir: &mut Ir, run: &mut Run) -> Result<()> {
    let mut is_opaque: SideTable<bool> = SideTable::default();
    for inst in ir.section(Section::Globals).filter(|&inst| ir[inst].op.is_type()) {
        let is_handle = ir.is_handle(ir[inst].result);
        is_opaque.set(ir[inst].result, is_handle || ir.arg_ids(inst).any(|part| is_opaque.get(part)));
    }
    inline(ir, run, Some(&is_opaque))
}

pub fn merge_returns(ir: &mut Ir, run: &mut Run) -> Result<()> {
    for func in ir.functions().filter(|&func| ir.has_branches(func)).collect::<Vec<Func>>() {
        let cfg = ir.cfg(func);
        // Merging has to rewire every edge, and removing dead code is for the client to ask for.
        let is_stub = |block: u32| {
            let place = cfg.place(block);
            (place.merge_of != NONE || place.continue_of != NONE) && body(ir, cfg.label(block)).next().is_none()
        };
        let must_be_pruned = cfg.places.iter().any(|place| place.merge != NONE) && returns::is_needed(ir, &cfg);
        if must_be_pruned && (0..cfg.len()).any(|at| !cfg.is_reachable(at) && !is_stub(at)) {
            let name = ir.describe(ir.function_id(func));
            return Err(run.error(format_args!(
                "{name} has unreachable code; put --eliminate-dead-branches or --cfg-cleanup first"
            )));
        }
        if must_be_pruned {
            run.engines.branches.prune(ir, func);
        }
        returns::merge(ir, func);
    }
    Ok(())
}

pub fn wrap_aborts(ir: &mut Ir, _: &mut Run) -> Result<()> {
    if ir.may_have([Op::FunctionCall]) {
        returns::wrap_aborts(ir, &CallGraph::new(ir));
    }
    Ok(())
}
