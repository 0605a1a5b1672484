//! Shrinks a module while it stays interesting, in few tests.
//!
//! For each kind of [`Cut`] it searches for the last piece that must stay, drops those after it, and goes on with those
//! before. So it spends tests on the few pieces that must stay, and not on the many that can go. What those need to be
//! valid is found without tests, and so is the smallest module that holds them, which one test may then confirm.

mod candidates;
mod cuts;
mod edits;
mod search;

use rustc_hash::FxHashMap;

use crate::ir::Inst;
use crate::{Error, ErrorKind, TargetEnv, ValidatorOptions};
use candidates::{Candidate, Cutter};
use cuts::{CUTS, Cut};
use search::Search;

/// Up to this many needed instructions, it tests after each whether they are all.
const FEW: usize = 4;

/// Says which modules are interesting, and keeps the best.
pub trait Judge {
    /// What stops the reduction.
    type Error: From<Error>;
    /// A verdict for each. They can be tested at once.
    fn test(&mut self, modules: &[Vec<u32>]) -> Result<Vec<bool>, Self::Error>;
    /// The smallest interesting module so far, starting with the input.
    fn keep(&mut self, module: &[u32]) -> Result<(), Self::Error>;
}

/// How to reduce.
pub struct ReduceOptions<'a> {
    /// Every candidate is valid here.
    pub env: TargetEnv,
    /// The same.
    pub validator: &'a ValidatorOptions,
    /// How many tests can run at once. The result does not depend on it.
    pub jobs: usize,
    /// The most candidates whose verdict is used.
    pub step_limit: Option<u32>,
    /// The id of the one function that may change.
    pub target_function: Option<u32>,
}

struct Reducer<'a, J> {
    options: &'a ReduceOptions<'a>,
    cutter: Cutter<'a>,
    judge: &'a mut J,
    best: Candidate,
    verdicts: FxHashMap<u64, bool>,
    steps: u32,
}

/// Says whether it ran to its end, rather than to the limit on steps.
pub fn reduce<J: Judge>(words: &[u32], options: &ReduceOptions, judge: &mut J) -> Result<bool, J::Error> {
    let (cutter, best) = (Cutter::new(words, options)?, Candidate::load(words.to_vec())?);
    let invalid = |message: String| Err(Error::new(ErrorKind::InvalidValue, message).into());
    if let Some(id) = options.target_function.filter(|_| cutter.target(&best.ir).is_none()) {
        return invalid(format!("%{id} is no function with a body"));
    }
    if judge.test(&[words.to_vec()])? != [true] {
        return invalid("the test fails on the input itself, so there is nothing to keep".into());
    }
    judge.keep(words)?;
    let mut reducer = Reducer { options, cutter, judge, best, verdicts: FxHashMap::default(), steps: 0 };
    if options.target_function.is_none() {
        reducer.try_stripping()?;
    }
    // At first most of the code can go. After that little can, but what was needed may no longer be.
    let mut code_stride = None;
    loop {
        let before = reducer.best.size();
        reducer.cutter.forget_needed(|_| true);
        for cut in CUTS {
            reducer.try_cut(cut, if cut == Cut::Code { code_stride } else { Some(usize::MAX) })?;
        }
        if reducer.best.size() == before {
            return Ok(!reducer.is_out_of_steps());
        }
        code_stride = Some(1);
    }
}

