//! Errors and warnings, and how they show where the fault is.

use std::cell::OnceCell;
use std::path::Path;

use spirv_hone::toolbox::Finding;
use spirv_hone::{DisassembleOptions, Error};

use crate::terminal::{Screen, escaped, is_command, shown_path};
use crate::{input, output};

/// Lines shown on each side of a fault.
const NEIGHBOURS: usize = 3;
/// A line that is shown is cut to this many characters.
const SHOWN_WIDTH: usize = 400;

pub type Result<T> = std::result::Result<T, Message>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
    Note,
}

/// Numbers count from 1.
#[derive(Clone, Copy)]
pub enum Place {
    Whole,
    Text { line: usize, column: usize },
    Instruction(usize),
}

pub struct Message {
    pub severity: Severity,
    pub text: String,
    pub place: Place,
    /// The faulty line or instruction among its neighbours, each with its number.
    excerpt: Vec<(usize, String)>,
    is_printed: bool,
    /// For JSON, which has its parts as fields.
    pub finding: Option<Box<Finding>>,
}

impl From<Error> for Message {
    fn from(error: Error) -> Message {
        Message::error(error.message())
    }
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Note => "note",
        }
    }
}

impl Message {
    pub fn new(severity: Severity, text: impl Into<String>) -> Message {
        Message {
            severity,
            text: text.into(),
            place: Place::Whole,
            excerpt: Vec::new(),
            is_printed: true,
            finding: None,
        }
    }

    pub fn error(text: impl Into<String>) -> Message {
        Message::new(Severity::Error, text)
    }

    /// An error of the assembler in `text`.
    pub fn in_text(error: &Error, text: &[u8]) -> Message {
        let (line, column) = (error.position().line + 1, error.position().column + 1);
        let excerpt = excerpt(text.split(|&byte| byte == b'\n'), line);
        Message { place: Place::Text { line, column }, excerpt, ..Message::error(error.message()) }
    }

    /// The same, but it shows only in the exit status and in JSON.
    pub fn unprinted(self) -> Message {
        Message { is_printed: false, ..self }
    }

    pub fn about(self, subject: impl std::fmt::Display) -> Message {
        Message { text: format!("{subject}: {}", self.text), ..self }
    }

    /// Writes to standard error. `file` names the input where there are several.
    pub fn print(&self, file: Option<&Path>) {
        if self.is_printed {
            output::log(&self.render(file, Screen::of(&std::io::stderr())));
        }
    }

    /// The first line has the form that scripts and editors know from SPIRV-Tools.
    fn render(&self, file: Option<&Path>, screen: Screen) -> String {
        let (with_neighbours, color) = (screen != Screen::None, screen == Screen::Color);
        let paint = |style: &str, text: &str| if color { format!("\x1b[{style}m{text}\x1b[0m") } else { text.into() };
        let style = if self.severity == Severity::Error { "1;31" } else { "1;33" };
        let (place, focus) = match (self.place, file.map(shown_path)) {
            (Place::Whole, None) => (String::new(), 0),
            (Place::Whole, Some(file)) => (format!("{file}: "), 0),
            (Place::Text { line, column }, None) => (format!("{line}: {column}: "), line),
            (Place::Text { line, column }, Some(file)) => (format!("{file}:{line}:{column}: "), line),
            (Place::Instruction(number), None) => (format!("line {number}: "), number),
            (Place::Instruction(number), Some(file)) => (format!("{file}:{number}: "), number),
        };
        let mut out = format!("{}: {place}{}\n", paint(style, self.severity.name()), escaped(&self.text));
        let width = (focus + NEIGHBOURS).to_string().len();
        for (number, line) in &self.excerpt {
            match (*number == focus, with_neighbours) {
                (true, false) if !line.trim().is_empty() => out += &format!("  {}\n", line.trim()),
                (_, false) => {}
                (false, true) => out += &format!("{} {line}\n", paint("2", &format!("  {number:>width$} |"))),
                (true, true) => {
                    out += &format!("{} {}\n", paint(style, &format!("> {number:>width$} |")), paint("1", line));
                    if let Place::Text { column, .. } = self.place
                        && let Some(before) = line.get(..column - 1)
                    {
                        let gap = " ".repeat(before.chars().count());
                        out += &format!("  {:width$} {} {gap}{}\n", "", paint("2", "|"), paint(style, "^"));
                    }
                }
            }
        }
        out
    }
}

/// The line numbered `focus` and its neighbours, each with its number.
fn excerpt(lines: impl Iterator<Item = impl AsRef<[u8]>>, focus: usize) -> Vec<(usize, String)> {
    let first = focus.saturating_sub(NEIGHBOURS).max(1);
    (first..=focus + NEIGHBOURS).zip(lines.skip(first - 1).map(|line| shown(line.as_ref()))).collect()
}

