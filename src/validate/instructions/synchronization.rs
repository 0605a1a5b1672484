//! Scopes, memory semantics and barriers.

use super::prelude::*;
use crate::grammar::MemorySemantics::{
    Acquire, AcquireRelease, ImageMemory, MakeAvailable, MakeVisible, OutputMemory, Release, SequentiallyConsistent,
    UniformMemory, Volatile, WorkgroupMemory,
};
use crate::grammar::{Class, Scope};
use crate::validate::interface::RAY_STAGES;

const ORDERS: u32 = Acquire | Release | AcquireRelease | SequentiallyConsistent;
const ACQUIRES: u32 = Acquire | AcquireRelease;
const RELEASES: u32 = Release | AcquireRelease;
const VULKAN_STORAGE: u32 = UniformMemory | WorkgroupMemory | ImageMemory | OutputMemory;
const VULKAN_STORAGE_NAMES: &str = "UniformMemory, WorkgroupMemory, ImageMemory or OutputMemory";

const WITH_WORKGROUPS: &[u32] = {
    use ExecutionModel::*;
    &[GLCompute, TessellationControl, TaskNV, MeshNV, TaskEXT, MeshEXT]
};

/// Vulkan's rules on memory semantics come with its memory model too, in any environment.
fn orders_as_vulkan(s: &Site) -> bool {
    s.v.is_vulkan || s.v.memory_model == MemoryModel::Vulkan
}

pub fn check(s: &Site) -> Result<()> {
    use ExecutionModel::*;
    match s.op {
        Op::ControlBarrier => {
            if s.v.version < version(1, 3) {
                let models = [TessellationControl, GLCompute, Kernel, TaskNV, MeshNV];
                s.feature_only_in("before SPIR-V 1.3, the instruction", &models, "");
            }
            execution_scope(s, s.arg(0))?;
            scope_and_semantics(s, 1)
        }
        Op::ControlBarrierArriveEXT | Op::ControlBarrierWaitEXT => check_split_barrier(s),
        Op::MemoryBarrier => scope_and_semantics(s, 0),
        Op::NamedBarrierInitialize => s.matches(sig!(typed(Op::TypeNamedBarrier) => I32)),
        Op::MemoryNamedBarrier => {
            s.operand(0, &typed(Op::TypeNamedBarrier))?;
            scope_and_semantics(s, 1)
        }
        _ => Ok(()),
    }
}

fn check_split_barrier(s: &Site) -> Result<()> {
    s.feature_only_in("a split barrier", &[ExecutionModel::GLCompute, ExecutionModel::Kernel], "SplitBarrierEXT-13552");
    if let Some(found) = scope(s, s.arg(0))?.filter(|_| s.v.is_vulkan) {
        check_workgroup_or_subgroup(s, found, "OpControlBarrierArriveEXT-13553")?;
    }
    execution_scope(s, s.arg(0))?;
    scope_and_semantics(s, 1)?;
    let (order, name, vuid) = match s.op {
        Op::ControlBarrierArriveEXT => (Release, "Release", "MemorySemantics-13556"),
        _ => (Acquire, "Acquire", "MemorySemantics-13557"),
    };
    let bits = s.v.const_u32(s.arg(2)).unwrap_or(0);
    rule!(s, !orders_as_vulkan(s) || bits & ORDERS & !order == 0, [vuid], "the memory order must be Relaxed or {name}");
    Ok(())
}

/// The value of a scope or of memory semantics, where it is known.
fn known_value(s: &Site, name: &str, id: Id) -> Result<Option<u32>> {
    s.value(name, id, &I32)?;
    let (v, value) = (s.v, s.v.const_u32(id));
    if value.is_none() && v.has(Capability::Shader) {
        let may_specialize = v.has(Capability::CooperativeMatrixNV) && v.op_of(id).is_constant();
        rule!(s, may_specialize, "in a shader, {name} must be an OpConstant, but %{id} is an {}", v.op_of(id));
    }
    Ok(value)
}

pub fn scope(s: &Site, id: Id) -> Result<Option<u32>> {
    let value = known_value(s, "a scope", id)?;
    rule!(s, value.is_none_or(|value| Kind::Scope.enumerant(value).is_some()), "the value of %{id} names no scope");
    Ok(value)
}

