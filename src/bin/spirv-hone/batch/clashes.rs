//! Refuses a run in which one task's output would overwrite another's output or input, before anything is written.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

use super::Task;
use crate::message::{Message, Result};
use crate::output::paths::{folder_of, real_path};
use crate::output::{TEMPORARY, signals};
use crate::terminal::shown_path;

/// A task that only repeats another under other names, as links can make it, is dropped.
pub fn without_clashes(tasks: Vec<Task>) -> Result<Vec<Task>> {
    let (mut kept, mut real_inputs, mut outputs) = (Vec::<Task>::new(), Vec::new(), Outputs::default());
    for task in tasks {
        let Some(output) = &task.output else { continue };
        let (real_input, real_output) = (real_path(&task.input), real_path(output));
        match outputs.writer_of(&real_output) {
            Some(other) if real_inputs[other] == real_input => continue,
            Some(other) => {
                let [output, first, second] = [output, &kept[other].input, &task.input].map(|path| shown_path(path));
                let text = format!("two inputs would both be written to {output}: {first} and {second}");
                return Err(Message::error(text));
            }
            None => outputs.add(real_output, kept.len()),
        }
        real_inputs.push(real_input);
        kept.push(task);
    }
    for (reader, real_input) in real_inputs.iter().enumerate() {
        if let Some(writer) = outputs.writer_of(real_input).filter(|&writer| writer != reader) {
            let [writer, reader] = [writer, reader].map(|task| shown_path(&kept[task].input));
            return Err(Message::error(format!("the output of {writer} would overwrite the input {reader}")));
        }
    }
    Ok(kept)
}

/// Real paths, each with the index of the task that writes it, by their [`loose_spelling`].
#[derive(Default)]
struct Outputs(HashMap<String, Vec<(PathBuf, usize)>>);

impl Outputs {
    fn add(&mut self, path: PathBuf, task: usize) {
        self.0.entry(loose_spelling(&path)).or_default().push((path, task));
    }

    fn writer_of(&self, path: &Path) -> Option<usize> {
        let alike = self.0.get(&loose_spelling(path))?;
        alike.iter().find(|(other, _)| is_one_file(path, other)).map(|&(_, task)| task)
    }
}

/// The same for all names that some file system takes for one: Windows ignores case, and macOS the form of accents too.
fn loose_spelling(path: &Path) -> String {
    path.to_string_lossy().to_lowercase().to_uppercase().nfd().collect()
}

/// For two real paths of one loose spelling. Only the file system knows, as each volume or folder can have its own rule.
fn is_one_file(a: &Path, b: &Path) -> bool {
    let mut differing = a.ancestors().zip(b.ancestors()).filter(|(a, b)| a.file_name() != b.file_name());
    // Where the test cannot be written, no output can.
    differing.all(|(a, b)| has_one_name(a, b).unwrap_or(false))
}

/// Makes a file with `a`'s name, as near to `a` as folders exist, and looks for it under `b`'s.
fn has_one_name(a: &Path, b: &Path) -> io::Result<bool> {
    let folder = folder_of(a).ancestors().find(|folder| folder.is_dir()).unwrap_or(Path::new("."));
    let _postponed = signals::postpone();
    let scratch = tempfile::Builder::new().prefix(TEMPORARY).tempdir_in(folder)?;
    let [a, b] = [a, b].map(|path| scratch.path().join(path.file_name().unwrap_or_default()));
    File::create(a)?;
    b.try_exists()
}
