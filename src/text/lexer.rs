//! Splits assembly text into words.

use crate::error::Position;

/// Where a word starts and ends in the text.
pub type Token = [u32; 2];

const BLOCK: usize = 64;

/// Without branches, so that a block of bytes is tested at once.
#[inline(always)]
fn is_one_of<const N: usize>(byte: u8, set: &[u8; N]) -> bool {
    set.iter().fold(false, |found, &other| found | (byte == other))
}

const SPACES: &[u8; 4] = b" \t\r\n";
/// Punctuation, and what starts a comment.
const MARKS: &[u8; 4] = b",();";

/// Replaces `edges` with the halves of each [`Token`]. `text` is shorter than 4 GiB.
#[inline(never)]
pub fn tokenize(text: &[u8], edges: &mut Vec<u32>) {
    edges.clear();
    edges.reserve(text.len() / 3);
    let mut at = 0;
    loop {
        match text.get(at) {
            None => return,
            Some(b';') => at = text.len().min(line_end(text, at) + 1),
            Some(b',' | b'(' | b')') => {
                edges.extend([at as u32, at as u32 + 1]);
                at += 1;
            }
            Some(_) => {
                at = plain_words(text, at, edges);
                if edges.len() % 2 == 1 {
                    at = word_end(text, edges[edges.len() - 1] as usize);
                    edges.push(at as u32);
                }
            }
        }
    }
}

fn line_end(text: &[u8], at: usize) -> usize {
    at + text[at..].iter().take_while(|&&byte| byte != b'\n').count()
}

/// A bit for each byte of the block that is in `set`.
#[inline(always)]
fn mask<const N: usize>(block: &[u8; BLOCK], set: &[u8; N]) -> u64 {
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let mut flags = [0; BLOCK];
    for (flag, &byte) in flags.iter_mut().zip(block) {
        *flag = u8::from(is_one_of(byte, set));
    }
    let bytes = flags.as_chunks().0.iter().map(|&eight| u64::from_le_bytes(eight).wrapping_mul(GATHER) >> 56);
    bytes.rev().fold(0, |mask, byte| mask << 8 | byte)
}

#[inline(always)]
fn has_any<const N: usize>(block: &[u8; BLOCK], set: &[u8; N]) -> bool {
    block.iter().fold(0, |found, &byte| found | u8::from(is_one_of(byte, set))) != 0
}

/// Takes words a block at a time, up to the first escape or the first mark outside a string, and returns its place.
/// If that is inside a word or an escape starts one, the last edge is that word's start.
#[inline(always)]
fn plain_words(text: &[u8], mut at: usize, edges: &mut Vec<u32>) -> usize {
    // What the last block ended in: 1 for a word, and all ones for a string.
    let (mut in_word, mut in_string) = (0, 0);
    let mut last = [b';'; BLOCK];
    loop {
        let block = text[at..].first_chunk().unwrap_or_else(|| {
            last[..text.len() - at].copy_from_slice(&text[at..]);
            &last
        });
        let (mut words, mut stops) = (!mask(block, SPACES), 0);
        if has_any(block, b",();\"\\") {
            // A bit for each byte after an odd number of quotes.
            let quoted = [1, 2, 4, 8, 16, 32].iter().fold(mask(block, b"\""), |odd, by| odd ^ odd << by) ^ in_string;
            (words, in_string) = (words | quoted, (quoted as i64 >> 63) as u64);
            if has_any(block, b",();\\") {
                let past_end = u64::MAX.checked_shl((text.len() - at) as u32).unwrap_or(0);
                let escapes = mask(block, b"\\");
                stops = mask(block, MARKS) & !quoted | escapes | past_end;
                // A mark starts no word, and an escape always does.
                words &= !stops | escapes | (words << 1 | in_word);
            }
        } else {
            words |= in_string;
        }
        let mut changes = (words ^ (words << 1 | in_word)) & (stops ^ stops.wrapping_sub(1));
        edges.extend((0..changes.count_ones()).map(|_| {
            let edge = at as u32 + changes.trailing_zeros();
            changes &= changes - 1;
            edge
        }));
        if stops != 0 {
            return at + stops.trailing_zeros() as usize;
        }
        (at, in_word) = (at + BLOCK, words >> 63);
    }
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

/// The bytes that a quoted word stands for, if it is one. They are in `buffer` if it has escapes.
pub fn unquote<'a>(word: &'a [u8], buffer: &'a mut Vec<u8>) -> Option<&'a [u8]> {
    let [b'"', inner @ .., b'"'] = word else { return None };
    buffer.clear();
    let mut rest = inner;
    while let Some(escape) = rest.iter().position(|&byte| byte == b'\\') {
        buffer.extend_from_slice(&rest[..escape]);
        buffer.push(*rest.get(escape + 1)?);
        rest = &rest[escape + 2..];
    }
    if buffer.is_empty() {
        return Some(inner);
    }
    buffer.extend_from_slice(rest);
    Some(buffer)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn byte_by_byte(text: &[u8]) -> Vec<u32> {
        let (mut edges, mut at) = (Vec::new(), 0);
        while let Some(&byte) = text.get(at) {
            let start = at;
            at = match byte {
                b';' => line_end(text, at),
                _ if is_one_of(byte, SPACES) || is_one_of(byte, MARKS) => at + 1,
                _ => word_end(text, at),
            };
            if byte != b';' && !is_one_of(byte, SPACES) {
                edges.extend([start as u32, at as u32]);
            }
        }
        edges
    }

    #[test]
    fn blocks_give_the_words_that_single_bytes_do() {
        let (mut random, mut edges) = (fastrand::Rng::with_seed(1), Vec::new());
        for _ in 0..20_000 {
            let (len, rarity) = (random.usize(..300), random.usize(1..100));
            let byte = |_| {
                let from: &[u8] = if random.usize(..rarity) == 0 { b"\"\"\"\\,();\t\r\n" } else { b"ab% " };
                from[random.usize(..from.len())]
            };
            let text: Vec<u8> = (0..len).map(byte).collect();
            tokenize(&text, &mut edges);
            assert_eq!(edges, byte_by_byte(&text), "{}", text.escape_ascii());
        }
    }
}
