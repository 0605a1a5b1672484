//! Gives each `%name` of a text its id.

use std::num::NonZeroU32;

use super::lexer::{leading_decimal, word_at};
use super::literal::parse_word;
use super::word_table::{HEAD_BYTES, Key, WordTable};
use crate::binary::{Id, IdMap};
use crate::support::spare::refill;

/// A name that has been seen, and may have no id yet.
#[derive(Clone, Copy)]
pub struct Symbol(u32);

#[derive(Default)]
pub struct Symbols {
    /// By symbol. 0 until the name is used.
    ids: Vec<Id>,
    /// A name that is a number under this, as most are, is its own symbol and skips the hash table.
    numbers: u32,
    by_name: WordTable<Symbol>,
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

#[inline(always)]
pub const fn is_name_byte(byte: u8) -> bool {
    // Without branches, so that many bytes are tested at once.
    ((byte | 0x20).wrapping_sub(b'a') < 26) | (byte.wrapping_sub(b'0') < 10) | (byte == b'_')
}

impl Symbols {
    /// Empties it, for a text of about `count` ids.
    pub fn reset(&mut self, count: usize) {
        refill(&mut self.ids, 2 * count, 0);
        self.by_name.reset(count / 4);
        (self.numbers, self.preserved, self.last_fresh, self.highest_preserved) = (2 * count as u32, None, 0, 0);
    }

    /// Makes every numeric name among `names`, which are all of the text's, stand for itself.
    pub fn preserve<'a>(&mut self, names: impl Iterator<Item = &'a [u8]>) {
        let preserved = self.preserved.insert(IdMap::with_dense(self.ids.len()));
        for id in names.filter_map(number) {
            preserved.set(id, true);
        }
    }

    /// `None` if the name is empty or has a byte that names cannot.
    #[inline(never)]
    pub fn find(&mut self, name: &[u8]) -> Option<Symbol> {
        let padded: [u8; 8] = std::array::from_fn(|at| name.get(at).copied().unwrap_or(0));
        match leading_decimal(&padded) {
            Some((number, padding)) if padding.len() + name.len() == padded.len() && number < self.numbers => {
                Some(Symbol(number))
            }
            _ => self.find_key(&Key::new(name), name),
        }
    }

    /// The name that `text` starts with, if it is a usual one, and what follows. It counts only if that is a space.
    #[inline(always)]
    pub fn find_leading<'a>(&mut self, text: &'a [u8]) -> Option<(Symbol, &'a [u8])> {
        match leading_decimal(text) {
            Some((number, rest)) if number < self.numbers => Some((Symbol(number), rest)),
            _ => self.find_leading_word(text).map(|(symbol, len)| (symbol, &text[len.get() as usize..])),
        }
    }

    /// Most names are short and have been seen.
    #[inline(never)]
    fn find_leading_word(&mut self, text: &[u8]) -> Option<(Symbol, NonZeroU32)> {
        if let Some((&symbol, len)) = self.by_name.get_leading::<16>(text) {
            return Some((symbol, NonZeroU32::new(len as u32)?));
        }
        self.find_any_leading_word(text)
    }

    #[inline(never)]
    fn find_any_leading_word(&mut self, text: &[u8]) -> Option<(Symbol, NonZeroU32)> {
        let (key, len) = Key::before_space::<HEAD_BYTES>(text)?;
        Some((self.find_key(&key, &text[..len])?, NonZeroU32::new(len as u32)?))
    }

    #[inline(always)]
    fn find_key(&mut self, key: &Key, name: &[u8]) -> Option<Symbol> {
        let vacancy = match self.by_name.find(key) {
            Ok(place) => return Some(self.by_name[place]),
            Err(vacancy) => vacancy,
        };
        if name.is_empty() || !key.all(is_name_byte) {
            return None;
        }
        let symbol = Symbol(self.ids.len() as u32);
        self.ids.push(0);
        self.by_name.insert(vacancy, key, symbol);
        Some(symbol)
    }

    /// Ids are numbered in the order of these calls. `text` starts with the name's `%`.
    #[inline(always)]
    pub fn id(&mut self, symbol: Symbol, text: &[u8]) -> Id {
        let id = &mut self.ids[symbol.0 as usize];
        if *id != 0 {
            return *id;
        }
        if self.preserved.is_some() {
            return self.id_among_preserved(symbol, text);
        }
        self.last_fresh += 1;
        *id = self.last_fresh;
        *id
    }

    #[cold]
    fn id_among_preserved(&mut self, symbol: Symbol, text: &[u8]) -> Id {
        let own = if symbol.0 < self.numbers { Some(symbol.0) } else { number(&word_at(text, 0)[1..]) };
        let id = own.unwrap_or_else(|| {
            self.last_fresh += 1;
            while self.preserved.as_ref().is_some_and(|preserved| preserved.get(self.last_fresh)) {
                self.last_fresh += 1;
            }
            self.last_fresh
        });
        (self.ids[symbol.0 as usize], self.highest_preserved) = (id, self.highest_preserved.max(id));
        id
    }

    pub fn bound(&self) -> u32 {
        self.highest_preserved.max(self.last_fresh).saturating_add(1)
    }
}
