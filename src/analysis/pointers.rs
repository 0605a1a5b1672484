//! What a pointer points into, and what that memory allows.

use super::effects::is_ordered;
use crate::grammar::{BuiltIn, Class, Decoration, ExecutionModel, Op, StorageClass};
use crate::ir::{Id, Inst, Ir, Marks, Section, SideTable};

/// Walks up a pointer or down a type give up after this many steps, and answer with the worst case.
const MAX_STEPS: usize = 1024;

/// Whether the result points into what operand 0 points to, by indexes from operand 1 on.
#[inline]
pub fn is_chain(op: Op) -> bool {
    matches!(op, Op::AccessChain | Op::InBoundsAccessChain)
}

/// False for the opcodes that only take numbers, which a search for the uses of a pointer can pass over.
#[inline]
pub fn may_take_pointer(op: Op) -> bool {
    !matches!(op.class(), Class::Arithmetic | Class::Bit) && op != Op::VectorShuffle
}

/// The pointer that `pointer` is derived from by one instruction.
#[inline]
pub fn parent(ir: &Ir, pointer: Id) -> Option<Id> {
    use Op::*;
    let def = ir.def(pointer);
    match ir[def].op {
        AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain | CopyObject => {
            Some(ir.arg(def, 0))
        }
        UntypedAccessChainKHR
        | UntypedInBoundsAccessChainKHR
        | UntypedPtrAccessChainKHR
        | UntypedInBoundsPtrAccessChainKHR => Some(ir.arg(def, 1)),
        _ => None,
    }
}

/// Where access chains and copies lead back to: a variable, a parameter, or something unknown such as a phi.
#[inline]
pub fn root(ir: &Ir, mut pointer: Id) -> Id {
    for _ in 0..MAX_STEPS {
        match parent(ir, pointer) {
            Some(base) => pointer = base,
            None => break,
        }
    }
    pointer
}

/// The [`root`] of a pointer, or of the pointer that a handle was loaded from. Any other value is its own origin.
pub fn origin(ir: &Ir, id: Id) -> Id {
    let copied = root(ir, id);
    let is_loaded = ir.op_of(copied) == Op::Load && ir.is_handle(ir.type_of(copied));
    if is_loaded { root(ir, ir.arg_of(copied, 0)) } else { copied }
}

/// A descriptor set and a binding.
pub type Slot = (u32, u32);

pub fn slot_of(ir: &Ir, variable: Id) -> Option<Slot> {
    ir.decoration_value(variable, Decoration::DescriptorSet).zip(ir.decoration_value(variable, Decoration::Binding))
}

/// What may happen to the memory behind a root.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Memory {
    /// It keeps its value while the invocation runs.
    ReadOnly,
    /// A variable that only this invocation sees, and no other variable overlaps.
    Private,
    /// Other invocations see it, but in order only through barriers and atomics. It may overlap other such memory.
    Shared,
    /// Each access must happen as written, though an unused load can go.
    Unknown,
    /// As `Unknown`, and a loop may be waiting for another invocation to write it.
    Coherent,
    /// Every access must stay.
    #[default]
    Volatile,
}

/// Classifies memory, and remembers the answers. They hold until decorations or entry points change.
#[derive(Default)]
pub struct MemoryKinds {
    known: SideTable<Option<Memory>>,
    /// The marks of a type and of all that it contains.
    contained: SideTable<Option<Marks>>,
    stack: Vec<Id>,
    stages: Option<Stages>,
    /// By storage class, the marks of all its global variables.
    of_classes: Vec<(u32, Marks)>,
    has_mistyped_arguments: Option<bool>,
    /// Those of the storage buffers that are not [`is_unwritten`], sorted.
    writable_slots: Option<Vec<Slot>>,
}

impl MemoryKinds {
    pub fn clear(&mut self) {
        self.known.clear();
        self.contained.clear();
        self.of_classes.clear();
        (self.stages, self.has_mistyped_arguments, self.writable_slots) = (None, None, None);
    }

    /// The memory behind a [`root`].
    #[inline]
    pub fn of_root(&mut self, ir: &Ir, root: Id) -> Memory {
        self.known.get(root).unwrap_or_else(|| {
            let memory = self.classify(ir, root);
            self.known.set(root, Some(memory));
            memory
        })
    }

