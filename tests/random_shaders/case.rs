//! One shader with its expected results, and the jobs that are tried on it.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use spirv_hone::{
    MapEntry, Optimizer, OptimizerOptions, Specializer, TargetEnv, ValidatorOptions, assemble, disassemble, validate,
};

use crate::generator::{Shader, needs_legalizing, random_buffer};
use crate::interpreter::{self, Inputs, Outcome};
use crate::module::Module;
use crate::{Result, properties, reference};

const ENV: TargetEnv = TargetEnv::Vulkan1_2;

#[derive(Clone)]
pub enum Job {
    Optimize(Vec<&'static str>),
    Specialize,
    /// SPIRV-Tools validates, and then optimizes.
    Control,
}

impl Job {
    /// The jobs with one pass fewer.
    pub fn shorter(&self) -> Vec<Job> {
        let Job::Optimize(flags) = self else { return Vec::new() };
        (0..flags.len()).map(|at| Job::Optimize([&flags[..at], &flags[at + 1..]].concat())).collect()
    }
}

impl fmt::Display for Job {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Job::Optimize(flags) => out.write_str(&flags.join(" ")),
            Job::Specialize => out.write_str("specialize"),
            Job::Control => out.write_str("control"),
        }
    }
}

/// They share their specialization constants, so that one specialized module serves all.
pub fn inputs(random: &mut Rng, shader: &Shader) -> [Inputs; 3] {
    let spec_constants = [random.u32(..4), random.u32(..4), random.u32(..2)];
    [(); 3].map(|()| Inputs {
        buffers: [(); 5].map(|()| random_buffer(random)),
        overlap: shader.overlap,
        spec_constants,
    })
}

pub fn any_inputs(random: &mut Rng) -> Inputs {
    let buffers = [(); 5].map(|()| random_buffer(random));
    Inputs { buffers, overlap: false, spec_constants: [(); 3].map(|()| random.u32(..6)) }
}

/// The flags must make an illegal shader valid, and keep its results, all of which are defined.
pub fn check_legalizing(text: &str, inputs: &[Inputs], flags: &[&'static str]) -> Result<()> {
    let words = assemble(text, ENV, &Default::default())?;
    let expected: Vec<Outcome> =
        read(&words, |module| inputs.iter().map(|inputs| interpreter::run(module, inputs)).collect())?;
    assert!(expected.iter().flat_map(|outcome| &outcome.buffers).flatten().all(Option::is_some));
    let case = Case { words, has_debug_info: false, rules: ValidatorOptions::default(), inputs, expected };
    let output = case.run(&case.words, &Job::Optimize(flags.into()))?;
    validate(&output, ENV, &case.rules)?;
    read(&output, |module| case.behaves_alike(module))
}

pub struct Case<'a> {
    words: Vec<u32>,
    has_debug_info: bool,
    rules: ValidatorOptions,
    pub inputs: &'a [Inputs],
    expected: Vec<Outcome>,
}

