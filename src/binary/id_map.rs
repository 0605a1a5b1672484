//! A table by id whose size follows the module's, whatever bound the header claims.

use rustc_hash::FxHashMap;

use super::Id;
use crate::support::spare::refill;

/// Every id maps to `T::default()` until it is set.
#[derive(Clone, Debug, Default)]
pub struct IdMap<T> {
    dense: Vec<T>,
    sparse: FxHashMap<Id, T>,
    /// `T::default()`, so that every id has a value to refer to, and a reader loads only the fields that it wants.
    unset: T,
}

impl<T: Copy + Default> IdMap<T> {
    /// Empties it, for the ids of a module.
    #[inline]
    pub fn reset(&mut self, bound: u32, module_words: usize) {
        refill(&mut self.dense, (bound as usize).min(4 * module_words + 1024), T::default());
        self.sparse.clear();
    }

    /// Ids under `len` are the quick ones.
    pub fn with_dense(len: usize) -> IdMap<T> {
        IdMap { dense: vec![T::default(); len], sparse: FxHashMap::default(), unset: T::default() }
    }

    /// The values of the quick ids, which include all that are under both the bound and the module's length.
    #[inline]
    pub fn dense(&self) -> &[T] {
        &self.dense
    }

    pub fn dense_mut(&mut self) -> &mut [T] {
        &mut self.dense
    }

    #[inline]
    pub fn get(&self, id: Id) -> T {
        *self.dense.get(id as usize).unwrap_or_else(|| self.get_sparse(id))
    }

    #[cold]
    #[inline(never)]
    fn get_sparse(&self, id: Id) -> &T {
        self.sparse.get(&id).unwrap_or(&self.unset)
    }

    #[inline]
    pub fn get_mut(&mut self, id: Id) -> &mut T {
        match self.dense.get_mut(id as usize) {
            Some(value) => value,
            None => sparse_entry(&mut self.sparse, id),
        }
    }

    #[inline]
    pub fn set(&mut self, id: Id, value: T) {
        *self.get_mut(id) = value;
    }
}

#[cold]
fn sparse_entry<T: Default>(sparse: &mut FxHashMap<Id, T>, id: Id) -> &mut T {
    sparse.entry(id).or_default()
}
