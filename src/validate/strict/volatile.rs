//! The built-ins whose value can change while a ray tracing shader runs are read as volatile.

use super::call_tree::CallTree;
use crate::grammar::MemoryAccess;
use crate::validate::interface::{Models, RAY_TRACING};
use crate::validate::prelude::*;

/// Leaves out the two cases where glslang writes no `Volatile`.
fn changes(v: &Validator, built_in: u32, models: Models) -> bool {
    use BuiltIn::*;
    match built_in {
        RayTmaxKHR => models.has(ExecutionModel::IntersectionKHR) && v.has(Capability::RayTracingKHR),
        SMIDNV | WarpIDNV | SubgroupSize | SubgroupLocalInvocationId => true,
        SubgroupEqMask | SubgroupGeMask | SubgroupGtMask | SubgroupLeMask | SubgroupLtMask => {
            !(v.has(Capability::SubgroupBallotKHR) && v.has(Capability::VulkanMemoryModel))
        }
        _ => false,
    }
}

pub fn check(v: &Validator) -> Result<()> {
    let may_change = |var: Variable| v.built_in(var.id).is_some_and(|built_in| changes(v, built_in, Models::ALL));
    if !v.has_any(&[Capability::RayTracingKHR, Capability::RayTracingNV]) || !v.global_variables().any(may_change) {
        return Ok(());
    }
    let Some(tree) = CallTree::of(v, RAY_TRACING.without(Models::of(&[ExecutionModel::AnyHitKHR]))) else {
        return Ok(());
    };
    for load in tree.insts().filter(|inst| inst.op == Op::Load) {
        let [pointer, access] = v.operands(load);
        let Some(var) = v.root_of(pointer) else { continue };
        let Some(built_in) =
            v.built_in(var.result).filter(|&built_in| changes(v, built_in, tree.models_reaching(load)))
        else {
            continue;
        };
        let (place, is_volatile, vuid, what) = match v.has(Capability::VulkanMemoryModel) {
            true => (load, access & MemoryAccess::Volatile != 0, "VulkanMemoryModel-04679", "each load of it"),
            false => {
                (var, v.has_decoration(var.result, Decoration::Volatile), "VulkanMemoryModel-04678", "its variable")
            }
        };
        require!(
            v,
            place,
            is_volatile,
            InvalidData[vuid],
            "{} can change while a ray tracing shader runs, so {what} must be Volatile",
            Kind::BuiltIn.name_of(built_in)
        );
    }
    Ok(())
}