impl<'a> Case<'a> {
    pub fn new(text: &str, inputs: &'a [Inputs]) -> Result<Case<'a>> {
        let words = assemble(text, ENV, &Default::default())?;
        let mut rules = ValidatorOptions::default();
        rules.before_hlsl_legalization = needs_legalizing(text);
        validate(&words, ENV, &rules)?;
        let expected = read(&words, |module| inputs.iter().map(|inputs| interpreter::run(module, inputs)).collect())?;
        Ok(Case {
            words,
            has_debug_info: text.contains("OpString") || text.contains("OpName"),
            rules,
            inputs,
            expected,
        })
    }

    /// Every property that the job breaks.
    pub fn faults(&self, job: &Job) -> Vec<String> {
        let checks =
            catch_unwind(AssertUnwindSafe(|| self.check(job))).unwrap_or_else(|_| Err("a panic: see above".into()));
        let checks = checks.unwrap_or_else(|error| vec![Err(error)]);
        checks.into_iter().filter_map(|check| Some(check.err()?.to_string())).collect()
    }

    fn check(&self, job: &Job) -> Result<Vec<Result<()>>> {
        let output = match self.run(&self.words, job) {
            // `--merge-return` asks for another pass to remove such code first.
            Err(error)
                if job.to_string().contains("--merge-return") && error.to_string().contains("unreachable code") =>
            {
                return Ok(Vec::new());
            }
            output => output.map_err(|error| format!("the job fails: {error}"))?,
        };
        validate(&output, ENV, &self.rules).map_err(|error| format!("the output is invalid: {error}"))?;
        if matches!(job, Job::Control) {
            // SPIRV-Tools keeps none of the other properties.
            let check = |(inputs, expected)| {
                read(&output, |module| properties::same_results(expected, &interpreter::run(module, inputs)?))
            };
            return Ok(vec![self.inputs.iter().zip(&self.expected).try_for_each(check)]);
        }
        let mut checks = read(&output, |module| {
            Ok(vec![
                self.behaves_alike(module),
                properties::names_are_unique(module),
                properties::phis_update_in_order(module),
            ])
        })?;
        if self.has_debug_info {
            checks.push(self.commutes_with_stripping(&output, job));
        }
        if let Job::Optimize(flags) = job
            && flags.len() > 1
        {
            checks.push(self.equals_one_at_a_time(flags));
        }
        if self.has_debug_info && matches!(job, Job::Specialize) {
            checks.push(self.keeps_prepared_locations(&output));
        }
        Ok(checks)
    }

    /// Preparing is `-O` with everything preserved, and a result has the ids of that.
    fn keeps_prepared_locations(&self, output: &[u32]) -> Result<()> {
        let mut options = OptimizerOptions::default();
        (options.validate, options.preserve_bindings, options.preserve_spec_constants) = (false, true, true);
        let prepared = Optimizer::new(ENV).preserve_interface(true).add_flag("-O")?.run(&self.words, &options)?;
        read(&prepared, |before| read(output, |after| properties::same_locations(before, after)))
    }

    fn behaves_alike(&self, output: &Module) -> Result<()> {
        for (inputs, expected) in self.inputs.iter().zip(&self.expected) {
            let actual = interpreter::run(output, inputs)?;
            properties::same_results(expected, &actual)?;
            if self.rules.before_hlsl_legalization {
                properties::no_volatile_access_is_lost(expected, &actual)?;
            } else {
                properties::same_volatile_accesses(expected, &actual)?;
            }
        }
        Ok(())
    }

    /// Without lines, as a list remembers those that the binary between two passes has no place for.
    fn equals_one_at_a_time(&self, flags: &[&'static str]) -> Result<()> {
        let run = |words: Vec<u32>, flags: &[&'static str]| self.run(&words, &Job::Optimize(flags.into()));
        let input = run(self.words.clone(), &["--strip-debug", "--strip-nonsemantic"])?;
        let expected = flags.chunks(1).try_fold(input.clone(), run)?;
        if run(run(input, flags)?, &["--compact-ids"])? != run(expected, &["--compact-ids"])? {
            return Err("the list differs from its passes one at a time: ids aside".into());
        }
        Ok(())
    }

    fn commutes_with_stripping(&self, output: &[u32], job: &Job) -> Result<()> {
        let strip = |words| self.run(words, &Job::Optimize(vec!["--strip-debug", "--strip-nonsemantic"]));
        let stripped_first = self.run(&strip(&self.words)?, job)?;
        read(&strip(output)?, |last| read(&stripped_first, |first| properties::same_code(last, first)))
    }

    fn run(&self, words: &[u32], job: &Job) -> Result<Vec<u32>> {
        // The input is known to be valid, and a debug build would read the module again after every pass.
        let mut options = OptimizerOptions::default();
        options.validate = false;
        match job {
            Job::Optimize(flags) => {
                let mut optimizer = Optimizer::new(ENV);
                for flag in flags {
                    optimizer.add_flag(flag)?;
                }
                Ok(optimizer.run(words, &options)?)
            }
            Job::Control => reference::optimize(words, &self.rules),
            Job::Specialize => {
                let entries = [0, 1, 2].map(|constant_id| MapEntry { constant_id, offset: 4 * constant_id, size: 4 });
                let data = self.inputs[0].spec_constants.map(u32::to_ne_bytes);
                Ok(Specializer::new(words, ENV, &options)?.specialize(&entries, data.as_flattened())?)
            }
        }
    }
}

fn read<T>(words: &[u32], then: impl FnOnce(&Module) -> Result<T>) -> Result<T> {
    then(&Module::new(words, &disassemble(words, &Default::default())?))
}
