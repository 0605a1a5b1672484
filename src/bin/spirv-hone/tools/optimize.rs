//! `spirv-opt`.

use std::io::{Write, stderr};
use std::time::Instant;

use spirv_hone::{Event, Limits, Optimizer, OptimizerOptions, Report};

use super::{Tool, validate};
use crate::batch::{self, Job, Outcome};
use crate::flags::{Flag, OUTPUT, Settings, number, read_config, switch, value};
use crate::message::{Listing, Message, Result, Severity};
use crate::output::module_bytes;
use crate::stats::Stats;
use crate::terminal::ListingStream;

pub const TOOL: Tool = Tool {
    name: "opt",
    about: "Optimizes SPIR-V modules.",
    usage: "[options] [-O | -Os | <pass>...] [<input>] -o <output>",
    details: "Reads a file, standard input ('-', the default), or every .spv file under a folder.",
    flags: &[OUTPUT, FLAGS, batch::FLAGS, validate::RULES],
    takes_passes: true,
    joins_inputs: false,
    run,
};

const FLAGS: &[Flag] = &[
    value("-Oconfig", "=<file>", "Stands for the flags in a file, where '#' starts a comment.", |s, path| {
        read_config(path).map(|words| s.configured = words)
    }),
    switch(
        "--stats",
        "Prints sizes and instruction counts before and after, and the time of each pass and step.",
        |s| s.stats = true,
    ),
    switch("--print-all", "Writes the module to standard error before each pass and step, and at the end.", |s| {
        s.print_all = true
    }),
    switch("--time-report", "Writes the time of each pass and step to standard error.", |s| s.time_report = true),
    switch("--skip-validation", "Trusts that the input is valid.", |s| s.optimize.validate = false),
    switch("--validate-after-all", "Validates after each pass, and each step of -O and -Os.", |s| {
        s.optimize.validate_after_each = true
    }),
    switch("--preserve-bindings", "Keeps unused variables that have a binding.", |s| {
        s.optimize.preserve_bindings = true
    }),
    switch("--preserve-interface", "Keeps unused inputs and outputs, in every pass.", |s| s.preserve_interface = true),
    switch("--preserve-spec-constants", "Keeps unused specialization constants.", |s| {
        s.optimize.preserve_spec_constants = true;
    }),
    value("--max-id-bound", "=<n>", "Raises the limit on the id bound from 0x3FFFFF.", |s, n| {
        let (bound, least) = (number(n)?, Limits::default().id_bound);
        if bound < least {
            return Err(Message::error(format!("the limit cannot go under the specification's {least:#X}")));
        }
        (s.optimize.max_id_bound, s.optimize.validator.limits.id_bound) = (bound, bound);
        Ok(())
    }),
];

fn run(settings: &Settings) -> Result<bool> {
    let mut optimizer = Optimizer::new(settings.env());
    optimizer.preserve_interface(settings.preserve_interface);
    for flag in &settings.passes {
        optimizer.add_flag(flag).map_err(|error| Message::error(error.message()))?;
    }
    let mut options = settings.optimize.clone();
    if settings.passes.iter().any(|flag| flag == "--legalize-hlsl") {
        (options.validator.before_hlsl_legalization, options.validator.relax_logical_pointer) = (true, true);
    }
    let convert = &|words: &[u32], outcome: &mut Outcome| optimize(settings, &optimizer, &options, words, outcome);
    batch::run(settings, &Job { reads: "spv", writes: Some("spv"), default_output: None, forces_env: false, convert })
}

fn optimize(
    settings: &Settings,
    optimizer: &Optimizer,
    options: &OptimizerOptions,
    words: &[u32],
    outcome: &mut Outcome,
) -> Result<Vec<u8>> {
    let (mut modules, mut times) = (ListingStream, stderr());
    let mut report = Report::new(
        settings.print_all.then_some(&mut modules as &mut dyn Write),
        settings.time_report.then_some(&mut times as &mut dyn Write),
    );
    let (mut stats, mut pass_started, mut step_started) = (Stats::default(), None, None);
    let optimized = optimizer.run_with(words, options, &mut |event| {
        report.observe(&event);
        match event {
            Event::Warning(text) => outcome.messages.push(Message::new(Severity::Warning, text)),
            Event::PassStarting { .. } => pass_started = Some(Instant::now()),
            Event::PassFinished { name, .. } if let Some(started) = pass_started => {
                stats.passes.add(name, 1, started.elapsed());
            }
            Event::StepStarting { .. } => step_started = settings.stats.then(Instant::now),
            Event::StepFinished { name, .. } if let Some(started) = step_started => {
                stats.steps.add(name, 1, started.elapsed());
            }
            Event::LiveInputs { locations, builtins } => {
                let text = format!("the shader reads the input locations {locations:?} and the built-ins {builtins:?}");
                outcome.messages.push(Message::new(Severity::Note, text));
            }
            _ => {}
        }
    });
    // After a pass has run, an instruction's number no longer counts in the input.
    let optimized = optimized.map_err(|error| match pass_started {
        None => Listing::new(words).explain(&error),
        Some(_) => Message::error(error.message()),
    })?;
    report.finish(&optimized).map_err(|error| Message::error(format!("cannot write the report: {error}")))?;
    stats.set_modules(words, &optimized);
    outcome.stats = Some(stats);
    Ok(module_bytes(&optimized))
}
