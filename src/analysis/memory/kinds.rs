//! What the memory behind a root allows.

use super::pointers::{data_type, origin, parent, root, slot_of};
use crate::analysis::effects::is_ordered;
use crate::grammar::Op;
use crate::ir::view::{Access, AnyVariable, Call, Variable};
use crate::ir::{
    BuiltIn, Decoration, DescriptorSlot, ExecutionModel, Inst, Ir, Marks, Memory, MemoryCache, Section, StorageClass,
    Type, Value,
};

/// The memory behind a [`root`].
#[inline]
pub fn of_root(ir: &Ir, root: Value) -> Memory {
    let mut cache = ir.memory_cache();
    cache.of_roots.get(root).unwrap_or_else(|| classify(ir, &mut cache, root))
}

#[inline]
pub fn of_pointer(ir: &Ir, pointer: Value) -> Memory {
    if ir.marks(pointer).intersects(Marks::VOLATILE) { Memory::Volatile } else { of_root(ir, root(ir, pointer)) }
}

/// The memory of a load or a store, with its own operands taken into account.
#[inline]
pub fn of_access(ir: &Ir, access: Inst) -> Memory {
    let has_mask = ir.word_count(access) > if ir[access].op == Op::Load { 1 } else { 2 };
    match Access::at(ir, access) {
        Some(Access { pointer, .. }) if !(has_mask && is_ordered(ir, access)) => of_pointer(ir, pointer),
        _ => Memory::Volatile,
    }
}

/// For an instruction that reads an image, what the variable behind that says of its texels. An image that cannot be
/// traced may be any.
pub fn of_texels(ir: &Ir, read: Inst) -> Memory {
    let origin = ir.operand(read, 0).map(|image| origin(ir, image));
    let mut marks = origin.map_or(Marks::empty(), |origin| ir.marks(origin));
    if origin
        .and_then(|origin| Variable::of(ir, origin))
        .is_none_or(|image| image.class != StorageClass::UniformConstant)
    {
        marks |= class_marks(ir, &mut ir.memory_cache(), StorageClass::UniformConstant);
    }
    match marks {
        _ if marks.intersects(Marks::VOLATILE) => Memory::Volatile,
        _ if marks.intersects(Marks::COHERENT) => Memory::Coherent,
        _ => Memory::Unknown,
    }
}

/// Whether the variable is a block in workgroup memory. All of those overlap each other.
pub fn is_workgroup_block(ir: &Ir, variable: Value) -> bool {
    ir.class_of(variable) == Some(StorageClass::Workgroup) && block_marks(ir, variable).intersects(Marks::BLOCK)
}

/// Those of what the variable holds, or holds an array of.
fn block_marks(ir: &Ir, variable: Value) -> Marks {
    data_type(ir, variable).map_or(Marks::empty(), |ty| ir.marks(ir.without_arrays(ty)))
}

/// Whether a built-in can change while an invocation runs.
#[derive(Clone, Copy, PartialEq)]
pub enum Change {
    Never,
    /// It can, though Vulkan does not ask the module to say so.
    Unstated,
    /// It can, and Vulkan requires `Volatile`.
    MustBeStated,
}

pub fn change_of(ir: &Ir, built_in: BuiltIn, stage: ExecutionModel) -> Change {
    use ExecutionModel as Stage;
    let regroups = matches!(
        stage,
        Stage::RayGenerationKHR | Stage::IntersectionKHR | Stage::ClosestHitKHR | Stage::MissKHR | Stage::CallableKHR
    );
    let traces_rays = regroups || stage == Stage::AnyHitKHR;
    let (can_change, must_be_stated) = match built_in {
        BuiltIn::HelperInvocation => (true, stage == Stage::Fragment && ir.is_at_least(6)),
        BuiltIn::RayTmaxKHR => (traces_rays, stage == Stage::IntersectionKHR),
        BuiltIn::HitTNV => (traces_rays, false),
        BuiltIn::SMIDNV
        | BuiltIn::WarpIDNV
        | BuiltIn::SubgroupSize
        | BuiltIn::SubgroupLocalInvocationId
        | BuiltIn::SubgroupEqMask
        | BuiltIn::SubgroupGeMask
        | BuiltIn::SubgroupGtMask
        | BuiltIn::SubgroupLeMask
        | BuiltIn::SubgroupLtMask => (traces_rays, regroups),
        _ => (false, false),
    };
    match (can_change, must_be_stated) {
        (_, true) => Change::MustBeStated,
        (true, _) => Change::Unstated,
        _ => Change::Never,
    }
}

