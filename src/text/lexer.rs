//! Splits assembly text into words.

use crate::error::Position;

/// Where a word lies in the text.
#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub start: u32,
    pub end: u32,
}

/// Without branches, so that a block of bytes is tested at once.
#[inline(always)]
fn is_one_of<const N: usize>(byte: u8, set: &[u8; N]) -> bool {
    set.iter().fold(false, |found, &other| found | (byte == other))
}

const SPACES: &[u8; 4] = b" \t\r\n";
/// Punctuation, and what starts a comment, a string or an escape.
const MARKS: &[u8; 6] = b",();\"\\";

/// `text` is shorter than 4 GiB.
pub fn tokenize(text: &[u8]) -> Vec<Token> {
    let mut tokens = Vec::with_capacity(text.len() / 6);
    let mut at = 0;
    loop {
        at = plain_words(text, at, &mut tokens);
        at += text[at..].iter().take_while(|&&byte| is_one_of(byte, SPACES)).count();
        let start = at as u32;
        match text.get(at) {
            None => return tokens,
            Some(b';') => {
                at += text[at..].iter().take_while(|&&byte| byte != b'\n').count();
                continue;
            }
            Some(b',' | b'(' | b')') => at += 1,
            Some(_) => at = word_end(text, at),
        }
        tokens.push(Token { start, end: at as u32 });
    }
}

/// A bit for each byte of the block that is in `set`.
#[inline(always)]
fn mask<const N: usize>(block: &[u8; 64], set: &[u8; N]) -> u64 {
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let mut flags = [0; 64];
    for (flag, &byte) in flags.iter_mut().zip(block) {
        *flag = u8::from(is_one_of(byte, set));
    }
    let bytes = flags.as_chunks().0.iter().map(|&eight| u64::from_le_bytes(eight).wrapping_mul(GATHER) >> 56);
    bytes.rev().fold(0, |mask, byte| mask << 8 | byte)
}

/// Takes words 64 bytes at a time, and stops before the first that has a mark or is very long.
fn plain_words(text: &[u8], mut at: usize, tokens: &mut Vec<Token>) -> usize {
    while let Some(block) = text[at..].first_chunk() {
        let (spaces, marks) = (mask(block, SPACES), mask(block, MARKS));
        let after_word = !spaces << 1;
        let before_marks = marks.wrapping_sub(1) & !marks;
        let (mut starts, mut ends) = (!spaces & !after_word, spaces & after_word & before_marks);
        while ends != 0 {
            tokens.push(Token { start: at as u32 + starts.trailing_zeros(), end: at as u32 + ends.trailing_zeros() });
            (starts, ends) = (starts & (starts - 1), ends & (ends - 1));
        }
        at += starts.trailing_zeros() as usize;
        if marks != 0 || starts & 1 != 0 {
            break;
        }
    }
    at
}

fn word_end(text: &[u8], mut at: usize) -> usize {
    loop {
        match text.get(at) {
            Some(b'\\') => at = text.len().min(at + 2),
            Some(b'"') => at = string_end(text, at + 1),
            Some(&byte) if !is_one_of(byte, SPACES) && !is_one_of(byte, MARKS) => at += 1,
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
