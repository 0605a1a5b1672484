//! From the GLSL450 memory model to Vulkan's, where each access says what `Coherent` and `Volatile` used to say.

use rustc_hash::FxHashMap;

use crate::analysis::calls::CallGraph;
use crate::analysis::pointers::{is_chain, root};
use crate::edit::masks::{self, Mask};
use crate::error::Result;
use crate::grammar::{
    AddressingModel, Capability, Class, Decoration, ExecutionModel, Glsl, Kind, MemoryModel, MemorySemantics, Op,
    Scope, StorageClass,
};
use crate::ir::{Id, Inst, Ir, Marks, Section, SideTable};
use crate::passes::Run;
use crate::support::graph::Graph;

const ORDERINGS: u32 = MemorySemantics::Acquire
    | MemorySemantics::Release
    | MemorySemantics::AcquireRelease
    | MemorySemantics::SequentiallyConsistent;

pub fn run(ir: &mut Ir, run: &mut Run) -> Result<()> {
    let model = ir.memory_model();
    if ir.args(model) != [AddressingModel::Logical, MemoryModel::GLSL450] {
        if ir.arg(model, 1) != MemoryModel::Vulkan {
            run.warn("only the Logical GLSL450 memory model is upgraded");
        }
        return Ok(());
    }
    ir.add_capability(Capability::VulkanMemoryModel);
    ir.add_extension("SPV_KHR_vulkan_memory_model");
    ir.set_arg(model, 1, MemoryModel::Vulkan);
    ir.raise_version(3);

    ir.all_code().collect::<Vec<Inst>>().into_iter().for_each(|inst| expose_store(ir, inst));
    let qualifiers = Qualifiers::new(ir);
    for inst in ir.all_code().collect::<Vec<Inst>>() {
        if ir[inst].op == Op::CopyMemory {
            split_copy(ir, &qualifiers, inst);
        }
        masks::qualify_access(ir, inst, |ir, id| qualifiers.of_access(ir, id));
        upgrade_ordering(ir, &qualifiers, inst);
    }
    order_patch_outputs(ir);
    ir.remove_decorations(&[Decoration::Coherent, Decoration::Volatile]);
    Ok(())
}

/// `Modf` and `Frexp` write through a pointer but take no memory operands, so an `OpStore` does it for them.
fn expose_store(ir: &mut Ir, inst: Inst) {
    let number = match ir.glsl(inst) {
        Some(Glsl::Modf) => Glsl::ModfStruct,
        Some(Glsl::Frexp) => Glsl::FrexpStruct,
        _ => return,
    };
    let pointer = ir.arg(inst, 3);
    let stored_type = ir.pointee(ir.type_of(pointer));
    if stored_type != 0 {
        let pair_type = ir.intern(Op::TypeStruct, 0, &[ir[inst].ty, stored_type]);
        let pair = ir.insert_before(inst, Op::ExtInst, pair_type, &[ir.arg(inst, 0), number, ir.arg(inst, 2)]);
        let stored = ir.insert_before(inst, Op::CompositeExtract, stored_type, &[pair, 1]);
        ir.insert_before(inst, Op::Store, 0, &[pointer, stored]);
        ir.rewrite(inst, Op::CompositeExtract, &[pair, 0]);
    }
}

/// Which of `Coherent` and `Volatile` hold for the memory behind each pointer and image. Where several may flow into
/// one value, it has the qualifiers of them all.
#[derive(Default)]
struct Qualifiers {
    /// For a type, those of every member inside it.
    of_id: SideTable<Marks>,
    of_member: FxHashMap<(Id, u32), Marks>,
}

impl Qualifiers {
    fn new(ir: &Ir) -> Qualifiers {
        let mut qualifiers = Qualifiers::default();
        for id in ir.section(Section::Globals).map(|inst| ir[inst].result) {
            let is_aggregate = ir.op_of(id) == Op::TypeStruct || ir.is_array(id);
            let parts = ir.arg_ids(ir.def(id)).filter(|_| is_aggregate);
            let marks = parts.fold(ir.marks(id), |marks, part| marks | qualifiers.of_id.get(part));
            qualifiers.of_id.set(id, marks);
            for decorated in ir.decorations(id) {
                if let Some(member) = decorated.member {
                    let marks = qualifiers.of_member.entry((id, member)).or_default();
                    *marks = *marks | Marks::of(decorated.decoration);
                }
            }
        }
        let mut flows: Vec<(Id, Id)> = Vec::new();
        for inst in ir.functions().flat_map(|func| ir.function_insts(func)) {
            let id = ir[inst].result;
            if id != 0 {
                qualifiers.of_id.set(id, ir.marks(id) | qualifiers.along_chain(ir, inst));
            }
            note_flows(ir, inst, &mut flows);
        }
        qualifiers.spread(ir, &flows);
        qualifiers
    }

