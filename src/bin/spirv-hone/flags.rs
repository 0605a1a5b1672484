//! Reads a command line by a tool's tables of flags, and writes its help from the same tables.

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use spirv_hone::toolbox::{Contents, DiffOptions};
use spirv_hone::{AssembleOptions, DisassembleOptions, LinkOptions, OptimizerOptions, PassInfo, TargetEnv};
use textwrap::{Options, WordSplitter};

use crate::input;
use crate::message::{Message, Result};
use crate::tools::objdump::Dump;
use crate::tools::reduce::Reduction;
use crate::tools::{Invocation, Tool};

const HELP_INDENT: &str = "        ";
const HELP_WIDTH: usize = 100;
/// How like a known name an unknown one must be to have it suggested.
const LEAST_SIMILARITY: f64 = 0.75;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Request {
    #[default]
    Run,
    Help,
    Version,
}

/// Everything that a command line can say, to any tool.
#[derive(Default)]
pub struct Settings {
    pub request: Request,
    pub inputs: Vec<PathBuf>,
    pub output: Option<PathBuf>,
    pub env: Option<TargetEnv>,
    pub jobs: Option<NonZeroUsize>,
    pub json: bool,
    pub assemble: AssembleOptions,
    pub disassemble: DisassembleOptions,
    pub no_indent: bool,
    pub no_color: bool,
    pub raw_id: bool,
    pub all_errors: bool,
    /// Holds the validator's options too.
    pub optimize: OptimizerOptions,
    /// Each as `Optimizer::add_flag` takes it.
    pub passes: Vec<String>,
    /// The words of a `-Oconfig` file, which are read before the rest of the command line.
    pub configured: Vec<String>,
    pub preserve_interface: bool,
    pub print_all: bool,
    pub time_report: bool,
    pub stats: bool,
    pub pack_varyings: bool,
    pub link: LinkOptions,
    /// A `SpecId`, and its value as it was written.
    pub constants: Vec<(u32, String)>,
    pub validate_result: bool,
    pub diff: DiffOptions,
    /// The lines that `diff` shows around a change.
    pub context: Option<usize>,
    pub reduction: Reduction,
    /// Whether `lint`'s findings are errors.
    pub strict: bool,
    pub contents: Contents,
    pub dump: Dump,
}

pub struct Flag {
    /// Its spellings, with a comma and a space between them.
    names: &'static str,
    help: &'static str,
    action: Action,
}

enum Action {
    Switch(fn(&mut Settings)),
    /// The text is how help shows the value, such as ` <n>`.
    Value(&'static str, fn(&mut Settings, &OsStr) -> Result<()>),
}

pub const fn switch(names: &'static str, help: &'static str, set: fn(&mut Settings)) -> Flag {
    Flag { names, help, action: Action::Switch(set) }
}

/// `usage` starts with the space or the `=` that help shows before the value. Either is accepted.
pub const fn value(
    names: &'static str,
    usage: &'static str,
    help: &'static str,
    set: fn(&mut Settings, &OsStr) -> Result<()>,
) -> Flag {
    Flag { names, help, action: Action::Value(usage, set) }
}

const COMMON: &[Flag] = &[
    value("--target-env", " <env>", "The environment, from the list below. The default is spv1.6.", |s, name| {
        let name = name.to_string_lossy();
        let names = TargetEnv::ALL.iter().map(TargetEnv::to_string);
        s.env = Some(name.parse().map_err(|_| unknown("target environment", &name, names))?);
        Ok(())
    }),
    switch("-h, --help", "Prints this help.", |s| s.request = Request::Help),
    switch("--version", "Prints the version.", |s| s.request = Request::Version),
];

pub const OUTPUT: &[Flag] =
    &[value("-o", " <output>", "The file or folder to write to. '-' is standard output.", |s, path| {
        match s.output.replace(path.into()) {
            Some(_) => Err(Message::error("there can be only one output")),
            None => Ok(()),
        }
    })];

/// A decimal or hexadecimal number.
pub fn number(text: &OsStr) -> Result<u32> {
    let text = text.to_string_lossy();
    let parsed = text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u32::from_str_radix(digits, 16));
    parsed.map_err(|_| Message::error(format!("'{text}' is not a number from 0 to {}", u32::MAX)))
}

/// The error for a name that is not among `known`, with the nearest that is.
pub fn unknown(what: &str, name: &str, known: impl Iterator<Item = String>) -> Message {
    let similarity = |other: &str| {
        let (name, other) = (name.trim_start_matches('-').to_lowercase(), other.trim_start_matches('-').to_lowercase());
        (strsim::jaro_winkler(&name, &other), strsim::normalized_damerau_levenshtein(&name, &other))
    };
    let scored = known.map(|other| (similarity(&other), other)).filter(|((jaro, _), _)| *jaro >= LEAST_SIMILARITY);
    Message::error(match scored.max_by(|(a, _), (b, _)| (a.0 + a.1).total_cmp(&(b.0 + b.1))) {
        Some((_, nearest)) => format!("unknown {what} '{name}'; did you mean '{nearest}'?"),
        None => format!("unknown {what} '{name}'; --help lists them all"),
    })
}

fn flags(tool: &Tool) -> impl Iterator<Item = &'static Flag> {
    tool.flags.iter().copied().chain([COMMON]).flatten()
}

fn passes(tool: &Tool) -> impl Iterator<Item = PassInfo> {
    tool.takes_passes.then(spirv_hone::passes).into_iter().flatten()
}

fn dashes(pass: &PassInfo) -> &'static str {
    if pass.flag().starts_with('O') { "-" } else { "--" }
}

