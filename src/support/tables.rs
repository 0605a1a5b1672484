//! Tables that are keyed by a typed handle, so that a label cannot index a table of values.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

/// A handle that stands for a small number.
pub trait Key: Copy {
    fn index(self) -> usize;
}

/// A handle that fits in a word and leaves 0 free, so that a [`SideMap`] needs no room to say "none".
pub trait Packed: Copy {
    fn pack(self) -> u32;
    /// `word` is not 0.
    fn unpack(word: u32) -> Self;
}

/// A place in a list.
impl Packed for usize {
    #[inline]
    fn pack(self) -> u32 {
        self as u32 + 1
    }

    #[inline]
    fn unpack(word: u32) -> usize {
        word as usize - 1
    }
}

/// A value for every key below a limit.
#[derive(Clone, Debug)]
pub struct Table<K, T> {
    values: Vec<T>,
    keys: PhantomData<K>,
}

impl<K, T> Default for Table<K, T> {
    fn default() -> Self {
        Table { values: Vec::new(), keys: PhantomData }
    }
}

impl<K: Key, T> Table<K, T> {
    pub fn new(limit: usize, value: T) -> Self
    where
        T: Clone,
    {
        // Asking for zeroed memory would pass an allocator's quickest lists by.
        let mut table = Table::default();
        table.reset(limit, value);
        table
    }

    /// Becomes [`Table::new`], in the memory that it has.
    #[inline]
    pub fn reset(&mut self, limit: usize, value: T)
    where
        T: Clone,
    {
        super::spare::refill(&mut self.values, limit, value);
    }

    /// Becomes these values, in the order of their keys.
    #[inline]
    pub fn reset_to(&mut self, values: impl IntoIterator<Item = T>) {
        self.values.clear();
        self.values.extend(values);
    }

    /// Raises the limit, and keeps the values that it has.
    #[inline]
    pub fn grow(&mut self, limit: usize, value: T)
    where
        T: Clone,
    {
        if self.values.len() < limit {
            self.values.resize(limit, value);
        }
    }

    /// Adds the value of the next key.
    #[inline]
    pub fn push(&mut self, value: T) {
        self.values.push(value);
    }

    #[inline]
    pub fn get(&self, key: K) -> Option<&T> {
        self.values.get(key.index())
    }

    #[inline]
    pub fn get_mut(&mut self, key: K) -> Option<&mut T> {
        self.values.get_mut(key.index())
    }

    /// In the order of their keys.
    #[inline]
    pub fn values(&self) -> &[T] {
        &self.values
    }
}

impl<K: Key, T> Index<K> for Table<K, T> {
    type Output = T;

    #[inline]
    fn index(&self, key: K) -> &T {
        &self.values[key.index()]
    }
}

impl<K: Key, T> IndexMut<K> for Table<K, T> {
    #[inline]
    fn index_mut(&mut self, key: K) -> &mut T {
        &mut self.values[key.index()]
    }
}

/// Values for a few keys of many; the others have `T::default()`. Clearing costs as much as was set, not as much as the
/// module, so one table can serve function after function.
#[derive(Clone, Debug)]
pub struct SideTable<K, T> {
    values: Vec<T>,
    touched: Vec<u32>,
    keys: PhantomData<K>,
}

impl<K, T> Default for SideTable<K, T> {
    fn default() -> Self {
        SideTable { values: Vec::new(), touched: Vec::new(), keys: PhantomData }
    }
}

impl<K: Key, T: Copy + Default + PartialEq> SideTable<K, T> {
    #[inline]
    pub fn get(&self, key: impl Into<K>) -> T {
        self.values.get(key.into().index()).copied().unwrap_or_default()
    }

    #[inline]
    pub fn set(&mut self, key: impl Into<K>, value: T) {
        let index = key.into().index();
        if index >= self.values.len() {
            self.grow(index);
        }
        if std::mem::replace(&mut self.values[index], value) == T::default() {
            self.touched.push(index as u32);
        }
    }

    #[cold]
    fn grow(&mut self, index: usize) {
        self.values.resize((index + index / 2 + 64).max(2 * self.values.len()), T::default());
    }

    #[inline]
    pub fn clear(&mut self) {
        if !self.touched.is_empty() {
            self.clear_touched();
        }
    }

    #[inline(never)]
    fn clear_touched(&mut self) {
        self.touched.iter().for_each(|&index| self.values[index as usize] = T::default());
        self.touched.clear();
    }
}

/// A [`SideTable`] of optional handles, at a word each.
#[derive(Clone, Debug)]
pub struct SideMap<K, V>(SideTable<K, u32>, PhantomData<V>);

impl<K, V> Default for SideMap<K, V> {
    fn default() -> Self {
        SideMap(SideTable::default(), PhantomData)
    }
}

impl<K: Key, V: Packed> SideMap<K, V> {
    #[inline]
    pub fn get(&self, key: impl Into<K>) -> Option<V> {
        let word = self.0.get(key);
        (word != 0).then(|| V::unpack(word))
    }

    #[inline]
    pub fn insert(&mut self, key: impl Into<K>, value: V) {
        self.0.set(key, value.pack());
    }

    #[inline]
    pub fn clear(&mut self) {
        self.0.clear();
    }
}