    /// The memory of a load or a store, with its own operands taken into account.
    #[inline]
    pub fn of_access(&mut self, ir: &Ir, access: Inst) -> Memory {
        let plain_args = if ir[access].op == Op::Load { 1 } else { 2 };
        if ir.arg_count(access) > plain_args && is_ordered(ir, access) {
            return Memory::Volatile;
        }
        self.of_pointer(ir, ir.arg(access, 0))
    }

    #[inline]
    pub fn of_pointer(&mut self, ir: &Ir, pointer: Id) -> Memory {
        if ir.marks(pointer).any(Marks::VOLATILE) { Memory::Volatile } else { self.of_root(ir, root(ir, pointer)) }
    }

    /// What the variable behind an image says of its texels. An image that cannot be traced may be any.
    pub fn of_texels(&mut self, ir: &Ir, image: Id) -> Memory {
        let origin = origin(ir, image);
        let is_resource = ir.op_of(origin) == Op::Variable && ir.arg_of(origin, 0) == StorageClass::UniformConstant;
        let marks =
            ir.marks(origin) | if is_resource { Marks::NONE } else { self.of_class(ir, StorageClass::UniformConstant) };
        match marks {
            _ if marks.any(Marks::VOLATILE) => Memory::Volatile,
            _ if marks.any(Marks::COHERENT) => Memory::Coherent,
            _ => Memory::Unknown,
        }
    }

    #[inline(never)]
    fn classify(&mut self, ir: &Ir, root: Id) -> Memory {
        use StorageClass::*;
        let ty = ir.type_of(root);
        let Some(class) = ir.storage_class(ty) else { return Memory::Volatile };
        let is_variable = ir.op_of(root).is_variable();
        if class == Function && !ir.marks(root).any(Marks::VOLATILE) {
            return match is_variable {
                true => Memory::Private,
                false if *self.has_mistyped_arguments.get_or_insert_with(|| has_mistyped_arguments(ir)) => {
                    Memory::Coherent
                }
                false => Memory::Unknown,
            };
        }
        // A pointer that cannot be traced may lead into any variable of its class.
        let marks = self.marks_behind(ir, root) | if is_variable { Marks::NONE } else { self.of_class(ir, class) };
        // On an image, these decorations are about its texels and not its handle.
        if class == UniformConstant && is_variable {
            return Memory::ReadOnly;
        }
        if marks.any(Marks::VOLATILE) || parent(ir, root).is_some() {
            return Memory::Volatile;
        }
        match class {
            _ if marks.any(Marks::COHERENT) => Memory::Coherent,
            Workgroup if !is_variable => Memory::Coherent,
            _ if !is_variable => Memory::Unknown,
            Input if marks.any(Marks::BUILT_IN) && can_change(ir, root, self.stages(ir).trace_rays) => Memory::Unknown,
            Input | PushConstant => Memory::ReadOnly,
            Uniform if !marks.any(Marks::BUFFER_BLOCK) => Memory::ReadOnly,
            Uniform | StorageBuffer if is_unwritten(ir, root) && !self.has_writable_view(ir, root) => Memory::ReadOnly,
            TaskPayloadWorkgroupEXT if is_only(ir, ExecutionModel::MeshEXT) => Memory::ReadOnly,
            Uniform | StorageBuffer | Workgroup => Memory::Shared,
            Output if self.stages(ir).share_outputs => Memory::Shared,
            Output | Private => Memory::Private,
            _ => Memory::Unknown,
        }
    }

    fn stages(&mut self, ir: &Ir) -> Stages {
        *self.stages.get_or_insert_with(|| Stages::of(ir))
    }

    /// Whether another variable may write the same descriptor. Front ends do not mark such views `Aliased`.
    #[inline(never)]
    fn has_writable_view(&mut self, ir: &Ir, variable: Id) -> bool {
        let slots = self.writable_slots.get_or_insert_with(|| {
            let is_writable = |&id: &Id| {
                let is_buffer = ir.arg_of(id, 0) == StorageClass::StorageBuffer
                    || ir.marks(ir.without_arrays(data_type(ir, id))).any(Marks::BUFFER_BLOCK);
                is_buffer && !is_unwritten(ir, id)
            };
            let variables = ir.section(Section::Globals).filter(|&inst| ir[inst].op.is_variable());
            let writable = variables.map(|inst| ir[inst].result).filter(is_writable);
            let mut slots: Vec<Slot> = writable.filter_map(|id| slot_of(ir, id)).collect();
            slots.sort_unstable();
            slots
        });
        slot_of(ir, variable).is_some_and(|slot| slots.binary_search(&slot).is_ok())
    }