#[inline(never)]
fn classify(ir: &Ir, cache: &mut MemoryCache, root: Value) -> Memory {
    let memory = ir.class_of(root).map_or(Memory::Volatile, |class| classify_in(ir, cache, root, class));
    cache.of_roots.set(root, Some(memory));
    memory
}

fn classify_in(ir: &Ir, cache: &mut MemoryCache, root: Value, class: StorageClass) -> Memory {
    use {ExecutionModel as Stage, StorageClass as Class};
    let is_variable = ir.op_of(root).is_variable();
    if class == Class::Function && !ir.marks(root).intersects(Marks::VOLATILE) {
        return match is_variable {
            true => Memory::Private,
            false if *cache.has_mistyped_arguments.get_or_insert_with(|| has_mistyped_arguments(ir)) => {
                Memory::Coherent
            }
            false => Memory::Unknown,
        };
    }
    // On an image, decorations are about its texels and not its handle.
    if class == Class::UniformConstant && is_variable {
        return Memory::ReadOnly;
    }
    // A pointer that cannot be traced may lead into any variable of its class.
    let marks =
        marks_behind(ir, cache, root) | if is_variable { Marks::empty() } else { class_marks(ir, cache, class) };
    if marks.intersects(Marks::VOLATILE) || parent(ir, root).is_some() {
        return Memory::Volatile;
    }
    let changes_in =
        |stage: Stage| ir.built_in(root).is_some_and(|built_in| change_of(ir, built_in, stage) != Change::Never);
    let shares_outputs = |stage: Stage| {
        matches!(stage, Stage::TessellationControl | Stage::MeshNV | Stage::MeshEXT | Stage::TaskNV | Stage::TaskEXT)
    };
    match class {
        _ if marks.intersects(Marks::COHERENT) => Memory::Coherent,
        Class::Workgroup if !is_variable => Memory::Coherent,
        _ if !is_variable => Memory::Unknown,
        Class::Input if marks.intersects(Marks::BUILT_IN) && stages(ir, cache).any(changes_in) => Memory::Unknown,
        Class::Input | Class::PushConstant => Memory::ReadOnly,
        Class::Uniform if !marks.intersects(Marks::BUFFER_BLOCK) => Memory::ReadOnly,
        Class::Uniform | Class::StorageBuffer if is_unwritten(ir, root) && !has_writable_view(ir, cache, root) => {
            Memory::ReadOnly
        }
        Class::TaskPayloadWorkgroupEXT if stages(ir, cache).all(|stage| stage == Stage::MeshEXT) => Memory::ReadOnly,
        Class::Uniform | Class::StorageBuffer | Class::Workgroup => Memory::Shared,
        Class::Output if stages(ir, cache).any(shares_outputs) => Memory::Shared,
        Class::Output | Class::Private => Memory::Private,
        _ => Memory::Unknown,
    }
}

fn stages<'a>(ir: &Ir, cache: &'a mut MemoryCache) -> impl Iterator<Item = ExecutionModel> + use<'a> {
    let stages = &mut cache.stages;
    if stages.is_empty() {
        ir.entry_points().for_each(|entry| stages.extend((!stages.contains(&entry.model)).then_some(entry.model)));
    }
    if stages.is_empty() {
        // A library may be linked into any stage, and these two allow the least.
        stages.extend([ExecutionModel::TessellationControl, ExecutionModel::RayGenerationKHR]);
    }
    stages.iter().copied()
}

fn global_variables(ir: &Ir) -> impl Iterator<Item = AnyVariable> {
    ir.section(Section::Globals).filter_map(|inst| AnyVariable::at(ir, inst))
}

