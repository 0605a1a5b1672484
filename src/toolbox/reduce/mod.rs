//! Shrinks a module while it stays interesting, in few tests.
//!
//! For each kind of [`Cut`] it tries all pieces at once, and halves any range that fails. So it spends tests on the few
//! pieces that must stay, and not on the many that can go. Only a valid and smaller module that is new is ever tested.

mod cuts;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::analysis::size::code_size;
use crate::binary::Module;
use crate::grammar::Op;
use crate::ir::{Func, Id, Input, Inst, Ir, Nops, Operand};
use crate::validate::validate_leniently;
use crate::{Error, ErrorKind, Optimizer, OptimizerOptions, TargetEnv, ValidatorOptions, validate};
use cuts::{CUTS, Cut, sweep};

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

struct Candidate {
    ir: Box<Ir>,
    words: Vec<u32>,
}

impl Candidate {
    /// Every accepted candidate lowers it, so the search ends.
    fn size(&self) -> (usize, usize) {
        (code_size(&self.ir), self.words.len())
    }

    fn fingerprint(&self) -> u64 {
        let dense = Module::read(&self.words).map(|module| module.with_dense_ids()).unwrap_or_default();
        BuildHasherDefault::<DefaultHasher>::default().hash_one(dense)
    }
}

/// Pieces to try together.
#[derive(Clone)]
struct Attempt {
    pieces: Range<usize>,
    /// Whether it is the first half of a range that failed. If it succeeds, the second half is to blame.
    is_first_half: bool,
    is_known_to_fail: bool,
}

struct Reducer<'a, J> {
    options: &'a ReduceOptions<'a>,
    /// The strictest validation that the input passes.
    rules: fn(&[u32], TargetEnv, &ValidatorOptions) -> crate::Result<()>,
    judge: &'a mut J,
    best: Candidate,
    verdicts: FxHashMap<u64, bool>,
    steps: u32,
    /// Whether the test can do without what is unused, which then goes with every cut.
    sweeps: bool,
}

/// Says whether it ran to its end, rather than to the limit on steps.
pub fn reduce<J: Judge>(words: &[u32], options: &ReduceOptions, judge: &mut J) -> Result<bool, J::Error> {
    validate_leniently(words, options.env, options.validator)?;
    let rules = if validate(words, options.env, options.validator).is_ok() { validate } else { validate_leniently };
    let best = load(words.to_vec())?;
    let mut reducer = Reducer { options, rules, judge, best, verdicts: FxHashMap::default(), steps: 0, sweeps: false };
    let invalid = |message: String| Err(Error::new(ErrorKind::InvalidValue, message).into());
    if let Some(id) = options.target_function.filter(|_| reducer.target().is_none()) {
        return invalid(format!("%{id} is no function with a body"));
    }
    if reducer.judge.test(&[words.to_vec()])? != [true] {
        return invalid("the test fails on the input itself, so there is nothing to keep".into());
    }
    reducer.judge.keep(words)?;
    if options.target_function.is_none() {
        reducer.try_flags(&["--strip-nonsemantic", "--strip-debug", "--flatten-decorations"])?;
    }
    loop {
        let before = reducer.best.size();
        if !reducer.sweeps && options.target_function.is_none() {
            reducer.try_sweeping()?;
        }
        CUTS.iter().try_for_each(|&cut| reducer.try_cut(cut))?;
        if reducer.best.size() == before {
            return Ok(!reducer.is_out_of_steps());
        }
    }
}

/// Unchecked, as a cut may leave nonsense behind.
fn load(words: Vec<u32>) -> crate::Result<Candidate> {
    let ir = Ir::load(Module::read(&words)?, Input::Unchecked)?;
    Ok(Candidate { ir, words })
}

/// Takes the next attempt for failed, and puts its halves in its place.
fn split(attempts: &mut Vec<Attempt>) {
    let Some(Attempt { pieces, .. }) = attempts.pop().filter(|attempt| attempt.pieces.len() > 1) else { return };
    // Later code uses earlier code, so the later half is the likelier to go.
    let middle = pieces.start + pieces.len() / 2;
    attempts.push(Attempt { pieces: pieces.start..middle, is_first_half: false, is_known_to_fail: false });
    attempts.push(Attempt { pieces: middle..pieces.end, is_first_half: true, is_known_to_fail: false });
}

