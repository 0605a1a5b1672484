//! Tables whose memory a thread keeps from one call for its next.
//!
//! A typical shader takes tens of microseconds, and one allocation on an engine's fragmented heap can take as long. A
//! large shader spends a third of its time on page faults if its tables are new. A call never reads what an earlier one
//! left in the tables, and they are freed when the thread ends.

use std::cell::Cell;
use std::thread::LocalKey;

use crate::ffi::thread_end::{Kept, on_thread_end};

/// In ids or instructions: tables up to `SMALL` always stay, and those over `LARGE` never do. Between the two they stay
/// while each module needs at least a quarter of them.
const SMALL: usize = 1 << 13;
const LARGE: usize = 1 << 18;

/// Where one thread keeps one kind of tables.
pub struct Shelf<T> {
    tables: Kept<Cell<Option<T>>>,
    /// The most items that they have held.
    size: Cell<usize>,
    /// Whether the end of the thread is set to free the tables. Until it is, none are kept.
    is_open: Cell<bool>,
}

impl<T> Shelf<T> {
    pub const fn empty() -> Shelf<T> {
        Shelf { tables: Kept::new(Cell::new(None)), size: Cell::new(0), is_open: Cell::new(false) }
    }
}

/// Tables of which each thread keeps one set. [`shelve`] implements it.
pub trait Spare: Default + 'static {
    const SHELF: &'static LocalKey<Shelf<Self>>;

    /// The thread's own, with stale contents, or new ones.
    #[inline]
    fn take() -> Self {
        Self::SHELF.try_with(|shelf| shelf.tables.take()).ok().flatten().unwrap_or_else(new)
    }

    /// Gives them to the thread or frees them, after a call in which they held up to `items`.
    #[inline]
    fn keep(self, items: usize) {
        let mut left = Some(self);
        // This fails while the thread ends.
        _ = Self::SHELF.try_with(|shelf| {
            let size = shelf.size.get().max(items);
            let stays = size <= items.saturating_mul(4).clamp(SMALL, LARGE) && (shelf.is_open.get() || open(shelf));
            shelf.size.set(if stays { size } else { 0 });
            if stays {
                shelf.tables.swap(Cell::from_mut(&mut left));
            } else {
                free(shelf.tables.take());
            }
        });
        if left.is_some() {
            free(left);
        }
    }
}

/// False if the thread is too near its end to keep anything.
#[cold]
fn open<T: Spare>(shelf: &Shelf<T>) -> bool {
    let close = || {
        _ = T::SHELF.try_with(|shelf| {
            shelf.is_open.set(false);
            free(shelf.tables.take());
        });
    };
    shelf.is_open.set(on_thread_end(close));
    shelf.is_open.get()
}

// Making and dropping tables is much code that seldom runs, so these two keep it out of their callers.
#[cold]
#[inline(never)]
fn new<T: Default>() -> T {
    T::default()
}

#[cold]
#[inline(never)]
fn free<T>(tables: T) {
    drop(tables);
}

macro_rules! shelve {
    ($tables:ty) => {
        const _: () = {
            use $crate::support::spare::{Shelf, Spare};
    thread_local!(static SHELF: Shelf<$tables> = const { Shelf::empty() });
            impl Spare for $tables {
                const SHELF: &'static std::thread::LocalKey<Shelf<Self>> = &SHELF;
            }
        };
    };
}
pub(crate) use shelve;

shelve!(Vec<u32>);

/// Keeps the memory of an output that the client has freed, for the next output. Only small buffers are kept, as a
/// client may hold that next output, spare capacity included, for a long time.
pub fn keep_output(words: Vec<u32>) {
    if (1..=2 * SMALL).contains(&words.capacity()) {
        words.keep(0);
    }
}

/// Makes `list` into `len` copies of `item`.
#[inline]
pub fn refill<T: Clone>(list: &mut Vec<T>, len: usize, item: T) {
    list.clear();
    list.resize(len, item);
}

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
    fn memory_stays_while_it_is_small_or_in_use() {
        let cases =
            [(SMALL, 1, true), (LARGE, LARGE / 4, true), (LARGE, LARGE / 5, false), (LARGE + 1, LARGE + 1, false)];
        for (first, second, stays) in cases {
            vec![7u32].keep(first);
            Vec::<u32>::take().keep(second);
            assert_eq!(Vec::<u32>::take().capacity() > 0, stays, "{first} then {second}");
        }
    }
}
