//! What optimization saved, and where its time went.

use std::time::Duration;

use serde_json::{Value, json};

use crate::input::instruction_offsets;

#[derive(Default)]
pub struct Stats {
    /// Before and after.
    bytes: [usize; 2],
    instructions: [usize; 2],
    pub passes: Times,
    /// Those of the recipes.
    pub steps: Times,
}

/// Each name, how often it ran and for how long, in the order of their first runs.
#[derive(Default)]
pub struct Times(Vec<(String, usize, Duration)>);

impl Times {
    pub fn add(&mut self, name: &str, runs: usize, time: Duration) {
        match self.0.iter_mut().find(|row| row.0 == name) {
            Some(row) => (row.1, row.2) = (row.1 + runs, row.2 + time),
            None => self.0.push((name.into(), runs, time)),
        }
    }

    pub fn json(&self) -> Value {
        self.0
            .iter()
            .map(|(name, runs, time)| json!({ "name": name, "runs": runs, "seconds": time.as_secs_f64() }))
            .collect()
    }
}

impl Stats {
    pub fn set_modules(&mut self, before: &[u32], after: &[u32]) {
        self.bytes = [before, after].map(size_of_val);
        self.instructions = [before, after].map(|words| instruction_offsets(words).count().saturating_sub(1));
    }

    pub fn add(&mut self, other: &Stats) {
        for side in 0..2 {
            self.bytes[side] += other.bytes[side];
            self.instructions[side] += other.instructions[side];
        }
        for (own, other) in [(&mut self.passes, &other.passes), (&mut self.steps, &other.steps)] {
            other.0.iter().for_each(|(name, runs, time)| own.add(name, *runs, *time));
        }
    }

    /// Such as `5120 to 2048 bytes (-60.0%)`.
    pub fn saving(&self) -> String {
        format!("{} to {} bytes ({})", self.bytes[0], self.bytes[1], change(self.bytes))
    }

    pub fn table(&self) -> String {
        let width =
            self.passes.0.iter().chain(&self.steps.0).map(|row| row.0.len()).fold("instructions".len(), usize::max);
        let mut out = format!("{:width$} {:>10} {:>10} {:>8}\n", "", "before", "after", "change");
        for (name, counts @ [before, after]) in [("bytes", self.bytes), ("instructions", self.instructions)] {
            out += &format!("{name:width$} {before:>10} {after:>10} {:>8}\n", change(counts));
        }
        for (title, Times(rows)) in [("pass", &self.passes), ("step", &self.steps)] {
            if !rows.is_empty() {
                out += &format!("\n{title:width$} {:>10} {:>10}\n", "runs", "ms");
            }
            for (name, runs, time) in rows {
                out += &format!("{name:width$} {runs:>10} {:>10.3}\n", time.as_secs_f64() * 1e3);
            }
        }
        out
    }

    pub fn sizes_json(&self) -> Value {
        let pair = |[before, after]: [usize; 2]| json!({ "before": before, "after": after });
        json!({ "bytes": pair(self.bytes), "instructions": pair(self.instructions) })
    }
}

fn change([before, after]: [usize; 2]) -> String {
    format!("{:+.1}%", (after as f64 - before as f64) * 100.0 / before.max(1) as f64)
}
