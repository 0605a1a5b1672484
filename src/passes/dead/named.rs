//! The named passes that remove unused code.

use super::code::{DeadCode, Reach};
use super::functions::remove_dead_functions;
use super::globals::{DeadGlobals, Known, remove_groups};
use super::lanes::may_have_dead_parts;
use super::members::{DeadMembers, Gaps};
use crate::error::Result;
use crate::grammar::Op;
use crate::ir::{Ir, Marks};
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
    let (start, mut keeps_blocks) = (code.marks.now(), true);
    ir.each_body(|ir, func| {
        let edits = ir.edits();
        branches.prune(ir, func);
        keeps_blocks &= edits == ir.edits();
        code.run(ir, func, Reach { lanes: false, statements: true });
        keeps_blocks &= !code.has_opened_folds;
    });
    let edits = ir.edits();
    code.remove_unread_writes(ir);
    // Only with a block can a call go.
    if !keeps_blocks {
        remove_dead_functions(ir);
    }
    let is_exact = keeps_blocks && edits == ir.edits() && !ir.has_descriptions();
    remove_dead_globals(ir, globals, keep, is_exact.then_some((&code.marks, start)))?;
    ir.settle()?;
    // A variable that has gone may have been why an access counted as volatile or coherent.
    let may_free_loads = ir.may_have_marks(Marks::VOLATILE | Marks::COHERENT);
    let is_clean = is_exact && !may_free_loads && !ir.may_have([Op::DecorationGroup]);
    code.cleaned = is_clean.then(|| ir.revision());
    Ok(())
}

/// Also removes the decoration groups that this leaves without a target. See [`DeadGlobals::run`] for `known`.
pub fn remove_dead_globals(ir: &mut Ir, globals: &mut DeadGlobals, keep: Keep, known: Option<Known>) -> Result<()> {
    ir.settle()?;
    globals.run(ir, keep, known);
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
    if !ir.may_have(ops) || code.cleaned == Some(ir.revision()) && !may_have_dead_parts(ir) {
        return Ok(());
    }
    each_body(ir, |ir, func| {
        if ir.code(func).any(|inst| ops.contains(&ir[inst].op)) {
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
