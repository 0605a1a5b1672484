//! Tells a person or a build system how a run went.

use std::time::Duration;

use serde_json::{Value, json};

use crate::batch::{Outcome, Scope, Task};
use crate::flags::Settings;
use crate::message::{Message, Place, Result};
use crate::output;
use crate::stats::Stats;
use crate::terminal::escaped;

pub fn report(settings: &Settings, tasks: &[Task], outcomes: &[Outcome], scope: Scope, time: Duration) -> Result<()> {
    let is_batch = scope == Scope::Batch;
    let files = || tasks.iter().zip(outcomes);
    let failed = outcomes.iter().filter(|outcome| !outcome.is_ok()).count();
    let mut total = None;
    for stats in outcomes.iter().filter(|outcome| outcome.is_ok()).filter_map(|outcome| outcome.stats.as_ref()) {
        total.get_or_insert_with(Stats::default).add(stats);
    }
    for (task, outcome) in files() {
        outcome.messages.iter().for_each(|message| message.print(is_batch.then_some(&task.input)));
    }
    let (count, seconds) = (tasks.len(), time.as_secs_f64());
    if is_batch {
        let files = if count == 1 { "file" } else { "files" };
        let saving = total.as_ref().map_or(String::new(), |total| format!("; {}", total.saving()));
        output::log(&format!("{count} {files} in {seconds:.2} s: {} ok, {failed} failed{saving}\n", count - failed));
    }
    let text = if settings.json {
        let mut summary = json!({ "files": count, "ok": count - failed, "failed": failed, "seconds": seconds });
        if let Some(total) = total {
            summary["stats"] = stats_json(settings, &total);
        }
        let files: Value = files().map(|(task, outcome)| file_json(settings, task, outcome)).collect();
        // JSON itself escapes only the ASCII controls.
        escaped(&format!("{:#}\n", json!({ "files": files, "summary": summary })))
    } else if let Some(total) = total.filter(|_| settings.stats) {
        total.table()
    } else {
        return Ok(());
    };
    if tasks.iter().any(|task| task.output.as_deref().is_some_and(output::is_stream)) {
        output::log(&text);
        return Ok(());
    }
    output::print(&text)
}

fn file_json(settings: &Settings, task: &Task, outcome: &Outcome) -> Value {
    let messages: Value = outcome.messages.iter().map(message_json).collect();
    let mut value = json!({ "input": task.input.to_string_lossy(), "ok": outcome.is_ok(), "messages": messages });
    if let Some(output) = task.output.as_ref().filter(|_| outcome.is_ok()) {
        value["output"] = output.to_string_lossy().into();
    }
    if let Some(stats) = outcome.stats.as_ref().filter(|_| outcome.is_ok()) {
        value["stats"] = stats_json(settings, stats);
    }
    value
}

fn stats_json(settings: &Settings, stats: &Stats) -> Value {
    let mut value = stats.sizes_json();
    if settings.stats {
        (value["passes"], value["steps"]) = (stats.passes.json(), stats.steps.json());
    }
    value
}

fn message_json(message: &Message) -> Value {
    let mut value = json!({ "severity": message.severity.name(), "text": message.text });
    match message.place {
        Place::Whole => {}
        Place::Text { line, column } => (value["line"], value["column"]) = (line.into(), column.into()),
        Place::Instruction(number) => value["instruction"] = number.into(),
    }
    if let Some(finding) = &message.finding {
        (value["rule"], value["text"]) = (finding.rule.into(), finding.text.as_str().into());
        finding.source.iter().for_each(|(file, line)| value["source"] = json!({ "file": file, "line": line }));
    }
    value
}
