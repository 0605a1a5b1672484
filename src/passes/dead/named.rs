//! The named passes that remove unused code.

use super::code::{DeadCode, Reach};
use super::functions::remove_dead_functions;
use super::globals::{DeadGlobals, remove_groups};
use super::members::{DeadMembers, Gaps};
use crate::error::Result;
use crate::grammar::Op;
use crate::ir::Ir;
use crate::passes::control::branches::Branches;
use crate::passes::{Keep, Run, each_body};

pub fn aggressive(
    ir: &mut Ir,
    branches: &mut Branches,
    code: &mut DeadCode,
    globals: &mut DeadGlobals,
    keep: Keep,
) -> Result<()> {
    remove_dead_functions(ir);
    ir.each_body(|ir, func| {
        branches.prune(ir, func);
        code.run(ir, func, Reach { lanes: false, statements: true });
    });
    code.remove_unread_writes(ir);
    remove_dead_functions(ir);
    remove_dead_globals(ir, globals, keep)
}

/// Also removes the decoration groups that this leaves without a target.
pub fn remove_dead_globals(ir: &mut Ir, globals: &mut DeadGlobals, keep: Keep) -> Result<()> {
    ir.settle()?;
    globals.run(ir, keep);
    if ir.may_have([Op::DecorationGroup]) {
        ir.settle()?;
        remove_groups(ir);
    }
    Ok(())
}

pub fn functions(ir: &mut Ir, _: &mut Run) -> Result<()> {
    remove_dead_functions(ir);
    Ok(())
}

pub fn members(ir: &mut Ir, members: &mut DeadMembers) -> Result<()> {
    members.run(ir, Gaps::Anywhere);
    Ok(())
}

/// Trims the functions that have one of `ops`.
fn trim_lanes<const N: usize>(ir: &mut Ir, code: &mut DeadCode, ops: [Op; N]) -> Result<()> {
    each_body(ir, |ir, func| {
        if ir.may_have(ops) && ir.code(func).any(|inst| ops.contains(&ir[inst].op)) {
            code.run(ir, func, Reach { lanes: true, statements: false });
        }
    })
}

pub fn lanes(ir: &mut Ir, code: &mut DeadCode) -> Result<()> {
    trim_lanes(ir, code, [Op::CompositeInsert, Op::CompositeConstruct, Op::VectorShuffle])
}

pub fn inserts(ir: &mut Ir, code: &mut DeadCode) -> Result<()> {
    trim_lanes(ir, code, [Op::CompositeInsert])
}