/// Whether another variable may write the same descriptor. Front ends do not mark such views `Aliased`.
#[inline(never)]
fn has_writable_view(ir: &Ir, cache: &mut MemoryCache, variable: Value) -> bool {
    let slots = cache.writable_slots.get_or_insert_with(|| {
        let is_writable = |&AnyVariable { result, class, .. }: &AnyVariable| {
            let is_buffer =
                class == StorageClass::StorageBuffer || block_marks(ir, result).intersects(Marks::BUFFER_BLOCK);
            is_buffer && !is_unwritten(ir, result)
        };
        let writable = global_variables(ir).filter(is_writable);
        let mut slots: Vec<DescriptorSlot> = writable.filter_map(|buffer| slot_of(ir, buffer.result)).collect();
        slots.sort_unstable();
        slots
    });
    slot_of(ir, variable).is_some_and(|slot| slots.binary_search(&slot).is_ok())
}

/// `NonWritable` on the buffer or on all its members, with no `Aliased` to say that another name may write it.
fn is_unwritten(ir: &Ir, variable: Value) -> bool {
    let is_on_all_members = |block: Type| {
        let marked = ir.decorations(block).filter(|d| d.decoration == Decoration::NonWritable);
        let mut members: Vec<u32> = marked.filter_map(|d| d.member).collect();
        members.sort_unstable();
        members.dedup();
        ir.part_count(block) == Some(members.len() as u32)
    };
    let block = data_type(ir, variable).map(|ty| ir.without_arrays(ty));
    let marked_block = block.filter(|&block| ir.marks(block).intersects(Marks::NON_WRITABLE));
    (ir.marks(variable).intersects(Marks::NON_WRITABLE) || marked_block.is_some_and(is_on_all_members))
        && !ir.has_decoration(variable, Decoration::Aliased)
}

/// Those of the pointer, and of the types that it leads to.
fn marks_behind(ir: &Ir, cache: &mut MemoryCache, pointer: Value) -> Marks {
    // No other mark on a type has a bearing on its memory.
    let may_matter = ir.may_have_marks(Marks::VOLATILE | Marks::COHERENT | Marks::BUFFER_BLOCK);
    let contained = may_matter.then(|| data_type(ir, pointer)).flatten().map(|ty| contained_marks(ir, cache, ty));
    ir.marks(pointer) | contained.unwrap_or_default()
}

#[inline(never)]
fn class_marks(ir: &Ir, cache: &mut MemoryCache, class: StorageClass) -> Marks {
    cache.class_marks.iter().find(|known| known.0 == class).map(|known| known.1).unwrap_or_else(|| {
        let variables = global_variables(ir).filter(|variable| variable.class == class);
        let marks: Marks = variables.map(|variable| marks_behind(ir, cache, variable.result)).collect();
        cache.class_marks.push((class, marks));
        marks
    })
}

#[inline(never)]
fn contained_marks(ir: &Ir, cache: &mut MemoryCache, ty: Type) -> Marks {
    let (known, stack) = (&mut cache.contained_marks, &mut cache.types_to_visit);
    let is_aggregate = |ty: Type| matches!(ir.op_of(ty), Op::TypeStruct | Op::TypeArray | Op::TypeRuntimeArray);
    stack.extend(is_aggregate(ty).then_some(ty));
    while let Some(&top) = stack.last() {
        let (depth, mut marks) = (stack.len(), ir.marks(top));
        if known.get(top).is_none() {
            for part in ir.inner_types(top).filter(|&part| is_aggregate(part)) {
                match known.get(part) {
                    Some(inner) => marks |= inner,
                    None => stack.push(part),
                }
            }
            if stack.len() > depth {
                continue;
            }
            known.set(top, Some(marks));
        }
        stack.pop();
    }
    known.get(ty).unwrap_or_default()
}

/// Before legalization, HLSL passes any memory for a `Function` pointer.
#[inline(never)]
fn has_mistyped_arguments(ir: &Ir) -> bool {
    let is_local = |pointer: Value| ir.class_of(pointer) == Some(StorageClass::Function);
    ir.all_code().filter_map(|inst| Call::at(ir, inst)).any(|call| {
        let parameters = ir.function(call.function).into_iter().flat_map(|callee| ir.params(callee));
        let mut pairs = parameters.zip(call.arguments(ir));
        pairs.any(|(parameter, argument)| is_local(ir[parameter].value()) && !is_local(root(ir, argument)))
    })
}
