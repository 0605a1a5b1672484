//! Finds how many pieces, counted from the end of a list, can go together.

use std::collections::VecDeque;

/// How much longer each stride is than the one before.
const GROWTH: usize = 4;

/// It takes growing strides until one fails, and then bisects.
#[derive(Clone, Copy)]
pub struct Search {
    pub can_go: usize,
    /// One more than the length of the list, until a count has failed.
    too_many: usize,
    stride: Option<usize>,
}

impl Search {
    pub fn new(len: usize, stride: Option<usize>) -> Search {
        Search { can_go: 0, too_many: len + 1, stride }
    }

    /// The count to try. `None` once `can_go` is the answer.
    pub fn count(self) -> Option<usize> {
        let open = self.too_many - self.can_go;
        (open > 1).then(|| self.can_go + self.stride.unwrap_or(open / 2).min(open - 1))
    }

    pub fn after(self, count: usize, passed: bool) -> Search {
        match passed {
            true => Search { can_go: count, stride: self.stride.map(|stride| stride.saturating_mul(GROWTH)), ..self },
            false => Search { too_many: count, stride: None, ..self },
        }
    }

    /// Every count that it may come to try, the soonest first.
    pub fn counts_ahead(self) -> impl Iterator<Item = usize> {
        let mut searches = VecDeque::from([self]);
        std::iter::from_fn(move || {
            let search = searches.pop_front()?;
            let count = search.count()?;
            let outcomes = [false, true].map(|passed| search.after(count, passed));
            searches.extend(outcomes.into_iter().filter(|next| next.count().is_some()));
            Some(count)
        })
    }
}
