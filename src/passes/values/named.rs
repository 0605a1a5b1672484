//! The named passes that fold, propagate and number values.

use super::ccp::{Ccp, may_find_constant};
use super::fold::{Folder, Role};
use super::number::{Jobs, Numbering};
use crate::error::Result;
use crate::ir::Ir;
use crate::passes::each_body;
use crate::passes::locals::variables::may_have_variables;

/// A fold inside a loop can enable one at its header, so a function is walked again, up to this many times.
const MAX_ROUNDS: usize = 8;

pub fn simplify(ir: &mut Ir, folder: &mut Folder) -> Result<()> {
    folder.start(ir, Role::Standalone);
    each_body(ir, |ir, func| {
        for _ in 0..MAX_ROUNDS {
            if !folder.fold_function(ir, func) {
                break;
            }
        }
    })
}

pub fn propagate_constants(ir: &mut Ir, ccp: &mut Ccp, folder: &mut Folder) -> Result<()> {
    if !may_find_constant(ir) {
        return Ok(());
    }
    folder.start(ir, Role::InRecipe);
    each_body(ir, |ir, func| _ = ccp.run(ir, folder, func))
}

fn walk(ir: &mut Ir, numbering: &mut Numbering, jobs: Jobs) -> Result<()> {
    each_body(ir, |ir, func| numbering.run(ir, func, None, jobs))
}

pub fn forward_in_blocks(ir: &mut Ir, numbering: &mut Numbering) -> Result<()> {
    each_body(ir, |ir, func| {
        if may_have_variables(ir, func) || ir.params(func).next().is_some() {
            numbering.memory.forward_locals(ir, func);
        }
    })
}

pub fn number_values(ir: &mut Ir, numbering: &mut Numbering) -> Result<()> {
    walk(ir, numbering, Jobs { forward: false, ..Jobs::ALL })
}

pub fn number_values_in_blocks(ir: &mut Ir, numbering: &mut Numbering) -> Result<()> {
    walk(ir, numbering, Jobs { forward: false, across_blocks: false })
}
