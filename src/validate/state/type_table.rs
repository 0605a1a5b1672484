//! A fact about every type, worked out from the same fact about its parts.

use super::{Type, Validator};
use crate::binary::Id;

pub struct TypeTable<'v, T> {
    v: &'v Validator<'v>,
    /// In the order of `Validator::types`.
    facts: Vec<T>,
}

impl<'v, T: Copy + Default> TypeTable<'v, T> {
    /// Calls `fact` once for each type, in the order of declaration, with the table so far.
    pub fn new(v: &'v Validator<'v>, fact: impl Fn(&Type, &Self) -> T) -> Self {
        let mut table = TypeTable { v, facts: Vec::with_capacity(v.types.len()) };
        table.facts.push(T::default());
        for ty in v.types() {
            let found = fact(ty, &table);
            table.facts.push(found);
        }
        table
    }

    /// The default for what is not a type, or is not in the table yet.
    #[inline]
    pub fn get(&self, ty: Id) -> T {
        self.facts.get(self.v.ids.get(ty).as_type as usize).copied().unwrap_or_default()
    }
}
