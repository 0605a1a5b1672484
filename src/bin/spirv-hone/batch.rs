//! Runs a tool's job on one input, or on many and on all cores.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use indicatif::{ProgressBar, ProgressStyle};
use walkdir::WalkDir;

use crate::flags::{self, Flag, Settings, switch, value};
use crate::input::{self, Assembly};
use crate::message::{Message, Result, Severity};
use crate::stats::Stats;
use crate::{output, summary};

pub const FLAGS: &[Flag] = &[
    value("-j, --jobs", " <n>", "How many files to work on at once. The default is one for each core.", |s, n| {
        s.jobs = Some((flags::number(n)? as usize).try_into().map_err(|_| Message::error("it must be at least 1"))?);
        Ok(())
    }),
    switch("--json", "Reports every file's outcome, and a summary, as JSON.", |s| s.json = true),
];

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
    let is_batch = settings.inputs.len() > 1 || settings.inputs.iter().any(|input| input.is_dir());
    let tasks = if is_batch { plan_batch(settings, job)? } else { vec![plan_one(settings, job)?] };
    let perform = |task: &Task| {
        let mut outcome = Outcome::default();
        let done = catch_unwind(AssertUnwindSafe(|| perform(settings, job, task, is_batch, &mut outcome)));
        let done = done.unwrap_or_else(|_| Err(Message::error("an internal fault stopped the work on this input")));
        outcome.messages.extend(done.err());
        outcome
    };
    let outcomes = if is_batch { in_parallel(settings, &tasks, perform) } else { vec![perform(&tasks[0])] };
    summary::report(settings, &tasks, &outcomes, is_batch, started.elapsed())?;
    Ok(outcomes.iter().all(Outcome::is_ok))
}

fn perform(settings: &Settings, job: &Job, task: &Task, makes_folders: bool, outcome: &mut Outcome) -> Result<()> {
    let forced_env = settings.env.filter(|_| job.forces_env);
    let assembly = Assembly { forced_env, default_env: settings.env(), options: &settings.assemble };
    let bytes = (job.convert)(&input::read_module(&task.input, &assembly)?, outcome)?;
    let Some(path) = task.output.as_ref().filter(|_| outcome.is_ok()) else { return Ok(()) };
    if let Some(folder) = path.parent().filter(|_| makes_folders) {
        let made = std::fs::create_dir_all(folder);
        made.map_err(|error| Message::error(format!("cannot make the folder {}: {error}", folder.display())))?;
    }
    output::write(path, &bytes, std::slice::from_ref(&task.input))
}

fn plan_one(settings: &Settings, job: &Job) -> Result<Task> {
    let output = settings.output.clone().or(job.default_output.map(PathBuf::from));
    if output.is_none() && job.writes.is_some() {
        return Err(Message::error("no output given: add '-o <file>', or '-o -' for standard output"));
    }
    Ok(Task { input: settings.inputs.first().cloned().unwrap_or("-".into()), output })
}

fn plan_batch(settings: &Settings, job: &Job) -> Result<Vec<Task>> {
    let destination = match (job.writes, &settings.output) {
        (None, _) => None,
        (Some(extension), Some(folder)) if !output::is_stream(folder) && !folder.is_file() => Some((folder, extension)),
        _ => return Err(Message::error("a folder or several inputs need a folder to write to: add '-o <folder>'")),
    };
    // A stray word, such as a value that lacks its `=`, must not turn the name of an output file into a folder.
    if let Some((folder, _)) = destination.filter(|(folder, _)| !folder.exists())
        && let Some(missing) = settings.inputs.iter().find(|input| !output::is_stream(input) && !input.exists())
    {
        let (missing, folder) = (missing.display(), folder.display());
        return Err(Message::error(format!("the input {missing} does not exist, so the folder {folder} is not made")));
    }
    let real_destination = destination.and_then(|(folder, _)| folder.canonicalize().ok());
    let (mut tasks, mut outputs) = (Vec::new(), HashSet::new());
    for root in &settings.inputs {
        for (input, relative) in files_under(root, job.reads, real_destination.as_deref()) {
            let output = destination.map(|(folder, extension)| folder.join(renamed(&relative, extension)));
            if let Some(output) = output.as_ref().filter(|&output| !outputs.insert(output.clone())) {
                return Err(Message::error(format!("two inputs would both be written to {}", output.display())));
            }
            tasks.push(Task { input, output });
        }
    }
    Ok(tasks)
}

/// `a.vert.spv` and `a.vert` both become `a.vert.spvasm`.
fn renamed(path: &Path, extension: &str) -> PathBuf {
    if ["spv", "spvasm"].iter().any(|known| has_extension(path, known)) {
        path.with_extension(extension)
    } else {
        path.with_added_extension(extension)
    }
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

/// Each file, with its path below `root`. What cannot be listed is kept, so that reading it reports why.
fn files_under(root: &Path, extension: &str, skipped: Option<&Path>) -> Vec<(PathBuf, PathBuf)> {
    if !root.is_dir() {
        return vec![(root.into(), root.file_name().unwrap_or_default().into())];
    }
    let entries = WalkDir::new(root).min_depth(1).sort_by_file_name().into_iter().filter_entry(|entry| {
        skipped.is_none() || !entry.file_type().is_dir() || entry.path().canonicalize().ok().as_deref() != skipped
    });
    let paths = entries.filter_map(|entry| match entry {
        Ok(entry) => Some(entry.into_path()).filter(|path| has_extension(path, extension) && is_file_or_broken(path)),
        Err(error) => Some(error.path().unwrap_or(root).into()),
    });
    paths.map(|path| (path.clone(), path.strip_prefix(root).unwrap_or(&path).into())).collect()
}

fn is_file_or_broken(path: &Path) -> bool {
    path.metadata().ok().is_none_or(|metadata| metadata.is_file())
}

/// The outcomes are in the order of the tasks.
fn in_parallel(settings: &Settings, tasks: &[Task], perform: impl Fn(&Task) -> Outcome + Sync) -> Vec<Outcome> {
    // These reports are written as the passes run, so two files' would mix.
    let is_verbose = settings.print_all || settings.time_report;
    let cores = settings.jobs.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from);
    let bar = if is_verbose { ProgressBar::hidden() } else { ProgressBar::new(tasks.len() as u64) };
    bar.set_style(ProgressStyle::with_template("{bar:40} {pos}/{len} files").expect("the template is valid"));
    let (next, outcomes) = (AtomicUsize::new(0), tasks.iter().map(|_| OnceLock::new()).collect::<Vec<_>>());
    let work = || {
        while let at = next.fetch_add(1, Ordering::Relaxed)
            && let Some(task) = tasks.get(at)
        {
            if is_verbose {
                output::log(&format!("; {}\n", task.input.display()));
            }
            outcomes[at].get_or_init(|| perform(task));
            bar.inc(1);
        }
    };
    std::thread::scope(|scope| {
        for _ in 1..if is_verbose { 1 } else { cores.min(tasks.len()) } {
            // Where the system refuses a thread, the others do its share.
            let _ = std::thread::Builder::new().spawn_scoped(scope, work);
        }
        work();
    });
    bar.finish_and_clear();
    outcomes.into_iter().filter_map(OnceLock::into_inner).collect()
}
