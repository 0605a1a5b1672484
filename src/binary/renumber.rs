//! The same module under other ids.

use super::{Id, Module};
use crate::grammar::Kind;

impl Module<'_> {
    /// The words with each id passed through `map`, in order of appearance, and the lowest bound that holds them.
    pub fn renumbered(&self, mut map: impl FnMut(Id) -> Id) -> Vec<u32> {
        let (mut words, mut highest) = (self.words.to_vec(), 0);
        for (word, &kind) in words.iter_mut().zip(&self.kinds) {
            if kind.is_id() || kind == Kind::IdResult {
                *word = map(*word);
                highest = highest.max(*word);
            }
        }
        words[3] = highest.saturating_add(1);
        words
    }

    /// The words with ids numbered from 1, by first appearance.
    #[cold]
    pub fn with_dense_ids(&self) -> Vec<u32> {
        let (mut dense, mut count) = (self.id_map::<Id>(), 0);
        self.renumbered(|old| {
            let new = dense.get_mut(old);
            if *new == 0 {
                count += 1;
                *new = count;
            }
            *new
        })
    }
}
