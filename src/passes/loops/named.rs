//! The named passes over loops.

use super::shape::separate_loops;
use super::unroll::{Loops, Unroller};
use super::{fission, fusion, hoist, peel, unswitch};
use crate::error::Result;
use crate::grammar::Op;
use crate::ir::{Func, Ir};
use crate::passes::control::branches::Branches;
use crate::passes::values::fold::{Folder, Role};
use crate::passes::{Action, Run, action, each_body, positive};

/// How often a pass goes over one function: once for each level of a nest, or each step that a loop takes.
const MAX_ROUNDS: u32 = 16;
/// The most instructions that peeling or unswitching may add to a module.
const BUDGET: usize = 200_000;
const DEFAULT_PEELING_THRESHOLD: u32 = 1000;

/// `round` says whether it changed the function.
fn in_rounds(ir: &mut Ir, mut round: impl FnMut(&mut Ir, Func) -> bool) -> Result<()> {
    each_body(ir, |ir, func| {
        separate_loops(ir, func);
        _ = (0..MAX_ROUNDS).all(|_| round(ir, func));
    })
}

/// As [`in_rounds`], for a job that leaves constant branches to be folded.
fn in_folded_rounds(ir: &mut Ir, mut round: impl FnMut(&mut Ir, Func) -> bool) -> Result<()> {
    let mut branches = Branches::default();
    in_rounds(ir, |ir, func| round(ir, func).then(|| branches.fold(ir, func)).is_some())
}

fn unroll_loops(ir: &mut Ir, run: &mut Run, unroller: &mut Unroller, folder: &mut Folder, loops: Loops) -> Result<()> {
    if !ir.may_have([Op::LoopMerge]) {
        return Ok(());
    }
    unroller.start();
    folder.start(ir, Role::InRecipe);
    in_folded_rounds(ir, |ir, func| unroller.run(ir, func, folder, loops))?;
    if unroller.is_over_budget {
        run.warn("unrolling would pass its budget, so some loops are left");
    }
    Ok(())
}

pub fn unroll(ir: &mut Ir, run: &mut Run, unroller: &mut Unroller, folder: &mut Folder) -> Result<()> {
    unroll_loops(ir, run, unroller, folder, Loops::Hinted)
}

pub fn unroll_partially(argument: Option<&str>) -> Result<Action, String> {
    let loops = Loops::HintedBy(positive(argument)?);
    action(move |ir, run| unroll_loops(ir, run, &mut Unroller::default(), &mut Folder::default(), loops))
}

pub fn hoist(ir: &mut Ir, _: &mut Run) -> Result<()> {
    each_body(ir, |ir, func| {
        separate_loops(ir, func);
        hoist::hoist(ir, func);
    })
}

pub fn unswitch(ir: &mut Ir, _: &mut Run) -> Result<()> {
    let mut budget = BUDGET.min(1024 + 8 * ir.inst_limit());
    in_folded_rounds(ir, |ir, func| unswitch::unswitch(ir, func, &mut budget))
}

pub fn peel(ir: &mut Ir, run: &mut Run) -> Result<()> {
    let (folder, mut budget) = (Folder::new(ir), BUDGET);
    let threshold = run.peeling_threshold.unwrap_or(DEFAULT_PEELING_THRESHOLD) as usize;
    in_folded_rounds(ir, |ir, func| peel::peel(ir, func, &folder, threshold, &mut budget))
}

pub fn fission(argument: Option<&str>) -> Result<Action, String> {
    let registers = positive(argument)? as usize;
    action(move |ir, _| in_rounds(ir, |ir, func| fission::split_loops(ir, func, registers)))
}

pub fn fusion(argument: Option<&str>) -> Result<Action, String> {
    let registers = positive(argument)? as usize;
    action(move |ir, _| in_rounds(ir, |ir, func| fusion::join_loops(ir, func, registers)))
}
