//! The text of `--print-all` and `--time-report`, for the tools and the C++ API alike.

use std::io::{self, Write};
use std::time::Instant;

use crate::text::disassemble_bytes;
use crate::{DisassembleOptions, Event};

/// Describes one [`Optimizer::run_with`](crate::Optimizer::run_with) as it goes. Give it every [`Event`].
pub struct Report<'a> {
    modules: Option<&'a mut dyn Write>,
    times: Option<&'a mut dyn Write>,
    /// When the latest pass began, if passes are timed and one has.
    started: Option<Instant>,
    /// The first failed write. Nothing is written after it.
    failure: Option<io::Error>,
}

impl<'a> Report<'a> {
    /// `modules` receives the assembly before each pass and after the last. `times` receives a line for each pass.
    pub fn new(modules: Option<&'a mut dyn Write>, times: Option<&'a mut dyn Write>) -> Report<'a> {
        Report { modules, times, started: None, failure: None }
    }

    /// Writes what `event` calls for.
    #[inline]
    pub fn observe(&mut self, event: &Event<'_>) {
        if (self.modules.is_some() || self.times.is_some()) && self.failure.is_none() {
            self.failure = self.write_event(event).err();
        }
    }

    /// Ends the report of a run that gave `output`, and says whether all of it was written.
    pub fn finish(mut self, output: &[u32]) -> io::Result<()> {
        match (self.failure, &mut self.modules) {
            (Some(error), _) => Err(error),
            (None, Some(out)) => write_module(out, "after last pass", output),
            (None, None) => Ok(()),
        }
    }

    #[cold]
    fn write_event(&mut self, event: &Event<'_>) -> io::Result<()> {
        match event {
            Event::PassStarting { name, module } => {
                if let (Some(out), None) = (&mut self.times, self.started) {
                    writeln!(out, "{:>44} {:>14}", "PASS name", "WALL time (ms)")?;
                }
                if let Some(out) = &mut self.modules {
                    write_module(out, &format!("before pass {name}"), &module.words())?;
                }
                self.started = self.times.is_some().then(Instant::now);
            }
            Event::PassFinished { name, .. } => {
                if let (Some(out), Some(started)) = (&mut self.times, self.started) {
                    let milliseconds = started.elapsed().as_secs_f64() * 1e3;
                    writeln!(out, "{name:>44} {milliseconds:>14.3}")?;
                }
            }
            _ => {}
        }
        Ok(())
    }
}

impl std::fmt::Debug for Report<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Report").finish_non_exhaustive()
    }
}

#[cold]
fn write_module(out: &mut dyn Write, when: &str, words: &[u32]) -> io::Result<()> {
    writeln!(out, "; IR {when}")?;
    let options = DisassembleOptions { no_header: true, friendly_names: true, ..DisassembleOptions::default() };
    match disassemble_bytes(words, &options) {
        Ok(text) => out.write_all(&text)?,
        Err(error) => writeln!(out, "; cannot be disassembled: {error}")?,
    }
    writeln!(out)
}
