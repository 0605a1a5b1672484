//! Keeps text from a module or a file name from acting on a terminal, and says whether to use colour.

use std::io::{self, IsTerminal, Write};
use std::path::Path;

/// How a stream shows a message.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Screen {
    /// A file or a pipe.
    None,
    Plain,
    Color,
}

impl Screen {
    pub fn of(stream: &impl IsTerminal) -> Screen {
        let takes_color =
            || anstyle_query::term_supports_color() && anstyle_query::windows::enable_ansi_colors() != Some(false);
        match stream.is_terminal() {
            false => Screen::None,
            true if !anstyle_query::no_color() && takes_color() => Screen::Color,
            true => Screen::Plain,
        }
    }
}

/// Control characters but the tab and the line feed, and those that reverse the text around them.
pub fn is_command(c: char) -> bool {
    (c.is_control() && !matches!(c, '\t' | '\n')) || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// Writes each command as JSON would, such as `\u001b`. The CR of a CRLF is harmless, and stays.
pub fn escaped(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        if is_command(c) && !text[at..].starts_with("\r\n") {
            out += &format!("\\u{:04x}", u32::from(c));
        } else {
            out.push(c);
        }
    }
    out
}

/// On one line, so that a name cannot pass for a message.
pub fn shown_path(path: &Path) -> String {
    escaped(&path.to_string_lossy().replace('\n', "\\u000a"))
}

/// Standard error, for listings of modules. A terminal gets them [`escaped`], and a file as they are.
pub struct ListingStream;

impl Write for ListingStream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if !io::stderr().is_terminal() {
            return io::stderr().write(bytes);
        }
        io::stderr().write_all(escaped(&String::from_utf8_lossy(bytes)).as_bytes()).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stderr().flush()
    }
}
