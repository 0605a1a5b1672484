//! What [`super::code`] knows of each instruction, in 16 bytes.

use std::marker::PhantomData;

use super::lanes::Mask;
use crate::ir::{Block, Inst};
use crate::support::tables::Packed;

#[derive(Clone, Copy)]
pub struct Mark {
    /// The run that set it. That of an earlier run counts as [`Mark::EMPTY`].
    pub run: u32,
    /// The parts of the result that are needed; 0 while the instruction is dead.
    pub mask: Mask,
    /// Its block, once the walk has passed it.
    pub block: PackedOption<Block>,
    /// For a variable, the store that waits for it to be needed; for that store, the next one.
    pub stores: PackedOption<Inst>,
}

const _: () = assert!(size_of::<Mark>() == 16);

impl Mark {
    pub const EMPTY: Mark = Mark { run: 0, mask: 0, block: PackedOption::NONE, stores: PackedOption::NONE };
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
