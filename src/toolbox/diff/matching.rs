//! Pairs the ids and the instructions of two modules.
//!
//! Ids whose place means nothing are paired by what they are, where that is unique on both sides. The code of paired
//! functions is aligned as text would be, and each pair of instructions then pairs the ids that it uses. What is left over
//! is paired in order.

use std::ops::Range;

use imara_diff::{Algorithm, Diff, Token};
use rustc_hash::FxHashMap;

use super::side::{Facts, Side, hash};
use crate::binary::{Id, IdMap, Inst};
use crate::grammar::Op;

/// What two ids must share to be paired, from the most telling to the least.
const KEYS: [fn(Facts) -> u64; 4] = [
    |facts| hash((facts.content, facts.name, facts.member_names, facts.role)),
    |facts| facts.role,
    |facts| facts.name,
    |facts| facts.content,
];

/// What to do where several ids have one key.
#[derive(Clone, Copy, PartialEq)]
enum Ties {
    Wait,
    PairInOrder,
}

/// Each array has the old module's, and then the new one's.
pub struct Matching<'a> {
    sides: [&'a Side<'a>; 2],
    /// The other side's id, or 0.
    pub partners: [IdMap<Id>; 2],
    /// The places of the instructions in functions that are aligned with each other.
    pub aligned: Vec<[usize; 2]>,
    /// Paired, and not yet aligned.
    functions: Vec<[Id; 2]>,
}

