//! The passes over specialization constants, and their arguments.

use rustc_hash::FxHashMap;

use super::fold::Folder;
use super::spec_constants;
use crate::error::Result;
use crate::ir::{Inst, Ir};
use crate::passes::{Action, Run, action};
use crate::text::{NumberType, parse_number};

pub fn freeze(ir: &mut Ir, _: &mut Run) -> Result<()> {
    spec_constants::freeze(ir);
    Ok(())
}

pub fn fold(ir: &mut Ir, _: &mut Run) -> Result<()> {
    spec_constants::fold(ir, &Folder::new(ir));
    Ok(())
}

pub fn set_values(argument: Option<&str>) -> Result<Action, String> {
    let values = pairs(argument, |text| Some(text.to_owned()))?;
    set_defaults(values, |ir, constant, text| {
        Ok(spec_constants::pack(&spec_constants::parse_value(ir, constant, text)?))
    })
}

pub fn set_bits(argument: Option<&str>) -> Result<Action, String> {
    let values = pairs(argument, |text| text.split(',').map(word).collect::<Option<Vec<u32>>>())?;
    set_defaults(values, |_, _, words| Ok(words.clone()))
}

/// A value that does not suit its constant leaves it as it is, with a warning.
fn set_defaults<T: Send + Sync + 'static>(
    values: FxHashMap<u32, T>,
    to_words: fn(&Ir, Inst, &T) -> Result<Vec<u32>, String>,
) -> Result<Action, String> {
    action(move |ir, run| {
        for (spec_id, constant) in spec_constants::specializable(ir) {
            let why = match values.get(&spec_id).map(|value| to_words(ir, constant, value)) {
                Some(Ok(words))
                    if !fits(ir, constant, &words) || !spec_constants::set_default(ir, constant, &words) =>
                {
                    format!("its type has a size in words of {}, not {}", ir.word_count(constant), words.len())
                }
                Some(Err(why)) => why,
                _ => continue,
            };
            run.warn(format_args!("SpecId {spec_id} keeps its default: {why}"));
        }
        Ok(())
    })
}

/// Data keeps its size, unless the length of its array is specialized too.
fn fits(ir: &Ir, constant: Inst, words: &[u32]) -> bool {
    spec_constants::data_size(ir, constant).is_none_or(|bytes| bytes.div_ceil(4) == words.len())
}

/// Decimal, or hexadecimal after `0x`.
fn word(text: &str) -> Option<u32> {
    let mut words = Vec::new();
    parse_number(text.as_bytes(), NumberType::Int { width: 32, signed: false }, &mut words).ok()?;
    words.pop()
}

/// `ID:VALUE`, any number of times, between spaces.
fn pairs<T>(argument: Option<&str>, value: impl Fn(&str) -> Option<T>) -> Result<FxHashMap<u32, T>, String> {
    let mut values = FxHashMap::default();
    for pair in argument.ok_or("it must list pairs of an id and a value")?.split_whitespace() {
        let parts = pair.split_once(':').filter(|(_, text)| !text.is_empty());
        let (id, value) = (parts.and_then(|(id, text)| word(id).zip(value(text))))
            .ok_or_else(|| format!("'{pair}' is not an id and a value with a colon between them"))?;
        if values.insert(id, value).is_some() {
            return Err(format!("the id {id} comes twice"));
        }
    }
    Ok(values)
}
