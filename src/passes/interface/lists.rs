//! Makes each entry point's interface agree with the global variables that its code uses.

use super::variables::{is_decorated, is_initialized};
use crate::analysis::calls::CallGraph;
use crate::analysis::memory::is_workgroup_block;
use crate::grammar::Op;
use crate::ir::view::AnyVariable;
use crate::ir::{BuiltIn, Decoration, EntryPoint, ExecutionModel, Func, Id, Ir, StorageClass as Class, Value};
use crate::support::graph::Graph;
use crate::support::tables::{Key, SideMap, SideTable};

/// What becomes of a listed variable that no code uses.
#[derive(Clone, Copy, PartialEq)]
enum Unused {
    Dropped,
    Kept,
}

/// Lists just the variables that are used, or matter though they are not. Those that stay keep their order.
pub fn trim(ir: &mut Ir) {
    update(ir, Unused::Dropped);
}

/// Adds the variables that are used but not listed.
pub fn complete(ir: &mut Ir) {
    update(ir, Unused::Kept);
}

fn update(ir: &mut Ir, unused: Unused) {
    let globals = GlobalsByEntryPoint::new(ir);
    let (mut is_used, mut is_listed) = (SideTable::<Value, bool>::default(), SideTable::default());
    for entry in ir.entry_points().collect::<Vec<EntryPoint>>() {
        let mut used: Vec<Value> = globals.of(entry.func).collect();
        used.iter().for_each(|&global| is_used.set(global, true));
        // One variable may be another's initializer.
        let mut done = 0;
        while let Some(&global) = used.get(done) {
            done += 1;
            let needed = ir.ids(ir.def(global)).filter_map(|id| as_global_pointer(ir, id));
            used.extend(needed.filter(|&other| first_time(&mut is_used, other)));
        }

        let kept = ir.interface(entry).filter(|&variable| {
            unused == Unused::Kept || is_used.get(variable) || matters_unused(ir, variable, entry.model)
        });
        let wanted = kept.chain(used.into_iter().filter(|&global| must_be_listed(ir, global)));
        let interface: Vec<Value> = wanted.filter(|&variable| first_time(&mut is_listed, variable)).collect();
        ir.set_interface(entry, &interface);
        is_used.clear();
        is_listed.clear();
    }
}

/// Whether a variable has an effect in a stage though no instruction names it.
pub fn matters_unused(ir: &Ir, variable: Value, model: ExecutionModel) -> bool {
    let has = |decoration: Decoration| is_decorated(ir, variable, decoration);
    match AnyVariable::of(ir, variable).map(|variable| variable.class) {
        Some(Class::Output) => is_initialized(ir, variable),
        // Other blocks overlap what it initializes.
        Some(Class::Workgroup) => is_initialized(ir, variable) && is_workgroup_block(ir, variable),
        Some(Class::Input) => {
            let shades_each_sample = matches!(ir.built_in(variable), Some(BuiltIn::SampleId | BuiltIn::SamplePosition))
                || has(Decoration::Sample);
            shades_each_sample && model == ExecutionModel::Fragment || has(Decoration::PassthroughNV)
        }
        _ => is_found_by_location(ir, variable),
    }
}

/// Whether the variable is a payload, and the module has an instruction that names those by a number.
pub fn is_found_by_location(ir: &Ir, variable: Value) -> bool {
    match AnyVariable::of(ir, variable).map(|variable| variable.class) {
        Some(Class::RayPayloadKHR | Class::IncomingRayPayloadKHR) => has_code(ir, [Op::TraceNV, Op::TraceMotionNV]),
        Some(Class::CallableDataKHR | Class::IncomingCallableDataKHR) => has_code(ir, [Op::ExecuteCallableNV]),
        _ => false,
    }
}

fn has_code<const N: usize>(ir: &Ir, ops: [Op; N]) -> bool {
    ir.may_have(ops) && ir.all_code().any(|inst| ops.contains(&ir[inst].op))
}

fn first_time(seen: &mut SideTable<Value, bool>, value: Value) -> bool {
    let is_new = !seen.get(value);
    seen.set(value, true);
    is_new
}

/// The globals that each entry point's code uses, and that may bear on its interface.
struct GlobalsByEntryPoint {
    /// In the order of their first uses.
    globals: Vec<Value>,
    reached: Graph,
}

impl GlobalsByEntryPoint {
    fn new(ir: &Ir) -> GlobalsByEntryPoint {
        let calls = CallGraph::new(ir);
        let (mut globals, mut places, mut uses) = (Vec::new(), SideMap::<Value, usize>::default(), Vec::new());
        let (mut seen, mut is_listed) = (SideTable::default(), SideTable::<Value, bool>::default());
        ir.entry_points().flat_map(|entry| ir.interface(entry)).for_each(|variable| is_listed.set(variable, true));
        let matters = |global: Value| {
            is_listed.get(global)
                || must_be_listed(ir, global)
                || ir.ids(ir.def(global)).any(|id| as_global_pointer(ir, id).is_some())
        };
        for func in calls.reached(ir.entry_points().map(|entry| entry.func)) {
            let used = ir.code(func).flat_map(|inst| ir.ids(inst)).filter_map(|id| as_global_pointer(ir, id));
            used.filter(|&global| first_time(&mut seen, global) && matters(global)).for_each(|global| {
                let place = places.get(global).unwrap_or(globals.len());
                globals.extend((place == globals.len()).then_some(global));
                places.insert(global, place);
                uses.push((func, place));
            });
            seen.clear();
        }
        GlobalsByEntryPoint { globals, reached: calls.items_by_root(uses) }
    }

    fn of(&self, entry: Func) -> impl Iterator<Item = Value> {
        self.reached.edges(entry.index() as u32).iter().map(|&place| self.globals[place as usize])
    }
}

/// `id`, if it is a global variable or a constant that may be computed from one.
fn as_global_pointer(ir: &Ir, id: Id) -> Option<Value> {
    let may_be_pointer = matches!(ir.op_of(id), Op::Variable | Op::UntypedVariableKHR | Op::SpecConstantOp);
    if may_be_pointer && ir.is_global(id) { ir.as_value(id) } else { None }
}

fn must_be_listed(ir: &Ir, global: Value) -> bool {
    AnyVariable::of(ir, global)
        .is_some_and(|variable| ir.is_at_least(4) || matches!(variable.class, Class::Input | Class::Output))
}
