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
use crate::error::Result;
use crate::grammar::{Capability, ExecutionMode, Op};
use crate::ir::{Id, Inst, Ir, Section};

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

fn add_maximal_reconvergence(ir: &mut Ir, _: &mut Run) -> Result<()> {
    let mut done: FxHashSet<Id> = reconvergence_modes(ir).iter().map(|&mode| ir.arg(mode, 0)).collect();
    let functions: Vec<Id> = ir.entry_points().map(|entry| ir.function_id(entry.func)).collect();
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
