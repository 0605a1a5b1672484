//! Text as editors and shells save it, to UTF-8 with LF line ends.

use crate::message::{Message, Result};

/// Bytes that are not UTF-16 pass through as they are, because a module's strings can hold any.
pub fn decode(bytes: Vec<u8>) -> Result<Vec<u8>> {
    let mut text = match bytes[..] {
        [0xFF, 0xFE, ..] | [1..0x80, 0, 1..0x80, 0, ..] => from_utf16(&bytes, u16::from_le_bytes)?,
        [0xFE, 0xFF, ..] | [0, 1..0x80, 0, 1..0x80, ..] => from_utf16(&bytes, u16::from_be_bytes)?,
        _ => bytes,
    };
    if text.starts_with("\u{FEFF}".as_bytes()) {
        text.drain(..3);
    }
    // A C string's end, and DOS's.
    while text.pop_if(|byte| matches!(byte, 0 | 0x1A)).is_some() {}
    Ok(unify_line_ends(text))
}

fn from_utf16(bytes: &[u8], read: fn([u8; 2]) -> u16) -> Result<Vec<u8>> {
    let (units, odd) = bytes.as_chunks();
    match char::decode_utf16(units.iter().copied().map(read)).collect::<std::result::Result<String, _>>() {
        Ok(text) if odd.is_empty() => Ok(text.into_bytes()),
        _ => Err(Message::error("the input starts as UTF-16 text, but is cut short or damaged")),
    }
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
