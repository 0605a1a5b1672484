//! The columns of a row-major matrix do not lie together, so a physical pointer into one is no address.

use Op::*;
use rustc_hash::FxHashMap;

use super::{Chain, code};
use crate::validate::prelude::*;

#[derive(Clone, Copy, PartialEq)]
enum Target {
    /// A row-major matrix, or an array of them.
    Whole,
    Inside,
}

pub fn check(v: &Validator) -> Result<()> {
    if v.addressing_model != AddressingModel::PhysicalStorageBuffer64
        || !v.all_decorations().iter().any(|d| d.kind == Decoration::RowMajor)
    {
        return Ok(());
    }
    let targets = targets(v);
    if targets.is_empty() {
        return Ok(());
    }
    for inst in code(v).iter().filter(|inst| !v.is_non_semantic_or_debug(inst)) {
        let accessed = match inst.op {
            Load | Store => 1,
            CopyMemory => 2,
            _ if v.base_pointer(inst).is_some() => continue,
            _ => 0,
        };
        if let Some(pointer) = v.module.arg_ids(inst).skip(accessed).find(|id| targets.get(id) == Some(&Target::Inside))
        {
            fail!(
                v,
                inst,
                InvalidId["PhysicalStorageBuffer64-04709"],
                "%{pointer} points into a RowMajor matrix, so it can only be loaded from or stored to"
            );
        }
    }
    Ok(())
}

/// The physical pointers that lead to a row-major matrix.
fn targets(v: &Validator) -> FxHashMap<Id, Target> {
    let mut targets = FxHashMap::default();
    for inst in code(v).iter().filter(|inst| v.ty(inst.ty).storage == StorageClass::PhysicalStorageBuffer) {
        let Some(base) = v.base_pointer(inst) else { continue };
        let mut target = targets.get(&base).copied();
        for (ty, member) in Chain::of(v, inst).iter().flat_map(|chain| chain.steps(v)) {
            target = match member {
                Some(member) => v.member_decoration(ty.id, member, Decoration::RowMajor).map(|_| Target::Whole),
                None if ty.is_matrix() => target.and(Some(Target::Inside)),
                None => target,
            };
        }
        targets.extend(target.map(|target| (inst.result, target)));
    }
    targets
}
