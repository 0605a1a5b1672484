//! What the context remembers of the whole module. Edits drop what they outdate, so no pass ever does.
//!
//! | Cache | Is dropped by |
//! |---|---|
//! | A function's graph (`cfg.rs`) | An edit of a terminator, a merge instruction or the list of blocks |
//! | Types and constants by content (`intern.rs`), and shared debug instructions | Nothing: an entry is compared with the module when it is found |
//! | [`MemoryCache`] | An edit of a declaration, of a decoration that bears on memory, or of an entry point; and the end of a pass |

use std::cell::{Cell, RefCell, RefMut};

use super::{Decoration, ExecutionModel, Inst, Ir, Marks, StorageClass, Type, Value};
use crate::support::tables::SideTable;

/// What may happen to a piece of memory. [`crate::analysis::memory`] decides.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Memory {
    /// It keeps its value while the invocation runs.
    ReadOnly,
    /// A variable that only this invocation sees, and no other variable overlaps.
    Private,
    /// Other invocations see it, but in order only through barriers and atomics. It may overlap other such memory.
    Shared,
    /// Each access must happen as written, though an unused load can go.
    Unknown,
    /// As `Unknown`, and a loop may be waiting for another invocation to write it.
    Coherent,
    /// Every access must stay.
    #[default]
    Volatile,
}

/// A descriptor set and a binding.
pub type DescriptorSlot = (u32, u32);

/// The answers that [`crate::analysis::memory`] has found so far.
#[derive(Debug, Default)]
pub struct MemoryCache {
    pub of_roots: SideTable<Value, Option<Memory>>,
    /// The marks of a type and of all that it contains.
    pub contained_marks: SideTable<Type, Option<Marks>>,
    /// Scratch space for finding those.
    pub types_to_visit: Vec<Type>,
    /// By storage class, the marks of all its global variables.
    pub class_marks: Vec<(StorageClass, Marks)>,
    /// The stages that the code may run in, each once. Empty until it is asked for.
    pub stages: Vec<ExecutionModel>,
    /// Inlining can only make this false, so a stale answer is the careful one.
    pub has_mistyped_arguments: Option<bool>,
    /// Those of the storage buffers that may be written, sorted.
    pub writable_slots: Option<Vec<DescriptorSlot>>,
}

#[derive(Debug, Default)]
pub(super) struct Caches {
    memory: RefCell<MemoryCache>,
    is_memory_stale: Cell<bool>,
    /// What [`Ir::shared_debug`] has given.
    pub shared_debug: Vec<Inst>,
}

impl Caches {
    #[inline]
    pub fn drop_memory(&mut self) {
        *self.is_memory_stale.get_mut() = true;
    }

    /// For a decoration that is added, changed or removed.
    #[inline]
    pub fn note_decoration(&mut self, decoration: Decoration) {
        let is_on_memory = !Marks::of(decoration).intersects(Marks::OF_COMPUTATIONS | Marks::OTHER);
        if is_on_memory || matches!(decoration, Decoration::Aliased | Decoration::Binding | Decoration::DescriptorSet) {
            self.drop_memory();
        }
    }
}

impl Ir {
    /// For [`crate::analysis::memory`] alone. It holds nothing that an edit has outdated.
    #[inline]
    pub fn memory_cache(&self) -> RefMut<'_, MemoryCache> {
        let mut cache = self.caches.memory.borrow_mut();
        if self.caches.is_memory_stale.get() {
            self.caches.is_memory_stale.set(false);
            cache.clear();
        }
        cache
    }
}

impl MemoryCache {
    #[inline(never)]
    fn clear(&mut self) {
        self.of_roots.clear();
        self.contained_marks.clear();
        self.class_marks.clear();
        self.stages.clear();
        (self.has_mistyped_arguments, self.writable_slots) = (None, None);
    }
}
