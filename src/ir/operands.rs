//! Between operand words and the typed things that they stand for.

use std::hint::cold_path;
use std::marker::PhantomData;

use super::{Handle, Id, Inst, Ir, Label, Type, Value};
use crate::grammar::Kind;

/// What one operand word can be: a literal, an id, an enumerant or a mask.
pub trait Operand: Copy {
    const IS_ID: bool = false;

    fn from_word(word: u32) -> Self;

    fn word(self) -> u32;
}

impl Operand for u32 {
    #[inline]
    fn from_word(word: u32) -> u32 {
        word
    }

    #[inline]
    fn word(self) -> u32 {
        self
    }
}

macro_rules! ids {
    ($($handle:ident),*) => {$(
        impl Operand for $handle {
            const IS_ID: bool = true;

            #[inline]
            fn from_word(word: u32) -> $handle {
                $handle(word)
            }

            #[inline]
            fn word(self) -> u32 {
                self.0
            }
        }
    )*};
}

ids!(Id, Value, Type, Label);

/// The operands of a new instruction: one [`Operand`], or an option, a list or a tuple of these.
pub trait Operands {
    fn write(&self, words: &mut Vec<u32>);
}

impl<T: Operand> Operands for T {
    #[inline]
    fn write(&self, words: &mut Vec<u32>) {
        words.push(self.word());
    }
}

impl<T: Operands> Operands for Option<T> {
    #[inline]
    fn write(&self, words: &mut Vec<u32>) {
        self.iter().for_each(|operands| operands.write(words));
    }
}

impl<T: Operands> Operands for &[T] {
    #[inline]
    fn write(&self, words: &mut Vec<u32>) {
        self.iter().for_each(|operands| operands.write(words));
    }
}

impl<T: Operands> Operands for &Vec<T> {
    #[inline]
    fn write(&self, words: &mut Vec<u32>) {
        self.as_slice().write(words);
    }
}

impl<T: Operands, const N: usize> Operands for [T; N] {
    #[inline]
    fn write(&self, words: &mut Vec<u32>) {
        self.as_slice().write(words);
    }
}

macro_rules! tuples {
    ($(($($part:ident $at:tt),*))*) => {$(
        impl<$($part: Operands),*> Operands for ($($part,)*) {
            #[inline]
            fn write(&self, _words: &mut Vec<u32>) {
                $(self.$at.write(_words);)*
            }
        }
    )*};
}

tuples!(() (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5));

/// Where a named operand of a [view](super::view) is, as in `ir.set(store, Store::value, zero)`.
#[derive(Clone, Copy, Debug)]
pub struct Field<T>(pub(super) usize, PhantomData<T>);

impl<T> Field<T> {
    /// For an operand that no view names, by its place after the result type and the result.
    #[inline]
    pub const fn at(position: usize) -> Field<T> {
        Field(position, PhantomData)
    }

    #[inline]
    pub const fn position(self) -> usize {
        self.0
    }
}

impl Ir {
    /// The operand words after the result type and the result, as stored: an id that was replaced during this pass
    /// shows until [`Ir::resolve_operands`].
    #[inline]
    pub fn words(&self, inst: Inst) -> &[u32] {
        &self.pool[self.span(inst)]
    }

    /// [`Ir::words`] from `first` on.
    #[inline]
    pub fn words_from(&self, inst: Inst, first: usize) -> &[u32] {
        self.words(inst).get(first..).unwrap_or_default()
    }

    /// The kind of each of the [`Ir::words`].
    #[inline]
    pub fn kinds(&self, inst: Inst) -> &[Kind] {
        &self.kinds[self.span(inst)]
    }

    #[inline]
    pub fn word_count(&self, inst: Inst) -> usize {
        self[inst].len.into()
    }

    /// One operand by its place, for an instruction that has no [view](super::view). `None` past the end, and if an
    /// id is asked for where there is none.
    #[inline]
    pub fn operand<T: Operand>(&self, inst: Inst, position: usize) -> Option<T> {
        let data = &self[inst];
        let at = data.start as usize + position;
        (position < data.len.into() && (!T::IS_ID || self.kinds[at].is_id())).then(|| self.decode(self.pool[at]))
    }

    /// The ids among the operands, with replaced ones followed. The result type is not one of them.
    #[inline]
    pub fn ids(&self, inst: Inst) -> impl DoubleEndedIterator<Item = Id> + Clone {
        let words = self.words(inst).iter().zip(self.kinds(inst));
        words.filter(|(_, kind)| kind.is_id()).map(|(&word, _)| self.resolve(Id(word)))
    }

    /// Those of the [`Ir::ids`] that have a type, which leaves out labels and imports.
    #[inline]
    pub fn values(&self, inst: Inst) -> impl DoubleEndedIterator<Item = Value> + Clone {
        self.ids(inst).filter_map(|id| self.as_value(id))
    }

    /// What `id` has been replaced by, or itself.
    #[inline]
    pub fn resolve<H: Handle>(&self, id: H) -> H {
        let mut id = id.id();
        while let alias @ 1.. = self.slot(id).alias {
            cold_path();
            id = Id(alias);
        }
        H::from_id(id)
    }

    #[inline]
    pub(super) fn decode<T: Operand>(&self, word: u32) -> T {
        T::from_word(if T::IS_ID { self.resolve(Id(word)).0 } else { word })
    }

    /// An operand that the opcode is known to have. Where an invalid module lacks it, it reads as 0.
    #[inline]
    pub(super) fn required<T: Operand>(&self, inst: Inst, position: usize) -> T {
        self.decode(self.words(inst).get(position).copied().unwrap_or(0))
    }

    #[inline]
    pub(super) fn span(&self, inst: Inst) -> std::ops::Range<usize> {
        let data = &self[inst];
        data.start as usize..data.start as usize + usize::from(data.len)
    }
}
