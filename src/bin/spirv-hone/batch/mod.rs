//! Runs a tool's job on one input, or on many and on all cores.

mod clashes;
pub mod plan;
mod progress;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use crate::flags::{self, Flag, Settings, switch, value};
use crate::input::{self, Assembly};
use crate::message::{Message, Result, Severity};
use crate::stats::Stats;
use crate::terminal::shown_path;
use crate::{output, summary};

pub use plan::files_under;

const JOB_COUNT: Flag =
    value("-j, --jobs", " <n>", "How many files to work on at once. The default is one for each core.", |s, n| {
        s.jobs = Some((flags::number(n)? as usize).try_into().map_err(|_| Message::error("it must be at least 1"))?);
        Ok(())
    });

pub const JOBS: &[Flag] = &[JOB_COUNT];
pub const FLAGS: &[Flag] =
    &[JOB_COUNT, switch("--json", "Reports every file's outcome, and a summary, as JSON.", |s| s.json = true)];

/// What a tool does with each module.
pub struct Job<'a> {
    /// The extension of the files to take from a folder.
    pub reads: &'a str,
    /// The extension of the files written to a folder, if the job has output.
    pub writes: Option<&'a str>,
    /// Where one input's output goes without `-o`.
    pub default_output: Option<&'a str>,
    /// Whether `--target-env` overrides the version in the header of assembly.
    pub forces_env: bool,
    pub convert: &'a Convert<'a>,
}

/// Gives the output. An error that it adds to the outcome fails the file, as one that it returns does.
type Convert<'a> = dyn Fn(&[u32], &mut Outcome) -> Result<Vec<u8>> + Sync + 'a;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    OneFile,
    /// A folder, or several inputs.
    Batch,
}

impl Scope {
    fn of(settings: &Settings) -> Scope {
        match &settings.inputs[..] {
            [] => Scope::OneFile,
            [input] if output::is_stream(input) || !input.is_dir() => Scope::OneFile,
            _ => Scope::Batch,
        }
    }
}

pub struct Task {
    pub input: PathBuf,
    pub output: Option<PathBuf>,
}

#[derive(Default)]
pub struct Outcome {
    pub messages: Vec<Message>,
    pub stats: Option<Stats>,
}

impl Outcome {
    pub fn is_ok(&self) -> bool {
        self.messages.iter().all(|message| message.severity != Severity::Error)
    }
}

/// Says whether every file succeeded.
pub fn run(settings: &Settings, job: &Job) -> Result<bool> {
    let started = Instant::now();
    let scope = Scope::of(settings);
    let is_batch = scope == Scope::Batch;
    let tasks = if is_batch { plan::many(settings, job.reads, job.writes)? } else { vec![plan::one(settings, job)?] };
    let perform = |task: &Task| {
        let mut outcome = Outcome::default();
        let done = catch_unwind(AssertUnwindSafe(|| perform(settings, job, task, scope, &mut outcome)));
        let done = done.unwrap_or_else(|_| Err(Message::error("an internal fault stopped the work on this input")));
        outcome.messages.extend(done.err());
        outcome
    };
    let outcomes = if is_batch { in_parallel(settings, &tasks, perform) } else { vec![perform(&tasks[0])] };
    summary::report(settings, &tasks, &outcomes, scope, started.elapsed())?;
    Ok(outcomes.iter().all(Outcome::is_ok))
}

fn perform(settings: &Settings, job: &Job, task: &Task, scope: Scope, outcome: &mut Outcome) -> Result<()> {
    let forced_env = settings.env.filter(|_| job.forces_env);
    let assembly = Assembly { forced_env, default_env: settings.env(), options: &settings.assemble };
    let bytes = (job.convert)(&input::read_module(&task.input, &assembly)?, outcome)?;
    let Some(path) = task.output.as_ref().filter(|_| outcome.is_ok()) else { return Ok(()) };
    if let Some(folder) = path.parent().filter(|_| scope == Scope::Batch) {
        let made = std::fs::create_dir_all(folder);
        made.map_err(|error| Message::error(format!("cannot make the folder {}: {error}", shown_path(folder))))?;
    }
    output::write(path, &bytes, std::slice::from_ref(&task.input))
}

/// The outcomes are in the order of the tasks.
fn in_parallel(settings: &Settings, tasks: &[Task], perform: impl Fn(&Task) -> Outcome + Sync) -> Vec<Outcome> {
    // These reports are written as the passes run, so two files' would mix.
    let is_verbose = settings.print_all || settings.time_report;
    let cores = settings.cores();
    let bar = (!is_verbose).then(|| progress::bar(tasks.len()));
    let (next, outcomes) = (AtomicUsize::new(0), tasks.iter().map(|_| OnceLock::new()).collect::<Vec<_>>());
    let work = || {
        while let at = next.fetch_add(1, Ordering::Relaxed)
            && let Some(task) = tasks.get(at)
        {
            if is_verbose {
                output::log(&format!("; {}\n", shown_path(&task.input)));
            }
            outcomes[at].get_or_init(|| perform(task));
            bar.iter().for_each(|bar| bar.inc(1));
        }
    };
    output::signals::watch();
    std::thread::scope(|scope| {
        for _ in 1..if is_verbose { 1 } else { cores.min(tasks.len()) } {
            // Where the system refuses a thread, the others do its share.
            let _ = std::thread::Builder::new().spawn_scoped(scope, work);
        }
        work();
    });
    bar.iter().for_each(|bar| bar.finish_and_clear());
    outcomes.into_iter().filter_map(OnceLock::into_inner).collect()
}
