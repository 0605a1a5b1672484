//! Whether two accesses may touch the same memory.

use super::kinds::is_workgroup_block;
use super::pointers::{Path, descriptor_levels, root};
use crate::grammar::Op;
use crate::ir::{Ir, Memory, StorageClass, Value};
use crate::support::tables::Key;

/// Memory that nothing outside it overlaps.
#[derive(Clone, Copy, PartialEq)]
pub enum Region {
    /// All writable buffers, and the blocks in workgroup memory.
    Buffers,
    /// All that the pointer parameters of one function point to.
    Parameters,
    Variable(Value),
}

impl Key for Region {
    #[inline]
    fn index(self) -> usize {
        match self {
            Region::Buffers => 0,
            Region::Parameters => 1,
            Region::Variable(variable) => 2 + variable.index(),
        }
    }
}

/// What a load or a store touches.
#[derive(Clone, Copy)]
pub struct Target {
    pub pointer: Value,
    pub region: Region,
    /// That of the pointer's root.
    pub class: StorageClass,
}

impl Target {
    /// `memory` is that of the access. `None` if it is read-only, or if the access may overlap anything.
    #[inline]
    pub fn of(ir: &Ir, pointer: Value, memory: Memory) -> Option<Target> {
        use StorageClass as Class;
        let root = root(ir, pointer);
        let class = ir.class_of(root)?;
        let region = match (memory, class) {
            (Memory::Private, _) | (Memory::Shared, Class::Output) => Region::Variable(root),
            (Memory::Shared, Class::Workgroup) if ir.op_of(root) == Op::Variable && !is_workgroup_block(ir, root) => {
                Region::Variable(root)
            }
            (Memory::Shared, _) => Region::Buffers,
            (Memory::Unknown, Class::Function)
                if ir.op_of(root) == Op::FunctionParameter && !ir.has_physical_addresses() =>
            {
                Region::Parameters
            }
            _ => return None,
        };
        Some(Target { pointer, region, class })
    }

    #[inline]
    pub fn footprint(self, ir: &Ir) -> Footprint {
        Footprint { target: self, path: Path::of(ir, self.pointer) }
    }
}

/// A [`Target`] with its path worked out, to compare with many others.
#[derive(Clone, Copy)]
pub struct Footprint {
    pub target: Target,
    pub path: Path,
}

impl Footprint {
    /// False if the two are in different regions, or their paths part at different constant indexes.
    #[inline]
    pub fn may_overlap(&self, ir: &Ir, other: Target) -> bool {
        let differ =
            |(a, b): (Value, Value)| a != b && ir.const_u32(a).zip(ir.const_u32(b)).is_some_and(|(a, b)| a != b);
        self.target.region == other.region && !self.index_pairs(ir, &Path::of(ir, other.pointer)).any(differ)
    }

    /// Whether the other is sure to be this place, or a part of it.
    #[inline]
    pub fn covers(&self, ir: &Ir, other: Target) -> bool {
        let is_above = |path: Path| path.root == self.path.root && path.indexes().starts_with(self.path.indexes());
        other.pointer == self.target.pointer
            || other.region == self.target.region && is_above(Path::of(ir, other.pointer))
    }

    /// The indexes within one buffer or variable, in pairs, if both paths are sure to lead into the same one. Two
    /// elements of an array of descriptors may be one buffer at any offset, as two variables may.
    pub fn index_pairs<'a>(&'a self, ir: &Ir, other: &'a Path) -> impl Iterator<Item = (Value, Value)> + use<'a> {
        let pairs = self.path.indexes().iter().copied().zip(other.indexes().iter().copied());
        let descriptors = if self.path.root == other.root { descriptor_levels(ir, other.root) } else { 0 };
        let is_same = self.path.root == other.root && pairs.clone().take(descriptors).all(|(a, b)| a == b);
        pairs.skip(if is_same { descriptors } else { other.indexes().len() })
    }
}
