//! The named passes that remove unused code.

use super::control::each_body;
use super::{Action, Run, action};
use crate::error::Result;
use crate::grammar::Op;
use crate::ir::Ir;
use crate::transform::dead::code::Reach;
use crate::transform::dead::globals::Keep;
use crate::transform::engines::Engines;
use crate::transform::inline::remove_dead_functions;
use crate::transform::pipeline::sweep_module;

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
