//! Adds or removes the execution mode under which invocations that part come together again as soon as they can.

use rustc_hash::FxHashSet;

use crate::analysis::calls::CallGraph;
use crate::error::Result;
use crate::grammar::Op;
use crate::ir::view::{BranchIf, Mode};
use crate::ir::{Block, Builder, Capability, ExecutionMode, ExecutionModel, Func, Id, Ir, Section};
use crate::passes::{Action, Run, action};
use crate::support::tables::Table;

const RECONVERGENCE: &str = "SPV_KHR_maximal_reconvergence";

pub fn parse_maximal_reconvergence(argument: Option<&str>) -> Result<Action, String> {
    match argument {
        Some("add") => action(add_maximal_reconvergence),
        Some("remove") => action(remove_maximal_reconvergence),
        _ => Err("it must be 'add' or 'remove'".into()),
    }
}

fn reconvergence_modes(ir: &Ir) -> Vec<Mode> {
    let modes = ir.section(Section::ExecutionModes).filter_map(|inst| Mode::at(ir, inst));
    modes.filter(|declared| declared.mode == ExecutionMode::MaximallyReconvergesKHR).collect()
}

/// Why the mode may not apply to the function's own code.
fn obstacle(ir: &mut Ir, func: Func) -> Option<&'static str> {
    if !ir.has_body(func) {
        return None;
    }
    let cfg = ir.cfg(func);
    let joins_freely = |block: Block| {
        let (place, from) = (cfg.place(block), cfg.predecessors(block));
        let is_declared = cfg.is_loop_header(block) || place.merge_of.is_some() || place.continue_of.is_some();
        from.len() > 1 && !is_declared && !from.iter().any(|from| ir[ir.terminator(cfg.label(from))].op == Op::Switch)
    };
    let own = ir.code(func).find_map(|inst| match BranchIf::at(ir, inst) {
        Some(branch) if branch.on_true == branch.on_false => Some("a conditional branch has one target twice"),
        _ => ir[inst].op.repacks().then_some("ray tracing may regroup its invocations"),
    });
    own.or_else(|| cfg.blocks().any(joins_freely).then_some("paths join where no construct says so"))
}

fn add_maximal_reconvergence(ir: &mut Ir, run: &mut Run) -> Result<()> {
    let calls = CallGraph::new(ir);
    // Callees come first, so each function takes on their obstacles.
    let mut obstacles: Table<Func, Option<&str>> = Table::new(ir.function_limit(), None);
    for func in calls.live() {
        let inherited = calls.callees(func).find_map(|callee| obstacles[callee]);
        obstacles[func] = inherited.or_else(|| obstacle(ir, func));
    }
    let mut functions: Vec<Id> = Vec::new();
    for entry in ir.entry_points() {
        let id = ir.function_id(entry.func);
        match obstacles[entry.func].or((entry.model == ExecutionModel::Kernel).then_some("it is a kernel")) {
            Some(why) => run.warn(format_args!("{} is left without the mode, as {why}", ir.describe(id))),
            None => functions.push(id),
        }
    }
    let mut done: FxHashSet<Id> = reconvergence_modes(ir).iter().map(|mode| mode.function).collect();
    if !functions.is_empty() {
        ir.add_capability(Capability::Shader);
        ir.add_extension(RECONVERGENCE);
    }
    for function in functions.into_iter().filter(|&function| done.insert(function)) {
        let operands = (function, ExecutionMode::MaximallyReconvergesKHR);
        Builder::in_section(Section::ExecutionModes).effect(ir, Op::ExecutionMode, operands);
    }
    Ok(())
}

fn remove_maximal_reconvergence(ir: &mut Ir, _: &mut Run) -> Result<()> {
    reconvergence_modes(ir).into_iter().for_each(|mode| ir.remove(mode.inst));
    ir.remove_extension(RECONVERGENCE);
    Ok(())
}
