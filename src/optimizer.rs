//! The optimizer's public face: a list of passes that can run over modules.

use crate::binary::Module;
use crate::editor::{CustomPass, Editor, PassError};
use crate::ir::{Input, Ir, Nops};
use crate::passes::{Detail, Run};
use crate::pipeline::{Engines, Progress, Schedule};
use crate::validate::{read_valid, validate_leniently};
use crate::{Error, ErrorKind, Event, OptimizerOptions, Result, Snapshot, TargetEnv};

/// A list of passes. It can run any number of times, and on several threads at once.
#[derive(Clone, Debug)]
pub struct Optimizer {
    env: TargetEnv,
    schedule: Schedule,
}

impl Optimizer {
    /// An optimizer with no pass, for modules of `env`.
    pub fn new(env: TargetEnv) -> Optimizer {
        Optimizer { env, schedule: Schedule::default() }
    }

    /// Changes the environment, and keeps the passes.
    pub fn set_target_env(&mut self, env: TargetEnv) -> &mut Optimizer {
        self.env = env;
        self
    }

    /// Whether passes added from now on keep unused variables in the interfaces of entry points.
    pub fn preserve_interface(&mut self, preserve: bool) -> &mut Optimizer {
        self.schedule.preserve_interface = preserve;
        self
    }

    /// Adds the pass or recipe that a `spirv-opt` flag names: `-O`, `--ccp`, `--scalar-replacement=50`.
    /// `--skip-step=NAME` and `--max-steps=N` hold for `-O` and `-Os` wherever they stand.
    pub fn add_flag(&mut self, flag: &str) -> Result<&mut Optimizer> {
        self.schedule.add_flag(flag)?;
        Ok(self)
    }

    /// Adds a pass of your own, which changes the module through an [`Editor`]. `name` is for reports and messages.
    ///
    /// If it returns an error or panics, the run fails. What it leaves is validated, unless the options skip that.
    pub fn add_pass(
        &mut self,
        name: &'static str,
        pass: impl Fn(&mut Editor<'_>) -> Result<(), PassError> + Send + Sync + 'static,
    ) -> &mut Optimizer {
        self.add_custom(CustomPass::on_editor(name.into(), Box::new(pass)))
    }

    /// As [`Optimizer::add_pass`], for a pass that takes words and returns words.
    pub fn add_words_pass(
        &mut self,
        name: &'static str,
        pass: impl Fn(&[u32]) -> Result<Vec<u32>, PassError> + Send + Sync + 'static,
    ) -> &mut Optimizer {
        self.add_custom(CustomPass::on_words(name.into(), Box::new(pass)))
    }

    pub(crate) fn add_custom(&mut self, pass: CustomPass) -> &mut Optimizer {
        self.schedule.add_custom(pass);
        self
    }

    /// Makes the pass at `index` the one that `flag` names.
    pub(crate) fn replace_pass(&mut self, index: usize, flag: &str) -> Result<()> {
        self.schedule.add_flag(flag)?;
        self.schedule.passes.swap_remove(index);
        Ok(())
    }

    /// The names of the passes, in order.
    pub fn pass_names(&self) -> impl Iterator<Item = &'static str> {
        self.schedule.passes.iter().map(|pass| pass.static_name())
    }

    /// This one also knows the names that C has given.
    pub(crate) fn pass_name(&self, index: usize) -> Option<&str> {
        self.schedule.passes.get(index).map(|pass| pass.name())
    }

    /// Runs the passes over a module.
    pub fn run(&self, words: &[u32], options: &OptimizerOptions) -> Result<Vec<u32>> {
        self.run_in_detail(words, options, Detail::Findings, &mut |_| {})
    }

    /// As [`Optimizer::run`], and tells `observer` what happens.
    pub fn run_with(
        &self,
        words: &[u32],
        options: &OptimizerOptions,
        observer: &mut dyn FnMut(Event<'_>),
    ) -> Result<Vec<u32>> {
        self.run_in_detail(words, options, Detail::Steps, observer)
    }

    pub(crate) fn run_in_detail(
        &self,
        words: &[u32],
        options: &OptimizerOptions,
        detail: Detail,
        observer: &mut dyn FnMut(Event<'_>),
    ) -> Result<Vec<u32>> {
        let mut ir = load(words, self.env, options)?;
        let nops = if self.schedule.passes.is_empty() { Nops::Keep } else { Nops::Skip };
        if self.schedule.has_idle_limits() {
            observer(Event::Warning("--skip-step and --max-steps act on -O and -Os, and neither is among the passes"));
        }
        let (mut engines, mut progress) = (Engines::borrow(), Progress::default());
        let run = &mut Run {
            env: self.env,
            options,
            preserve_interface: false,
            peeling_threshold: self.schedule.settings.peeling_threshold,
            name: "",
            input: Some(words),
            observer,
            detail,
        };
        let (is_shown, mut ends_dense) = (detail == Detail::Steps, false);
        for (at, pass) in self.schedule.passes.iter().enumerate() {
            // A client may compact ids to stay below the limit.
            let has_room = || ir.bound() <= options.max_id_bound / 64 || at + 1 == self.schedule.passes.len();
            if self.schedule.can_defer_compaction(at) && has_room() && !is_shown && !options.validate_after_each {
                ends_dense = true;
                continue;
            }
            if is_shown {
                (run.observer)(Event::PassStarting { name: pass.name(), module: Snapshot::new(&|| ir.write(nops)) });
            }
            (run.name, run.preserve_interface) = (pass.static_name(), pass.preserve_interface);
            let bound = ir.bound();
            progress.run(&self.schedule, pass, &mut ir, run, &mut engines)?;
            run.input = None;
            check_bound(bound, ir.bound(), options.max_id_bound)?;
            if is_shown {
                (run.observer)(Event::PassFinished { name: pass.name(), module: Snapshot::new(&|| ir.write(nops)) });
            }
            if options.validate_after_each || cfg!(debug_assertions) && options.validate {
                self.verify(&ir.write(nops), options, pass.name())?;
            }
        }
        engines.give_back(&ir);
        let output = if ends_dense { ir.write_dense() } else { ir.write(nops) };
        check_bound(ir.bound(), output[3], options.max_id_bound)?;
        ir.give_back();
        Ok(output)
    }

    /// Validates what a pass has left, or in a debug build at least checks its structure.
    #[cold]
    fn verify(&self, words: &[u32], options: &OptimizerOptions, pass: &str) -> Result<()> {
        let outcome = if options.validate_after_each {
            validate_leniently(words, self.env, &options.validator)
        } else {
            Module::read(words).and_then(|module| Ir::load(module, Input::Unchecked)).map(drop)
        };
        outcome.map_err(|error| error.after(pass))
    }
}

pub(crate) fn load(words: &[u32], env: TargetEnv, options: &OptimizerOptions) -> Result<Box<Ir>> {
    match options.validate {
        true => Ir::load(read_valid(words, env, &options.validator)?, Input::Validated),
        false => Ir::read_unchecked(words),
    }
}

#[inline]
pub(crate) fn check_bound(before: u32, after: u32, limit: u32) -> Result<()> {
    if after > before.max(limit) { Err(overflow(after, limit)) } else { Ok(()) }
}

#[cold]
fn overflow(bound: u32, limit: u32) -> Error {
    let message = format!("ID overflow: the id bound would be {bound}, over {limit}. Run --compact-ids first.");
    Error::new(ErrorKind::Internal, message)
}
