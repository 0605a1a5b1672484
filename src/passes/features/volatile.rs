//! Gives `Volatile` to the built-ins that can change while an invocation runs, as Vulkan requires.
//!
//! Under the Vulkan memory model it goes on each load, and otherwise on the variable.

use rustc_hash::FxHashSet;

use crate::analysis::calls::CallGraph;
use crate::analysis::pointers::root;
use crate::error::Result;
use crate::grammar::{BuiltIn, Capability, Decoration, ExecutionModel, MemoryAccess, Op};
use crate::ir::{Id, Inst, Ir};
use crate::passes::Run;

pub fn run(ir: &mut Ir, run: &mut Run) -> Result<()> {
    let calls = CallGraph::new(ir);
    // Each load that must become volatile, with its variable; and the variables of the loads that need not.
    let (mut needed, mut steady): (Vec<(Inst, Id)>, FxHashSet<Id>) = Default::default();
    for entry in ir.entry_points() {
        let code = calls.reached([entry.func]).into_iter().flat_map(|func| ir.code(func));
        for load in code.filter(|&inst| ir[inst].op == Op::Load && ir.arg(inst, 1) & MemoryAccess::Volatile == 0) {
            let variable = root(ir, ir.arg(load, 0));
            match ir.decoration_value(variable, Decoration::BuiltIn) {
                Some(builtin) if can_change(ir, builtin, entry.model) => needed.push((load, variable)),
                Some(_) => steady.extend([variable]),
                None => {}
            }
        }
    }
    let marks_loads = ir.has_capability(Capability::VulkanMemoryModel);
    for (load, variable) in needed {
        if marks_loads {
            let args = [&[ir.arg(load, 0), ir.arg(load, 1) | MemoryAccess::Volatile], ir.args_from(load, 2)].concat();
            ir.rewrite(load, Op::Load, &args);
        } else if !ir.has_decoration(variable, Decoration::Volatile) {
            if steady.contains(&variable) {
                let name = ir.describe(variable);
                return Err(run.error(format_args!("{name} must be Volatile for only some of its entry points")));
            }
            ir.decorate(variable, Decoration::Volatile, &[]);
        }
    }
    Ok(())
}

fn can_change(ir: &Ir, builtin: u32, model: u32) -> bool {
    use BuiltIn::*;
    use ExecutionModel::*;
    match builtin {
        HelperInvocation => model == Fragment && ir.is_at_least(6),
        RayTmaxKHR => model == IntersectionKHR,
        SMIDNV | WarpIDNV | SubgroupSize | SubgroupLocalInvocationId | SubgroupEqMask..=SubgroupLtMask => {
            matches!(model, RayGenerationKHR | ClosestHitKHR | MissKHR | IntersectionKHR | CallableKHR)
        }
        _ => false,
    }
}
