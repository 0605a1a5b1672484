//! The text of `--print-all` and `--time-report`, for the tools and the C++ API alike.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use crate::text::disassemble_bytes;
use crate::{DisassembleOptions, Event};

/// Describes one [`Optimizer::run_with`](crate::Optimizer::run_with) as it goes. Give it every [`Event`].
pub struct Report<'a> {
    modules: Option<&'a mut dyn Write>,
    times: Option<&'a mut dyn Write>,
    /// The time of the current pass so far, once one has begun. Writing the report does not count.
    pass_time: Option<Duration>,
    /// When the work that is being timed began.
    started: Option<Instant>,
    /// The current step, as the report calls it.
    step: String,
    /// The first failed write. Nothing is written after it.
    failure: Option<io::Error>,
}

impl<'a> Report<'a> {
    /// `modules` receives the assembly before each pass and step, and after the last. `times` receives a line for each.
    pub fn new(modules: Option<&'a mut dyn Write>, times: Option<&'a mut dyn Write>) -> Report<'a> {
        Report { modules, times, pass_time: None, started: None, step: String::new(), failure: None }
    }

    pub(crate) fn has_reader(&self) -> bool {
        self.modules.is_some() || self.times.is_some()
    }

    /// Writes what `event` calls for.
    #[inline]
    pub fn observe(&mut self, event: &Event<'_>) {
        if self.has_reader() && self.failure.is_none() {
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
        let elapsed = self.started.map_or(Duration::ZERO, |started| started.elapsed());
        let is_first = self.pass_time.is_none();
        let pass_time = self.pass_time.insert(self.pass_time.unwrap_or_default() + elapsed);
        let (mut listed, mut timed) = (None, None);
        match *event {
            Event::PassStarting { name, module } => {
                (*pass_time, listed) = (Duration::ZERO, Some((format!("pass {name}"), module)))
            }
            Event::PassFinished { name, .. } => timed = Some((name, *pass_time)),
            Event::StepStarting { name, number, function, module } => {
                let number = number.map_or_else(String::new, |number| format!(" {number}"));
                let function = function.map_or_else(String::new, |id| format!(" on %{id}"));
                self.step = format!("step{number} {name}{function}");
                listed = Some((self.step.clone(), module));
            }
            Event::StepFinished { .. } => timed = Some((&self.step, elapsed)),
            _ => {}
        }
        if let Some(out) = self.times.as_mut().filter(|_| is_first) {
            writeln!(out, "{:>44} {:>14}", "PASS name", "WALL time (ms)")?;
        }
        if let Some((out, (what, module))) = self.modules.as_mut().zip(listed) {
            write_module(out, &format!("before {what}"), &module.words())?;
        }
        if let Some((out, (what, time))) = self.times.as_mut().zip(timed) {
            writeln!(out, "{what:>44} {:>14.3}", time.as_secs_f64() * 1e3)?;
        }
        self.started = self.times.is_some().then(Instant::now);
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
