//! Gives `Volatile` to the built-ins that can change while an invocation runs, as Vulkan requires.
//!
//! Under the Vulkan memory model it goes on each read, and otherwise on the variable.

use rustc_hash::FxHashSet;

use crate::analysis::calls::CallGraph;
use crate::analysis::pointers::root;
use crate::edit::masks;
use crate::error::Result;
use crate::grammar::{BuiltIn, Capability, Decoration, ExecutionModel, MemoryAccess, Op};
use crate::ir::{Id, Inst, Ir};
use crate::passes::Run;

pub fn run(ir: &mut Ir, run: &mut Run) -> Result<()> {
    let calls = CallGraph::new(ir);
    // Each read that must become volatile, with its variable; and the variables of the reads that need not.
    let (mut needed, mut steady): (Vec<(Inst, Id)>, FxHashSet<Id>) = Default::default();
    for entry in ir.entry_points() {
        let code = calls.reached([entry.func]).into_iter().flat_map(|func| ir.code(func));
        for (read, pointer) in code.filter_map(|inst| Some((inst, pointer_to_mark(ir, inst)?))) {
            let variable = root(ir, pointer);
            match ir.decoration_value(variable, Decoration::BuiltIn) {
                Some(builtin) if can_change(ir, builtin, entry.model) => needed.push((read, variable)),
                Some(_) => steady.extend([variable]),
                None => {}
            }
        }
    }
    let marks_reads = ir.has_capability(Capability::VulkanMemoryModel);
    for (read, variable) in needed {
        if marks_reads {
            masks::qualify_access(ir, read, |ir, pointer| (root(ir, pointer) == variable, None));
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

/// The pointer that a copy reads, or a load that is not volatile yet.
fn pointer_to_mark(ir: &Ir, inst: Inst) -> Option<Id> {
    match ir[inst].op {
        Op::Load if ir.arg(inst, 1) & MemoryAccess::Volatile == 0 => Some(ir.arg(inst, 0)),
        Op::CopyMemory | Op::CopyMemorySized => Some(ir.arg(inst, 1)),
        _ => None,
    }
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
