//! Rules on loads, stores and copies.

use StorageClass::*;
use rustc_hash::FxHashSet;

use super::operands::{Access, Direction, MemoryOperands, accessed_pointer};
use super::variables::{granularity, is_handle};
use crate::grammar::MemoryAccess;
use crate::validate::declarations::is_storage_only;
use crate::validate::prelude::*;

pub fn load(v: &Validator, inst: &Inst) -> Result<()> {
    let (id, data) = (v.arg(inst, 0), v.ty(inst.ty));
    let pointer = accessed_pointer(v, inst, id)?;
    points_to(v, inst, pointer, data)?;
    require!(
        v,
        inst,
        !data.holds(Holds::RUNTIME_ARRAY) || v.options.before_hlsl_legalization,
        InvalidId,
        "%{} holds a runtime array, so it has no size and cannot be loaded",
        data.id
    );
    Access::new(true, pointer, data).check_at(v, inst, 1)?;
    small_scalars(v, inst, data)?;
    match pointer.storage {
        Output => limit!(
            v,
            inst,
            |entry| entry.model != ExecutionModel::MeshEXT,
            ["MeshEXT-07107"],
            "a mesh shader cannot read its outputs, as this OpLoad does"
        ),
        Function | Private => {}
        _ if v.is_vulkan && v.has(Capability::DescriptorHeapEXT) => descriptor_source(v, inst, id, data)?,
        _ => {}
    }
    Ok(())
}

#[inline]
fn points_to(v: &Validator, inst: &Inst, pointer: &Type, data: &Type) -> Result<()> {
    require!(
        v,
        inst,
        pointer.element == data.id || pointer.op == Op::TypeUntypedPointerKHR,
        InvalidId,
        "{} moves a %{}, but its pointer points to a %{}",
        inst.op,
        data.id,
        pointer.element
    );
    Ok(())
}

#[inline]
fn small_scalars(v: &Validator, inst: &Inst, data: &Type) -> Result<()> {
    require!(
        v,
        inst,
        !is_storage_only(v, data) || data.is_numeric(),
        InvalidId,
        "without the capability to compute with its 8- or 16-bit scalars, %{} can only be accessed a scalar, \
         a vector or a matrix at a time",
        data.id
    );
    Ok(())
}

/// A descriptor is loaded from a bound variable, or from the heap of its kind.
fn descriptor_source(v: &Validator, inst: &Inst, pointer: Id, data: &Type) -> Result<()> {
    let (heap, vuid) = match data.op {
        Op::TypeSampler => (BuiltIn::SamplerHeapEXT, "Result-11336"),
        Op::TypeImage => (BuiltIn::ResourceHeapEXT, "Result-11337"),
        Op::TypeAccelerationStructureKHR => (BuiltIn::ResourceHeapEXT, "Result-11339"),
        _ => return Ok(()),
    };
    let Some(var) = v.root_of(pointer).and_then(|root| v.as_variable(root)) else { return Ok(()) };
    let is_bound = v.has_decoration(var.id, Decoration::DescriptorSet) || v.has_decoration(var.id, Decoration::Binding);
    require!(
        v,
        inst,
        is_bound || v.built_in(var.id) == Some(heap),
        InvalidId[vuid],
        "an {} must be loaded from a variable with a binding or from {}, and %{} is neither",
        data.op,
        Kind::BuiltIn.name_of(heap),
        var.id
    );
    Ok(())
}

pub fn store(v: &Validator, inst: &Inst) -> Result<()> {
    let [id, object] = v.operands(inst);
    let (pointer, data) = (accessed_pointer(v, inst, id)?, v.type_of(object));
    if pointer.storage != Function {
        writable(v, inst, id, pointer)?;
    }
    require!(
        v,
        inst,
        data.exists() && !data.is_void(),
        InvalidId,
        "OpStore needs a value to store, and %{object} is none"
    );
    if !(v.options.relax_struct_store && have_one_layout(v, pointer.element, data.id)) {
        points_to(v, inst, pointer, data)?;
    }
    Access::new(false, pointer, data).check_at(v, inst, 2)?;
    small_scalars(v, inst, data)?;
    if v.is_vulkan && data.holds(Holds::DESCRIPTOR | Holds::IMAGE_OR_SAMPLER) && !v.options.before_hlsl_legalization {
        require!(
            v,
            inst,
            !is_handle(v.strip_arrays(data.id)) || v.has(Capability::BindlessTextureNV),
            InvalidId["OpTypeImage-06924"],
            "a %{} is a handle to a resource, which cannot be stored",
            data.id
        );
    }
    Ok(())
}

fn writable(v: &Validator, inst: &Inst, id: Id, pointer: &Type) -> Result<()> {
    match pointer.storage {
        UniformConstant | Input | PushConstant | ShaderRecordBufferKHR => fail!(
            v,
            inst,
            InvalidId,
            "%{id} points into {} memory, which can only be read",
            Kind::StorageClass.name_of(pointer.storage)
        ),
        HitAttributeKHR => {
            limit!(
                v,
                inst,
                |entry| !matches!(entry.model, ExecutionModel::AnyHitKHR | ExecutionModel::ClosestHitKHR),
                ["HitAttributeKHR-04703"],
                "only an intersection shader may store to HitAttributeKHR memory"
            );
        }
        Uniform if v.is_vulkan => {
            if let Some(var) = v.root_of(id).filter(|root| root.op == Op::Variable).and_then(|root| v.as_variable(root))
            {
                require!(
                    v,
                    inst,
                    !v.has_decoration(v.strip_array(var.data).id, Decoration::Block),
                    InvalidId["Uniform-06925"],
                    "%{} is a uniform block, which can only be read",
                    var.id
                );
            }
        }
        _ => {}
    }
    Ok(())
}

