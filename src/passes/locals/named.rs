//! The named passes over variables.

use super::privates;
use super::split::Policy;
use super::ssa::Promote;
use super::variables::variables;
use crate::error::Result;
use crate::ir::Ir;
use crate::passes::each_body;
use crate::passes::{Action, Run, action, number};
use crate::pipeline::engines::Engines;

pub fn private_to_local(ir: &mut Ir, _: &mut Run) -> Result<()> {
    privates::localize(ir, false);
    Ok(())
}

pub fn split_aggregates(argument: Option<&str>) -> Result<Action, String> {
    let limit = Some(number::<u32>(argument, Some(0))?).filter(|&limit| limit != 0).unwrap_or(u32::MAX);
    action(move |ir, run| {
        let splitter = &mut run.engines.splitter;
        each_body(ir, |ir, func| splitter.run(ir, func, Policy::UpTo(limit)))?;
        if splitter.is_over_budget {
            run.warn("splitting would pass its budget, so some variables are left whole");
        }
        Ok(())
    })
}

pub fn expand_chains(ir: &mut Ir, run: &mut Run) -> Result<()> {
    let ssa = &mut run.engines.ssa;
    each_body(ir, |ir, func| ssa.expand_chains(ir, func))
}

fn promote_with(ir: &mut Ir, run: &mut Run, promote: Promote) -> Result<()> {
    let ssa = &mut run.engines.ssa;
    each_body(ir, |ir, func| {
        // A variable whose pointer was kept in another is free once that one is gone.
        let holds_pointer = |ir: &Ir, inst| ir.storage_class(ir.pointee(ir[inst].ty)).is_some();
        let rounds = if variables(ir, func).any(|inst| holds_pointer(ir, inst)) { 4 } else { 1 };
        (0..rounds).for_each(|_| ssa.run(ir, func, promote));
    })
}

pub fn promote(ir: &mut Ir, run: &mut Run) -> Result<()> {
    promote_with(ir, run, Promote { chains: false, ..Promote::ALL })
}

pub fn promote_single_stores(ir: &mut Ir, run: &mut Run) -> Result<()> {
    promote_with(ir, run, Promote { single_store: true, ..Promote::ALL })
}

pub fn propagate_copies(ir: &mut Ir, run: &mut Run) -> Result<()> {
    let Engines { copies, kinds, .. } = run.engines;
    each_body(ir, |ir, func| {
        // A copy of a copy takes a run for each link.
        for _ in 0..8 {
            let edits = ir.edits();
            copies.run(ir, func, kinds, false);
            if edits == ir.edits() {
                break;
            }
        }
    })
}
