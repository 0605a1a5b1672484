//! A type for each kind of enumerant and mask that passes use. The validator reads raw words, and so uses the plain
//! numbers of [`crate::grammar`].

use std::fmt;

use super::Operand;
use crate::grammar::{ExtSet, Kind};

/// A set of named numbers. A word that the grammar lacks is a value too, and equals none of the names.
macro_rules! enumeration {
    ($kind:ident, $name_of:expr, $($name:ident = $value:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $kind(u32);

        #[allow(dead_code)]
        impl $kind {
            $(pub const $name: $kind = $kind($value);)*
        }

        impl Operand for $kind {
            #[inline]
            fn from_word(word: u32) -> $kind {
                $kind(word)
            }

            #[inline]
            fn word(self) -> u32 {
                self.0
            }
        }

        impl fmt::Display for $kind {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match $name_of(self.0) {
                    Some(enumerant) => f.write_str(enumerant.name),
                    None => self.0.fmt(f),
                }
            }
        }
    };
}

macro_rules! mask {
    ($kind:ident, $($name:ident = $value:literal,)*) => {
        bitflags::bitflags! {
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
            pub struct $kind: u32 {
                $(const $name = $value;)*
                const _ = !0;
            }
        }

        impl Operand for $kind {
            #[inline]
            fn from_word(word: u32) -> $kind {
                $kind::from_bits_retain(word)
            }

            #[inline]
            fn word(self) -> u32 {
                self.bits()
            }
        }
    };
}

#[rustfmt::skip]
mod generated;

pub use generated::*;
