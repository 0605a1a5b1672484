//! What [`super::code`] knows of each instruction.

use std::marker::PhantomData;

use super::lanes::{ALL, Mask};
use crate::ir::Inst;
use crate::support::tables::{Packed, Table};

#[derive(Clone, Copy)]
struct Mark {
    /// The run that set it, plus one if the instruction waits. That of an earlier run counts for nothing.
    stamp: u32,
    /// The parts of the result that are needed; 0 while the instruction is dead.
    mask: Mask,
    /// Once it has waited. For a variable, the store that waits for it to be needed; for that store, the next one.
    store: PackedOption<Inst>,
}

/// An instruction *waits* if the walk has passed it and did not need all of it. Needing more of it then queues it.
#[derive(Default)]
pub struct Marks {
    table: Table<Inst, Mark>,
    /// Even.
    run: u32,
    pub queue: Vec<Inst>,
}

/// A point between two runs.
#[derive(Clone, Copy)]
pub struct Moment(u32);

impl Marks {
    /// No module has so many functions that the runs after this could overflow.
    pub fn now(&mut self) -> Moment {
        if self.run > u32::MAX / 2 {
            (self.run, self.table) = Default::default();
        }
        Moment(self.run + 1)
    }

    /// For each instruction in the order of their handles, whether any run since `moment` has needed it or passed it.
    pub fn touched_since(&self, moment: Moment) -> impl Iterator<Item = bool> {
        self.table.values().iter().map(move |mark| mark.stamp > moment.0)
    }

    /// Forgets all marks.
    pub fn start_run(&mut self, inst_limit: usize) {
        if self.run > u32::MAX - 4 {
            (self.run, self.table) = Default::default();
        }
        self.run += 2;
        self.table.grow(inst_limit, Mark { stamp: 0, mask: 0, store: PackedOption::NONE });
    }

    #[inline]
    pub fn mask(&self, inst: Inst) -> Mask {
        // A branch on the stamp would often be mispredicted.
        self.table.get(inst).map_or(0, |mark| std::hint::select_unpredictable(mark.stamp >= self.run, mark.mask, 0))
    }

    #[inline]
    pub fn is_waiting(&self, inst: Inst) -> bool {
        self.table.get(inst).is_some_and(|mark| mark.stamp > self.run)
    }

    #[inline]
    pub fn wait(&mut self, inst: Inst) {
        if !self.is_waiting(inst) {
            self.table[inst] = Mark { stamp: self.run + 1, mask: self.mask(inst), store: PackedOption::NONE };
        }
    }

    pub fn stop_waiting(&mut self, inst: Inst) {
        self.table[inst].stamp = self.run;
    }

    /// Makes a store wait until its variable is needed.
    pub fn wait_for(&mut self, store: Inst, variable: Inst) {
        self.wait(variable);
        let next = std::mem::replace(&mut self.table[variable].store, PackedOption::some(store));
        self.table[store] = Mark { stamp: self.run + 1, mask: 0, store: next };
    }

    /// For an instruction from the queue, the store that is needed with it.
    pub fn store_of(&self, inst: Inst) -> Option<Inst> {
        self.table[inst].store.get()
    }

    #[inline(always)]
    pub fn need(&mut self, inst: Inst) {
        let mark = &mut self.table[inst];
        let was_waiting = mark.stamp > self.run;
        (mark.stamp, mark.mask) = (self.run, ALL);
        if was_waiting {
            self.enqueue(inst);
        }
    }

    #[inline]
    pub fn need_parts(&mut self, inst: Inst, parts: Mask) {
        let (old, is_waiting) = (self.mask(inst), self.is_waiting(inst));
        let mark = &mut self.table[inst];
        (mark.stamp, mark.mask) = (self.run + u32::from(is_waiting && old | parts != ALL), old | parts);
        if is_waiting && parts & !old != 0 {
            self.enqueue(inst);
        }
    }

    #[inline(never)]
    fn enqueue(&mut self, inst: Inst) {
        self.queue.push(inst);
    }
}

/// An `Option` of a handle in one word.
#[derive(Clone, Copy)]
pub struct PackedOption<T>(u32, PhantomData<T>);

impl<T: Packed> PackedOption<T> {
    pub const NONE: Self = PackedOption(0, PhantomData);

    #[inline]
    pub fn some(handle: T) -> Self {
        PackedOption(handle.pack(), PhantomData)
    }

    #[inline]
    pub fn is_some(self) -> bool {
        self.0 != 0
    }

    #[inline]
    pub fn get(self) -> Option<T> {
        self.is_some().then(|| T::unpack(self.0))
    }
}