    /// Those of the members that an access chain goes through.
    fn along_chain(&self, ir: &Ir, inst: Inst) -> Marks {
        let (mut ty, first) = match ir[inst].op {
            op if is_chain(op) => (ir.pointee(ir.type_of(ir.arg(inst, 0))), 1),
            Op::PtrAccessChain | Op::InBoundsPtrAccessChain => (ir.pointee(ir.type_of(ir.arg(inst, 0))), 2),
            Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR => (ir.arg(inst, 0), 2),
            Op::UntypedPtrAccessChainKHR | Op::UntypedInBoundsPtrAccessChainKHR => (ir.arg(inst, 0), 3),
            _ => return Marks::default(),
        };
        ir.arg_ids(inst).skip(first).fold(Marks::default(), |marks, index| {
            let member = ir.const_u32(index).and_then(|member| self.of_member.get(&(ty, member)));
            ty = ir.indexed_type(ty, index);
            marks | member.copied().unwrap_or_default()
        })
    }

    fn spread(&mut self, ir: &Ir, flows: &[(Id, Id)]) {
        let mut graph = Graph::default();
        graph.rebuild(ir.bound() as usize, flows.iter().copied());
        for mark in [Marks::COHERENT, Marks::VOLATILE] {
            let mut todo: Vec<Id> = (1..ir.bound()).filter(|&id| self.of_id.get(id).any(mark)).collect();
            while let Some(from) = todo.pop() {
                for &to in graph.edges(from) {
                    if !self.of_id.get(to).any(mark) {
                        self.of_id.set(to, self.of_id.get(to) | mark);
                        todo.push(to);
                    }
                }
            }
        }
    }

    /// For an access to all that a pointer or an image covers: whether it is volatile, and its scope if it is coherent.
    fn of_access(&self, ir: &Ir, id: Id) -> (bool, Option<u32>) {
        let ty = ir.type_of(id);
        let marks = self.of_id.get(id) | self.of_id.get(ir.pointee(ty));
        let scope = match ir.storage_class(ty) {
            Some(StorageClass::Workgroup) => Some(Scope::Workgroup),
            _ if is_always_private(ir, id) => None,
            _ => marks.any(Marks::COHERENT).then_some(Scope::QueueFamily),
        };
        (marks.any(Marks::VOLATILE), scope)
    }
}

/// Whether `id` points into memory that no access may call `NonPrivatePointer`.
fn is_always_private(ir: &Ir, id: Id) -> bool {
    use StorageClass::*;
    ir.storage_class(ir.type_of(id)).is_some_and(|class| {
        !matches!(class, Uniform | Workgroup | CrossWorkgroup | Generic | Image | StorageBuffer | PhysicalStorageBuffer)
    })
}

/// A copy's masks are held against both its pointers, so one between coherent and private memory becomes two accesses.
fn split_copy(ir: &mut Ir, qualifiers: &Qualifiers, copy: Inst) {
    let pointers @ [target, source] = [0, 1].map(|at| ir.arg(copy, at));
    let ty = ir.pointee(ir.type_of(source));
    let is_mixed = pointers.iter().any(|&id| is_always_private(ir, id))
        && pointers.iter().any(|&id| qualifiers.of_access(ir, id).1.is_some());
    if is_mixed && ty != 0 && ty == ir.pointee(ir.type_of(target)) {
        let [write, read] = Mask::of_copy(ir.args_from(copy, 2));
        let value = ir.insert_before(copy, Op::Load, ty, &read.after(&[source]));
        masks::qualify_access(ir, ir.def(value), |ir, id| qualifiers.of_access(ir, id));
        ir.rewrite(copy, Op::Store, &write.after(&[target, value]));
    }
}

/// Adds a pair `(from, to)` wherever a pointer or an image may come from another. A function stands for its result.
fn note_flows(ir: &Ir, inst: Inst, flows: &mut Vec<(Id, Id)>) {
    let names_memory = |id: &Id| {
        let ty = ir.without_arrays(ir.type_of(*id));
        ir.is_handle(ty) || ir.storage_class(ty).is_some()
    };
    let (first, result) = (ir.arg(inst, 0), ir[inst].result);
    match ir[inst].op {
        Op::FunctionCall => {
            let params = ir.function(first).into_iter().flat_map(|callee| ir.params(callee));
            let passed = ir.arg_ids(inst).skip(1).zip(params.map(|param| ir[param].result));
            flows.extend(passed.chain([(first, result)]).filter(|(_, to)| names_memory(to)));
        }
        Op::ReturnValue if names_memory(&first) => {
            flows.extend(ir.function_of(inst).map(|func| (first, ir.function_id(func))));
        }
        Op::Store if names_memory(&ir.arg(inst, 1)) => {
            if matches!(ir.storage_class(ir.type_of(first)), Some(StorageClass::Function | StorageClass::Private)) {
                flows.push((ir.arg(inst, 1), root(ir, first)));
            }
        }
        _ if names_memory(&result) => flows.extend(ir.arg_ids(inst).filter(names_memory).map(|from| (from, result))),
        _ => {}
    }
}

