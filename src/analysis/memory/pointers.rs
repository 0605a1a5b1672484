//! What a pointer points into.

use crate::grammar::{Class, Op};
use crate::ir::view::{ArrayType, Chain, Load, UntypedVariable};
use crate::ir::{Decoration, DescriptorSlot, Ir, Marks, StorageClass, Type, Value};

/// A walk up a pointer gives up after this many steps, and its answer then counts as the worst case.
const MAX_STEPS: usize = 1024;

/// Whether the instruction is a [`Chain`].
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
pub fn parent(ir: &Ir, pointer: Value) -> Option<Value> {
    use Op::*;
    let def = ir.def(pointer);
    let base = match ir[def].op {
        AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain | CopyObject => 0,
        UntypedAccessChainKHR
        | UntypedInBoundsAccessChainKHR
        | UntypedPtrAccessChainKHR
        | UntypedInBoundsPtrAccessChainKHR => 1,
        _ => return None,
    };
    ir.operand(def, base)
}

/// Where access chains and copies lead back to: a variable, a parameter, or something unknown such as a phi.
#[inline]
pub fn root(ir: &Ir, mut pointer: Value) -> Value {
    for _ in 0..MAX_STEPS {
        match parent(ir, pointer) {
            Some(base) => pointer = base,
            None => break,
        }
    }
    pointer
}

/// The [`root`] of a pointer, or of the pointer that a handle was loaded from. Any other value is its own origin.
pub fn origin(ir: &Ir, value: Value) -> Value {
    let copied = root(ir, value);
    Load::of(ir, copied).filter(|_| ir.is_handle(ir.type_of(copied))).map_or(copied, |load| root(ir, load.pointer))
}

pub fn slot_of(ir: &Ir, variable: Value) -> Option<DescriptorSlot> {
    ir.decoration_value(variable, Decoration::DescriptorSet).zip(ir.decoration_value(variable, Decoration::Binding))
}

/// What a pointer points to, which an untyped variable names itself.
pub fn data_type(ir: &Ir, pointer: Value) -> Option<Type> {
    UntypedVariable::of(ir, pointer).map_or_else(|| ir.pointee_of(pointer), |variable| variable.data_type)
}

/// How many levels of arrays lie between a pointer and the block that it leads to; 0 if it leads to none.
pub fn descriptor_levels(ir: &Ir, pointer: Value) -> usize {
    let is_buffer = matches!(ir.class_of(pointer), Some(StorageClass::Uniform | StorageClass::StorageBuffer));
    let (Some(mut ty), mut levels) = (ir.pointee_of(pointer).filter(|_| is_buffer), 0) else { return 0 };
    while let Some(array) = ArrayType::of(ir, ty) {
        (ty, levels) = (array.element, levels + 1);
    }
    if ir.marks(ty).intersects(Marks::BLOCK | Marks::BUFFER_BLOCK) { levels } else { 0 }
}

/// The indexes from a root down to a pointer, for short paths through plain access chains.
#[derive(Clone, Copy)]
pub struct Path {
    pub root: Value,
    /// Filled from the back.
    indexes: [Value; Path::CAPACITY],
    start: usize,
}

impl Path {
    const CAPACITY: usize = 12;

    /// `root` is the first pointer on the way up that is no access chain, or whose indexes do not fit.
    #[inline]
    pub fn of(ir: &Ir, pointer: Value) -> Path {
        let mut path = Path { root: pointer, indexes: [pointer; Path::CAPACITY], start: Path::CAPACITY };
        while let Some(chain) =
            Chain::of(ir, path.root).filter(|chain| (1..=path.start).contains(&chain.indexes(ir).len()))
        {
            path.start -= chain.indexes(ir).len();
            path.indexes[path.start..].iter_mut().zip(chain.indexes(ir)).for_each(|(place, index)| *place = index);
            path.root = chain.base;
        }
        path
    }

    #[inline]
    pub fn indexes(&self) -> &[Value] {
        &self.indexes[self.start..]
    }

    /// Whether it has a computed index on which the active invocations must agree: into descriptors or push constants.
    pub fn needs_uniform_index(&self, ir: &Ir) -> bool {
        let levels = match ir.class_of(self.root) {
            _ if !ir.op_of(self.root).is_variable() => return true,
            Some(StorageClass::UniformConstant | StorageClass::PushConstant) => Path::CAPACITY,
            _ => descriptor_levels(ir, self.root),
        };
        self.indexes().iter().take(levels).any(|&index| !ir.op_of(index).is_constant())
    }
}
