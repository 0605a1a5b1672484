//! Tables whose memory a thread keeps from one call for its next.
//!
//! A typical shader takes tens of microseconds, and a heap that its client has been using can take as long to find one
//! block of a few kilobytes. What the tables hold never reaches the next call, and they are freed when the thread ends.

use std::cell::Cell;
use std::thread::LocalKey;

/// Tables that have served a module of more ids or instructions than this are freed at once.
const MAX_ITEMS: usize = 8192;

/// Tables of which each thread keeps one set. [`shelve`] implements it.
pub trait Spare: Default + 'static {
    const SHELF: &'static LocalKey<Cell<Option<Self>>>;

    /// The thread's own, with stale contents, or new ones.
    #[inline]
    fn take() -> Self {
        Self::SHELF.try_with(Cell::take).ok().flatten().unwrap_or_default()
    }

    /// Gives them to the thread, unless they have grown to hold many `items`.
    #[inline]
    fn keep(self, items: usize) {
        if items <= MAX_ITEMS {
            // This fails while the thread ends.
            _ = Self::SHELF.try_with(|shelf| shelf.set(Some(self)));
        }
    }
}

macro_rules! shelve {
    ($tables:ty) => {
        const _: () = {
    thread_local!(static SHELF: std::cell::Cell<Option<$tables>> = const { std::cell::Cell::new(None) });
            impl $crate::spare::Spare for $tables {
                const SHELF: &'static std::thread::LocalKey<std::cell::Cell<Option<Self>>> = &SHELF;
            }
        };
    };
}
pub(crate) use shelve;

// The words of an output module, once its client has freed it.
shelve!(Vec<u32>);

/// An empty list in the memory of `list`, whose items differ only in what they borrow.
#[inline]
pub fn emptied<A, B>(mut list: Vec<A>) -> Vec<B> {
    list.clear();
    // Collecting in place keeps the allocation.
    list.into_iter().map_while(|_| None).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_memory_is_kept_and_large_memory_is_not() {
        let words = vec![7u32; 1000];
        let address = words.as_ptr();
        words.keep(MAX_ITEMS);
        let words = Vec::<u32>::take();
        assert_eq!(words.as_ptr(), address);
        words.keep(MAX_ITEMS + 1);
        assert_eq!(Vec::<u32>::take().capacity(), 0);
    }
}
