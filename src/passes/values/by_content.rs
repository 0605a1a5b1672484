//! The instructions that value numbering has passed, found by their content.

use crate::ir::{Cfg, Id, Inst, InstSet, Ir, Operand};
use crate::support::tables::{Packed, SideTable};

/// Most instructions are the first to use their highest operand, and are kept at that id. This spares a large function
/// the cache misses of a hash table.
#[derive(Default)]
pub struct ByContent {
    /// A hash and a [`Packed`] instruction, which take less room than an `Option` of them.
    by_operand: SideTable<Id, (u32, u32)>,
    /// Those whose place in `by_operand` was taken.
    others: InstSet,
    /// The bound when the walk began. Higher words are passed over, as a literal may be any number.
    limit: u32,
}

/// Where instructions with some content are kept.
#[derive(Clone, Copy)]
pub struct Bucket {
    operand: Id,
    hash: u32,
}

impl ByContent {
    pub fn reset(&mut self, ir: &Ir, cfg: &Cfg) {
        self.by_operand.clear();
        self.others.reset(16 + cfg.len());
        self.limit = ir.bound();
    }

    #[inline]
    pub fn bucket(&self, words: &[u32], hash: u32) -> Bucket {
        let highest =
            words.iter().fold(0, |highest, &word| if word < self.limit { highest.max(word) } else { highest });
        Bucket { operand: Id::from_word(highest), hash }
    }

    /// The hash and the instruction that are kept at the bucket's operand.
    #[inline]
    fn first(&self, bucket: Bucket) -> Option<(u32, Inst)> {
        let (hash, packed) = self.by_operand.get(bucket.operand);
        (packed != 0).then(|| (hash, Inst::unpack(packed)))
    }

    #[inline]
    pub fn find(&mut self, bucket: Bucket, matches: impl Fn(Inst) -> bool) -> Option<Inst> {
        let (hash, first) = self.first(bucket)?;
        if hash == bucket.hash && matches(first) {
            Some(first)
        } else {
            self.others.find(bucket.hash, matches).copied()
        }
    }

    #[inline]
    pub fn insert(&mut self, bucket: Bucket, inst: Inst) {
        match self.first(bucket) {
            None => self.by_operand.set(bucket.operand, (bucket.hash, inst.pack())),
            Some(_) => self.others.insert(bucket.hash, inst),
        }
    }

    /// Puts `new` in the place of `old`, which [`ByContent::find`] gave.
    pub fn replace(&mut self, bucket: Bucket, old: Inst, new: Inst) {
        if self.first(bucket) == Some((bucket.hash, old)) {
            self.by_operand.set(bucket.operand, (bucket.hash, new.pack()));
        } else if let Some(entry) = self.others.find(bucket.hash, |other| other == old) {
            *entry = new;
        }
    }
}
