//! `spirv-objdump`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use spirv_hone::toolbox::{Source, compiler_commands, entry_points, sources};

use super::Tool;
use crate::flags::{Flag, Settings, switch, value};
use crate::message::{Listing, Message, Result, Severity};
use crate::output;
use crate::terminal::{Screen, escaped, shown_path};

pub const TOOL: Tool = Tool {
    name: "objdump",
    about: "Gives the source, the entry points and the compiler's options that a module holds.",
    usage: "(--source | --entrypoint | --compiler-cmd)... [options] [<input>]",
    details: "Reads a file, or standard input ('-', the default).",
    flags: &[FLAGS],
    takes_passes: false,
    joins_inputs: false,
    run,
};

/// Of a file's name, in characters. File systems allow 255 bytes.
const LONGEST_NAME: usize = 60;

#[derive(Default)]
pub struct Dump {
    source: bool,
    entry_points: bool,
    commands: bool,
    list: bool,
    force: bool,
    folder: Option<PathBuf>,
}

const FLAGS: &[Flag] = &[
    switch("--source", "Gives the source files, from OpSource and DebugSource.", |s| s.dump.source = true),
    switch("--entrypoint", "Lists each entry point's name and execution model.", |s| s.dump.entry_points = true),
    switch("--compiler-cmd", "Lists the options that the compiler recorded.", |s| s.dump.commands = true),
    switch("--list", "With --source, gives only the names of the files.", |s| s.dump.list = true),
    value(
        "--outdir",
        " <folder>",
        "With --source, writes the files there. The default, '-', is standard output.",
        |s, path| {
            s.dump.folder = Some(PathBuf::from(path)).filter(|path| !output::is_stream(path));
            Ok(())
        },
    ),
    switch("-f, --force", "Replaces files that exist.", |s| s.dump.force = true),
];

fn run(settings: &Settings) -> Result<bool> {
    let dump = &settings.dump;
    if !(dump.source || dump.entry_points || dump.commands) || !dump.source && (dump.list || dump.folder.is_some()) {
        return Err(Message::error(
            "say what to give: --source, --entrypoint or --compiler-cmd. --list and --outdir need --source",
        ));
    }
    let words = match &settings.inputs[..] {
        [] => settings.read_module("-".as_ref())?,
        [input] => settings.read_module(input)?,
        _ => return Err(Message::error("objdump takes one input")),
    };
    let explain = |error: spirv_hone::Error| Listing::new(&words).explain(&error);
    let warn = |text: &str| Message::new(Severity::Warning, text).print(None);
    let line = |text: &str| output::print(&format!("{}\n", shown_path(text.as_ref())));
    if dump.entry_points {
        entry_points(&words).map_err(explain)?.iter().try_for_each(|(name, model)| line(&format!("{name} {model}")))?;
    }
    if dump.commands {
        let commands = compiler_commands(&words).map_err(explain)?;
        commands.is_empty().then(|| warn("the module does not say how it was compiled"));
        commands.iter().try_for_each(|command| line(command))?;
    }
    if dump.source {
        let mut sources = sources(&words).map_err(explain)?;
        for (number, source) in sources.iter_mut().filter(|source| source.name.is_empty()).enumerate() {
            source.name = format!("unnamed-{number}.{}", source.extension);
        }
        sources.retain(|source| dump.list || !source.text.is_empty());
        sources.is_empty().then(|| warn("the module holds no source; compile it with debug information"));
        match &dump.folder {
            _ if dump.list => sources.iter().try_for_each(|source| line(&source.name))?,
            Some(folder) => write_files(dump, folder, &sources)?,
            None => sources.iter().try_for_each(print_source)?,
        }
    }
    Ok(true)
}

fn print_source(source: &Source) -> Result<()> {
    let text = match Screen::of(&std::io::stdout()) {
        Screen::None => source.text.clone(),
        _ => escaped(&String::from_utf8_lossy(&source.text)).into(),
    };
    let title = format!("{}:\n", shown_path(source.name.as_ref()));
    output::write("-".as_ref(), &[title.as_bytes(), &text, b"\n\n"].concat(), &[])
}

/// One plain name, which means the same on every system: no folder, no drive, no device, and nothing hidden.
fn file_name(given: &str) -> String {
    let last = given.rsplit(['/', '\\']).next().unwrap_or_default();
    let plain = |c: char| if c.is_alphanumeric() || "._-+ ".contains(c) { c } else { '_' };
    let name: String = last.chars().skip(last.chars().count().saturating_sub(LONGEST_NAME)).map(plain).collect();
    let name = name.trim_matches(['.', ' ']);
    let stem = name.split('.').next().unwrap_or_default().trim_end().trim_end_matches(char::is_numeric).to_lowercase();
    let is_reserved =
        ["", "con", "prn", "aux", "nul", "com", "lpt"].contains(&stem.as_str()) && !name.starts_with(char::is_numeric);
    if is_reserved { format!("_{name}") } else { name.into() }
}

/// Writes all of them, or none if one is in the way.
fn write_files(dump: &Dump, folder: &Path, sources: &[Source]) -> Result<()> {
    let (mut taken, mut paths) = (HashSet::<String>::new(), Vec::<PathBuf>::new());
    for (number, source) in sources.iter().enumerate() {
        let mut name = file_name(&source.name);
        while !taken.insert(name.to_lowercase()) {
            name = format!("{number}-{name}");
        }
        let path = folder.join(name);
        match path.symlink_metadata() {
            // A link may lead out of the folder.
            Ok(found) if !found.is_file() => {
                return Err(Message::error(format!("{} exists, and is no plain file", shown_path(&path))));
            }
            Ok(_) if !dump.force => {
                return Err(Message::error(format!("{} exists; --force replaces it", shown_path(&path))));
            }
            _ => paths.push(path),
        }
    }
    let made = std::fs::create_dir_all(folder);
    made.map_err(|error| Message::error(format!("cannot make the folder {}: {error}", shown_path(folder))))?;
    for (path, source) in paths.iter().zip(sources) {
        output::write(path, &source.text, &[])?;
        output::print(&format!("{}\n", shown_path(path)))?;
    }
    Ok(())
}
