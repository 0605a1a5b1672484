//! A hash table keyed by words of text. Most are hashed and compared as four numbers.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::lexer::bytes_under;
use crate::support::spare::refill;

pub const HEAD_BYTES: usize = 32;

/// A word without zero bytes.
#[derive(Clone, Copy)]
pub struct Key<'a> {
    /// Its first bytes, padded with zeros.
    head: [u64; HEAD_BYTES / 8],
    tail: &'a [u8],
}

impl<'a> Key<'a> {
    /// The bytes before the first space or control character, and their count, if that is under `LIMIT`, which is a
    /// multiple of 8 up to [`HEAD_BYTES`].
    #[inline(always)]
    pub fn before_space<const LIMIT: usize>(text: &[u8]) -> Option<(Key<'a>, usize)> {
        let parts = text.first_chunk::<LIMIT>()?.as_chunks().0;
        let part = |n: usize| parts.get(n).map(|&eight| u64::from_le_bytes(eight));
        // A part that holds the end is cut there.
        let cut = |part: u64| {
            let ends = bytes_under(part, b' ' + 1);
            (ends != 0).then(|| (part & (ends ^ (ends - 1)) >> 8, ends.trailing_zeros() as usize / 8))
        };
        let key = |head, len| Some((Key { head, tail: &[] }, len));
        if let Some((last, len)) = cut(part(0)?) {
            key([last, 0, 0, 0], len)
        } else if let Some((last, len)) = cut(part(1)?) {
            key([part(0)?, last, 0, 0], 8 + len)
        } else if let Some((last, len)) = cut(part(2)?) {
            key([part(0)?, part(1)?, last, 0], 16 + len)
        } else {
            let (last, len) = cut(part(3)?)?;
            key([part(0)?, part(1)?, part(2)?, last], 24 + len)
        }
    }

