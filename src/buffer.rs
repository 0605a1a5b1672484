//! Vectors whose memory goes back to their thread for the next call.
//!
//! A typical shader takes tens of microseconds, and a heap that its client has been using can take as long to find one
//! block of a few kilobytes. Only memory is kept, never contents, and it is freed when the thread ends.

use std::any::{Any, TypeId};
use std::cell::RefCell;

/// What a thread keeps: vectors of at most this many bytes, and this many of one element type.
const MAX_BYTES: usize = 1 << 16;
const MAX_SPARE: usize = 8;

thread_local! {
    /// For each element type `T`, a `Vec<Vec<T>>`.
    static SPARE: RefCell<Vec<(TypeId, Box<dyn Any>)>> = const { RefCell::new(Vec::new()) };
}

/// The place of a type's spare vectors, which `make` creates on first use.
fn spare_of(all: &mut Vec<(TypeId, Box<dyn Any>)>, ty: TypeId, make: fn() -> Box<dyn Any>) -> &mut dyn Any {
    let at = all.iter().position(|spare| spare.0 == ty).unwrap_or_else(|| {
        all.push((ty, make()));
        all.len() - 1
    });
    &mut *all[at].1
}

/// `None` while the thread ends.
fn with_spare<T: 'static, R>(job: impl FnOnce(&mut Vec<Vec<T>>) -> R) -> Option<R> {
    let make = || Box::new(Vec::<Vec<T>>::new()) as Box<dyn Any>;
    SPARE.try_with(|all| spare_of(&mut all.borrow_mut(), TypeId::of::<T>(), make).downcast_mut().map(job)).ok()?
}

/// A `Vec` of plain data. The default one has no memory yet, and grows as any `Vec` does.
#[derive(Debug)]
pub struct Buffer<T: Copy + 'static>(Vec<T>);

impl<T: Copy> Buffer<T> {
    pub fn with_capacity(capacity: usize) -> Buffer<T> {
        let mut vec = with_spare(Vec::pop).flatten().unwrap_or_default();
        vec.reserve(capacity);
        Buffer(vec)
    }

    pub fn filled(value: T, len: usize) -> Buffer<T> {
        let mut buffer = Buffer::with_capacity(len);
        buffer.resize(len, value);
        buffer
    }

    /// Grows to at least `len`, with new elements of `value`.
    pub fn grow(&mut self, len: usize, value: T) {
        if self.capacity() == 0 {
            *self = Buffer::with_capacity(len);
        }
        let len = len.max(self.len());
        self.resize(len, value);
    }

    pub fn into_vec(mut self) -> Vec<T> {
        std::mem::take(&mut self.0)
    }
}

impl<T: Copy> From<Vec<T>> for Buffer<T> {
    fn from(vec: Vec<T>) -> Buffer<T> {
        Buffer(vec)
    }
}

impl<T: Copy> Default for Buffer<T> {
    fn default() -> Buffer<T> {
        Buffer(Vec::new())
    }
}

impl<T: Copy> Clone for Buffer<T> {
    fn clone(&self) -> Buffer<T> {
        let mut copy = Buffer::with_capacity(self.len() + self.len() / 4);
        copy.extend_from_slice(self);
        copy
    }
}

impl<T: Copy> Drop for Buffer<T> {
    fn drop(&mut self) {
        if (1..=MAX_BYTES).contains(&(self.capacity() * size_of::<T>())) {
            self.clear();
            with_spare(|spare| spare.extend((spare.len() < MAX_SPARE).then(|| std::mem::take(&mut self.0))));
        }
    }
}

impl<T: Copy> std::ops::Deref for Buffer<T> {
    type Target = Vec<T>;

    #[inline]
    fn deref(&self) -> &Vec<T> {
        &self.0
    }
}

impl<T: Copy> std::ops::DerefMut for Buffer<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Vec<T> {
        &mut self.0
    }
}

impl<'a, T: Copy> IntoIterator for &'a Buffer<T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_memory_is_reused_empty_and_large_memory_is_not() {
        let first = Buffer::filled(7u16, 1000);
        let address = first.as_ptr();
        drop(first);
        let second = Buffer::<u16>::with_capacity(10);
        assert!(second.as_ptr() == address && second.is_empty());
        drop(Buffer::filled(7u16, MAX_BYTES));
        assert!(Buffer::<u16>::with_capacity(10).capacity() < 1000);
    }
}
