//! From the GLSL450 memory model to Vulkan's, where each access says what `Coherent` and `Volatile` used to say.

use super::operands::constant_at;
use super::qualifiers::{Qualifiers, is_always_private};
use crate::analysis::calls::CallGraph;
use crate::edit::masks::{self, Mask};
use crate::error::Result;
use crate::grammar::{Class, Kind, Op};
use crate::ir::view::{CopyMemory, Extended, Models};
use crate::ir::{
    AddressingModel, Builder, Capability, Decoration, ExecutionModel, Field, Glsl, Inst, Ir, MemoryModel,
    MemorySemantics as Semantics, Operand, Scope, StorageClass, Value,
};
use crate::passes::Run;

const ORDERINGS: Semantics = Semantics::Acquire
    .union(Semantics::Release)
    .union(Semantics::AcquireRelease)
    .union(Semantics::SequentiallyConsistent);

pub fn run(ir: &mut Ir, run: &mut Run) -> Result<()> {
    let models = match ir.models() {
        Some(Models { inst, addressing: AddressingModel::Logical, memory: MemoryModel::GLSL450 }) => inst,
        Some(Models { memory: MemoryModel::Vulkan, .. }) => return Ok(()),
        _ => {
            run.warn("only the Logical GLSL450 memory model is upgraded");
            return Ok(());
        }
    };
    ir.add_capability(Capability::VulkanMemoryModel);
    ir.add_extension("SPV_KHR_vulkan_memory_model");
    ir.set(models, Models::memory, MemoryModel::Vulkan);
    ir.raise_version(3);

    ir.all_code().collect::<Vec<Inst>>().into_iter().for_each(|inst| expose_store(ir, inst));
    let qualifiers = Qualifiers::new(ir);
    for inst in ir.all_code().collect::<Vec<Inst>>() {
        if let Some(copy) = CopyMemory::at(ir, inst).filter(|_| ir[inst].op == Op::CopyMemory) {
            split_copy(ir, &qualifiers, copy);
        }
        masks::qualify_access(ir, inst, |ir, accessed| qualifiers.of_access(ir, accessed));
        upgrade_ordering(ir, &qualifiers, inst);
    }
    order_patch_outputs(ir);
    ir.remove_decorations(&[Decoration::Coherent, Decoration::Volatile]);
    Ok(())
}

/// `Modf` and `Frexp` write through a pointer but take no memory operands, so an `OpStore` does it for them.
fn expose_store(ir: &mut Ir, inst: Inst) {
    let function = match ir.glsl(inst) {
        Some(Glsl::Modf) => Glsl::ModfStruct,
        Some(Glsl::Frexp) => Glsl::FrexpStruct,
        _ => return,
    };
    let Some(call) = Extended::at(ir, inst) else { return };
    let [Some(number), Some(pointer)] = [0, 1].map(|at| call.operands(ir).nth(at)) else { return };
    if let Some(stored_type) = ir.pointee_of(pointer) {
        let build = Builder::before(inst);
        let pair_type = ir.intern_type(Op::TypeStruct, (ir[inst].value_type(), stored_type));
        let pair = Builder::replacing(ir, inst).value(ir, Op::ExtInst, pair_type, (call.import, function, number));
        let stored = build.carrying(call.result).extract(ir, stored_type, pair, &[1]);
        build.store(ir, pointer, stored);
        ir.rewrite(inst, Op::CompositeExtract, (pair, 0));
    }
}

/// A copy's masks are held against both its pointers, so one between coherent and private memory becomes two accesses.
fn split_copy(ir: &mut Ir, qualifiers: &Qualifiers, CopyMemory { inst, target, source }: CopyMemory) {
    let is_mixed = [target, source].into_iter().any(|pointer| is_always_private(ir, pointer))
        && [target, source].into_iter().any(|pointer| qualifiers.of_access(ir, pointer).scope.is_some());
    if let Some(ty) = ir.pointee_of(source).filter(|&ty| is_mixed && Some(ty) == ir.pointee_of(target)) {
        let [write, read] = Mask::of_copy(ir.words_from(inst, CopyMemory::source.position() + 1));
        let value = Builder::before(inst).value(ir, Op::Load, ty, &read.after(&[source]));
        masks::qualify_access(ir, ir.def(value), |ir, accessed| qualifiers.of_access(ir, accessed));
        ir.rewrite(inst, Op::Store, &write.after(&[target, value]));
    }
}

/// Where the memory scope of an atomic or a barrier is. Its semantics follow.
fn scope_position(op: Op) -> usize {
    usize::from(op != Op::MemoryBarrier)
}