    /// The first `len` bytes of `text`, in which at least [`HEAD_BYTES`] zeros follow them.
    #[inline(always)]
    pub fn padded(text: &'a [u8], len: usize) -> Key<'a> {
        let head = std::array::from_fn(|n| u64::from_le_bytes(text[..HEAD_BYTES].as_chunks().0[n]));
        Key { head, tail: text.get(HEAD_BYTES..len).unwrap_or_default() }
    }

    #[inline(never)]
    pub fn new(word: &'a [u8]) -> Key<'a> {
        let ((head, tail), mut bytes) = (word.split_at(word.len().min(HEAD_BYTES)), [0; HEAD_BYTES]);
        bytes[..head.len()].copy_from_slice(head);
        Key { head: std::array::from_fn(|n| u64::from_le_bytes(bytes.as_chunks().0[n])), tail }
    }

    /// Whether each of its bytes passes `test`.
    #[inline(always)]
    pub fn all(&self, test: impl Fn(u8) -> bool) -> bool {
        let head = self.head.map(u64::to_le_bytes);
        head.as_flattened().iter().fold(0, |failed, &byte| failed | u8::from((byte != 0) & !test(byte))) == 0
            && self.tail.iter().all(|&byte| test(byte))
    }

    /// Its high bits are the ones to use.
    #[inline(always)]
    fn hash(&self) -> u64 {
        const FACTORS: [u64; HEAD_BYTES / 8] =
            [0x9E37_79B9_7F4A_7C15, 0x243F_6A88_85A3_08D3, 0xB7E1_5162_8AED_2A6B, 0x6A09_E667_F3BC_C909];
        let tail = if self.tail.is_empty() { 0 } else { hash_tail(self.tail) };
        self.head.iter().zip(FACTORS).fold(tail, |hash, (&part, factor)| {
            // The high half spreads a part's last byte, which in the low half reaches only eight bits.
            let product = u128::from(part) * u128::from(factor);
            hash.wrapping_add(product as u64 ^ (product >> 64) as u64)
        })
    }
}

#[inline(never)]
fn hash_tail(tail: &[u8]) -> u64 {
    FxBuildHasher.hash_one(tail)
}

/// One cache line.
#[repr(align(64))]
struct Entry<T> {
    head: [u64; HEAD_BYTES / 8],
    /// The place of its tail in [`WordTable::tails`].
    tail_start: u32,
    tail_len: u32,
    value: T,
}

/// It holds under 4 GiB of words. Unlike a `HashMap`, a static one does not look like a leak to a client's checker.
pub struct WordTable<T> {
    /// Places in `entries` plus 1, probed linearly. The length is a power of two, and at most half are taken.
    slots: Vec<u32>,
    /// Brings a hash down to a place in `slots`.
    shift: u32,
    entries: Vec<Entry<T>>,
    tails: Vec<u8>,
}

/// Where a key that a table lacks would go, until the next insertion.
pub struct Vacancy(usize);

impl<T> Default for WordTable<T> {
    /// It needs a [`WordTable::reset`] before its first use.
    fn default() -> Self {
        WordTable { slots: Vec::new(), shift: 0, entries: Vec::new(), tails: Vec::new() }
    }
}

impl<T> WordTable<T> {
    /// Empties it, and makes room for about `count` words.
    #[inline]
    pub fn reset(&mut self, count: usize) {
        self.clear_slots((2 * count + 16).next_power_of_two());
        self.entries.clear();
        self.tails.clear();
    }

    #[inline]
    fn clear_slots(&mut self, len: usize) {
        refill(&mut self.slots, len, 0);
        self.shift = u64::BITS - len.ilog2();
    }

    /// The key's place, for indexing the table.
    #[inline(always)]
    pub fn find(&self, key: &Key) -> Result<usize, Vacancy> {
        let mut slot = (key.hash() >> self.shift) as usize;
        loop {
            let place = (self.slots[slot] as usize).wrapping_sub(1);
            let Some(entry) = self.entries.get(place) else { return Err(Vacancy(slot)) };
            let has_head = entry.head.iter().zip(key.head).all(|(&a, b)| a == b);
            if has_head
                && entry.tail_len as usize == key.tail.len()
                && (key.tail.is_empty() || self.tail(entry) == key.tail)
            {
                return Ok(place);
            }
            slot = (slot + 1) & (self.slots.len() - 1);
        }
    }

    /// The value of the word that `text` starts with and that word's length, if it is known and under `LIMIT` bytes.
    #[inline(always)]
    pub fn get_leading<const LIMIT: usize>(&self, text: &[u8]) -> Option<(&T, usize)> {
        let (key, len) = Key::before_space::<LIMIT>(text)?;
        let mut slot = (key.hash() >> self.shift) as usize;
        loop {
            let entry = self.entries.get((*self.slots.get(slot)? as usize).wrapping_sub(1))?;
            // These bytes hold the key's end, so an entry that has them has no more.
            if (0..LIMIT / 8).all(|n| entry.head[n] == key.head[n]) {
                return Some((&entry.value, len));
            }
            slot = (slot + 1) & (self.slots.len() - 1);
        }
    }

    /// As [`WordTable::get_leading`], for all but the longest words, and also near the end of the text.
    #[inline(always)]
    pub fn get_any_leading(&self, text: &[u8]) -> Option<(&T, usize)> {
        self.get_leading::<16>(text).or_else(|| self.get_long_leading(text))
    }

    #[inline(never)]
    fn get_long_leading(&self, text: &[u8]) -> Option<(&T, usize)> {
        let mut padded = [b' '; HEAD_BYTES];
        if text.len() < HEAD_BYTES {
            padded[..text.len()].copy_from_slice(text);
        }
        self.get_leading::<HEAD_BYTES>(text.first_chunk().unwrap_or(&padded))
    }

    #[inline(never)]
    pub fn get(&self, key: &Key) -> Option<&T> {
        self.find(key).ok().map(|place| &self[place])
    }

    #[inline(always)]
    pub fn insert(&mut self, Vacancy(slot): Vacancy, key: &Key, value: T) {
        let (tail_start, tail_len) = (self.tails.len() as u32, key.tail.len() as u32);
        if !key.tail.is_empty() {
            self.tails.extend_from_slice(key.tail);
        }
        self.entries.push(Entry { head: key.head, tail_start, tail_len, value });
        self.slots[slot] = self.entries.len() as u32;
        if 2 * self.entries.len() > self.slots.len() {
            self.grow();
        }
    }

    fn tail(&self, entry: &Entry<T>) -> &[u8] {
        &self.tails[entry.tail_start as usize..][..entry.tail_len as usize]
    }

    #[cold]
    fn grow(&mut self) {
        self.clear_slots(2 * self.slots.len());
        for (entry, number) in self.entries.iter().zip(1..) {
            if let Err(Vacancy(slot)) = self.find(&Key { head: entry.head, tail: self.tail(entry) }) {
                self.slots[slot] = number;
            }
        }
    }
}

impl<T> std::ops::Index<usize> for WordTable<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, place: usize) -> &T {
        &self.entries[place].value
    }
}

impl<T> std::ops::IndexMut<usize> for WordTable<T> {
    fn index_mut(&mut self, place: usize) -> &mut T {
        &mut self.entries[place].value
    }
}

/// Of two equal words, the later counts.
impl<'a, T> FromIterator<(&'a [u8], T)> for WordTable<T> {
    fn from_iter<I: IntoIterator<Item = (&'a [u8], T)>>(rows: I) -> Self {
        let (rows, mut table) = (Vec::from_iter(rows), WordTable::default());
        table.reset(rows.len());
        table.entries.reserve_exact(rows.len());
        for (word, value) in rows {
            let key = Key::new(word);
            match table.find(&key) {
                Ok(place) => table[place] = value,
                Err(vacancy) => table.insert(vacancy, &key, value),
            }
        }
        table
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_of_every_length_are_told_apart_as_the_table_grows() {
        let words: Vec<String> = (0..80).flat_map(|len| ["a", "b"].map(|last| "a".repeat(len) + last)).collect();
        let mut table = WordTable::default();
        table.reset(0);
        for (at, word) in words.iter().enumerate() {
            let key = Key::new(word.as_bytes());
            table.insert(table.find(&key).expect_err(word), &key, at);
        }
        for (at, word) in words.iter().enumerate() {
            assert_eq!(table.get(&Key::new(word.as_bytes())), Some(&at));
            let expected = (word.len() < HEAD_BYTES).then_some((&at, word.len()));
            assert_eq!(table.get_any_leading(format!("{word}\n{word:40}").as_bytes()), expected);
        }
    }
}
