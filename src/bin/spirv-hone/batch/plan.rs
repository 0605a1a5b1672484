//! Finds a run's inputs, and names the output of each.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::{Job, Task, clashes};
use crate::flags::Settings;
use crate::message::{Message, Result, Severity};
use crate::output::is_stream;
use crate::output::paths::regular_file;
use crate::terminal::shown_path;

pub fn one(settings: &Settings, job: &Job) -> Result<Task> {
    let output = settings.output.clone().or(job.default_output.map(PathBuf::from));
    if output.is_none() && job.writes.is_some() {
        return Err(Message::error("no output given: add '-o <file>', or '-o -' for standard output"));
    }
    Ok(Task { input: settings.inputs.first().cloned().unwrap_or("-".into()), output })
}

/// `reads` and `writes` are extensions, as in a [`Job`].
pub fn many(settings: &Settings, reads: &str, writes: Option<&str>) -> Result<Vec<Task>> {
    let can_be_folder = |path: &Path| path.is_dir() || (!path.exists() && regular_file(path).is_some());
    let destination = match (writes, &settings.output) {
        (None, _) => None,
        (Some(extension), Some(folder)) if !is_stream(folder) && can_be_folder(folder) => Some((folder, extension)),
        _ => return Err(Message::error("a folder or several inputs need a folder to write to: add '-o <folder>'")),
    };
    // A stray word, such as a value that lacks its `=`, must not turn the name of an output file into a folder.
    if let Some((folder, _)) = destination.filter(|(folder, _)| !folder.exists())
        && let Some(missing) = settings.inputs.iter().find(|input| !is_stream(input) && !input.exists())
    {
        let (missing, folder) = (shown_path(missing), shown_path(folder));
        return Err(Message::error(format!("the input {missing} does not exist, so the folder {folder} is not made")));
    }
    let real_destination = destination.and_then(|(folder, _)| folder.canonicalize().ok());
    let mut tasks = Vec::new();
    for root in &settings.inputs {
        for (input, relative) in files_under(root, reads, real_destination.as_deref()) {
            let output = destination.map(|(folder, extension)| folder.join(renamed(&relative, extension)));
            tasks.push(Task { input, output });
        }
    }
    if destination.is_some() { clashes::without_clashes(tasks) } else { Ok(tasks) }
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

/// Each file, with its path below `root`. Links are followed, and the folder `skipped` is not entered.
pub fn files_under(root: &Path, extension: &str, skipped: Option<&Path>) -> Vec<(PathBuf, PathBuf)> {
    if !root.is_dir() {
        return vec![(root.into(), root.file_name().unwrap_or_default().into())];
    }
    let warn = |path: &Path, why: &str| Message::new(Severity::Warning, format!("skipped: {why}")).print(Some(path));
    let walk = WalkDir::new(root).min_depth(1).follow_links(true).sort_by_file_name();
    let entries = walk.into_iter().filter_entry(|entry| {
        let is_skipped =
            skipped.is_some() && entry.file_type().is_dir() && entry.path().canonicalize().ok().as_deref() == skipped;
        if is_skipped && entry.path_is_symlink() {
            warn(entry.path(), "it links to the output folder");
        }
        !is_skipped
    });
    let mut paths = Vec::new();
    for entry in entries {
        match entry {
            Ok(entry) if entry.file_type().is_file() && has_extension(entry.path(), extension) => {
                paths.push(entry.into_path());
            }
            Ok(_) => {}
            Err(error) => match error.path() {
                Some(link) if error.loop_ancestor().is_some() => warn(link, "it links to a folder that holds it"),
                Some(link) if link.is_symlink() && !link.exists() && !has_extension(link, extension) => {
                    warn(link, "it is a broken link");
                }
                // What cannot be listed counts as an input, which fails with the reason.
                Some(path) => paths.push(path.into()),
                None => {
                    warn(root, &format!("a link or a folder in it cannot be entered: {error}"));
                    paths.push(root.into());
                }
            },
        }
    }
    paths.into_iter().map(|path| (path.clone(), path.strip_prefix(root).unwrap_or(&path).into())).collect()
}
