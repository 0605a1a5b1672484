//! Gives `Volatile` to the built-ins that can change while an invocation runs, as Vulkan requires.
//!
//! Under the Vulkan memory model it goes on each read, and otherwise on the variable.

use rustc_hash::FxHashSet;

use crate::analysis::calls::CallGraph;
use crate::analysis::memory::{Change, change_of, root};
use crate::edit::masks::{self, Qualifier};
use crate::error::Result;
use crate::ir::view::{CopyMemory, Load};
use crate::ir::{Capability, Decoration, ExecutionModel, Inst, Ir, MemoryAccess, Value};
use crate::passes::Run;

pub fn run(ir: &mut Ir, run: &mut Run) -> Result<()> {
    let calls = CallGraph::new(ir);
    // Each read that must become volatile, with its variable; and the variables of the reads that need not.
    let (mut needed, mut steady): (Vec<(Inst, Value)>, FxHashSet<Value>) = Default::default();
    let mut models: Vec<ExecutionModel> = Vec::new();
    ir.entry_points().for_each(|entry| models.extend((!models.contains(&entry.model)).then_some(entry.model)));
    for model in models {
        let entries = ir.entry_points().filter(|entry| entry.model == model).map(|entry| entry.func);
        let code = calls.reached(entries).into_iter().flat_map(|func| ir.code(func));
        for (read, pointer) in code.filter_map(|inst| Some((inst, pointer_to_mark(ir, inst)?))) {
            let variable = root(ir, pointer);
            match ir.built_in(variable).map(|built_in| change_of(ir, built_in, model)) {
                Some(Change::MustBeStated) => needed.push((read, variable)),
                Some(_) => steady.extend([variable]),
                None => {}
            }
        }
    }
    let marks_reads = ir.has_capability(Capability::VulkanMemoryModel);
    for (read, variable) in needed {
        if marks_reads {
            masks::qualify_access(ir, read, |ir, pointer| Qualifier {
                is_volatile: root(ir, pointer) == variable,
                scope: None,
            });
        } else if !ir.has_decoration(variable, Decoration::Volatile) {
            if steady.contains(&variable) {
                let name = ir.describe(variable);
                return Err(run.error(format_args!("{name} must be Volatile for only some of its entry points")));
            }
            ir.decorate(variable, Decoration::Volatile, ());
        }
    }
    Ok(())
}

/// The pointer that a copy reads, or a load that is not volatile yet.
fn pointer_to_mark(ir: &Ir, inst: Inst) -> Option<Value> {
    let Some(load) = Load::at(ir, inst) else { return CopyMemory::at(ir, inst).map(|copy| copy.source) };
    let mask: MemoryAccess = ir.operand(inst, Load::pointer.position() + 1).unwrap_or_default();
    (!mask.contains(MemoryAccess::Volatile)).then_some(load.pointer)
}
