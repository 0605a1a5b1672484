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
#[inline]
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

pub fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

impl<'a> Symbols<'a> {
    /// Tables are dense for ids under `size`.
    pub fn new(size: usize) -> Symbols<'a> {
        let by_name = FxHashMap::with_capacity_and_hasher(size / 8, Default::default());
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
    #[inline]
    pub fn id(&mut self, name: &'a [u8]) -> Option<Id> {
        let slot = if self.preserved.is_some() {
            if let Some(id) = number(name) {
                self.highest = self.highest.max(id);
                return Some(id);
            }
            self.by_name.entry(name).or_default()
        } else if let Some(number) = decimal_name(name) {
            self.by_number.get_mut(number)
        } else {
            self.by_name.entry(name).or_default()
        };
        if *slot == 0 {
            if name.is_empty() || !name.iter().all(|&byte| is_name_byte(byte)) {
                return None;
            }
            self.last_fresh += 1;
            while self.preserved.as_ref().is_some_and(|preserved| preserved.get(self.last_fresh)) {
                self.last_fresh += 1;
            }
            *slot = self.last_fresh;
        }
        Some(*slot)
    }

    pub fn bound(&self) -> u32 {
        self.highest.max(self.last_fresh).saturating_add(1)
    }
}
