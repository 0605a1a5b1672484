//! A type for each sort of thing that a pass refers to.
//!
//! An id's sort is a claim about its definition, which only the validator checks. So every query is total: in an invalid
//! module, a [`Type`] that is no type is just one that nothing is known about.

use std::fmt;

use crate::support::tables::{Key, Packed};

/// The result of any instruction. Functions, imports, strings and debug information have no type of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(pub(super) u32);

/// An [`Id`], or one of its sorts.
pub trait Handle: Copy + Into<Id> {
    /// Claims that `id` is of this sort. [`super::Ir::as_value`] checks.
    fn from_id(id: Id) -> Self;

    #[inline]
    fn id(self) -> Id {
        self.into()
    }
}

impl Handle for Id {
    #[inline]
    fn from_id(id: Id) -> Id {
        id
    }
}

macro_rules! sorts_of_id {
    ($($(#[$doc:meta])* $sort:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $sort(pub(super) u32);

        impl From<$sort> for Id {
            #[inline]
            fn from(handle: $sort) -> Id {
                Id(handle.0)
            }
        }

        impl Handle for $sort {
            #[inline]
            fn from_id(id: Id) -> $sort {
                $sort(id.0)
            }
        }

        impl PartialEq<Id> for $sort {
            #[inline]
            fn eq(&self, id: &Id) -> bool {
                self.0 == id.0
            }
        }

        impl PartialEq<$sort> for Id {
            #[inline]
            fn eq(&self, handle: &$sort) -> bool {
                self.0 == handle.0
            }
        }
    )*};
}

sorts_of_id! {
    /// An id that has a type: a computed result, a constant, a variable or a parameter.
    Value;
    /// The id of a type.
    Type;
    /// The id of a block. It lasts as long as the block, unlike the block's [number](super::Block).
    Label;
}

/// An instruction. It stays valid after the instruction is removed, when it reads as an `OpNop`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Inst(pub(super) u32);

impl Inst {
    /// An `OpNop` that is in no list. It ends the IR's own chains, and defines every id that has no definition.
    pub(super) const NONE: Inst = Inst(0);

    #[inline]
    pub(super) fn some(self) -> Option<Inst> {
        (self != Inst::NONE).then_some(self)
    }
}

/// A function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Func(pub(super) u32);

/// A [`super::Location`]. The default has no line and no scope.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Loc(pub(super) u32);

/// A block's number in a [`super::Cfg`], where blocks are in structured order. It means nothing in another graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block(pub(super) u32);

impl Block {
    pub const ENTRY: Block = Block(0);

    /// The one that follows in structured order, which may be past the last.
    #[inline]
    pub fn next(self) -> Block {
        Block(self.0 + 1)
    }
}

/// `$lowest` is the lowest number that a handle of the type can have.
macro_rules! keys {
    ($($handle:ident from $lowest:literal),*) => {$(
        impl Key for $handle {
            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl Packed for $handle {
            #[inline]
            fn pack(self) -> u32 {
                self.0 + (1 - $lowest)
            }

            #[inline]
            fn unpack(word: u32) -> $handle {
                $handle(word - (1 - $lowest))
            }
        }
    )*};
}

keys!(Id from 1, Value from 1, Type from 1, Label from 1, Inst from 1, Func from 0, Loc from 0, Block from 0);

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%{}", self.0)
    }
}
