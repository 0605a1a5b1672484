//! When two aggregate types match logically: they have the same shape, whatever their ids.

use rustc_hash::FxHashSet;

use super::Validator;
use crate::binary::Id;
use crate::grammar::Op;

impl Validator<'_> {
    pub fn logically_match(&self, a: Id, b: Id) -> bool {
        let mut seen = self.rare().matched.take();
        let matches = self.match_pairs(a, b, &mut seen, |_, _| true);
        // After a mismatch, some of the pairs seen are not settled.
        if matches {
            self.rare().matched.set(seen);
        }
        matches
    }

    /// As [`Self::logically_match`], where each pair of different types at any depth must also pass `test`.
    pub fn logically_match_where(&self, a: Id, b: Id, test: impl Fn(Id, Id) -> bool) -> bool {
        self.match_pairs(a, b, &mut FxHashSet::default(), test)
    }

    /// Takes the pairs in `seen` to match, and adds those that it meets.
    fn match_pairs(&self, a: Id, b: Id, seen: &mut FxHashSet<(Id, Id)>, test: impl Fn(Id, Id) -> bool) -> bool {
        let mut work = vec![(a, b)];
        while let Some((a, b)) = work.pop() {
            if a == b || !seen.insert((a, b)) {
                continue;
            }
            let (left, right) = (self.ty(a), self.ty(b));
            let same_shape = match (left.op, right.op) {
                (Op::TypeArray, Op::TypeArray) => self.def_args(a)[1] == self.def_args(b)[1],
                (Op::TypeStruct, Op::TypeStruct) => left.count == right.count,
                _ => false,
            };
            if !same_shape || !test(a, b) {
                return false;
            }
            work.extend(self.parts(left).iter().copied().zip(self.parts(right).iter().copied()));
        }
        true
    }
}
