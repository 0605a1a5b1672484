//! Splits assembly text into words.

use crate::error::Position;

/// Where a word lies in the text.
#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub start: u32,
    pub end: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Plain,
    Space,
    /// A word by itself.
    Punctuation,
    Comment,
    /// Changes how the bytes after it are read.
    QuoteOrEscape,
}

static CLASSES: [Class; 256] = {
    let mut classes = [Class::Plain; 256];
    let mut byte = 0;
    while byte < 256 {
        classes[byte] = match byte as u8 {
            b' ' | b'\t' | b'\r' | b'\n' => Class::Space,
            b',' | b'(' | b')' => Class::Punctuation,
            b';' => Class::Comment,
            b'"' | b'\\' => Class::QuoteOrEscape,
            _ => Class::Plain,
        };
        byte += 1;
    }
    classes
};

#[inline(always)]
fn class(byte: u8) -> Class {
    CLASSES[usize::from(byte)]
}

/// `text` is shorter than 4 GiB.
pub fn tokenize(text: &[u8]) -> Vec<Token> {
    let mut tokens = Vec::with_capacity(text.len() / 6);
    let mut at = 0;
    while let Some(&byte) = text.get(at) {
        let start = at;
        match class(byte) {
            Class::Space => {
                at += 1 + leading_spaces(&text[at + 1..]);
                continue;
            }
            Class::Comment => {
                at += text[at..].iter().take_while(|&&byte| byte != b'\n').count();
                continue;
            }
            Class::Punctuation => at += 1,
            Class::Plain | Class::QuoteOrEscape => at = word_end(text, at),
        }
        tokens.push(Token { start: start as u32, end: at as u32 });
        at += usize::from(text.get(at) == Some(&b' '));
    }
    tokens
}

const ONES: u64 = u64::from_le_bytes([1; 8]);

/// Counts up to eight spaces in one step.
#[inline(always)]
fn leading_spaces(text: &[u8]) -> usize {
    text.first_chunk().map_or(0, |&bytes| (u64::from_le_bytes(bytes) ^ (ONES * 0x20)).trailing_zeros() as usize / 8)
}

#[inline(always)]
fn word_end(text: &[u8], mut at: usize) -> usize {
    loop {
        at += text[at..].iter().take_while(|&&byte| class(byte) == Class::Plain).count();
        match text.get(at) {
            Some(b'\\') => at = text.len().min(at + 2),
            Some(b'"') => at = string_end(text, at + 1),
            _ => return at,
        }
    }
}

fn string_end(text: &[u8], mut at: usize) -> usize {
    while let Some(&byte) = text.get(at) {
        at += 1 + usize::from(byte == b'\\');
        if byte == b'"' {
            break;
        }
    }
    at.min(text.len())
}

pub fn position(text: &[u8], index: usize) -> Position {
    let before = &text[..index];
    let line = before.iter().filter(|&&byte| byte == b'\n').count();
    Position { line, column: before.iter().rev().take_while(|&&byte| byte != b'\n').count(), index }
}

/// Replaces `out` with the bytes that a quoted word stands for. Returns whether it is one.
pub fn unquote(word: &[u8], out: &mut Vec<u8>) -> bool {
    let [b'"', inner @ .., b'"'] = word else { return false };
    out.clear();
    let mut rest = inner;
    while let Some(escape) = rest.iter().position(|&byte| byte == b'\\') {
        let Some(&escaped) = rest.get(escape + 1) else { return false };
        out.extend_from_slice(&rest[..escape]);
        out.push(escaped);
        rest = &rest[escape + 2..];
    }
    out.extend_from_slice(rest);
    true
}
