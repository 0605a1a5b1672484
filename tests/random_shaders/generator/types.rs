//! The types that shaders compute with. Each aggregate has a second form, with a layout, for buffers.

use Type::*;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Type {
    Bool,
    Int,
    Float,
    IntVector,
    FloatVector,
    Ints,
    Pair,
    Pairs,
    /// What one invocation owns of a buffer.
    Row,
    /// Another view of a row, with its integers and floats in the same places.
    Flat,
    /// The uniform block. Only its parts are loaded.
    Settings,
}

/// Each comes after its parts.
pub const DATA_TYPES: [Type; 9] = [Int, Float, IntVector, FloatVector, Ints, Pair, Pairs, Row, Flat];

impl Type {
    pub fn parts(self) -> &'static [Type] {
        match self {
            Bool | Int | Float => &[],
            IntVector | Ints => &[Int; 4],
            FloatVector => &[Float; 2],
            Pair => &[Int, Float],
            Pairs => &[Pair; 2],
            Row => &[IntVector, FloatVector, Ints, Pairs],
            Flat => &[Ints, Float, Float, Ints, Pair, Pair],
            Settings => &[Int, IntVector, Int],
        }
    }

    /// Of a struct's members, in bytes. Empty for any other type.
    pub fn offsets(self) -> &'static [u32] {
        match self {
            Pair => &[0, 4],
            Row => &[0, 16, 24, 40],
            Flat => &[0, 16, 20, 24, 40, 48],
            Settings => &[0, 16, 32],
            _ => &[],
        }
    }

    pub fn is_vector(self) -> bool {
        matches!(self, IntVector | FloatVector)
    }

    pub fn is_struct(self) -> bool {
        !self.offsets().is_empty()
    }

    pub fn is_aggregate(self) -> bool {
        !self.parts().is_empty() && !self.is_vector()
    }

    pub fn contains(self, part: Type) -> bool {
        self == part || self.parts().iter().any(|ty| ty.contains(part))
    }

    pub fn name(self) -> String {
        format!("%{self:?}")
    }

    pub fn name_in(self, storage: Storage) -> String {
        if storage == Storage::StorageBuffer && self.is_aggregate() { format!("%Laid{self:?}") } else { self.name() }
    }

    pub fn pointer_in(self, storage: Storage) -> String {
        format!("%{storage:?}{self:?}")
    }
}

#[derive(Clone, Copy, PartialEq, Debug)]
#[expect(clippy::enum_variant_names, reason = "assembly is written with these names")]
pub enum Storage {
    Function,
    Private,
    Workgroup,
    StorageBuffer,
    Uniform,
}
