//! Makes each entry point's interface agree with the global variables that its code uses.

use crate::analysis::calls::CallGraph;
use crate::grammar::{BuiltIn, Decoration, ExecutionModel, Op, StorageClass};
use crate::ir::{EntryPoint, Id, Ir, Marks, SideTable};
use crate::support::graph::Graph;

/// Lists just the variables that are used, or matter though they are not. Those that stay keep their order.
pub fn trim(ir: &mut Ir) {
    update(ir, false);
}

/// Adds the variables that are used but not listed.
pub fn complete(ir: &mut Ir) {
    update(ir, true);
}

fn update(ir: &mut Ir, keeps_unused: bool) {
    let calls = CallGraph::new(ir);
    let globals = globals_by_function(ir);
    let (mut is_used, mut is_listed) = (SideTable::<bool>::default(), SideTable::<bool>::default());
    for entry in ir.entry_points().collect::<Vec<EntryPoint>>() {
        let mut used: Vec<Id> = Vec::new();
        for func in calls.reached([entry.func]) {
            used.extend(globals.edges(func.index() as u32).iter().filter(|&&id| first_time(&mut is_used, id)));
        }
        // One variable may be another's initializer.
        let mut done = 0;
        while let Some(&id) = used.get(done) {
            done += 1;
            used.extend(ir.arg_ids(ir.def(id)).filter(|&id| holds_variable(ir, id) && first_time(&mut is_used, id)));
        }

        let listed = ir.interface(entry).iter().map(|&id| ir.resolve(id));
        let kept = listed.filter(|&id| keeps_unused || is_used.get(id) || matters_unused(ir, id, entry.model));
        let wanted = kept.chain(used.into_iter().filter(|&id| must_be_listed(ir, id)));
        let interface: Vec<Id> = wanted.filter(|&id| first_time(&mut is_listed, id)).collect();
        ir.set_interface(entry, &interface);
        is_used.clear();
        is_listed.clear();
    }
}

/// Whether a variable has an effect in a stage though no instruction names it.
pub fn matters_unused(ir: &Ir, variable: Id, model: u32) -> bool {
    let (is_initialized, ty) = (ir.arg_count(ir.def(variable)) > 1, ir.pointee(ir.type_of(variable)));
    let has = |decoration: u32| is_decorated(ir, variable, decoration);
    match ir.arg_of(variable, 0) {
        StorageClass::Output => is_initialized,
        // Other blocks overlap what it initializes.
        StorageClass::Workgroup => is_initialized && ir.marks(ty).any(Marks::BLOCK),
        StorageClass::Input => {
            let builtin = ir.decoration_value(variable, Decoration::BuiltIn);
            let shades_each_sample =
                matches!(builtin, Some(BuiltIn::SampleId | BuiltIn::SamplePosition)) || has(Decoration::Sample);
            shades_each_sample && model == ExecutionModel::Fragment || has(Decoration::PassthroughNV)
        }
        _ => is_found_by_location(ir, variable),
    }
}

/// Whether the variable is a payload, and the module has an instruction that names those by a number.
pub fn is_found_by_location(ir: &Ir, variable: Id) -> bool {
    use StorageClass::*;
    match ir.arg_of(variable, 0) {
        RayPayloadKHR | IncomingRayPayloadKHR => ir.may_have([Op::TraceNV, Op::TraceMotionNV]),
        CallableDataKHR | IncomingCallableDataKHR => ir.may_have([Op::ExecuteCallableNV]),
        _ => false,
    }
}

/// Whether the variable or a member of its block has the decoration.
pub fn is_decorated(ir: &Ir, variable: Id, decoration: u32) -> bool {
    let block = ir.without_arrays(ir.pointee(ir.type_of(variable)));
    ir.decorations(variable).chain(ir.decorations(block)).any(|d| d.decoration == decoration)
}

fn first_time(seen: &mut SideTable<bool>, id: Id) -> bool {
    let is_new = !seen.get(id);
    seen.set(id, true);
    is_new
}

/// From a function's index to the ids that pass [`holds_variable`] among its operands.
fn globals_by_function(ir: &Ir) -> Graph {
    let (mut graph, mut seen) = (Graph::default(), SideTable::default());
    for func in ir.functions() {
        (graph.len()..func.index()).for_each(|_| graph.end_node());
        let ids = ir.code(func).flat_map(|inst| ir.arg_ids(inst));
        ids.filter(|&id| holds_variable(ir, id) && first_time(&mut seen, id)).for_each(|id| graph.push_edge(id));
        graph.end_node();
        seen.clear();
    }
    graph
}

/// Whether `id` is a global variable, or a constant that may be computed from one.
fn holds_variable(ir: &Ir, id: Id) -> bool {
    matches!(ir.op_of(id), Op::Variable | Op::UntypedVariableKHR | Op::SpecConstantOp) && ir.is_global(id)
}

fn must_be_listed(ir: &Ir, id: Id) -> bool {
    ir.op_of(id) != Op::SpecConstantOp
        && (ir.is_at_least(4) || matches!(ir.arg_of(id, 0), StorageClass::Input | StorageClass::Output))
}
