//! Text as editors and shells save it, to UTF-8 with LF line ends.

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};

use crate::message::{Message, Result};

pub fn decode(bytes: &[u8]) -> Result<Vec<u8>> {
    // The library knows UTF-16 only by its byte order mark, which `iconv -t UTF-16LE` and Python's codec leave out.
    let unless_marked = match bytes {
        [1..0x80, 0, 1..0x80, 0, ..] => UTF_16LE,
        [0, 1..0x80, 0, 1..0x80, ..] => UTF_16BE,
        _ => UTF_8,
    };
    let (decoded, encoding, is_malformed) = unless_marked.decode(bytes);
    let mut text = match is_malformed {
        false => decoded.as_bytes(),
        // A module's strings can hold any bytes, and its disassembly must assemble to the same ones.
        true if encoding == UTF_8 => bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(bytes),
        true => return Err(Message::error("the input starts as UTF-16 text, but is cut short or damaged")),
    };
    // A C string ends with a zero byte, and a DOS file with Ctrl+Z.
    while let [rest @ .., 0 | 0x1A] = text {
        text = rest;
    }
    Ok(unify_line_ends(text.to_vec()))
}

/// In a file that has bare LFs, a CR inside a string was put there by the shader's source, and stays.
fn unify_line_ends(text: Vec<u8>) -> Vec<u8> {
    if !text.contains(&b'\r') {
        return text;
    }
    let has_bare_lf = text.starts_with(b"\n") || text.windows(2).any(|pair| pair[0] != b'\r' && pair[1] == b'\n');
    let has_lf = text.contains(&b'\n');
    let (mut quoted, mut escaped, mut comment) = (false, false, false);
    let mut out = Vec::with_capacity(text.len());
    for (at, &byte) in text.iter().enumerate() {
        comment = (comment || (byte == b';' && !quoted)) && !matches!(byte, b'\r' | b'\n');
        quoted ^= byte == b'"' && !escaped && !comment;
        escaped = byte == b'\\' && !escaped;
        match (byte, text.get(at + 1)) {
            (b'\r', _) if quoted && has_bare_lf => out.push(byte),
            (b'\r', Some(b'\n')) => {}
            (b'\r', _) if !quoted || !has_lf => out.push(b'\n'),
            _ => out.push(byte),
        }
    }
    out
}