/// Whether two structs have the same members, or members that are such structs, and no offsets that disagree.
fn have_one_layout(v: &Validator, left: Id, right: Id) -> bool {
    let (mut work, mut seen) = (vec![(left, right)], FxHashSet::default());
    while let Some((left, right)) = work.pop() {
        if left == right || !seen.insert((left, right)) {
            continue;
        }
        if !(v.ty(left).is_struct() && v.ty(right).is_struct() && v.ty(left).count == v.ty(right).count) {
            return false;
        }
        for (member, (&a, &b)) in (0..).zip(v.members(left).iter().zip(v.members(right))) {
            let offset = |ty| v.member_decoration(ty, member, Decoration::Offset).map(Decorated::value);
            if offset(left).zip(offset(right)).is_some_and(|(a, b)| a != b) {
                return false;
            }
            work.push((a, b));
        }
    }
    true
}

pub fn predicated(v: &Validator, inst: &Inst) -> Result<()> {
    let [id, second, third] = v.operands(inst);
    let is_load = inst.op == Op::PredicatedLoadINTEL;
    let (data, predicate) = if is_load { (v.ty(inst.ty), second) } else { (v.type_of(second), third) };
    let pointer = accessed_pointer(v, inst, id)?;
    require!(
        v,
        inst,
        data.is_number_or_vector(),
        InvalidId,
        "{} moves numbers or vectors of them, and %{} is neither",
        inst.op,
        data.id
    );
    points_to(v, inst, pointer, data)?;
    require!(v, inst, v.type_of(predicate).is_bool(), InvalidId, "the predicate %{predicate} must be one Boolean");
    if is_load {
        require!(
            v,
            inst,
            v.type_of(third).id == data.id,
            InvalidId,
            "the default value %{third} must have the result's type, %{}",
            data.id
        );
    } else {
        writable(v, inst, id, pointer)?;
    }
    require!(v, inst, v.arg(inst, 3) & MemoryAccess::Volatile == 0, InvalidId, "{} cannot be Volatile", inst.op);
    Access::new(is_load, pointer, data).check_at(v, inst, 3)
}

pub fn copy(v: &Validator, inst: &Inst) -> Result<()> {
    let [target, source] = v.operands(inst).map(|id| v.type_of(id));
    for (n, pointer) in [target, source].into_iter().enumerate() {
        require!(
            v,
            inst,
            pointer.is_pointer(),
            InvalidId,
            "{} needs pointers, and %{} is not one",
            inst.op,
            v.arg(inst, n)
        );
    }
    let [written, read] = [target, source].map(|pointer| v.ty(pointer.element));
    let is_sized = inst.op == Op::CopyMemorySized;
    if is_sized {
        copy_size(v, inst, target, source)?;
    } else {
        require!(
            v,
            inst,
            !written.is_void() && !read.is_void() && (written.exists() || read.exists()),
            InvalidId,
            "OpCopyMemory takes its size from a pointee type, so neither can be void and one pointer must be typed"
        );
        require!(
            v,
            inst,
            written.id == read.id || !written.exists() || !read.exists(),
            InvalidId,
            "OpCopyMemory reads a %{} but writes a %{}",
            read.id,
            written.id
        );
    }

    let data = if written.exists() { written } else { read };
    let (first, rest) = MemoryOperands::split(v.args(inst), 2 + usize::from(is_sized));
    let second = if rest.is_empty() { first } else { MemoryOperands::split(rest, 0).0 };
    for (pointer, operands) in [(target, first), (source, second)] {
        Access { direction: Direction::Both, storage: pointer.storage, data }.check(v, inst, operands)?;
    }
    if !rest.is_empty() {
        require!(
            v,
            inst,
            v.version >= version(1, 4),
            InvalidData,
            "separate memory operands for the target and the source came with SPIR-V 1.4"
        );
        require!(
            v,
            inst,
            !first.has(MemoryAccess::MakePointerVisible),
            InvalidData,
            "the first memory operands are for the write, so MakePointerVisible cannot be among them"
        );
        require!(
            v,
            inst,
            !second.has(MemoryAccess::MakePointerAvailable),
            InvalidData,
            "the second memory operands are for the read, so MakePointerAvailable cannot be among them"
        );
    }
    require!(
        v,
        inst,
        is_sized || !is_storage_only(v, data),
        InvalidId,
        "without the capability to compute with its 8- or 16-bit scalars, %{} cannot be copied whole",
        data.id
    );
    Ok(())
}

fn copy_size(v: &Validator, inst: &Inst, target: &Type, source: &Type) -> Result<()> {
    let size = v.arg(inst, 2);
    require!(v, inst, v.type_of(size).is_int(), InvalidId, "the size %{size} must be one integer");
    let Some(bytes) = v.const_u64(size) else { return Ok(()) };
    require!(v, inst, bytes != 0 && !is_negative(v, size), InvalidId, "the size %{size} must be above zero");
    if v.has(Capability::Shader) {
        let unit = granularity(v, target.storage).max(granularity(v, source.storage));
        require!(
            v,
            inst,
            bytes % unit == 0,
            InvalidId["RuntimeSpirv-Size-11165"],
            "the declared capabilities let these storage classes be copied {unit} bytes at a time, but the size is {bytes}"
        );
    }
    Ok(())
}

/// Whether `id` is a signed integer constant below zero.
#[inline]
pub fn is_negative(v: &Validator, id: Id) -> bool {
    v.type_of(id).signed && v.const_i64(id).is_some_and(|value| value < 0)
}
