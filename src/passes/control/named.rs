//! The named passes over control flow.

use super::branches::Branches;
use super::{if_convert, merge_blocks};
use crate::error::Result;
use crate::ir::{Func, Ir};
use crate::passes::{Run, each_body};

/// As [`each_body`], for a job that has nothing to do in one block.
fn each_with_branches(ir: &mut Ir, mut job: impl FnMut(&mut Ir, Func)) -> Result<()> {
    each_body(ir, |ir, func| {
        if ir.has_branches(func) {
            job(ir, func);
        }
    })
}

pub fn fold_branches(ir: &mut Ir, branches: &mut Branches) -> Result<()> {
    each_with_branches(ir, |ir, func| branches.fold(ir, func))
}

pub fn prune_blocks(ir: &mut Ir, branches: &mut Branches) -> Result<()> {
    each_with_branches(ir, |ir, func| branches.prune(ir, func))
}

pub fn merge_blocks(ir: &mut Ir, _: &mut Run) -> Result<()> {
    each_with_branches(ir, merge_blocks::merge_blocks)
}

pub fn select_phis(ir: &mut Ir, _: &mut Run) -> Result<()> {
    each_with_branches(ir, if_convert::select_phis)
}
