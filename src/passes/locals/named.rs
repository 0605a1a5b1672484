//! The named passes over variables.

use super::copies::{Copies, Sources};
use super::privates;
use super::split::{Policy, Splitter};
use super::ssa::{Promote, Ssa};
use super::variables::{may_have_variables, variables};
use crate::error::Result;
use crate::grammar::Op;
use crate::ir::{Func, Ir, Value};
use crate::passes::Run;

/// One function for all these passes, so that those with nothing to do run next to no code of their own.
#[inline(never)]
fn each_with_variables(ir: &mut Ir, job: &mut dyn FnMut(&mut Ir, Func)) {
    ir.each_body(|ir, func| {
        if may_have_variables(ir, func) {
            job(ir, func);
        }
    });
}

pub fn private_to_local(ir: &mut Ir, _: &mut Run) -> Result<()> {
    privates::localize(ir, privates::Sharing::OneFunction);
    Ok(())
}

pub fn split_aggregates(ir: &mut Ir, run: &mut Run, splitter: &mut Splitter, most_parts: u32) -> Result<()> {
    each_with_variables(ir, &mut |ir, func| splitter.run(ir, func, Policy::UpTo(most_parts)));
    if splitter.budget.is_passed {
        run.warn("splitting would pass its budget, so some variables are left whole");
    }
    Ok(())
}

pub fn expand_chains(ir: &mut Ir, ssa: &mut Ssa) -> Result<()> {
    let derives = |op: Op| matches!(op, Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject);
    let is_local = |ir: &Ir, base: Value| ir.op_of(base) == Op::Variable && !ir.is_global(base);
    let has_chain =
        |ir: &Ir| ir.scan_code(derives).any(|inst| ir.operand(inst, 0).is_some_and(|base| is_local(ir, base)));
    if ir.functions().any(|func| ir.has_body(func) && may_have_variables(ir, func)) && has_chain(ir) {
        each_with_variables(ir, &mut |ir, func| ssa.expand_chains(ir, func));
    }
    Ok(())
}

fn promote_with(ir: &mut Ir, run: &mut Run, ssa: &mut Ssa, promote: Promote) -> Result<()> {
    each_with_variables(ir, &mut |ir, func| {
        // A variable whose pointer was kept in another is free once that one is gone.
        let holds_pointer = |variable: Value| ir.pointee_of(variable).is_some_and(|ty| ir.storage_class(ty).is_some());
        let rounds = if variables(ir, func).any(|variable| holds_pointer(variable.result)) { 4 } else { 1 };
        (0..rounds).for_each(|_| ssa.run(ir, func, promote));
    });
    if ssa.is_over_budget() {
        run.warn("making phis would pass its budget, so some variables are left in memory");
    }
    Ok(())
}

pub fn promote(ir: &mut Ir, run: &mut Run, ssa: &mut Ssa) -> Result<()> {
    promote_with(ir, run, ssa, Promote { chains: false, ..Promote::ALL })
}

pub fn promote_single_stores(ir: &mut Ir, run: &mut Run, ssa: &mut Ssa) -> Result<()> {
    promote_with(ir, run, ssa, Promote { single_store: true, ..Promote::ALL })
}

pub fn propagate_copies(ir: &mut Ir, copies: &mut Copies) -> Result<()> {
    each_with_variables(ir, &mut |ir, func| {
        // A copy of a copy takes a run for each link.
        for _ in 0..8 {
            let edits = ir.edits();
            copies.run(ir, func, Sources::ReadOnly);
            if edits == ir.edits() {
                break;
            }
        }
    });
    Ok(())
}