impl<J: Judge> Reducer<'_, J> {
    fn is_out_of_steps(&self) -> bool {
        self.options.step_limit.is_some_and(|limit| self.steps >= limit)
    }

    /// Whether the candidate is interesting. If so it may be the best. Idle cores test those that `likely_next` gives.
    fn passes(
        &mut self,
        candidate: Candidate,
        likely_next: impl FnOnce(&Self) -> Vec<Candidate>,
    ) -> Result<bool, J::Error> {
        if self.is_out_of_steps() {
            return Ok(false);
        }
        self.steps += 1;
        let fingerprint = candidate.fingerprint();
        if !self.verdicts.contains_key(&fingerprint) {
            let others = likely_next(self);
            let fingerprints: Vec<u64> = [&candidate].into_iter().chain(&others).map(Candidate::fingerprint).collect();
            let modules: Vec<Vec<u32>> =
                [candidate.words.clone()].into_iter().chain(others.into_iter().map(|other| other.words)).collect();
            self.verdicts.extend(fingerprints.into_iter().zip(self.judge.test(&modules)?));
        }
        let is_interesting = self.verdicts.get(&fingerprint) == Some(&true);
        if is_interesting && candidate.size() < self.best.size() {
            self.judge.keep(&candidate.words)?;
            self.best = candidate;
        }
        Ok(is_interesting)
    }

    fn try_one(&mut self, candidate: Option<Candidate>) -> Result<bool, J::Error> {
        candidate.map_or(Ok(false), |candidate| self.passes(candidate, |_| Vec::new()))
    }

    fn try_stripping(&mut self) -> Result<(), J::Error> {
        let stripped = self.cutter.stripped(&self.best);
        let from = stripped.as_ref().unwrap_or(&self.best);
        let swept = self.cutter.cut(from, Cut::Unused, &self.cutter.pieces(from, Cut::Unused));
        if !self.try_one(swept)? {
            self.try_one(stripped)?;
        }
        Ok(())
    }

    /// `stride` is how many pieces to try first, if not half.
    fn try_cut(&mut self, cut: Cut, mut stride: Option<usize>) -> Result<(), J::Error> {
        let mut pieces = self.cutter.pieces(&self.best, cut);
        if matches!(cut, Cut::Flatten | Cut::Shortcut | Cut::Bypass | Cut::Detach) {
            // A piece that cannot just go may still have a stand-in.
            self.cutter.forget_needed(|inst| pieces.contains(&inst));
        }
        while !self.is_out_of_steps() && self.cutter.cut_most(&self.best, cut, &mut pieces).is_some() {
            let (gone, is_tested) = self.cut_from_end(cut, &pieces, stride)?;
            pieces.truncate(pieces.len() - gone);
            let Some(stays) = pieces.pop() else { break };
            if is_tested
                && matches!(cut, Cut::Code | Cut::Global)
                && self.cutter.add_needed(&self.best.ir, stays) <= FEW
            {
                self.try_one(self.cutter.least(&self.best))?;
            }
            stride = Some(gone / 2 + 1);
        }
        if cut == Cut::Code && !self.is_out_of_steps() {
            self.try_one(self.cutter.least(&self.best))?;
        }
        Ok(())
    }

    /// Gives how many pieces went, and whether it was a test that refused one more.
    fn cut_from_end(&mut self, cut: Cut, pieces: &[Inst], stride: Option<usize>) -> Result<(usize, bool), J::Error> {
        // Every candidate is cut from this one, so a verdict that came early is good for whichever way the search goes.
        let start = self.best.clone();
        let without = |reducer: &Self, count: usize| reducer.cutter.cut(&start, cut, &pieces[pieces.len() - count..]);
        let (mut search, mut is_tested) = (Search::new(pieces.len(), stride), false);
        while let Some(count) = search.count().filter(|_| !self.is_out_of_steps()) {
            let likely_next = |reducer: &Self| {
                let counts = search.counts_ahead().take(2 * reducer.options.jobs).skip(1);
                let candidates = counts.filter_map(|count| without(reducer, count));
                let new = candidates.filter(|candidate| !reducer.verdicts.contains_key(&candidate.fingerprint()));
                new.take(reducer.options.jobs - 1).collect()
            };
            let verdict = without(self, count).map(|candidate| self.passes(candidate, likely_next)).transpose()?;
            if verdict != Some(true) {
                is_tested = verdict.is_some();
            }
            search = search.after(count, verdict == Some(true));
        }
        Ok((search.can_go, is_tested))
    }
}