fn check_workgroup_or_subgroup(s: &Site, found: u32, vuid: &str) -> Result<()> {
    let (holds, name) = (matches!(found, Scope::Workgroup | Scope::Subgroup), Kind::Scope.named(found));
    rule!(s, holds, [vuid], "the execution scope must be Workgroup or Subgroup, but is {name}");
    Ok(())
}

pub fn execution_scope(s: &Site, id: Id) -> Result<()> {
    use ExecutionModel::*;
    let Some(found) = scope(s, id)?.filter(|&found| found != Scope::Subgroup) else { return Ok(()) };
    let (v, name) = (s.v, Kind::Scope.named(found));
    let is_rotate = s.op == Op::GroupNonUniformRotateKHR;
    let is_non_uniform = is_rotate || s.op.class() == Class::NonUniform;
    if v.is_vulkan {
        let holds = !is_non_uniform || v.env.api_version() == (1, 0);
        rule!(s, holds, ["None-04642"], "Vulkan's group operations work on a Subgroup, but the scope is {name}");
        if s.op == Op::ControlBarrier {
            limit!(
                v,
                s.inst,
                |entry| WITH_WORKGROUPS.contains(&entry.model) || matches!(entry.model, CallableKHR | Kernel),
                ["OpControlBarrier-04682"],
                "OpControlBarrier: the execution scope {name} is for stages that have workgroups"
            );
        }
        check_workgroup_or_subgroup(s, found, "None-04636")?;
        s.feature_only_in("the execution scope Workgroup", WITH_WORKGROUPS, "None-04637");
    }
    if is_rotate {
        return check_workgroup_or_subgroup(s, found, "");
    }
    rule!(s, !is_non_uniform, "the execution scope must be Subgroup, but is {name}");
    Ok(())
}

pub fn memory_scope(s: &Site, id: Id) -> Result<()> {
    let (v, Some(found)) = (s.v, scope(s, id)?) else { return Ok(()) };
    match found {
        Scope::QueueFamily => s.needs(&[Capability::VulkanMemoryModel], "the memory scope QueueFamily")?,
        Scope::Device if v.has(Capability::VulkanMemoryModel) => {
            s.needs(&[Capability::VulkanMemoryModelDeviceScope], "in Vulkan's memory model, the scope Device")?;
        }
        _ if !v.is_vulkan => {}
        Scope::CrossDevice => rule!(s, false, ["None-04638"], "Vulkan has no memory scope CrossDevice"),
        Scope::Subgroup => rule!(
            s,
            v.env.api_version() > (1, 0) || v.has_any(&[Capability::SubgroupBallotKHR, Capability::SubgroupVoteKHR]),
            ["SubgroupVoteKHR-07951"],
            "in Vulkan 1.0, the memory scope Subgroup needs the capability SubgroupBallotKHR or SubgroupVoteKHR"
        ),
        Scope::ShaderCallKHR => s.feature_only_in("the memory scope ShaderCallKHR", RAY_STAGES, "None-04640"),
        Scope::Workgroup => {
            s.feature_only_in("the memory scope Workgroup", WITH_WORKGROUPS, "None-07321");
            limit!(
                v,
                s.inst,
                |entry| entry.model != ExecutionModel::TessellationControl || v.memory_model != MemoryModel::GLSL450,
                ["ExecutionModel-07320"],
                "{}: in the GLSL450 memory model, the memory scope Workgroup is not for TessellationControl",
                s.op
            );
        }
        _ => {}
    }
    Ok(())
}

/// Checks the memory scope that is operand `n`, and the one or two operands of semantics that follow it.
pub fn scope_and_semantics(s: &Site, n: usize) -> Result<()> {
    memory_scope(s, s.arg(n))?;
    let compares = matches!(s.op, Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak);
    for at in n + 1..=n + 1 + usize::from(compares) {
        let Some(bits) = known_value(s, "memory semantics", s.arg(at))? else { continue };
        check_semantics(s, bits)?;
        if at == n + 2 {
            check_unequal(s, bits, s.v.const_u32(s.arg(n + 1)))?;
        }
        let holds = !orders_as_vulkan(s) || bits & ORDERS == 0 || s.v.const_u32(s.arg(n)) != Some(Scope::Invocation);
        rule!(s, holds, ["None-04641"], "at the memory scope Invocation, the memory order must be Relaxed");
    }
    Ok(())
}

