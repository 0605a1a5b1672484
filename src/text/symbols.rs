//! Gives each `%name` of a text its id.

use rustc_hash::FxHashMap;

use super::literal::parse_word;
use crate::binary::{Id, IdMap};

pub struct Symbols<'a> {
    /// Names that are plain decimal numbers, which most are, skip the hash table.
    by_number: IdMap<Id>,
    by_name: FxHashMap<&'a [u8], Id>,
    /// The ids that stand for themselves, if numeric ids are preserved.
    preserved: Option<IdMap<bool>>,
    last_fresh: Id,
    highest: Id,
}

/// The value of a name that is the one decimal spelling of a number.
#[inline(always)]
pub fn decimal_name(name: &[u8]) -> Option<u32> {
    if !matches!(name, [b'1'..=b'9', ..]) || name.len() > 10 {
        return None;
    }
    let push = |value: u64, byte: &u8| byte.is_ascii_digit().then(|| value * 10 + u64::from(byte - b'0'));
    name.iter().try_fold(0, push)?.try_into().ok()
}

#[inline]
fn number(name: &[u8]) -> Option<u32> {
    if name.first() == Some(&b'0') { parse_word(name) } else { decimal_name(name) }
}

/// Each byte that a name can hold maps to itself, and any other to `_`.
pub static NAME_BYTES: [u8; 256] = {
    let (mut table, mut byte) = ([b'_'; 256], 0u8);
    while byte < 128 {
        if byte.is_ascii_alphanumeric() {
            table[byte as usize] = byte;
        }
        byte += 1;
    }
    table
};

impl<'a> Symbols<'a> {
    /// Tables are dense for ids under `size`.
    pub fn new(size: usize) -> Symbols<'a> {
        let by_name = FxHashMap::with_capacity_and_hasher(size / 6, Default::default());
        Symbols { by_number: IdMap::with_dense(size), by_name, preserved: None, last_fresh: 0, highest: 0 }
    }

    /// Makes every numeric name among `names`, which are all of the text's, stand for itself.
    pub fn preserve(&mut self, size: usize, names: impl Iterator<Item = &'a [u8]>) {
        let preserved = self.preserved.insert(IdMap::with_dense(size));
        for id in names.filter_map(number) {
            preserved.set(id, true);
        }
    }

    /// `None` if the name is empty or has a byte that names cannot.
    #[inline(always)]
    pub fn id(&mut self, name: &'a [u8]) -> Option<Id> {
        let known = match decimal_name(name) {
            Some(number) => self.by_number.get(number),
            None => self.by_name.get(name).copied().unwrap_or(0),
        };
        if known != 0 { Some(known) } else { self.first_use(name) }
    }

    fn first_use(&mut self, name: &'a [u8]) -> Option<Id> {
        let decimal = decimal_name(name);
        let id = match self.preserved.as_ref().and_then(|_| number(name)) {
            Some(id) => id,
            None if name.is_empty() || !name.iter().all(|&byte| NAME_BYTES[usize::from(byte)] == byte) => return None,
            None => {
                self.last_fresh += 1;
                while self.preserved.as_ref().is_some_and(|preserved| preserved.get(self.last_fresh)) {
                    self.last_fresh += 1;
                }
                self.last_fresh
            }
        };
        match decimal {
            Some(number) => self.by_number.set(number, id),
            None => drop(self.by_name.insert(name, id)),
        }
        self.highest = self.highest.max(id);
        Some(id)
    }

    pub fn bound(&self) -> u32 {
        self.highest.saturating_add(1)
    }
}
