//! `spirv-hone pipeline`.

use std::path::{Path, PathBuf};
use std::{fs, io};

use spirv_hone::{PipelineOptions, PipelineStage, optimize_pipeline};

use super::{Tool, validate};
use crate::batch::{self, Task};
use crate::flags::{Flag, OUTPUT, Settings, switch};
use crate::input::{Assembly, read_module};
use crate::message::{Listing, Message, Result};
use crate::output::{self, module_bytes, paths, signals};
use crate::terminal::shown_path;

pub const TOOL: Tool = Tool {
    name: "pipeline",
    about: "Optimizes the stages of one graphics pipeline together.",
    usage: "[options] <stage>... -o <folder>",
    details: "Takes all the stages, in any order. Each gets -O, and loses what the next one does not need. Each is \
              written to the folder under its own name, and the results fit only each other.",
    flags: &[OUTPUT, FLAGS, validate::RULES],
    takes_passes: false,
    joins_inputs: true,
    run,
};

const FLAGS: &[Flag] = &[
    switch("--pack-varyings", "Also moves the varyings that are left into fewer locations.", |s| {
        s.pack_varyings = true
    }),
    switch("--skip-validation", "Trusts that the inputs are valid.", |s| s.optimize.validate = false),
    switch("--validate-after-all", "Validates each stage whenever it has changed.", |s| {
        s.optimize.validate_after_each = true
    }),
];

fn run(settings: &Settings) -> Result<bool> {
    if settings.inputs.iter().any(|input| output::is_stream(input)) {
        return Err(Message::error("a stage must be a file, as its output takes its name"));
    }
    let tasks = batch::plan::many(settings, "spv", Some("spv"))?;
    let assembly = Assembly { forced_env: None, default_env: settings.env(), options: &settings.assemble };
    let read = |path: &Path| read_module(path, &assembly).inspect_err(|message| message.print(Some(path))).ok();
    let modules: Vec<_> = tasks.iter().map(|task| read(&task.input)).collect();
    let Some(modules) = modules.iter().map(Option::as_deref).collect::<Option<Vec<_>>>() else { return Ok(false) };

    let mut options = PipelineOptions::default();
    (options.optimizer, options.pack_varyings) = (settings.optimize.clone(), settings.pack_varyings);
    let stages: Vec<PipelineStage> = modules.iter().map(|words| PipelineStage::new(words)).collect();
    match optimize_pipeline(&stages, settings.env(), &options) {
        Ok(optimized) => write_all(&tasks, &optimized).map(|()| true),
        Err(error) => {
            let Some(at) = error.input() else { return Err(Message::error(error.message())) };
            Listing::new(modules[at]).explain(&error).print(Some(&tasks[at].input));
            Ok(false)
        }
    }
}

/// A new stage does not fit an old one, so if a write fails, those before it are undone.
fn write_all(tasks: &[Task], modules: &[Vec<u32>]) -> Result<()> {
    let sources: Vec<PathBuf> = tasks.iter().map(|task| task.input.clone()).collect();
    let _postponed = signals::postpone();
    let mut written: Vec<(PathBuf, io::Result<Vec<u8>>)> = Vec::new();
    let outputs = tasks.iter().filter_map(|task| task.output.as_deref());
    let outcome = outputs.zip(modules).try_for_each(|(path, words)| {
        let folder = paths::folder_of(path);
        fs::create_dir_all(folder)
            .map_err(|error| Message::error(format!("cannot make the folder {}: {error}", shown_path(folder))))?;
        let before = paths::regular_file(path).map(|file| (file, fs::read(path)));
        output::write(path, &module_bytes(words), &sources).map(|()| written.extend(before))
    });
    for (file, old) in written.iter().filter(|_| outcome.is_err()) {
        let is_undone = match old {
            Ok(bytes) => output::write(file, bytes, &sources).is_ok(),
            Err(error) => error.kind() == io::ErrorKind::NotFound && fs::remove_file(file).is_ok(),
        };
        if !is_undone {
            Message::error("it was written and cannot be put back, so it does not fit the other stages")
                .print(Some(file));
        }
    }
    outcome
}
