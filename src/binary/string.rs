//! Literal strings: UTF-8, four bytes to a word from the low end, closed by a zero byte.

/// 0 if the word has no zero byte. Otherwise its lowest set bit is the high bit of the first.
#[inline(always)]
pub fn zero_bytes(word: u32) -> u32 {
    word.wrapping_sub(0x0101_0101) & !word & 0x8080_8080
}

/// The number of words that the string at the start of `words` takes, or `None` if it never closes.
#[inline]
pub fn string_len(words: &[u32]) -> Option<usize> {
    words.iter().position(|&word| zero_bytes(word) != 0).map(|at| at + 1)
}

pub fn string_bytes(words: &[u32]) -> impl Iterator<Item = u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0)
}

/// Whether the string at the start of `words` is `text`, which has no zero byte.
pub fn string_is(words: &[u32], text: &str) -> bool {
    let (whole, rest) = text.as_bytes().as_chunks::<4>();
    let last =
        |&word: &u32| word.to_le_bytes()[rest.len()] == 0 && word.to_le_bytes().iter().zip(rest).all(|(a, b)| a == b);
    words.get(whole.len()).is_some_and(last)
        && whole.iter().zip(words).all(|(&bytes, &word)| u32::from_le_bytes(bytes) == word)
}

/// The string at the start of `words`, with bytes that are not UTF-8 replaced.
pub fn decode_string(words: &[u32]) -> String {
    let mut bytes = Vec::with_capacity(4 * string_len(words).unwrap_or(0));
    bytes.extend(string_bytes(words));
    String::from_utf8(bytes).unwrap_or_else(|e| String::from_utf8_lossy(e.as_bytes()).into())
}

pub fn encode_string(text: &[u8], out: &mut Vec<u32>) {
    let (whole, rest) = text.as_chunks::<4>();
    out.extend(whole.iter().map(|&bytes| u32::from_le_bytes(bytes)));
    out.push(rest.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte)));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_string_equals_itself_alone() {
        let texts: Vec<&str> = (0..=9).map(|len| &"SPV_KHR_a"[..len]).chain(["SPV_EXT_a", "SPV_KHR_b"]).collect();
        for stored in &texts {
            let mut words = Vec::new();
            encode_string(stored.as_bytes(), &mut words);
            for text in &texts {
                assert_eq!(string_is(&words, text), stored == text, "{stored} against {text}");
            }
        }
    }
}
