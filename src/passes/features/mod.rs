//! Passes over what a module asks of a device: capabilities, extensions, execution modes and the memory model.

pub mod amd;
pub mod interlock;
pub mod invalid_opcodes;
pub mod memory_model;
pub mod trim;
pub mod unreachable_in_loops;
pub mod volatile;

use rustc_hash::FxHashSet;

use super::{Action, Run, action};
use crate::analysis::calls::CallGraph;
use crate::error::Result;
use crate::grammar::{Capability, ExecutionMode, ExecutionModel, Op};
use crate::ir::{Func, Id, Inst, Ir, Section};
use crate::support::graph::NONE;

const RECONVERGENCE: &str = "SPV_KHR_maximal_reconvergence";

pub fn parse_maximal_reconvergence(argument: Option<&str>) -> Result<Action, String> {
    match argument {
        Some("add") => action(add_maximal_reconvergence),
        Some("remove") => action(remove_maximal_reconvergence),
        _ => Err("it must be 'add' or 'remove'".into()),
    }
}

fn reconvergence_modes(ir: &Ir) -> Vec<Inst> {
    let modes = ir.section(Section::ExecutionModes);
    modes.filter(|&inst| ir.arg(inst, 1) == ExecutionMode::MaximallyReconvergesKHR).collect()
}

/// Why the mode may not apply to the function's own code.
fn obstacle(ir: &mut Ir, func: Func) -> Option<&'static str> {
    use Op::*;
    ir.blocks(func).next()?;
    let cfg = ir.cfg(func);
    let joins_freely = |block: u32| {
        let (place, from) = (cfg.place(block), cfg.predecessors.edges(block));
        let is_declared = cfg.is_loop_header(block) || place.merge_of != NONE || place.continue_of != NONE;
        from.len() > 1 && !is_declared && !from.iter().any(|&from| ir[ir.terminator(cfg.label(from))].op == Switch)
    };
    let own = ir.code(func).find_map(|inst| match ir[inst].op {
        BranchConditional if ir.arg(inst, 1) == ir.arg(inst, 2) => Some("a conditional branch has one target twice"),
        op if op.repacks() => Some("ray tracing may regroup its invocations"),
        _ => None,
    });
    own.or_else(|| (0..cfg.len()).any(joins_freely).then_some("paths join where no construct says so"))
}

fn add_maximal_reconvergence(ir: &mut Ir, run: &mut Run) -> Result<()> {
    let calls = CallGraph::new(ir);
    // Callees come first, so each function takes on their obstacles.
    let mut obstacles = vec![None; ir.function_limit()];
    for func in calls.live() {
        let inherited = calls.callees(func).find_map(|callee| obstacles[callee.index()]);
        obstacles[func.index()] = inherited.or_else(|| obstacle(ir, func));
    }
    let mut functions: Vec<Id> = Vec::new();
    for entry in ir.entry_points() {
        let id = ir.function_id(entry.func);
        match obstacles[entry.func.index()].or((entry.model == ExecutionModel::Kernel).then_some("it is a kernel")) {
            Some(why) => run.warn(format_args!("{} is left without the mode, as {why}", ir.describe(id))),
            None => functions.push(id),
        }
    }
    let mut done: FxHashSet<Id> = reconvergence_modes(ir).iter().map(|&mode| ir.arg(mode, 0)).collect();
    if !functions.is_empty() {
        ir.add_capability(Capability::Shader);
        ir.add_extension(RECONVERGENCE);
    }
    for function in functions.into_iter().filter(|&function| done.insert(function)) {
        ir.add(Section::ExecutionModes, Op::ExecutionMode, 0, &[function, ExecutionMode::MaximallyReconvergesKHR]);
    }
    Ok(())
}

fn remove_maximal_reconvergence(ir: &mut Ir, _: &mut Run) -> Result<()> {
    reconvergence_modes(ir).into_iter().for_each(|mode| ir.remove(mode));
    ir.remove_extension(RECONVERGENCE);
    Ok(())
}