impl<J: Judge> Reducer<'_, J> {
    fn target(&self) -> Option<Func> {
        let ir = &self.best.ir;
        ir.function(Id::from_word(self.options.target_function.filter(|&id| id < ir.bound())?))
            .filter(|&func| ir.has_body(func))
    }

    fn is_out_of_steps(&self) -> bool {
        self.options.step_limit.is_some_and(|limit| self.steps >= limit)
    }

    fn is_worth_a_test(&self, candidate: &Candidate) -> bool {
        candidate.size() < self.best.size()
            && (self.rules)(&candidate.words, self.options.env, self.options.validator).is_ok()
    }

    fn edited(&self, edit: impl FnOnce(&mut Ir) -> crate::Result<()>) -> Option<Candidate> {
        let mut ir = self.best.ir.copy();
        edit(&mut ir).ok()?;
        Some(Candidate { words: ir.write(Nops::Skip), ir }).filter(|candidate| self.is_worth_a_test(candidate))
    }

    fn cut(&self, cut: Cut, pieces: &[Inst]) -> Option<Candidate> {
        self.edited(|ir| {
            cut.apply(ir, pieces)?;
            if self.sweeps { sweep(ir) } else { Ok(()) }
        })
    }

    /// Makes the candidate the best if it is interesting. Idle cores test those that `likely_next` gives.
    fn accepts(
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
        if is_interesting {
            self.judge.keep(&candidate.words)?;
            self.best = candidate;
        }
        Ok(is_interesting)
    }

    fn try_flags(&mut self, flags: &[&str]) -> Result<(), J::Error> {
        let mut optimizer = Optimizer::new(self.options.env);
        flags.iter().try_for_each(|flag| optimizer.add_flag(flag).map(drop))?;
        let words = optimizer.run(&self.best.words, &OptimizerOptions { validate: false, ..Default::default() });
        if let Some(candidate) = words.and_then(load).ok().filter(|candidate| self.is_worth_a_test(candidate)) {
            self.accepts(candidate, |_| Vec::new())?;
        }
        Ok(())
    }

    fn try_sweeping(&mut self) -> Result<(), J::Error> {
        self.sweeps = self.edited(sweep).map_or(Ok(true), |swept| self.accepts(swept, |_| Vec::new()))?;
        Ok(())
    }

    fn try_cut(&mut self, cut: Cut) -> Result<(), J::Error> {
        let target = self.target();
        let mut pieces = cut.pieces(&mut self.best.ir, target);
        if cut == Cut::Global {
            // Most of these are needed for validity, and would split every range that they are in.
            pieces.retain(|&piece| self.best.ir[piece].op != Op::Nop && self.cut(cut, &[piece]).is_some());
        }
        let mut attempts = vec![Attempt { pieces: 0..pieces.len(), is_first_half: false, is_known_to_fail: false }];
        while let Some(attempt) = attempts.last().cloned().filter(|_| !self.is_out_of_steps()) {
            let range = &pieces[attempt.pieces];
            if range.iter().all(|&piece| self.best.ir[piece].op == Op::Nop) {
                attempts.pop();
                continue;
            }
            let candidate = if attempt.is_known_to_fail { None } else { self.cut(cut, range) };
            let likely_next = |reducer: &Self| reducer.after_failures(cut, &pieces, attempts.clone());
            if candidate.map_or(Ok(false), |candidate| self.accepts(candidate, likely_next))? {
                attempts.pop();
                attempts.last_mut().into_iter().for_each(|rest| rest.is_known_to_fail |= attempt.is_first_half);
            } else {
                split(&mut attempts);
            }
        }
        Ok(())
    }

    /// The candidates that come next if every test fails, one for each idle core.
    fn after_failures(&self, cut: Cut, pieces: &[Inst], mut attempts: Vec<Attempt>) -> Vec<Candidate> {
        let next = || {
            split(&mut attempts);
            attempts.last().cloned()
        };
        let attempts = std::iter::from_fn(next).take(4 * self.options.jobs).filter(|attempt| !attempt.is_known_to_fail);
        let candidates = attempts.filter_map(|attempt| self.cut(cut, &pieces[attempt.pieces]));
        candidates
            .filter(|candidate| !self.verdicts.contains_key(&candidate.fingerprint()))
            .take(self.options.jobs - 1)
            .collect()
    }
}