/// Scopes and semantics of atomics and barriers. GLSL450's `Device` is the new model's `QueueFamily`.
fn upgrade_ordering(ir: &mut Ir, qualifiers: &Qualifiers, inst: Inst) {
    let op = ir[inst].op;
    let is_atomic = op.class() == Class::Atomic;
    if !is_atomic && !matches!(op, Op::ControlBarrier | Op::MemoryBarrier) {
        return;
    }
    let scope_at = usize::from(op != Op::MemoryBarrier);
    // An invocation's accesses are in order for itself, and may not say so.
    let is_alone = ir.const_u32(ir.arg(inst, scope_at)) == Some(Scope::Invocation);
    if op == Op::MemoryBarrier && (is_alone || ir.const_u32(ir.arg(inst, 1)) == Some(0)) {
        return ir.remove(inst);
    }
    let is_volatile = is_atomic && qualifiers.of_access(ir, ir.arg(inst, 0)).0;
    for at in scope_at + 1..ir.arg_count(inst) {
        if ir.arg_kinds(inst)[at] == Kind::IdMemorySemantics {
            // The second semantics of a comparison is for one that only reads.
            let strongest = match op {
                _ if op == Op::AtomicLoad || at > scope_at + 1 => MemorySemantics::Acquire,
                Op::AtomicStore => MemorySemantics::Release,
                _ => MemorySemantics::AcquireRelease,
            };
            edit_constant(ir, inst, at, |old| {
                // Older front ends name only the storage classes that a memory barrier orders.
                let implied = if op == Op::MemoryBarrier && old & ORDERINGS == 0 { strongest } else { 0 };
                let new = if is_alone { 0 } else { well_formed(old | implied, strongest) };
                if is_volatile { new | MemorySemantics::Volatile } else { new }
            });
        }
    }
    if ir.const_u32(ir.arg(inst, scope_at)) == Some(Scope::Device) {
        let scope = ir.uint(Scope::QueueFamily);
        ir.set_arg(inst, scope_at, scope);
    }
}

/// The new model has no total order, and wants an ordering and storage classes together or not at all.
fn well_formed(mut semantics: u32, strongest: u32) -> u32 {
    use MemorySemantics::*;
    const SHARED: u32 = UniformMemory | WorkgroupMemory | ImageMemory;
    if semantics & SequentiallyConsistent != 0 {
        semantics = semantics & !ORDERINGS | strongest;
    }
    match (semantics & ORDERINGS, semantics & (SHARED | OutputMemory)) {
        (0, classes) => semantics & !classes,
        (_, 0) => semantics | SHARED,
        _ => semantics,
    }
}

fn edit_constant(ir: &mut Ir, inst: Inst, at: usize, edit: impl FnOnce(u32) -> u32) {
    let id = ir.arg(inst, at);
    if let Some(new) = ir.const_u32(id).map(edit).filter(|&new| Some(new) != ir.const_u32(id)) {
        let constant = ir.constant(ir.type_of(id), new.into());
        ir.set_arg(inst, at, constant);
    }
}

/// Tessellation control shaders share their outputs, and any control barrier ordered those. Now it must say so.
fn order_patch_outputs(ir: &mut Ir) {
    let entries = ir.entry_points().filter(|entry| entry.model == ExecutionModel::TessellationControl);
    let functions = CallGraph::new(ir).reached(entries.map(|entry| entry.func));
    let mut code: Vec<Inst> = functions.into_iter().flat_map(|func| ir.code(func)).collect();
    let is_output = |id: Id| ir.storage_class(ir.type_of(id)) == Some(StorageClass::Output);
    if code.iter().flat_map(|&inst| ir.arg_ids(inst)).any(is_output) {
        code.retain(|&inst| ir[inst].op == Op::ControlBarrier);
        for barrier in code {
            edit_constant(ir, barrier, 1, |old| {
                if matches!(old, Scope::Invocation | Scope::Subgroup) { Scope::Workgroup } else { old }
            });
            edit_constant(ir, barrier, 2, |old| {
                old | MemorySemantics::OutputMemory
                    | if old & ORDERINGS == 0 { MemorySemantics::AcquireRelease } else { 0 }
            });
        }
    }
}