/// The start of a line, without control characters.
fn shown(line: &[u8]) -> String {
    let start = String::from_utf8_lossy(&line[..line.len().min(SHOWN_WIDTH * size_of::<char>())]);
    start.trim_end().chars().take(SHOWN_WIDTH).map(|c| if c.is_control() || is_command(c) { ' ' } else { c }).collect()
}

/// The validator ends its message with the faulty instruction and its place in the source. This drops the instruction
/// if it is the same as `listed`, which the excerpt shows. The two differ when an error is reported at the function
/// that holds the instruction.
fn without_repeat(message: &str, listed: &[u8]) -> String {
    let Some((text, rest)) = message.split_once("\n  ") else { return message.into() };
    let (instruction, source) = rest.split_at(rest.rfind("\n  at ").unwrap_or(rest.len()));
    let start = instruction.strip_suffix(" ...").unwrap_or(instruction);
    let is_repeat = shown(listed.trim_ascii_start()).starts_with(&shown(start.as_bytes()));
    if is_repeat { format!("{text}{source}") } else { message.into() }
}

/// Turns errors about one module into messages that show their instructions. It disassembles once, on the first.
pub struct Listing<'a> {
    words: &'a [u32],
    instructions: OnceCell<Vec<Vec<u8>>>,
}

impl Listing<'_> {
    pub fn new(words: &[u32]) -> Listing<'_> {
        Listing { words, instructions: OnceCell::new() }
    }

    pub fn explain(&self, error: &Error) -> Message {
        let number = error.position().index;
        if number == 0 {
            return Message::error(error.message());
        }
        let lines = self.instructions.get_or_init(|| self.disassemble());
        let message = Message::error(without_repeat(error.message(), lines.get(number - 1).map_or(&[], Vec::as_slice)));
        Message { place: Place::Instruction(number), excerpt: excerpt(lines.iter(), number), ..message }
    }

    pub fn report(&self, severity: Severity, finding: Finding) -> Message {
        let (lines, number) = (self.instructions.get_or_init(|| self.disassemble()), finding.instruction);
        let source = finding.source.as_ref().map_or(String::new(), |(file, line)| format!("\n  at {file}:{line}"));
        let message = Message::new(severity, format!("{} [{}]{source}", finding.text, finding.rule));
        Message {
            place: Place::Instruction(number),
            excerpt: excerpt(lines.iter(), number),
            finding: Some(finding.into()),
            ..message
        }
    }

    /// The text of each instruction, up to the first that is malformed.
    fn disassemble(&self) -> Vec<Vec<u8>> {
        let mut options = DisassembleOptions::default();
        (options.no_header, options.friendly_names, options.indent) = (true, true, true);
        let text = spirv_hone::disassemble_bytes(self.words, &options).or_else(|error| {
            let faulty = input::instruction_offsets(self.words).nth(error.position().index.saturating_sub(1));
            spirv_hone::disassemble_bytes(&self.words[..faulty.unwrap_or(0)], &options)
        });
        let (mut quoted, mut escaped) = (false, false);
        let ends_instruction = |&byte: &u8| {
            quoted ^= byte == b'"' && !escaped;
            escaped = byte == b'\\' && !escaped;
            byte == b'\n' && !quoted
        };
        text.unwrap_or_default().split(ends_instruction).filter(|line| !line.is_empty()).map(Vec::from).collect()
    }
}

#[cfg(test)]
mod tests {
    use spirv_hone::{AssembleOptions, TargetEnv, assemble};

    use super::*;

    #[test]
    fn a_terminal_sees_the_neighbours_and_the_column() {
        let text = "OpNop\nOpCapability Shadr\nOpNop";
        let error = assemble(text, TargetEnv::Universal1_6, &AssembleOptions::default()).unwrap_err();
        let message = Message::in_text(&error, text.as_bytes());
        let first = "error: 2: 14: 'Shadr' is no known Capability\n";
        let around = "  1 | OpNop\n> 2 | OpCapability Shadr\n    |              ^\n  3 | OpNop\n";
        assert_eq!(message.render(None, Screen::Plain), format!("{first}{around}"));
        assert_eq!(message.render(None, Screen::None), format!("{first}  OpCapability Shadr\n"));
        assert!(message.render(None, Screen::Color).starts_with("\x1b[1;31merror\x1b[0m: 2: 14:"));
    }

    #[test]
    fn a_string_of_several_lines_is_one_instruction() {
        let text = "OpSourceExtension \"a\\\"\nb\" OpNop !0";
        let words = assemble(text, TargetEnv::Universal1_6, &AssembleOptions::default()).unwrap();
        assert_eq!(Listing::new(&words).disassemble().len(), 2);
    }
}
