//! The grammar's opcodes, enumerants and extended instructions, by name. Each table is built once in a process.

use std::sync::{LazyLock, OnceLock};

use rustc_hash::FxHashMap;

use crate::grammar::{Enumerant, ExtSet, KINDS, Kind, OPS, Op, SETS};

type Table<T> = FxHashMap<&'static [u8], T>;
type Enumerants = OnceLock<Table<&'static Enumerant>>;

fn spellings(name: &'static str, aliases: &'static [&'static str]) -> impl Iterator<Item = &'static [u8]> {
    aliases.iter().copied().chain([name]).map(str::as_bytes)
}

/// `name` lacks the `Op` prefix.
#[inline]
pub fn opcode(name: &[u8]) -> Option<Op> {
    static TABLE: LazyLock<Table<Op>> = LazyLock::new(|| {
        OPS.iter().flat_map(|info| spellings(info.name, info.aliases).map(|name| (&name[2..], info.op))).collect()
    });
    TABLE.get(name).copied()
}

fn find(table: &Enumerants, all: &'static [Enumerant], name: &[u8]) -> Option<&'static Enumerant> {
    let build = || all.iter().flat_map(|e| spellings(e.name, e.aliases).map(move |name| (name, e))).collect();
    table.get_or_init(build).get(name).copied()
}

pub fn enumerant(kind: Kind, name: &[u8]) -> Option<&'static Enumerant> {
    static TABLES: [Enumerants; KINDS.len()] = [const { OnceLock::new() }; KINDS.len()];
    find(&TABLES[kind as usize], kind.info().enumerants, name)
}

pub fn extended_instruction(set: ExtSet, name: &[u8]) -> Option<&'static Enumerant> {
    static TABLES: [Enumerants; SETS.len()] = [const { OnceLock::new() }; SETS.len()];
    find(&TABLES[set as usize], set.info().instructions, name)
}