impl<'a> Matching<'a> {
    pub fn new(sides: [&'a Side<'a>; 2]) -> Matching<'a> {
        let partners = sides.map(|side| side.module.id_map());
        let mut matching = Matching { sides, partners, aligned: Vec::new(), functions: Vec::new() };
        let globals = sides.map(|side| &side.globals[..]);
        KEYS.iter().for_each(|key| matching.pair_by(globals, Ties::Wait, |side, id| key(sides[side].facts.get(id))));
        matching.align_functions();
        for key in KEYS {
            matching.pair_by(globals, Ties::PairInOrder, |side, id| key(sides[side].facts.get(id)));
            matching.align_functions();
        }
        matching
    }

    fn pair_by(&mut self, ids: [&[Id]; 2], ties: Ties, key: impl Fn(usize, Id) -> u64) {
        let (mut places, mut groups) = (FxHashMap::<(Option<Op>, u64), usize>::default(), Vec::<[Vec<Id>; 2]>::new());
        for side in 0..2 {
            // Users come first, so that they decide between equal operands.
            for &id in ids[side].iter().rev().filter(|&&id| self.partners[side].get(id) == 0) {
                if let key @ 1.. = key(side, id) {
                    let place = *places.entry((self.sides[side].op_of(id), key)).or_insert(groups.len());
                    groups.resize_with(groups.len().max(place + 1), Default::default);
                    groups[place][side].push(id);
                }
            }
        }
        if ties == Ties::Wait {
            let pairs: Vec<[Id; 2]> = groups
                .iter()
                .filter(|[old, new]| old.len() == 1 && new.len() == 1)
                .map(|[old, new]| [old[0], new[0]])
                .collect();
            pairs.iter().for_each(|&pair| _ = self.record(pair));
            return pairs.into_iter().for_each(|pair| self.pair_operands(self.definitions(pair).into_iter().collect()));
        }
        for [old, new] in &mut groups {
            old.retain(|&id| self.partners[0].get(id) == 0);
            new.retain(|&id| self.partners[1].get(id) == 0);
            for (&old, &new) in old.iter().zip(new.iter()) {
                if self.record([old, new]) {
                    self.pair_operands(self.definitions([old, new]).into_iter().collect());
                }
            }
        }
    }

    fn definitions(&self, [old, new]: [Id; 2]) -> Option<[&'a Inst; 2]> {
        Some([self.sides[0].module.def(old)?, self.sides[1].module.def(new)?])
    }

    /// Says whether the two could be paired: both are free, and have one opcode.
    fn record(&mut self, [old, new]: [Id; 2]) -> bool {
        let is_free = self.partners[0].get(old) == 0 && self.partners[1].get(new) == 0;
        let Some([def, _]) = self.definitions([old, new]).filter(|[a, b]| is_free && a.op == b.op) else {
            return false;
        };
        self.partners[0].set(old, new);
        self.partners[1].set(new, old);
        self.functions.extend((def.op == Op::Function).then_some([old, new]));
        true
    }

    /// Pairs the free loose ids that these instructions use in the same places, and then those that they use.
    fn pair_operands(&mut self, mut work: Vec<[&'a Inst; 2]>) {
        let [old, new] = self.sides;
        while let Some([a, b]) = work.pop() {
            let operands = old.module.arg_ids(a).zip(new.module.arg_ids(b)).filter(|_| a.op != Op::Phi);
            for (a, b) in operands.chain([(a.ty, b.ty)]) {
                if old.is_loose(a) && new.is_loose(b) && self.record([a, b]) {
                    work.extend(self.definitions([a, b]));
                }
            }
        }
    }

    fn align_functions(&mut self) {
        while let Some(pair) = self.functions.pop() {
            let sides = self.sides;
            let code = [0, 1].map(|side| sides[side].code(pair[side]));
            let variables: [Vec<Id>; 2] =
                code.clone().map(|code| code.filter(|inst| inst.op.is_variable()).map(|inst| inst.result).collect());
            let variables = [&variables[0][..], &variables[1][..]];
            KEYS.iter().for_each(|key| self.pair_by(variables, Ties::Wait, |side, id| key(sides[side].facts.get(id))));
            self.align(code.map(|code| code.filter(|inst| !inst.op.is_variable()).collect()));
            self.pair_by(variables, Ties::PairInOrder, |side, id| sides[side].facts.get(id).content);
        }
    }

    fn align(&mut self, code: [Vec<&'a Inst>; 2]) {
        let keys = [0, 1].map(|side| self.keys(side, &code[side]));
        let (mut gaps, mut pairs) = (vec![[0..code[0].len(), 0..code[1].len()]], Vec::<[usize; 2]>::new());
        // Each level looks at what the one before left between its pairs.
        for level in 0..3 {
            for gap in std::mem::take(&mut gaps) {
                let keys = [0, 1].map(|side| keys[side][gap[side].clone()].iter().map(|keys| keys[level]).collect());
                align_keys(keys, gap.map(|range| range.start), &mut pairs, &mut gaps);
            }
        }
        let pairs: Vec<[&Inst; 2]> = pairs.into_iter().map(|[old, new]| [code[0][old], code[1][new]]).collect();
        for &pair @ [old, new] in &pairs {
            self.record([old.result, new.result]);
            self.aligned.push([old.index as usize, new.index as usize]);
            self.pair_operands(vec![pair]);
        }
        // An instruction that has moved keeps its id, so that its users show no change.
        let moved: [FxHashMap<Id, u64>; 2] =
            [0, 1].map(|side| code[side].iter().zip(&keys[side]).map(|(inst, keys)| (inst.result, keys[0])).collect());
        let ids: [Vec<Id>; 2] = code.map(|code| code.iter().map(|inst| inst.result).filter(|&id| id != 0).collect());
        self.pair_by([&ids[0], &ids[1]], Ties::Wait, |side, id| moved[side][&id]);
    }

    /// For each instruction, hashes of its whole expression, of itself with the loose ids that it uses, and of its opcode.
    fn keys(&self, side: usize, code: &[&Inst]) -> Vec<[u64; 3]> {
        let (own, mut expressions) = (self.sides[side], FxHashMap::<Id, u64>::default());
        let loose = |id: Id| match self.partners[side].get(id) {
            _ if !own.is_loose(id) => 0,
            0 => own.facts.get(id).content,
            partner => u64::from([id, partner][side]),
        };
        let keys = |inst: &&Inst| {
            let whole = own.hash_with(inst, |id| expressions.get(&id).copied().unwrap_or_else(|| loose(id)));
            if inst.result != 0 && inst.op != Op::Function {
                expressions.insert(inst.result, whole);
            }
            [whole, own.hash_with(inst, loose), inst.op as u64]
        };
        code.iter().map(keys).collect()
    }
}

/// Adds the places of a longest common subsequence to `pairs`, and what lies between them on both sides to `gaps`.
fn align_keys(keys: [Vec<u64>; 2], starts: [usize; 2], pairs: &mut Vec<[usize; 2]>, gaps: &mut Vec<[Range<usize>; 2]>) {
    let mut numbers = FxHashMap::<u64, Token>::default();
    let mut token = |key: u64| {
        let next = Token(numbers.len() as u32);
        *numbers.entry(key).or_insert(next)
    };
    let [old, new]: [Vec<Token>; 2] = keys.map(|keys| keys.into_iter().map(&mut token).collect());
    let mut diff = Diff::default();
    diff.compute_with(Algorithm::Myers, &old, &new, numbers.len() as u32);
    let kept_old = (0..old.len()).filter(|&at| !diff.is_removed(at as u32));
    let kept_new = (0..new.len()).filter(|&at| !diff.is_added(at as u32));
    pairs.extend(kept_old.zip(kept_new).map(|(old, new)| [starts[0] + old, starts[1] + new]));
    let placed =
        |side: usize, range: Range<u32>| starts[side] + range.start as usize..starts[side] + range.end as usize;
    let hunks = diff.hunks().filter(|hunk| !hunk.before.is_empty() && !hunk.after.is_empty());
    gaps.extend(hunks.map(|hunk| [placed(0, hunk.before), placed(1, hunk.after)]));
}
