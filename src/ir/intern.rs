//! Finding an instruction by its content: for types and constants here, and for value numbering elsewhere.

use super::{Builder, Id, Inst, Ir, Operands, Section, Type, Value};
use crate::grammar::Op;
use crate::support::spare::refill;

/// A hash set of instructions by opcode, type and operands. It compares with the module as it is now, so an entry
/// that has been changed or removed just never matches.
#[derive(Clone, Debug, Default)]
pub struct InstSet {
    /// Open addressing over a power of two, at most half full.
    entries: Vec<(u32, Inst)>,
    len: usize,
    /// Holds the entries while the table grows.
    moving: Vec<(u32, Inst)>,
}

impl InstSet {
    /// Empties the set, and makes room for about `expected` entries.
    pub fn reset(&mut self, expected: usize) {
        refill(&mut self.entries, (2 * expected + 16).next_power_of_two(), (0, Inst::NONE));
        self.len = 0;
    }

    #[inline]
    pub fn hash(op: Op, ty: Option<Type>, words: &[u32]) -> u32 {
        let mix = |hash: u64, word: u32| (hash.rotate_left(23) ^ u64::from(word)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        (words.iter().fold(mix((op as u64) << 12, ty.map_or(0, |ty| ty.0)), |hash, &word| mix(hash, word)) >> 32) as u32
    }

    /// The entry with this hash that passes `matches`, which can be overwritten.
    #[inline]
    pub fn find(&mut self, hash: u32, mut matches: impl FnMut(Inst) -> bool) -> Option<&mut Inst> {
        let mask = self.entries.len().checked_sub(1)?;
        let mut at = hash as usize & mask;
        while self.entries[at].1 != Inst::NONE {
            if self.entries[at].0 == hash && matches(self.entries[at].1) {
                return Some(&mut self.entries[at].1);
            }
            at = (at + 1) & mask;
        }
        None
    }

    #[inline]
    pub fn insert(&mut self, hash: u32, inst: Inst) {
        if 2 * self.len >= self.entries.len() {
            self.grow();
        }
        self.place(hash, inst);
    }

    #[cold]
    fn grow(&mut self) {
        let mut moving = std::mem::take(&mut self.moving);
        moving.extend(self.entries.iter().filter(|entry| entry.1 != Inst::NONE));
        self.reset(self.entries.len());
        moving.drain(..).for_each(|(hash, inst)| self.place(hash, inst));
        self.moving = moving;
    }

    #[inline]
    fn place(&mut self, hash: u32, inst: Inst) {
        let mask = self.entries.len() - 1;
        let mut at = hash as usize & mask;
        while self.entries[at].1 != Inst::NONE {
            at = (at + 1) & mask;
        }
        self.entries[at] = (hash, inst);
        self.len += 1;
    }
}

impl Ir {
    #[inline]
    pub fn has_content(&self, inst: Inst, op: Op, ty: Option<Type>, words: &[u32]) -> bool {
        let (data, stored) = (&self[inst], self.words(inst));
        data.op == op && data.ty == ty.map_or(0, |ty| ty.0) && stored.len() == words.len() && stored.iter().eq(words)
    }

    /// The first type, constant or `OpUndef` with this content and no decoration, if the module has one.
    pub fn find_interned(&mut self, op: Op, ty: Option<Type>, words: &[u32]) -> Option<Id> {
        let mut set = self.interned.take().unwrap_or_else(|| self.index_globals());
        let found = self.lookup(&mut set, InstSet::hash(op, ty, words), op, ty, words);
        self.interned = Some(set);
        found
    }

    /// The first constant or `OpUndef` with this content and no decoration, made if it is missing. A specialization
    /// constant has its own identity, so the [`Builder`] makes it.
    #[inline]
    pub fn intern(&mut self, op: Op, ty: Type, operands: impl Operands) -> Value {
        let start = self.pool.len();
        operands.write(&mut self.pool);
        Value(self.intern_from(op, Some(ty), start).0)
    }

    /// As [`Ir::intern`], for a type. One that will be decorated comes from [`Builder::new_type`].
    #[inline]
    pub fn intern_type(&mut self, op: Op, operands: impl Operands) -> Type {
        let start = self.pool.len();
        operands.write(&mut self.pool);
        Type(self.intern_from(op, None, start).0)
    }

    /// The operands are the end of the pool, from `start` on.
    #[inline(never)]
    fn intern_from(&mut self, op: Op, ty: Option<Type>, start: usize) -> Id {
        let mut set = self.interned.take().unwrap_or_else(|| self.index_globals());
        let hash = InstSet::hash(op, ty, &self.pool[start..]);
        let id = match self.lookup(&mut set, hash, op, ty, &self.pool[start..]) {
            Some(id) => {
                self.pool.truncate(start);
                id
            }
            None => {
                let inst = Builder::in_section(Section::Globals).finish(self, op, ty, start);
                if is_shared(op) {
                    set.insert(hash, inst);
                }
                self[inst].id()
            }
        };
        self.interned = Some(set);
        id
    }

