//! Gives each `%name` of a text its id.

use super::literal::{parse_word, short_decimal};
use super::word_table::{Key, WordTable};
use crate::binary::{Id, IdMap};
use crate::support::spare::refill;

#[derive(Default)]
pub struct Symbols {
    /// Names that are small decimal numbers, which most are, skip the hash table.
    by_number: Vec<Id>,
    by_name: WordTable<Id>,
    /// The ids that stand for themselves, if numeric ids are preserved.
    preserved: Option<IdMap<bool>>,
    last_fresh: Id,
    highest_preserved: Id,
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

/// Without branches, so that many bytes are tested at once.
#[inline(always)]
pub const fn is_name_byte(byte: u8) -> bool {
    ((byte | 0x20).wrapping_sub(b'a') < 26) | (byte.wrapping_sub(b'0') < 10) | (byte == b'_')
}

impl Symbols {
    /// Empties it, for a text of `size` words.
    pub fn reset(&mut self, size: usize) {
        refill(&mut self.by_number, size, 0);
        self.by_name.reset(size / 6);
        (self.preserved, self.last_fresh, self.highest_preserved) = (None, 0, 0);
    }

    /// Makes every numeric name among `names`, which are all of the text's, stand for itself.
    pub fn preserve<'a>(&mut self, names: impl Iterator<Item = &'a [u8]>) {
        let preserved = self.preserved.insert(IdMap::with_dense(self.by_number.len()));
        for id in names.filter_map(number) {
            preserved.set(id, true);
        }
    }

    /// The id of the name in the first `len` bytes of `text`. `None` if it is empty or has a byte that names cannot.
    #[inline(always)]
    pub fn id(&mut self, text: &[u8], len: usize) -> Option<Id> {
        let Some(known) = short_decimal(text, len).and_then(|number| self.by_number.get_mut(number as usize)) else {
            return self.by_name(text, len);
        };
        if *known != 0 {
            return Some(*known);
        }
        if self.preserved.is_some() {
            return self.by_name(text, len);
        }
        self.last_fresh += 1;
        *known = self.last_fresh;
        Some(*known)
    }

    #[inline(never)]
    fn by_name(&mut self, text: &[u8], len: usize) -> Option<Id> {
        if self.preserved.is_some()
            && let Some(id) = number(&text[..len])
        {
            self.highest_preserved = self.highest_preserved.max(id);
            return Some(id);
        }
        let key = Key::at_start_of(text, len);
        let vacancy = match self.by_name.find(&key) {
            Ok(place) => return Some(self.by_name[place]),
            Err(vacancy) => vacancy,
        };
        if len == 0 || !key.all(is_name_byte) {
            return None;
        }
        self.last_fresh += 1;
        while self.preserved.as_ref().is_some_and(|preserved| preserved.get(self.last_fresh)) {
            self.last_fresh += 1;
        }
        self.by_name.insert(vacancy, &key, self.last_fresh);
        Some(self.last_fresh)
    }

    pub fn bound(&self) -> u32 {
        self.highest_preserved.max(self.last_fresh).saturating_add(1)
    }
}