/// Scopes and semantics of atomics and barriers. GLSL450's `Device` is the new model's `QueueFamily`.
fn upgrade_ordering(ir: &mut Ir, qualifiers: &Qualifiers, inst: Inst) {
    let op = ir[inst].op;
    let is_atomic = op.class() == Class::Atomic;
    if !is_atomic && !matches!(op, Op::ControlBarrier | Op::MemoryBarrier) {
        return;
    }
    let (scope_at, semantics_at) = (scope_position(op), scope_position(op) + 1);
    let scope: Option<Scope> = constant_at(ir, inst, scope_at);
    // An invocation's own accesses are in order anyway, and the new model forbids semantics at that scope.
    let is_alone = scope == Some(Scope::Invocation);
    if op == Op::MemoryBarrier && (is_alone || constant_at(ir, inst, semantics_at) == Some(Semantics::empty())) {
        return ir.remove(inst);
    }
    let pointer = ir.operand::<Value>(inst, 0).filter(|_| is_atomic);
    let is_volatile = pointer.is_some_and(|pointer| qualifiers.of_access(ir, pointer).is_volatile);
    for at in semantics_at..ir.word_count(inst) {
        if ir.kinds(inst)[at] == Kind::IdMemorySemantics {
            // The second semantics of a compare-and-exchange is for when it fails, and so only reads.
            let strongest = match op {
                _ if op == Op::AtomicLoad || at > semantics_at => Semantics::Acquire,
                Op::AtomicStore => Semantics::Release,
                _ => Semantics::AcquireRelease,
            };
            edit_constant(ir, inst, at, |old: Semantics| {
                // Older front ends name only the storage classes that a memory barrier orders.
                let ordered = if op == Op::MemoryBarrier && !old.intersects(ORDERINGS) { old | strongest } else { old };
                let new = if is_alone { Semantics::empty() } else { well_formed(ordered, strongest) };
                if is_volatile { new | Semantics::Volatile } else { new }
            });
        }
    }
    if scope == Some(Scope::Device) {
        let scope = ir.uint(Scope::QueueFamily.word());
        ir.set(inst, Field::at(scope_at), scope);
    }
}

/// The new model has no total order, and wants an ordering and storage classes together or not at all.
fn well_formed(mut semantics: Semantics, strongest: Semantics) -> Semantics {
    let shared = Semantics::UniformMemory | Semantics::WorkgroupMemory | Semantics::ImageMemory;
    let classes = shared | Semantics::OutputMemory;
    if semantics.contains(Semantics::SequentiallyConsistent) {
        semantics = semantics.difference(ORDERINGS) | strongest;
    }
    match (semantics.intersects(ORDERINGS), semantics.intersects(classes)) {
        (false, _) => semantics.difference(classes),
        (true, false) => semantics | shared,
        (true, true) => semantics,
    }
}

fn edit_constant<T: Operand + PartialEq>(ir: &mut Ir, inst: Inst, at: usize, edit: impl FnOnce(T) -> T) {
    let Some((constant, old)) = ir.operand::<Value>(inst, at).zip(constant_at::<T>(ir, inst, at)) else { return };
    let new = edit(old);
    if new != old {
        let constant = ir.constant(ir.type_of(constant), new.word().into());
        ir.set(inst, Field::at(at), constant);
    }
}

/// Tessellation control shaders share their outputs, and any control barrier ordered those. Now it must say so.
fn order_patch_outputs(ir: &mut Ir) {
    let entries = ir.entry_points().filter(|entry| entry.model == ExecutionModel::TessellationControl);
    let functions = CallGraph::new(ir).reached(entries.map(|entry| entry.func));
    let mut code: Vec<Inst> = functions.into_iter().flat_map(|func| ir.code(func)).collect();
    if code.iter().flat_map(|&inst| ir.values(inst)).any(|value| ir.class_of(value) == Some(StorageClass::Output)) {
        code.retain(|&inst| ir[inst].op == Op::ControlBarrier);
        let scope_at = scope_position(Op::ControlBarrier);
        for barrier in code {
            edit_constant(ir, barrier, scope_at, |old: Scope| {
                if matches!(old, Scope::Invocation | Scope::Subgroup) { Scope::Workgroup } else { old }
            });
            edit_constant(ir, barrier, scope_at + 1, |old: Semantics| {
                let ordered = if old.intersects(ORDERINGS) { old } else { old | Semantics::AcquireRelease };
                ordered | Semantics::OutputMemory
            });
        }
    }
}
