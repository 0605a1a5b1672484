//! The state behind `spv_optimizer_t`: an [`Optimizer`], and the client's callbacks around it.

use std::ffi::{CString, c_char};
use std::sync::{Mutex, PoisonError};

use super::boundary::c_string;
use super::diagnostic::Consumer;
use super::hone::{spv_hone_set_t, spv_hone_writer_t};
use super::host::guard;
use crate::editor::CustomPass;
use crate::passes::Detail;
use crate::{Error, ErrorKind, Event, Optimizer, OptimizerOptions, Report, Result, TargetEnv};

const ANALYZE_LIVE_INPUT: &str = "--analyze-live-input";

/// The locations and the built-ins that a stage reads.
pub(super) type LiveSets = [spv_hone_set_t; 2];

/// Whether a pass may remove unused variables from entry points' interfaces.
#[derive(Clone, Copy)]
pub(super) enum Interface {
    MayShrink,
    Preserved,
}

/// What one call of the C API adds to the list of passes.
pub(super) enum Step<'a> {
    Flag(&'a str, Interface),
    AnalyzeLiveInput(LiveSets),
    EliminateDeadOutputStores(LiveSets),
    Custom(CustomPass),
}

fn dead_stores_flag(sets: &LiveSets) -> String {
    let [locations, builtins] =
        sets.each_ref().map(|set| set.sorted().iter().map(u32::to_string).collect::<Vec<_>>().join(","));
    format!("--eliminate-dead-output-stores={locations};{builtins}")
}

/// A list of passes, and where their messages go. It can run any number of times.
pub struct spv_optimizer_t {
    env: Result<TargetEnv>,
    passes: Optimizer,
    /// Where each analysis of live inputs reports to, in order.
    analyses: Vec<Option<LiveSets>>,
    /// The passes that remove dead stores, by index. Their sets are usually filled later, so each run reads them anew.
    dead_stores: Vec<(usize, LiveSets)>,
    /// An error from a registration that had no way to return it. Every run fails with it.
    deferred: Option<Error>,
    /// The pass names that C has been given.
    names: Mutex<Vec<CString>>,
    pub(super) consumer: Consumer,
    pub(super) print_all: spv_hone_writer_t,
    pub(super) time_report: spv_hone_writer_t,
    pub(super) validate_after_each: bool,
}

impl spv_optimizer_t {
    pub(super) fn new(env: Result<TargetEnv>) -> spv_optimizer_t {
        spv_optimizer_t {
            passes: Optimizer::new(*env.as_ref().unwrap_or(&TargetEnv::Universal1_0)),
            env,
            analyses: Vec::new(),
            dead_stores: Vec::new(),
            deferred: None,
            names: Mutex::default(),
            consumer: Consumer::Plain(None),
            print_all: spv_hone_writer_t::NONE,
            time_report: spv_hone_writer_t::NONE,
            validate_after_each: false,
        }
    }

    pub(super) fn set_env(&mut self, env: Result<TargetEnv>) {
        if let Ok(env) = env {
            self.passes.set_target_env(env);
        }
        self.env = env;
    }

    pub(super) fn add(&mut self, step: Step) -> Result<()> {
        let passes = self.passes.preserve_interface(matches!(step, Step::Flag(_, Interface::Preserved)));
        match step {
            Step::Flag(flag, _) => {
                passes.add_flag(flag)?;
                self.analyses.extend((flag == ANALYZE_LIVE_INPUT).then_some(None));
            }
            Step::AnalyzeLiveInput(sets) => {
                passes.add_flag(ANALYZE_LIVE_INPUT)?;
                self.analyses.push(Some(sets));
            }
            Step::EliminateDeadOutputStores(sets) => {
                let index = passes.pass_names().count();
                passes.add_flag(&dead_stores_flag(&sets))?;
                self.dead_stores.push((index, sets));
            }
            Step::Custom(pass) => _ = passes.add_custom(pass),
        }
        Ok(())
    }

    /// For a caller that cannot return an error: the first one is kept, and fails every run.
    pub(super) fn add_or_defer<'a>(&mut self, step: impl FnOnce() -> Result<Step<'a>>) {
        if let Err(error) = guard(|| self.add(step()?)) {
            self.deferred.get_or_insert(error);
        }
    }

    /// Null past the last pass. The string lives as long as `self`.
    pub(super) fn pass_name(&self, index: usize) -> *const c_char {
        let mut names = self.names.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(name) = self.passes.pass_name(index) else { return std::ptr::null() };
        let at = names.iter().position(|known| known.as_bytes() == name.as_bytes()).unwrap_or_else(|| {
            names.push(c_string(name));
            names.len() - 1
        });
        names[at].as_ptr()
    }

    /// The passes, with the client's sets as they are now.
    #[cold]
    fn current_passes(&self) -> Result<Optimizer> {
        let mut passes = self.passes.clone();
        self.dead_stores.iter().try_for_each(|(index, sets)| passes.replace_pass(*index, &dead_stores_flag(sets)))?;
        Ok(passes)
    }

    pub(super) fn run(&self, words: &[u32], mut options: OptimizerOptions) -> Result<Vec<u32>> {
        options.validate_after_each = self.validate_after_each;
        let (mut print_all, mut time_report) = (self.print_all, self.time_report);
        let mut report = Report::new(print_all.stream(), time_report.stream());
        if let Some(error) = self.env.as_ref().err().or(self.deferred.as_ref()) {
            return Err(error.clone());
        }
        let current = if self.dead_stores.is_empty() { None } else { Some(self.current_passes()?) };
        let mut analyses = self.analyses.iter();
        let detail = if report.has_reader() { Detail::Steps } else { Detail::Findings };
        let output =
            current.as_ref().unwrap_or(&self.passes).run_in_detail(
                words,
                &options,
                detail,
                &mut |event| match event {
                    Event::Warning(message) => self.consumer.warning(message),
                    Event::LiveInputs { locations, builtins } => {
                        if let Some(Some(sets)) = analyses.next() {
                            sets[0].extend(locations);
                            sets[1].extend(builtins);
                        }
                    }
                    _ => report.observe(&event),
                },
            )?;
        report.finish(&output).map_err(|error| Error::new(ErrorKind::Internal, error.to_string()))?;
        Ok(output)
    }
}
