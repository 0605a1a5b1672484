//! A module written as a list of words or bytes: a hex dump, or an array in C or a language like it.

use super::byte_order;
use crate::message::{Message, Result};

/// How a list's numbers are written. The first of these that starts with the magic number is the list's.
#[derive(Clone, Copy)]
struct Format {
    /// For a number without a prefix.
    radix: u32,
    /// Bytes in each number.
    size: usize,
}

const FORMATS: [Format; 4] = [
    Format { radix: 10, size: 4 },
    Format { radix: 10, size: 1 },
    Format { radix: 16, size: 4 },
    Format { radix: 16, size: 1 },
];

/// The bytes of the one module that `text` lists, if it lists any.
pub fn parse(text: &[u8]) -> Result<Option<Vec<u8>>> {
    let code = without_comments(&String::from_utf8_lossy(text));
    let lists = code.split(['{', '}', '[', ']']);
    let mut modules = lists.filter_map(|list| Some((list, FORMATS.into_iter().find(|format| format.fits(list))?)));
    let Some((list, format)) = modules.next() else { return Ok(None) };
    if modules.next().is_some() {
        return Err(Message::error("the input lists several modules; give each its own file"));
    }
    if code.matches('{').count() > code.matches('}').count() {
        return Err(Message::error("the input is cut short: its array is never closed"));
    }
    let mut bytes = Vec::new();
    for number in numbers(list) {
        format.append(number, &mut bytes).ok_or_else(|| {
            Message::error(format!("'{number}' in the list of numbers is not a value of {} bits", 8 * format.size))
        })?;
    }
    Ok(Some(bytes))
}

/// Drops C's comments and preprocessor lines.
fn without_comments(mut rest: &str) -> String {
    let mut code = String::new();
    while let Some(at) = rest.find(['/', '#']) {
        code += &rest[..at];
        code.push(' ');
        let closer = if rest[at..].starts_with("/*") { "*/" } else { "\n" };
        rest = rest[at + 1..].split_once(closer).map_or("", |(_, after)| after);
    }
    code + rest
}

fn numbers(list: &str) -> impl Iterator<Item = &str> {
    list.split(|c: char| c.is_whitespace() || matches!(c, ',' | '\\' | '"')).filter(|number| !number.is_empty())
}

impl Format {
    fn fits(self, list: &str) -> bool {
        let mut bytes = Vec::new();
        numbers(list).take(4 / self.size).try_for_each(|number| self.append(number, &mut bytes));
        byte_order(&bytes).is_some()
    }

    fn append(self, number: &str, bytes: &mut Vec<u8>) -> Option<()> {
        let number = number.trim_end_matches(['u', 'U', 'l', 'L']);
        let prefixed = ["0x", "0X", "x", "X"].into_iter().find_map(|prefix| number.strip_prefix(prefix));
        let (digits, radix) = prefixed.map_or((number, self.radix), |digits| (digits, 16));
        if self.size == 4 {
            bytes.extend(u32::from_str_radix(digits, radix).ok()?.to_le_bytes());
        } else if prefixed.is_none() && radix == 16 && digits.len() % 2 == 0 {
            // A dump can run its bytes together.
            for at in (0..digits.len()).step_by(2) {
                bytes.push(u8::from_str_radix(digits.get(at..at + 2)?, 16).ok()?);
            }
        } else {
            bytes.push(u8::from_str_radix(digits, radix).ok()?);
        }
        Some(())
    }
}