    fn marks_behind(&mut self, ir: &Ir, pointer: Id) -> Marks {
        // No other mark on a type has a bearing on its memory.
        let may_matter = ir.may_have_marks(Marks::VOLATILE | Marks::COHERENT | Marks::BUFFER_BLOCK);
        ir.marks(pointer) | if may_matter { self.contained_marks(ir, data_type(ir, pointer)) } else { Marks::NONE }
    }

    #[inline(never)]
    fn of_class(&mut self, ir: &Ir, class: u32) -> Marks {
        self.of_classes.iter().find(|known| known.0 == class).map(|known| known.1).unwrap_or_else(|| {
            let variables =
                ir.section(Section::Globals).filter(|&inst| ir[inst].op.is_variable() && ir.arg(inst, 0) == class);
            let marks = variables.fold(Marks::NONE, |all, inst| all | self.marks_behind(ir, ir[inst].result));
            self.of_classes.push((class, marks));
            marks
        })
    }

    #[inline(never)]
    fn contained_marks(&mut self, ir: &Ir, ty: Id) -> Marks {
        let is_aggregate = |ty: Id| matches!(ir.op_of(ty), Op::TypeStruct | Op::TypeArray | Op::TypeRuntimeArray);
        self.stack.extend(is_aggregate(ty).then_some(ty));
        while let Some(&top) = self.stack.last() {
            let (depth, mut marks) = (self.stack.len(), ir.marks(top));
            if self.contained.get(top).is_none() {
                for part in ir.arg_ids(ir.def(top)).filter(|&part| is_aggregate(part)) {
                    match self.contained.get(part) {
                        Some(inner) => marks = marks | inner,
                        None => self.stack.push(part),
                    }
                }
                if self.stack.len() > depth {
                    continue;
                }
                self.contained.set(top, Some(marks));
            }
            self.stack.pop();
        }
        self.contained.get(ty).unwrap_or_default()
    }
}

/// What a pointer points to, which an untyped variable names itself.
pub fn data_type(ir: &Ir, pointer: Id) -> Id {
    if ir.op_of(pointer) == Op::UntypedVariableKHR { ir.arg_of(pointer, 1) } else { ir.pointee(ir.type_of(pointer)) }
}

/// Before legalization, HLSL passes any memory for a `Function` pointer.
#[inline(never)]
fn has_mistyped_arguments(ir: &Ir) -> bool {
    let is_local = |ty: Id| ir.storage_class(ty) == Some(StorageClass::Function);
    ir.all_code().filter(|&inst| ir[inst].op == Op::FunctionCall).any(|call| {
        let parameters = ir.function(ir.arg(call, 0)).into_iter().flat_map(|callee| ir.params(callee));
        let mut pairs = parameters.zip(ir.arg_ids(call).skip(1));
        pairs.any(|(parameter, argument)| is_local(ir[parameter].ty) && !is_local(ir.type_of(root(ir, argument))))
    })
}

fn is_only(ir: &Ir, model: u32) -> bool {
    ir.entry_points().next().is_some() && ir.entry_points().all(|entry| entry.model == model)
}

/// What any of a module's entry points may do.
#[derive(Clone, Copy)]
struct Stages {
    share_outputs: bool,
    trace_rays: bool,
}

impl Stages {
    fn of(ir: &Ir) -> Stages {
        use ExecutionModel::*;
        let stages = ir.entry_points().map(|entry| Stages {
            share_outputs: matches!(entry.model, TessellationControl | MeshNV | MeshEXT | TaskNV | TaskEXT),
            trace_rays: matches!(
                entry.model,
                RayGenerationKHR | IntersectionKHR | AnyHitKHR | ClosestHitKHR | MissKHR | CallableKHR
            ),
        });
        let either = |a: Stages, b: Stages| Stages {
            share_outputs: a.share_outputs | b.share_outputs,
            trace_rays: a.trace_rays | b.trace_rays,
        };
        // A library may be linked into any stage.
        stages.reduce(either).unwrap_or(Stages { share_outputs: true, trace_rays: true })
    }
}

/// Built-ins that change under an invocation, whether or not the front end says `Volatile`.
fn can_change(ir: &Ir, variable: Id, traces_rays: bool) -> bool {
    use BuiltIn::*;
    match ir.decoration_value(variable, Decoration::BuiltIn) {
        Some(HelperInvocation) => true,
        Some(
            RayTmaxKHR
            | HitTNV
            | SMIDNV
            | WarpIDNV
            | SubgroupSize
            | SubgroupLocalInvocationId
            | SubgroupEqMask
            | SubgroupGeMask
            | SubgroupGtMask
            | SubgroupLeMask
            | SubgroupLtMask,
        ) => traces_rays,
        _ => false,
    }
}

