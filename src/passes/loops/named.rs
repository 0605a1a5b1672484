//! The named passes over loops.

use super::shape::separate_loops;
use super::unroll::Loops;
use super::{fission, fusion, hoist, peel, unswitch};
use crate::error::Result;
use crate::ir::{Func, Ir};
use crate::passes::control::branches::Branches;
use crate::passes::each_body;
use crate::passes::{Action, Run, action, number};

/// How often a pass goes over one function: once for each level of a nest, or each step that a loop takes.
const MAX_ROUNDS: u32 = 16;
/// The most instructions that peeling or unswitching may add to a module.
const BUDGET: usize = 200_000;
pub const DEFAULT_PEELING_THRESHOLD: u32 = 1000;

/// With `folds`, the constant branches that a round leaves are folded.
fn in_rounds(ir: &mut Ir, folds: bool, mut round: impl FnMut(&mut Ir, Func) -> bool) -> Result<()> {
    let mut branches = Branches::default();
    each_body(ir, |ir, func| {
        separate_loops(ir, func);
        for _ in 0..MAX_ROUNDS {
            if !round(ir, func) {
                break;
            }
            if folds {
                branches.fold(ir, func);
            }
        }
    })
}

pub fn positive(argument: Option<&str>) -> Result<u32, String> {
    number::<u32>(argument, None).ok().filter(|&value| value > 0).ok_or_else(|| "it must be a number above 0".into())
}

fn unroll_loops(ir: &mut Ir, run: &mut Run, loops: Loops) -> Result<()> {
    let (unroller, folder) = (&mut run.engines.unroller, run.engines.folder.start(ir, false));
    in_rounds(ir, true, |ir, func| unroller.run(ir, func, folder, loops))?;
    if unroller.is_over_budget {
        run.warn("unrolling would pass its budget, so some loops are left");
    }
    Ok(())
}

pub fn unroll(ir: &mut Ir, run: &mut Run) -> Result<()> {
    unroll_loops(ir, run, Loops::Hinted)
}

pub fn unroll_partially(argument: Option<&str>) -> Result<Action, String> {
    let factor = positive(argument)?;
    action(move |ir, run| unroll_loops(ir, run, Loops::HintedBy(factor)))
}

pub fn hoist(ir: &mut Ir, run: &mut Run) -> Result<()> {
    in_rounds(ir, false, |ir, func| {
        hoist::hoist(ir, func, &mut run.engines.kinds);
        false
    })
}

pub fn unswitch(ir: &mut Ir, run: &mut Run) -> Result<()> {
    let mut budget = BUDGET.min(1024 + 8 * ir.inst_limit());
    in_rounds(ir, true, |ir, func| unswitch::unswitch(ir, func, &mut run.engines.kinds, &mut budget))
}

pub fn peel(ir: &mut Ir, run: &mut Run) -> Result<()> {
    let (folder, mut budget) = (run.engines.folder.start(ir, false), BUDGET);
    in_rounds(ir, true, |ir, func| peel::peel(ir, func, folder, run.peeling_threshold as usize, &mut budget))
}

pub fn fission(argument: Option<&str>) -> Result<Action, String> {
    let registers = positive(argument)? as usize;
    action(move |ir, run| {
        in_rounds(ir, false, |ir, func| fission::split_loops(ir, func, &mut run.engines.kinds, registers))
    })
}

pub fn fusion(argument: Option<&str>) -> Result<Action, String> {
    let registers = positive(argument)? as usize;
    action(move |ir, run| {
        in_rounds(ir, false, |ir, func| fusion::join_loops(ir, func, &mut run.engines.kinds, registers))
    })
}
