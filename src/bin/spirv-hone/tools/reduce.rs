//! `spirv-reduce`.

use std::ffi::OsString;
use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use spirv_hone::toolbox::{Judge, ReduceOptions, reduce};

use super::Tool;
use super::validate::RULES;
use crate::batch::JOBS;
use crate::flags::{Flag, OUTPUT, Settings, number, switch, value};
use crate::message::{Message, Result, Severity};
use crate::output;
use crate::terminal::shown_path;

pub const TOOL: Tool = Tool {
    name: "reduce",
    about: "Shrinks a module while a test command still succeeds on it.",
    usage: "[options] <input> -o <output> -- <test> [<argument>...]",
    details: "The test gets the path of a valid module as its last argument, and exits with 0 if the module still shows the \
              fault. Several tests run at once, with no time limit. The output always holds the best module so far.",
    flags: &[OUTPUT, FLAGS, JOBS, RULES],
    takes_passes: false,
    joins_inputs: true,
    run,
};

#[derive(Default)]
pub struct Reduction {
    step_limit: Option<u32>,
    target_function: Option<u32>,
    prefix: Option<OsString>,
    refuses_invalid: bool,
}

const FLAGS: &[Flag] = &[
    value("--step-limit", "=<n>", "Stops after n candidates.", |s, n| {
        number(n).map(|n| s.reduction.step_limit = Some(n))
    }),
    value(
        "--target-function",
        "=<id>",
        "Changes only this function, and adds constants. 0 stands for all.",
        |s, id| number(id).map(|id| s.reduction.target_function = Some(id).filter(|&id| id != 0)),
    ),
    value(
        "--temp-file-prefix",
        "=<prefix>",
        "How the paths of candidates start. The default is in the temporary folder.",
        |s, prefix| {
            s.reduction.prefix = Some(prefix.into());
            Ok(())
        },
    ),
    switch(
        "--fail-on-validation-error",
        "Validates each file again before its test, and stops if it is invalid.",
        |s| {
            s.reduction.refuses_invalid = true;
        },
    ),
];

struct Test<'a> {
    settings: &'a Settings,
    command: &'a [PathBuf],
    destination: &'a Path,
    runs: usize,
    best: Vec<u32>,
}

fn run(settings: &Settings) -> Result<bool> {
    let ([input, command @ ..], Some(destination)) = (&settings.inputs[..], &settings.output) else {
        return Err(Message::error(format!("usage: reduce {}", TOOL.usage)));
    };
    if command.is_empty() {
        return Err(Message::error("no test given: add '-- <command>'"));
    }
    let words = settings.read_module(input)?;
    let Reduction { step_limit, target_function, .. } = settings.reduction;
    let validator = &settings.optimize.validator;
    let options = ReduceOptions { env: settings.env(), validator, jobs: settings.cores(), step_limit, target_function };
    let mut test = Test { settings, command, destination, runs: 0, best: Vec::new() };
    let is_complete = reduce(&words, &options, &mut test)?;
    if !is_file(destination) {
        output::write(destination, &output::module_bytes(&test.best), &[])?;
    }
    let start = if std::io::stderr().is_terminal() { "\r" } else { "" };
    output::log(&format!(
        "{start}{} to {} bytes in {} tests\n",
        size_of_val(&words[..]),
        size_of_val(&test.best[..]),
        test.runs
    ));
    (!is_complete).then(|| Message::new(Severity::Warning, "stopped at --step-limit").print(None));
    Ok(true)
}

/// A stream or a device can take only the last module.
fn is_file(path: &Path) -> bool {
    !output::is_stream(path) && output::paths::regular_file(path).is_some()
}

impl Test<'_> {
    fn candidate_file(&self, module: &[u32]) -> std::io::Result<tempfile::TempPath> {
        let prefix = self.settings.reduction.prefix.clone();
        let mut prefix = prefix.unwrap_or_else(|| std::env::temp_dir().join("spirv-reduce-").into());
        prefix.push(format!("{:04}-", self.runs));
        let (folder, name) =
            (output::paths::folder_of(prefix.as_ref()), Path::new(&prefix).file_name().unwrap_or_default());
        let mut file = tempfile::Builder::new().prefix(name).suffix(".spv").tempfile_in(folder)?;
        file.write_all(&output::module_bytes(module))?;
        Ok(file.into_temp_path())
    }
}

impl Judge for Test<'_> {
    type Error = Message;

    fn test(&mut self, modules: &[Vec<u32>]) -> Result<Vec<bool>> {
        let failed =
            |error: std::io::Error| Message::error(format!("cannot run {}: {error}", shown_path(&self.command[0])));
        let mut files = Vec::new();
        for module in modules {
            self.runs += 1;
            let file = self
                .candidate_file(module)
                .map_err(|error| Message::error(format!("cannot write a candidate: {error}")))?;
            if self.settings.reduction.refuses_invalid {
                spirv_hone::validate(
                    &self.settings.read_module(&file)?,
                    self.settings.env(),
                    &self.settings.optimize.validator,
                )?;
            }
            files.push(file);
        }
        let start = |file: &tempfile::TempPath| {
            let mut command = Command::new(&self.command[0]);
            command.args(&self.command[1..]).arg(file).stdin(Stdio::null());
            // What the first test says shows whether it is the one that was meant.
            if self.best.is_empty() {
                command.stdout(std::io::stderr())
            } else {
                command.stdout(Stdio::null()).stderr(Stdio::null())
            }
            .spawn()
        };
        let children: Vec<_> = files.iter().map(start).collect();
        let statuses: Vec<_> = children.into_iter().map(|child| child?.wait()).collect();
        statuses.into_iter().map(|status| Ok(status.map_err(failed)?.success())).collect()
    }

    fn keep(&mut self, module: &[u32]) -> Result<()> {
        self.best = module.to_vec();
        if is_file(self.destination) {
            output::write(self.destination, &output::module_bytes(module), &self.settings.inputs[..1])?;
        }
        let progress = format!("{} bytes after {} tests", size_of_val(module), self.runs);
        output::log(&if std::io::stderr().is_terminal() { format!("\r{progress}    ") } else { progress + "\n" });
        Ok(())
    }
}