/// `NonWritable` on the buffer or on all its members, with no `Aliased` to say that another name may write it.
fn is_unwritten(ir: &Ir, variable: Id) -> bool {
    let block = ir.without_arrays(data_type(ir, variable));
    let all_members = || {
        let marked = ir.decorations(block).filter(|d| d.decoration == Decoration::NonWritable);
        let mut members: Vec<u32> = marked.filter_map(|d| d.member).collect();
        members.sort_unstable();
        members.dedup();
        ir.part_count(block) == Some(members.len() as u32)
    };
    (ir.marks(variable).any(Marks::NON_WRITABLE) || ir.marks(block).any(Marks::NON_WRITABLE) && all_members())
        && !ir.has_decoration(variable, Decoration::Aliased)
}

/// The indexes from a root down to a pointer, for short paths through plain access chains.
#[derive(Clone, Copy)]
pub struct Path {
    pub root: Id,
    /// Filled from the back.
    indexes: [Id; Path::CAPACITY],
    start: usize,
}

impl Path {
    const CAPACITY: usize = 12;

    /// `root` is the first pointer on the way up that is no access chain, or whose indexes do not fit.
    #[inline]
    pub fn of(ir: &Ir, pointer: Id) -> Path {
        let mut path = Path { root: pointer, indexes: [0; Path::CAPACITY], start: Path::CAPACITY };
        loop {
            let def = ir.def(path.root);
            let count = ir.arg_count(def).wrapping_sub(1);
            if !is_chain(ir[def].op) || count == 0 || count > path.start {
                return path;
            }
            path.start -= count;
            (0..count).for_each(|at| path.indexes[path.start + at] = ir.arg(def, at + 1));
            path.root = ir.arg(def, 0);
        }
    }

    #[inline]
    pub fn indexes(&self) -> &[Id] {
        &self.indexes[self.start..]
    }

    /// The indexes within one buffer or variable, in pairs, if both paths are sure to lead into the same one. Two
    /// elements of an array of descriptors may be one buffer at any offset, as two variables may.
    pub fn zip_within<'a>(&'a self, ir: &Ir, other: &'a Path) -> impl Iterator<Item = (Id, Id)> + use<'a> {
        let pairs = self.indexes().iter().copied().zip(other.indexes().iter().copied());
        let descriptors = if self.root == other.root { descriptor_levels(ir, self.root) } else { 0 };
        let is_same = self.root == other.root && pairs.clone().take(descriptors).all(|(a, b)| a == b);
        pairs.skip(if is_same { descriptors } else { Path::CAPACITY })
    }

    /// Whether it has a computed index on which the active invocations must agree: into descriptors or push constants.
    pub fn needs_uniform_index(&self, ir: &Ir) -> bool {
        let levels = match ir.storage_class(ir.type_of(self.root)) {
            _ if !ir.op_of(self.root).is_variable() => return true,
            Some(StorageClass::UniformConstant | StorageClass::PushConstant) => Path::CAPACITY,
            _ => descriptor_levels(ir, self.root),
        };
        self.indexes().iter().take(levels).any(|&index| !ir.op_of(index).is_constant())
    }

    /// Whether they part at different constant indexes.
    pub fn is_apart_from(&self, ir: &Ir, other: &Path) -> bool {
        let differ = |(a, b): (Id, Id)| a != b && ir.const_u32(a).zip(ir.const_u32(b)).is_some_and(|(a, b)| a != b);
        self.zip_within(ir, other).any(differ)
    }
}

/// How many levels of arrays lie between a pointer and the block that it leads to; 0 if it leads to none.
pub fn descriptor_levels(ir: &Ir, pointer: Id) -> usize {
    let (mut ty, mut levels) = (ir.pointee(ir.type_of(pointer)), 0);
    while ir.is_array(ty) {
        (ty, levels) = (ir.arg_of(ty, 0), levels + 1);
    }
    let is_buffer =
        matches!(ir.storage_class(ir.type_of(pointer)), Some(StorageClass::Uniform | StorageClass::StorageBuffer));
    if is_buffer && ir.marks(ty).any(Marks::BLOCK | Marks::BUFFER_BLOCK) { levels } else { 0 }
}
