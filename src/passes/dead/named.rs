//! The named passes that remove unused code.

use super::code::Reach;
use super::functions::remove_dead_functions;
use super::globals::Keep;
use crate::error::Result;
use crate::grammar::Op;
use crate::ir::Ir;
use crate::passes::each_body;
use crate::passes::{Action, Run, action};
use crate::pipeline::engines::Engines;
use crate::pipeline::fused::sweep_module;

pub fn aggressive(argument: Option<&str>) -> Result<Action, String> {
    let outputs = match argument {
        None => true,
        Some("remove-outputs") => false,
        Some(_) => return Err("it can only be remove-outputs".into()),
    };
    action(move |ir, run| {
        let keep = Keep { outputs, ..run.keep() };
        let Engines { dead_code, branches, kinds, .. } = run.engines;
        remove_dead_functions(ir);
        ir.each_body(|ir, func| {
            branches.prune(ir, func);
            dead_code.run(ir, func, kinds, Reach { lanes: false, statements: true });
        });
        dead_code.remove_unread_writes(ir, kinds);
        sweep_module(ir, run.engines, keep)
    })
}

pub fn functions(ir: &mut Ir, _: &mut Run) -> Result<()> {
    remove_dead_functions(ir);
    Ok(())
}

pub fn members(ir: &mut Ir, run: &mut Run) -> Result<()> {
    run.engines.dead_members.run(ir);
    Ok(())
}

/// Trims the functions that have one of `ops`.
fn trim_lanes<const N: usize>(ir: &mut Ir, run: &mut Run, ops: [Op; N]) -> Result<()> {
    let Engines { dead_code, kinds, .. } = run.engines;
    each_body(ir, |ir, func| {
        if ir.may_have(ops) && ir.code(func).any(|inst| ops.contains(&ir[inst].op)) {
            dead_code.run(ir, func, kinds, Reach { lanes: true, statements: false });
        }
    })
}

pub fn lanes(ir: &mut Ir, run: &mut Run) -> Result<()> {
    trim_lanes(ir, run, [Op::CompositeInsert, Op::CompositeConstruct, Op::VectorShuffle])
}

pub fn inserts(ir: &mut Ir, run: &mut Run) -> Result<()> {
    trim_lanes(ir, run, [Op::CompositeInsert])
}
