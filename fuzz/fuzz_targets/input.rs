//! Reads a fuzzer's bytes as a module, so that `.spv` files serve as seeds.

/// The words, and a number that picks the options. It is the header's generator word, which nothing else reads.
pub fn module(bytes: &[u8]) -> (Vec<u32>, usize) {
    let words: Vec<u32> = bytes.as_chunks::<4>().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    let choice = words.get(2).map_or(0, |&word| word as usize);
    (words, choice)
}
