//! `spirv-diff`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use spirv_hone::toolbox::{Change, diff};

use super::Tool;
use crate::batch::files_under;
use crate::flags::{Flag, Settings, number, switch, value};
use crate::message::{Message, Result};
use crate::output;
use crate::terminal::{Screen, escaped, shown_path};

pub const TOOL: Tool = Tool {
    name: "diff",
    about: "Compares two modules, or two folders of them, by meaning.",
    usage: "[options] <old> <new>",
    details: "Matches ids by what they stand for, so that renumbering and reordering show no change, and lists the changes \
              in the old module's ids. The exit status is 0 whether or not they differ.",
    flags: &[FLAGS],
    takes_passes: false,
    joins_inputs: true,
    run,
};

const FOLDER_CONTEXT: usize = 3;

const FLAGS: &[Flag] = &[
    switch("--color", "Colours standard output even if it is not a terminal.", |s| s.disassemble.color = true),
    switch("--no-color", "Colours nothing, whatever else is asked.", |s| s.no_color = true),
    switch("--no-indent", "Starts each line at the margin, rather than lining up the opcodes.", |s| {
        s.diff.no_indent = true
    }),
    switch("--no-header", "Leaves out the comments that show the header.", |s| s.diff.no_header = true),
    switch("--with-id-map", "First lists each old id with the new one that it is matched to.", |s| {
        s.diff.with_id_map = true
    }),
    switch("--ignore-set-binding", "Matches no variable by its set and binding.", |s| s.diff.ignore_set_binding = true),
    switch("--ignore-location", "Matches no variable by its location.", |s| s.diff.ignore_location = true),
    value(
        "--context",
        " <n>",
        "Shows only the changes, with n lines around each. For folders the default is 3.",
        |s, n| number(n).map(|n| s.context = Some(n as usize)),
    ),
];

fn run(settings: &Settings) -> Result<bool> {
    match &settings.inputs[..] {
        [old, new] if old.is_dir() && new.is_dir() => compare_folders(settings, [old, new]),
        [old, new] if !old.is_dir() && !new.is_dir() => {
            let Some(lines) = compare(settings, [old, new]) else { return Ok(false) };
            output::print(&render(settings, &lines, settings.context)).map(|()| true)
        }
        _ => Err(Message::error("give two modules, or two folders")),
    }
}

/// `None` if an input is bad, which it reports.
fn compare(settings: &Settings, paths: [&Path; 2]) -> Option<Vec<(Change, String)>> {
    let read = |path: &Path| {
        let words = settings.read_module(path).and_then(|words| {
            spirv_hone::toolbox::entry_points(&words).map_err(|error| Message::error(error.message())).map(|_| words)
        });
        words.inspect_err(|message| message.print(Some(path))).ok()
    };
    let (old, new) = (read(paths[0]), read(paths[1]));
    diff(&old?, &new?, &settings.diff).inspect_err(|error| Message::error(error.message()).print(Some(paths[1]))).ok()
}

fn compare_folders(settings: &Settings, roots: [&Path; 2]) -> Result<bool> {
    let mut files = BTreeMap::<PathBuf, [Option<PathBuf>; 2]>::new();
    for (side, root) in roots.into_iter().enumerate() {
        for (path, relative) in files_under(root, "spv", None) {
            files.entry(relative).or_default()[side] = Some(path);
        }
    }
    let (mut same, mut different, mut alone, mut failed) = (0, 0, 0, 0);
    for paths in files.into_values() {
        let [Some(old), Some(new)] = &paths else {
            alone += 1;
            paths
                .iter()
                .flatten()
                .try_for_each(|path| output::print(&format!("only one side has {}\n", shown_path(path))))?;
            continue;
        };
        match compare(settings, [old, new]) {
            None => failed += 1,
            Some(lines) if lines.iter().all(|line| line.0 == Change::Same) => same += 1,
            Some(lines) => {
                different += 1;
                let text = render(settings, &lines, settings.context.or(Some(FOLDER_CONTEXT)));
                output::print(&format!("--- {}\n+++ {}\n{text}", shown_path(old), shown_path(new)))?;
            }
        }
    }
    output::log(&format!("{same} the same, {different} different, {alone} on one side only, {failed} failed\n"));
    Ok(failed == 0)
}

fn render(settings: &Settings, lines: &[(Change, String)], context: Option<usize>) -> String {
    let has_color =
        !settings.no_color && (settings.disassemble.color || Screen::of(&std::io::stdout()) == Screen::Color);
    let changes: Vec<usize> = (0..lines.len()).filter(|&at| lines[at].0 != Change::Same).collect();
    let is_near_change = |at: usize, context: usize| {
        let next = changes.get(changes.partition_point(|&change| change < at.saturating_sub(context)));
        next.is_some_and(|&change| change <= at.saturating_add(context))
    };
    let (mut out, mut expected) = (String::new(), 0);
    for (at, (change, text)) in
        lines.iter().enumerate().filter(|&(at, _)| context.is_none_or(|n| is_near_change(at, n)))
    {
        out += if at == expected { "" } else { "@@\n" };
        expected = at + 1;
        let (sign, color) = match change {
            Change::Same => (' ', None),
            Change::Removed => ('-', Some(31)),
            Change::Added => ('+', Some(32)),
        };
        for line in escaped(text).split('\n') {
            out += &match color.filter(|_| has_color) {
                Some(color) => format!("\x1b[{color}m{sign}{line}\x1b[0m\n"),
                None => format!("{sign}{line}\n"),
            };
        }
    }
    out
}
