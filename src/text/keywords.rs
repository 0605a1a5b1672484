//! The grammar's opcodes, enumerants and extended instructions, by name. Each table is built once in a process.
//!
//! A row repeats what the assembler needs of the grammar, so that a word costs few cache lines.

use std::sync::{LazyLock, OnceLock};

use super::word_table::WordTable;
use crate::grammar::{Enumerant, ExtSet, KINDS, Kind, OPS, Op, OpInfo, Operand, SETS};

pub struct Opcode {
    pub op: Op,
    pub code: u16,
    pub has_type: bool,
    pub has_result: bool,
    /// The first minor version that has it. Whatever a capability or an extension can enable is left to the validator.
    pub minor_version: u8,
    pub operands: &'static [Operand],
}

impl Opcode {
    fn new(info: &OpInfo) -> Opcode {
        let OpInfo { op, code, has_type, has_result, ref needs, .. } = *info;
        let version = if needs.capabilities.is_empty() && needs.extensions.is_empty() { needs.version } else { 0 };
        Opcode { op, code, has_type, has_result, minor_version: (version >> 8) as u8, operands: info.listed_operands() }
    }
}

/// An enumerant or an extended instruction.
pub struct Keyword {
    pub value: u32,
    pub operands: &'static [Operand],
}

type Keywords = OnceLock<WordTable<Keyword>>;

fn spellings(name: &'static str, aliases: &'static [&'static str]) -> impl Iterator<Item = &'static [u8]> {
    aliases.iter().copied().chain([name]).map(str::as_bytes)
}

/// The names lack the `Op` prefix.
pub fn opcodes() -> &'static WordTable<Opcode> {
    static TABLE: LazyLock<WordTable<Opcode>> = LazyLock::new(|| {
        let rows =
            |info: &'static OpInfo| spellings(info.name, info.aliases).map(|name| (&name[2..], Opcode::new(info)));
        OPS.iter().flat_map(rows).collect()
    });
    &TABLE
}

fn index(all: &'static [Enumerant]) -> WordTable<Keyword> {
    let rows = |e: &'static Enumerant| {
        spellings(e.name, e.aliases).map(|name| (name, Keyword { value: e.value, operands: e.operands }))
    };
    all.iter().flat_map(rows).collect()
}

#[inline]
pub fn enumerants(kind: Kind) -> &'static WordTable<Keyword> {
    static TABLES: [Keywords; KINDS.len()] = [const { OnceLock::new() }; KINDS.len()];
    TABLES[kind as usize].get_or_init(|| index(kind.info().enumerants))
}

pub fn extended_instructions(set: ExtSet) -> &'static WordTable<Keyword> {
    static TABLES: [Keywords; SETS.len()] = [const { OnceLock::new() }; SETS.len()];
    TABLES[set as usize].get_or_init(|| index(set.info().instructions))
}
