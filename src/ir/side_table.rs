//! A scratch table that one engine reuses across functions.

/// Maps ids, or other small numbers, to values. Clearing costs as much as was set, not as much as the module.
#[derive(Clone, Debug, Default)]
pub struct SideTable<T> {
    values: Vec<T>,
    touched: Vec<u32>,
}

impl<T: Copy + Default + PartialEq> SideTable<T> {
    /// `T::default()` for a key that is not set.
    #[inline]
    pub fn get(&self, key: u32) -> T {
        self.values.get(key as usize).copied().unwrap_or_default()
    }

    /// `None` for a key that is not set.
    #[inline]
    pub fn get_mut(&mut self, key: u32) -> Option<&mut T> {
        self.values.get_mut(key as usize).filter(|value| **value != T::default())
    }

    #[inline]
    pub fn set(&mut self, key: u32, value: T) {
        if key as usize >= self.values.len() {
            self.grow(key);
        }
        if std::mem::replace(&mut self.values[key as usize], value) == T::default() {
            self.touched.push(key);
        }
    }

    #[cold]
    fn grow(&mut self, key: u32) {
        let len = key as usize + key as usize / 2 + 64;
        self.values.resize(len.max(2 * self.values.len()), T::default());
    }

    #[inline]
    pub fn clear(&mut self) {
        if !self.touched.is_empty() {
            self.clear_touched();
        }
    }

    #[inline(never)]
    fn clear_touched(&mut self) {
        self.touched.iter().for_each(|&key| self.values[key as usize] = T::default());
        self.touched.clear();
    }
}
