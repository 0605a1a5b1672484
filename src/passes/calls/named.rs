//! The named passes over calls and returns.

use super::inline::{Bounds, Inliner, Uncalled};
use super::returns;
use crate::analysis::calls::CallGraph;
use crate::edit::control::body;
use crate::error::Result;
use crate::grammar::Op;
use crate::ir::view::Function;
use crate::ir::{Block, Func, Handle, Ir, Section, Type};
use crate::passes::Run;
use crate::passes::control::branches::Branches;
use crate::passes::locals::ssa::Ssa;
use crate::support::tables::SideTable;

/// With `takes`, only calls that have an operand or a result of one of those types are inlined.
fn inline(ir: &mut Ir, run: &mut Run, inliner: &mut Inliner, takes: Option<&SideTable<Type, bool>>) -> Result<()> {
    if !ir.may_have([Op::FunctionCall]) {
        return Ok(());
    }
    let graph = CallGraph::new(ir);
    let live = graph.live();
    let bounds = Bounds::new(ir, &run.options.validator.limits);
    inliner.start(ir, &graph, &live, Uncalled::Stays, bounds);
    // Inlining them takes a switch of one case, which is what clients leave --merge-return out to avoid.
    let mut early: Vec<Func> = Vec::with_capacity(live.iter().map(|&func| graph.callees(func).count()).sum());
    early.extend(live.iter().flat_map(|&func| graph.callees(func)));
    early.sort_unstable();
    early.dedup();
    let signature = |func: Func| Some(Function::at(ir, ir.function_def(func))?.signature);
    early.retain(|&func| takes.is_none_or(|types| signature(func).is_some_and(|ty| types.get(ty))));
    early.retain(|&func| !inliner.is_barred(func) && returns::has_nested_return(ir, func));
    early.iter().for_each(|&func| inliner.bar(func));
    for func in live {
        let stays_in_use = takes.is_some() || graph.roots.binary_search(&func).is_ok() || inliner.is_barred(func);
        let mut next = (ir.has_body(func) && stays_in_use).then_some(func);
        while let Some(func) = next {
            inliner.fill(ir, func, |ir, call| {
                takes.is_none_or(|types| ir.values(call).any(|value| types.get(ir.type_of(value))))
            });
            next = inliner.next_unfilled();
        }
    }
    graph.give_back();
    if inliner.is_too_deep {
        run.warn("inlining would pass the limit on nesting, so some calls are left");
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

pub fn inline_all(ir: &mut Ir, run: &mut Run, inliner: &mut Inliner) -> Result<()> {
    inline(ir, run, inliner, None)
}

pub fn inline_opaque(ir: &mut Ir, run: &mut Run, inliner: &mut Inliner) -> Result<()> {
    let mut is_opaque: SideTable<Type, bool> = SideTable::default();
    for inst in ir.section(Section::Globals).filter(|&inst| ir[inst].op.is_type()) {
        let ty = Type::from_id(ir[inst].id());
        is_opaque.set(ty, ir.is_handle(ty) || ir.inner_types(ty).any(|part| is_opaque.get(part)));
    }
    inline(ir, run, inliner, Some(&is_opaque))
}

pub fn merge_returns(ir: &mut Ir, run: &mut Run, branches: &mut Branches, ssa: &mut Ssa) -> Result<()> {
    for func in ir.functions().filter(|&func| ir.has_branches(func)).collect::<Vec<Func>>() {
        let cfg = ir.cfg(func);
        // Merging has to rewire every edge, and removing dead code is for the client to ask for.
        let is_stub = |block: Block| {
            let place = cfg.place(block);
            place.merge_of.or(place.continue_of).is_some() && body(ir, cfg.label(block)).next().is_none()
        };
        let must_be_pruned = cfg.has_constructs() && returns::is_needed(ir, &cfg);
        if must_be_pruned && cfg.blocks().any(|block| !cfg.is_reachable(block) && !is_stub(block)) {
            let name = ir.describe(ir.function_id(func));
            return Err(run.error(format_args!(
                "{name} has unreachable code; put --eliminate-dead-branches or --cfg-cleanup first"
            )));
        }
        if must_be_pruned {
            branches.prune(ir, func);
        }
        if returns::would_nest_past(ir, func, run.options.validator.limits.control_flow_nesting_depth) {
            let name = ir.describe(ir.function_id(func));
            run.warn(format_args!("{name} keeps its returns, as merging them would pass the limit on nesting"));
        } else {
            returns::merge(ir, func, ssa);
        }
    }
    Ok(())
}

pub fn wrap_aborts(ir: &mut Ir, _: &mut Run) -> Result<()> {
    if ir.may_have([Op::FunctionCall]) && ir.may_have([Op::LoopMerge]) {
        let graph = CallGraph::new(ir);
        returns::wrap_aborts(ir, &graph);
        graph.give_back();
    }
    Ok(())
}