fn check_semantics(s: &Site, bits: u32) -> Result<()> {
    let has = |mask: u32| bits & mask != 0;
    let needs_model = |bit, name| if has(bit) { s.needs(&[Capability::VulkanMemoryModel], name) } else { Ok(()) };
    if has(UniformMemory) {
        s.needs(&[Capability::Shader], "UniformMemory")?;
    }
    needs_model(OutputMemory, "OutputMemory")?;
    rule!(
        s,
        (bits & ORDERS).count_ones() <= 1,
        ["MemorySemantics-10865"],
        "the semantics {bits:#x} name several memory orders"
    );
    let holds = !orders_as_vulkan(s) || !has(SequentiallyConsistent);
    rule!(s, holds, ["MemorySemantics-10866"], "Vulkan has no memory order SequentiallyConsistent");
    let only_writes = matches!(s.op, Op::AtomicStore | Op::AtomicFlagClear);
    rule!(s, !only_writes || !has(ACQUIRES), ["MemorySemantics-10867"], "a write alone cannot acquire");
    rule!(s, s.op != Op::AtomicLoad || !has(RELEASES), ["MemorySemantics-10868"], "a read alone cannot release");
    if orders_as_vulkan(s) {
        let (ordered, stored) = (has(ORDERS), has(VULKAN_STORAGE));
        rule!(s, ordered || s.op != Op::MemoryBarrier, ["MemorySemantics-10869"], "the memory order cannot be Relaxed");
        rule!(s, stored || !ordered, ["MemorySemantics-10870"], "a memory order needs {VULKAN_STORAGE_NAMES}");
        rule!(s, ordered || !stored, ["MemorySemantics-10871"], "{VULKAN_STORAGE_NAMES} needs a memory order");
    }
    needs_model(MakeAvailable, "MakeAvailable")?;
    rule!(
        s,
        !has(MakeAvailable) || has(RELEASES),
        ["MemorySemantics-10872"],
        "MakeAvailable needs an order that releases"
    );
    needs_model(MakeVisible, "MakeVisible")?;
    rule!(s, !has(MakeVisible) || has(ACQUIRES), ["MemorySemantics-10873"], "MakeVisible needs an order that acquires");
    needs_model(Volatile, "Volatile")?;
    let is_atomic = s.op.class() == Class::Atomic;
    rule!(s, is_atomic || !has(Volatile), ["MemorySemantics-13551"], "Volatile is for atomics, not for barriers");
    Ok(())
}

/// A comparison that fails only reads, and may order no more than one that succeeds.
fn check_unequal(s: &Site, unequal: u32, equal: Option<u32>) -> Result<()> {
    rule!(
        s,
        unequal & RELEASES == 0,
        ["UnequalMemorySemantics-10875"],
        "'Unequal' orders a read, so it cannot release"
    );
    let Some(equal) = equal else { return Ok(()) };
    let (added, at_least) = (unequal & !equal, |weak, strong| unequal & weak == 0 || equal & strong != 0);
    let is_no_stronger = at_least(Acquire, ORDERS) && at_least(SequentiallyConsistent, SequentiallyConsistent);
    rule!(s, is_no_stronger, ["UnequalMemorySemantics-10876"], "'Unequal' has a stronger memory order than 'Equal'");
    if orders_as_vulkan(s) {
        let holds = added & VULKAN_STORAGE == 0;
        rule!(s, holds, ["UnequalMemorySemantics-10877"], "'Unequal' names a storage class that 'Equal' does not");
        rule!(
            s,
            added & MakeVisible == 0,
            ["UnequalMemorySemantics-10878"],
            "'Unequal' has MakeVisible and 'Equal' has not"
        );
        let holds = (unequal ^ equal) & Volatile == 0;
        rule!(s, holds, ["UnequalMemorySemantics-10879"], "'Equal' and 'Unequal' must both be Volatile, or neither");
    }
    Ok(())
}
