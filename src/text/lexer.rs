//! Finds the words of assembly text. The quick functions leave what is unusual to the others.

use std::borrow::Cow;

use crate::error::Position;

/// 1 in each byte.
const ONES: u64 = u64::MAX / 0xFF;

fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n')
}

/// 0 if no byte is under `limit`, which is at most 128. Otherwise the lowest set bit is the high bit of the first.
#[inline(always)]
pub fn bytes_under(bytes: u64, limit: u8) -> u64 {
    bytes.wrapping_sub(ONES * u64::from(limit)) & !bytes & (ONES << 7)
}

/// As [`bytes_under`], for those that are `byte`.
#[inline(always)]
fn bytes_equal(bytes: u64, byte: u8) -> u64 {
    bytes_under(bytes ^ (ONES * u64::from(byte)), 1)
}

/// The start of the first word from `at` on, or the text's length.
#[inline(never)]
pub fn next_word(text: &[u8], mut at: usize) -> usize {
    loop {
        match text.get(at) {
            Some(b';') => at += line_len(&text[at..]),
            Some(&byte) if is_space(byte) => at += 1,
            _ => return at,
        }
    }
}

fn line_len(text: &[u8]) -> usize {
    let has_break = |&eight: &[u8; 8]| bytes_equal(u64::from_le_bytes(eight), b'\n') != 0;
    let start = 8 * text.as_chunks().0.iter().take_while(|eight| !has_break(eight)).count();
    start + text[start..].iter().take_while(|&&byte| byte != b'\n').count()
}

/// `text` from its first word on, if it starts with a space. It is quick over one, or a line break and an indentation.
#[inline(always)]
pub fn after_space(text: &[u8]) -> Option<&[u8]> {
    let is_plain = |byte: u8| byte > b' ' && byte != b';';
    match text.first_chunk::<18>() {
        Some(&[b' ', byte, ..]) if is_plain(byte) => return Some(&text[1..]),
        Some([b'\n', line @ ..]) => {
            let others = u128::from_le_bytes(*line.first_chunk()?) ^ u128::from_le_bytes([b' '; 16]);
            let indentation = others.trailing_zeros() as usize / 8;
            if is_plain(line[indentation]) {
                return Some(&text[1 + indentation..]);
            }
        }
        _ => {}
    }
    std::hint::cold_path();
    is_space(*text.first()?).then(|| &text[next_word(text, 0)..])
}

/// The word that starts at `start`. Empty at the end of the text.
#[inline(never)]
pub fn word_at(text: &[u8], start: usize) -> &[u8] {
    let mut at = start + usize::from(text.get(start) == Some(&b'%'));
    loop {
        // Whatever ends a word or starts a string or an escape is among these stops.
        while let Some(&eight) = text[at..].first_chunk() {
            let bytes = u64::from_le_bytes(eight);
            let stops = bytes_under(bytes, b',' + 1) | bytes_equal(bytes, b';') | bytes_equal(bytes, b'\\');
            at += stops.trailing_zeros() as usize / 8;
            if stops != 0 {
                break;
            }
        }
        match text.get(at) {
            Some(b'\\') => at = text.len().min(at + 2),
            Some(b'"') => at = string_end(text, at + 1),
            Some(b',' | b'(' | b')') => return &text[start..at.max(start + 1)],
            Some(&byte) if !is_space(byte) && byte != b';' => at += 1,
            _ => return &text[start..at],
        }
    }
}

/// Each word, with where it starts.
pub fn words(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let mut rest = &text[next_word(text, 0)..];
    std::iter::from_fn(move || {
        let (start, word) = (text.len() - rest.len(), word_at(rest, 0));
        let after = &rest[word.len()..];
        rest = after_space(after).unwrap_or_else(|| &after[next_word(after, 0)..]);
        (!word.is_empty()).then_some((start, word))
    })
}

/// The value of the decimal digits that `text` starts with, and what follows them. They are 1 to 7, with no needless 0.
#[inline(always)]
pub fn leading_decimal(text: &[u8]) -> Option<(u32, &[u8])> {
    let [first, others @ ..] = text.first_chunk::<8>()?;
    let mut value = u32::from(first.wrapping_sub(b'0'));
    if !(1..10).contains(&value) {
        return (value == 0 && !others[0].is_ascii_digit()).then(|| (0, &text[1..]));
    }
    for (at, byte) in others.iter().enumerate() {
        match u32::from(*byte).wrapping_sub(b'0'.into()) {
            digit @ ..10 => value = 10 * value + digit,
            _ => return Some((value, &text[1 + at..])),
        }
    }
    None
}

/// What is between the quotes of the string that `text` starts with, if it has no escape and is not near the end.
#[inline]
pub fn leading_string(text: &[u8]) -> Option<&[u8]> {
    let inner = text.strip_prefix(b"\"")?;
    let len = inner.as_chunks().0.iter().enumerate().find_map(|(at, &eight)| {
        let equal = |byte: u8| bytes_equal(u64::from_le_bytes(eight), byte);
        let ends = equal(b'"') | equal(b'\\');
        (ends != 0).then(|| 8 * at + ends.trailing_zeros() as usize / 8)
    })?;
    (inner[len] == b'"').then(|| &inner[..len])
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

/// The bytes that a quoted word stands for, if it is one.
pub fn unquote(word: &[u8]) -> Option<Cow<'_, [u8]>> {
    let [b'"', inner @ .., b'"'] = word else { return None };
    let (mut bytes, mut rest) = (Vec::new(), inner);
    while let Some(escape) = rest.iter().position(|&byte| byte == b'\\') {
        bytes.extend_from_slice(&rest[..escape]);
        bytes.push(*rest.get(escape + 1)?);
        rest = &rest[escape + 2..];
    }
    Some(if bytes.is_empty() { inner.into() } else { [&bytes, rest].concat().into() })
}