fn spelling(pass: &PassInfo) -> String {
    format!("{}{}", dashes(pass), pass.flag())
}

impl Settings {
    /// For a tool that reads its inputs by itself.
    pub fn read_module(&self, path: &Path) -> Result<Vec<u32>> {
        input::read_module(
            path,
            &input::Assembly { forced_env: None, default_env: self.env(), options: &self.assemble },
        )
    }

    /// How many jobs may run at once.
    pub fn cores(&self) -> usize {
        self.jobs.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from)
    }

    pub fn parse(tool: &Tool, mut args: VecDeque<OsString>) -> Result<Settings> {
        let mut settings = Settings::default();
        while let Some(arg) = args.pop_front().filter(|_| settings.request == Request::Run) {
            match arg.as_encoded_bytes() {
                b"--" => settings.inputs.extend(args.drain(..).map(PathBuf::from)),
                [b'-', _, ..] => settings.parse_flag(tool, &arg.to_string_lossy(), &mut args)?,
                _ => settings.inputs.push(arg.into()),
            }
            settings.configured.drain(..).rev().for_each(|word| args.push_front(word.into()));
        }
        Ok(settings)
    }

    fn parse_flag(&mut self, tool: &Tool, arg: &str, rest: &mut VecDeque<OsString>) -> Result<()> {
        let (name, attached) = match arg.as_bytes() {
            [b'-', b'j', b'0'..=b'9', ..] => ("-j", Some(&arg[2..])),
            _ => arg.split_once('=').map_or((arg, None), |(name, value)| (name, Some(value))),
        };
        let mut value = |usage: &str| {
            let value = attached.map(OsString::from).or_else(|| rest.pop_front());
            value.ok_or_else(|| Message::error(format!("{name} needs a value: {name}{usage}")))
        };
        if let Some(flag) = flags(tool).find(|flag| flag.names.split(", ").any(|known| known == name)) {
            match (&flag.action, attached) {
                (Action::Value(usage, set), _) => set(self, &value(usage)?).map_err(|error| error.about(name))?,
                (Action::Switch(set), None | Some("true")) => set(self),
                (Action::Switch(_), Some("false")) => {}
                (Action::Switch(_), Some(_)) => return Err(Message::error(format!("{name} takes no value"))),
            }
        } else if let Some(pass) = passes(tool).find(|pass| name.strip_prefix(dashes(pass)) == Some(pass.flag())) {
            let needs_value = !pass.argument().is_empty() && !pass.argument().starts_with('[');
            let flag = if needs_value { format!("{name}={}", value(pass.argument())?.display()) } else { arg.into() };
            self.passes.push(flag);
        } else {
            let names = flags(tool).flat_map(|flag| flag.names.split(", ")).map(String::from);
            return Err(unknown("flag", name, names.chain(passes(tool).map(|pass| spelling(&pass)))));
        }
        Ok(())
    }

    pub fn env(&self) -> TargetEnv {
        self.env.unwrap_or(TargetEnv::Universal1_6)
    }
}

/// The words of a file of flags. Quotes keep spaces inside a word, and `#` starts a comment.
///
/// A library for shell words would take the backslashes of a Windows path for escapes.
pub fn read_config(path: &OsStr) -> Result<Vec<String>> {
    let mut words = Vec::new();
    for line in input::read_text(Path::new(path))?.lines() {
        let (mut word, mut quote) = (String::new(), None);
        for c in line.chars().chain([' ']) {
            match (c, quote) {
                ('#', None) if word.is_empty() => break,
                ('"' | '\'', None) => quote = Some(c),
                _ if quote == Some(c) => quote = None,
                (_, None) if c.is_whitespace() => words.extend((!word.is_empty()).then(|| std::mem::take(&mut word))),
                _ => word.push(c),
            }
        }
        if quote.is_some() {
            return Err(Message::error(format!("a quote is never closed in the line '{line}'")));
        }
    }
    if words.iter().any(|word| word.starts_with("-Oconfig")) {
        return Err(Message::error("a file of flags cannot name another"));
    }
    Ok(words)
}

pub fn help(tool: &Tool, invocation: Invocation) -> String {
    let program = if invocation == Invocation::Subcommand { "spirv-hone " } else { "spirv-" };
    let mut out = format!("{}\n\nUsage: {program}{} {}\n\n", tool.about, tool.name, tool.usage);
    wrap(&mut out, "", tool.details);
    wrap(&mut out, "", input::FORMS);
    out += "\nOptions:\n";
    for flag in flags(tool) {
        let usage = if let Action::Value(usage, _) = flag.action { usage } else { "" };
        out += &format!("  {}{usage}\n", flag.names);
        wrap(&mut out, HELP_INDENT, flag.help);
    }
    if tool.takes_passes {
        out += "\nRecipes and passes, which run in the order given:\n";
    }
    for pass in passes(tool) {
        out += &format!("  {}{}\n", spelling(&pass), pass.argument());
        wrap(&mut out, HELP_INDENT, pass.help());
    }
    out += "\nEnvironments:\n";
    wrap(&mut out, "  ", &TargetEnv::ALL.iter().map(|env| env.name()).collect::<Vec<_>>().join(" "));
    out
}

fn wrap(out: &mut String, indent: &str, text: &str) {
    // A flag's name is never split at its hyphens.
    let options = Options::new(HELP_WIDTH).word_splitter(WordSplitter::NoHyphenation).break_words(false);
    *out += &textwrap::fill(text, options.initial_indent(indent).subsequent_indent(indent));
    out.push('\n');
}