    #[inline]
    fn lookup(&self, set: &mut InstSet, hash: u32, op: Op, ty: Option<Type>, words: &[u32]) -> Option<Id> {
        let matches = |inst: Inst| self.has_content(inst, op, ty, words) && self.result_marks(inst).is_empty();
        set.find(hash, matches).map(|inst| self[*inst].id())
    }

    fn empty_index(&mut self) -> InstSet {
        let mut set = self.interned.take().unwrap_or_else(|| std::mem::take(&mut self.unused.interned));
        set.reset(self.ids.len().min(self.insts.len()).min(512) / 2);
        set
    }

    fn index_globals(&mut self) -> InstSet {
        let mut set = self.empty_index();
        self.section(Section::Globals).for_each(|inst| self.index_global(&mut set, inst));
        set
    }

    #[inline]
    fn index_global(&self, set: &mut InstSet, inst: Inst) {
        let (op, ty, words) = (self[inst].op, self[inst].ty(), self.words(inst));
        if is_shared(op) && self.result_marks(inst).is_empty() {
            let hash = InstSet::hash(op, ty, words);
            if self.lookup(set, hash, op, ty, words).is_none() {
                set.insert(hash, inst);
            }
        }
    }

    pub(super) fn reintern(&mut self, inst: Inst) {
        if let Some(mut set) = self.interned.take() {
            self.index_global(&mut set, inst);
            self.interned = Some(set);
        }
    }

    /// Replaces each constant and `OpUndef` by the first that is the same, so that equal values have equal ids.
    /// Types that this makes the same, such as cooperative matrices, merge too.
    pub fn unify_constants(&mut self) {
        if self.pending.aliases || self.may_repeat_global() {
            self.merge_repeats();
        }
    }

    /// False if no two globals that could merge are the same. This is quick, and leaves the index to be built by the first pass that needs it.
    #[inline]
    fn may_repeat_global(&self) -> bool {
        const BITS: usize = 1 << 13;
        let (mut seen, mut repeats) = ([0u64; BITS / 64], false);
        for inst in self.section(Section::Globals).filter(|&inst| !self[inst].op.is_variable()) {
            let (op, words) = (self[inst].op, self.words(inst));
            if !matches!(op, Op::TypePointer | Op::TypeStruct | Op::TypeArray) {
                let bit = InstSet::hash(op, self[inst].ty(), words) as usize % BITS;
                repeats |= seen[bit / 64] >> (bit % 64) & 1 != 0;
                seen[bit / 64] |= 1 << (bit % 64);
            }
        }
        repeats
    }

    #[inline(never)]
    fn merge_repeats(&mut self) {
        let mut cursor = self.section_cursor(Section::Globals);
        let (mut set, mut has_merged_types) = (self.empty_index(), false);
        while let Some(inst) = cursor.next(self) {
            self.resolve_operands(inst);
            let (op, ty, id, words) = (self[inst].op, self[inst].ty(), Id(self[inst].result), self.words(inst));
            if is_shared(op) && self.marks(id).is_empty() {
                let hash = InstSet::hash(op, ty, words);
                match self.lookup(&mut set, hash, op, ty, words) {
                    None => set.insert(hash, inst),
                    Some(first) if !op.is_type() && !self.is_continued(inst) => self.replace(id, first),
                    Some(first) if must_be_unique(op) => {
                        self.replace(id, first);
                        has_merged_types = true;
                    }
                    Some(_) => {}
                }
            }
        }
        self.interned = Some(set);
        if has_merged_types {
            self.resolve_types();
        }
    }

    /// Whether more of the instruction's operands follow in `Op…ContinuedINTEL`.
    pub fn is_continued(&self, inst: Inst) -> bool {
        use Op::*;
        matches!(
            self[self.next(inst)].op,
            TypeStructContinuedINTEL
                | ConstantCompositeContinuedINTEL
                | SpecConstantCompositeContinuedINTEL
                | CompositeConstructContinuedINTEL
        )
    }
}

/// Whether two globals with this opcode and the same operands mean the same.
#[inline]
fn is_shared(op: Op) -> bool {
    op.is_type() || op == Op::Undef || op.is_constant() && !op.is_spec_constant()
}

/// Whether a module may not declare the same type twice.
pub fn must_be_unique(op: Op) -> bool {
    use Op::*;
    op.is_type()
        && !matches!(
            op,
            TypeStruct | TypeArray | TypeRuntimeArray | TypeNodePayloadArrayAMDX | TypePointer | TypeUntypedPointerKHR
        )
}
