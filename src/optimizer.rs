//! The optimizer's public face: a list of passes, and the options that it runs under.

use crate::binary::Module;
use crate::ir::{Ir, Nops};
use crate::passes::Run;
use crate::pipeline::Schedule;
use crate::pipeline::engines::Engines;
use crate::validate::{read_valid, validate};
use crate::{Error, ErrorKind, Result, TargetEnv, ValidatorOptions};

/// What holds for one [`Optimizer::run`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OptimizerOptions {
    /// Whether to validate the input first. On by default.
    pub validate: bool,
    /// The rules to validate by.
    pub validator: ValidatorOptions,
    /// A pass that would take the id bound past this fails.
    pub max_id_bound: u32,
    /// Keeps variables that have a descriptor set or a binding, used or not.
    pub preserve_bindings: bool,
    /// Keeps specialization constants that have a `SpecId`, used or not.
    pub preserve_spec_constants: bool,
    /// Validates the module after every pass.
    pub validate_after_each: bool,
}

impl Default for OptimizerOptions {
    fn default() -> OptimizerOptions {
        let validator = ValidatorOptions::default();
        OptimizerOptions {
            validate: true,
            max_id_bound: validator.limits.id_bound,
            validator,
            preserve_bindings: false,
            preserve_spec_constants: false,
            validate_after_each: false,
        }
    }
}

/// Something that happens during [`Optimizer::run_with`].
#[derive(Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A pass left something alone, and says why.
    Warning(&'a str),
    /// A pass is about to run.
    PassStarting {
        /// The pass's name.
        name: &'a str,
        /// The module as it stands.
        module: Snapshot<'a>,
    },
    /// A pass has run.
    PassFinished {
        /// The pass's name.
        name: &'a str,
        /// The module as it stands.
        module: Snapshot<'a>,
    },
    /// What `--analyze-live-input` found.
    LiveInputs {
        /// The input locations that the shader reads.
        locations: &'a [u32],
        /// The built-ins that the shader reads.
        builtins: &'a [u32],
    },
}

/// The module between two passes. It costs nothing until [`Snapshot::words`] is called.
#[derive(Clone, Copy)]
pub struct Snapshot<'a>(&'a dyn Fn() -> Vec<u32>);

impl Snapshot<'_> {
    /// The module as a binary.
    pub fn words(&self) -> Vec<u32> {
        (self.0)()
    }
}

impl std::fmt::Debug for Snapshot<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Snapshot")
    }
}

/// A list of passes. It can run any number of times, and on several threads at once.
#[derive(Clone, Debug)]
pub struct Optimizer {
    env: TargetEnv,
    schedule: Schedule,
    preserve_interface: bool,
}

impl Optimizer {
    /// An optimizer with no pass, for modules of `env`.
    pub fn new(env: TargetEnv) -> Optimizer {
        Optimizer { env, schedule: Schedule::default(), preserve_interface: false }
    }

    /// Changes the environment, and keeps the passes.
    pub fn set_target_env(&mut self, env: TargetEnv) -> &mut Optimizer {
        self.env = env;
        self
    }

    /// Whether passes added from now on keep unused variables in the interfaces of entry points.
    pub fn preserve_interface(&mut self, preserve: bool) -> &mut Optimizer {
        self.preserve_interface = preserve;
        self
    }

    /// Adds the pass or recipe that a `spirv-opt` flag names: `-O`, `--ccp`, `--scalar-replacement=50`.
    pub fn add_flag(&mut self, flag: &str) -> Result<&mut Optimizer> {
        self.schedule.add_flag(flag, self.preserve_interface)?;
        Ok(self)
    }

    /// Makes the pass at `index` the one that `flag` names.
    pub(crate) fn replace_pass(&mut self, index: usize, flag: &str) -> Result<()> {
        self.schedule.add_flag(flag, self.preserve_interface)?;
        self.schedule.steps.swap_remove(index);
        Ok(())
    }

    /// The names of the passes, in order.
    pub fn pass_names(&self) -> impl Iterator<Item = &'static str> {
        self.schedule.steps.iter().map(|step| step.name())
    }

    /// Runs the passes over a module.
    pub fn run(&self, words: &[u32], options: &OptimizerOptions) -> Result<Vec<u32>> {
        self.run_with(words, options, &mut |_| {})
    }

    /// As [`Optimizer::run`], and tells `observer` what happens.
    pub fn run_with(
        &self,
        words: &[u32],
        options: &OptimizerOptions,
        observer: &mut dyn FnMut(Event<'_>),
    ) -> Result<Vec<u32>> {
        let module =
            if options.validate { read_valid(words, self.env, &options.validator)? } else { Module::read(words)? };
        let mut ir = Ir::load(module, options.validate)?;
        let nops = if self.schedule.steps.is_empty() { Nops::Keep } else { Nops::Skip };
        let mut engines = Engines::borrow();
        for (at, step) in self.schedule.steps.iter().enumerate() {
            let (env, name, preserve_interface) = (self.env, step.name(), step.preserve_interface);
            observer(Event::PassStarting { name, module: Snapshot(&|| ir.write(nops)) });
            let input = (at == 0).then_some(words);
            let (bound, peeling_threshold, engines) = (ir.bound(), self.schedule.peeling_threshold, &mut *engines);
            step.run(
                &mut ir,
                &mut Run { env, options, preserve_interface, peeling_threshold, name, input, engines, observer },
            )?;
            check_bound(bound, ir.bound(), options.max_id_bound)?;
            observer(Event::PassFinished { name, module: Snapshot(&|| ir.write(nops)) });
            if options.validate_after_each || cfg!(debug_assertions) && options.validate {
                self.verify(&ir.write(nops), options, name)?;
            }
        }
        engines.give_back(&ir);
        let output = ir.write(nops);
        check_bound(ir.bound(), output[3], options.max_id_bound)?;
        ir.give_back();
        Ok(output)
    }

    /// Validates what a pass has left, or in a debug build at least checks its structure.
    #[cold]
    fn verify(&self, words: &[u32], options: &OptimizerOptions, pass: &str) -> Result<()> {
        let outcome = if options.validate_after_each {
            validate(words, self.env, &options.validator)
        } else {
            Module::read(words).and_then(|module| Ir::load(module, false)).map(drop)
        };
        outcome.map_err(|error| Error::new(error.kind(), format!("after {pass}: {error}")).at(error.position()))
    }
}

pub(crate) fn check_bound(before: u32, after: u32, limit: u32) -> Result<()> {
    if after > before.max(limit) {
        let message = format!("ID overflow: the id bound would be {after}, over {limit}. Run --compact-ids first.");
        return Err(Error::new(ErrorKind::Internal, message));
    }
    Ok(())
}
