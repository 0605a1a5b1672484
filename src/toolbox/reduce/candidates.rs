//! Makes the modules that are worth a test: valid, smaller, and with all that earlier tests have shown to be needed.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::ReduceOptions;
use super::cuts::{CUTS, Cut};
use crate::analysis::calls::CallGraph;
use crate::binary::Module;
use crate::grammar::Op;
use crate::ir::{Func, Id, Input, Inst, Ir, Nops, Operand};
use crate::validate::validate_leniently;
use crate::{Optimizer, OptimizerOptions, Result, TargetEnv, ValidatorOptions, validate};

pub struct Candidate {
    pub ir: Box<Ir>,
    pub words: Vec<u32>,
}

impl Clone for Candidate {
    fn clone(&self) -> Candidate {
        Candidate { ir: self.ir.copy(), words: self.words.clone() }
    }
}

impl Candidate {
    /// Unchecked, as a cut may leave nonsense behind.
    pub fn load(words: Vec<u32>) -> Result<Candidate> {
        let ir = Ir::load(Module::read(&words)?, Input::Unchecked)?;
        Ok(Candidate { ir, words })
    }

    /// Every accepted candidate lowers it, so the search ends. A variable counts the same in a function and outside.
    pub fn size(&self) -> (usize, usize) {
        let ir = &self.ir;
        let code = ir.functions().flat_map(|func| ir.function_insts(func));
        (code.filter(|&inst| !ir[inst].op.is_variable()).count(), self.words.len())
    }

    pub fn fingerprint(&self) -> u64 {
        let dense = Module::read(&self.words).map(|module| module.with_dense_ids()).unwrap_or_default();
        BuildHasherDefault::<DefaultHasher>::default().hash_one(dense)
    }
}

/// An instruction without which a test has failed.
struct Needed {
    inst: Inst,
    op: Op,
    /// If an entry point called its function, the calls are taken to be needed too.
    is_called: bool,
}

pub struct Cutter<'a> {
    options: &'a ReduceOptions<'a>,
    /// The strictest validation that the input passes.
    rules: fn(&[u32], TargetEnv, &ValidatorOptions) -> Result<()>,
    needed: Vec<Needed>,
}

impl<'a> Cutter<'a> {
    pub fn new(input: &[u32], options: &'a ReduceOptions<'a>) -> Result<Cutter<'a>> {
        validate_leniently(input, options.env, options.validator)?;
        let rules = if validate(input, options.env, options.validator).is_ok() { validate } else { validate_leniently };
        Ok(Cutter { options, rules, needed: Vec::new() })
    }

    pub fn target(&self, ir: &Ir) -> Option<Func> {
        ir.function(Id::from_word(self.options.target_function.filter(|&id| id < ir.bound())?))
            .filter(|&func| ir.has_body(func))
    }

    /// Gives how many are needed now.
    pub fn add_needed(&mut self, ir: &Ir, inst: Inst) -> usize {
        let is_called = ir.function_of(inst).is_some_and(|func| CallGraph::new(ir).live().contains(&func));
        self.needed.push(Needed { inst, op: ir[inst].op, is_called });
        self.needed.len()
    }

    pub fn forget_needed(&mut self, is_in_doubt: impl Fn(Inst) -> bool) {
        self.needed.retain(|needed| !is_in_doubt(needed.inst));
    }

    fn has_needed(&self, ir: &Ir) -> bool {
        let live = CallGraph::new(ir).live();
        self.needed.iter().all(|&Needed { inst, op, is_called }| {
            ir[inst].op == op && (!is_called || ir.function_of(inst).is_some_and(|func| live.contains(&func)))
        })
    }

    fn is_worth_a_test(&self, candidate: &Candidate, from: &Candidate) -> bool {
        candidate.size() < from.size()
            && self.has_needed(&candidate.ir)
            && (self.rules)(&candidate.words, self.options.env, self.options.validator).is_ok()
    }

    /// Without debug information and decoration groups. Its instructions have new handles.
    pub fn stripped(&self, from: &Candidate) -> Option<Candidate> {
        let mut optimizer = Optimizer::new(self.options.env);
        for flag in ["--strip-nonsemantic", "--strip-debug", "--flatten-decorations"] {
            optimizer.add_flag(flag).ok()?;
        }
        let words = optimizer.run(&from.words, &OptimizerOptions { validate: false, ..Default::default() });
        words.and_then(Candidate::load).ok().filter(|candidate| self.is_worth_a_test(candidate, from))
    }

    pub fn pieces(&self, from: &Candidate, cut: Cut) -> Vec<Inst> {
        cut.pieces(&mut from.ir.copy(), self.target(&from.ir))
    }

    pub fn cut(&self, from: &Candidate, cut: Cut, pieces: &[Inst]) -> Option<Candidate> {
        let mut ir = from.ir.copy();
        cut.apply(&mut ir, pieces, self.target(&from.ir)).ok()?;
        Some(Candidate { words: ir.write(Nops::Skip), ir }).filter(|candidate| self.is_worth_a_test(candidate, from))
    }

    /// Cuts all the pieces that it can, and drops the others from the list.
    pub fn cut_most(&self, from: &Candidate, cut: Cut, pieces: &mut Vec<Inst>) -> Option<Candidate> {
        let all = std::mem::take(pieces);
        let (mut ranges, mut result) = (vec![&all[..]], None);
        while let Some(range) = ranges.pop() {
            let now = result.as_ref().unwrap_or(from);
            if range.iter().all(|&piece| now.ir[piece].op == Op::Nop) {
                continue;
            }
            if let Some(smaller) = self.cut(now, cut, range) {
                pieces.extend(range.iter().rev().filter(|&&piece| now.ir[piece].op != Op::Nop));
                result = Some(smaller);
            } else if range.len() > 1 {
                ranges.extend(<[_; 2]>::from(range.split_at(range.len() / 2)));
            }
        }
        pieces.reverse();
        result
    }

    /// What is left if the test needs no more than it is known to.
    pub fn least(&self, from: &Candidate) -> Option<Candidate> {
        let (mut result, mut idle_cuts) = (None, 0);
        for &cut in CUTS.iter().cycle() {
            let now = result.as_ref().unwrap_or(from);
            match self.cut_most(now, cut, &mut self.pieces(now, cut)) {
                Some(smaller) => (result, idle_cuts) = (Some(smaller), 0),
                None if idle_cuts + 1 == CUTS.len() => break,
                None => idle_cuts += 1,
            }
        }
        result
    }
}
