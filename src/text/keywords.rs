//! The grammar's opcodes, enumerants and extended instructions, by name. Each table is built once in a process.

use std::hash::BuildHasher;
use std::sync::{LazyLock, OnceLock};

use rustc_hash::FxBuildHasher;

use crate::grammar::{Enumerant, ExtSet, KINDS, Kind, OPS, Op, SETS};

type Enumerants = OnceLock<Table<&'static Enumerant>>;

/// A hash table with linear probing, whose length is a power of two and which is at most half full.
/// A `HashMap` points into the middle of its allocation, so leak checkers report a static one in every client.
struct Table<T>(Box<[Slot<T>]>);

type Slot<T> = Option<(&'static [u8], T)>;

impl<T: Copy> Table<T> {
    /// The slot that holds `name`, or the empty one where it would go.
    #[inline]
    fn slot(&self, name: &[u8]) -> usize {
        let mask = self.0.len() - 1;
        let mut at = FxBuildHasher.hash_one(name) as usize & mask;
        while self.0[at].is_some_and(|(key, _)| key != name) {
            at = (at + 1) & mask;
        }
        at
    }

    #[inline]
    fn get(&self, name: &[u8]) -> Option<T> {
        self.0[self.slot(name)].map(|(_, value)| value)
    }
}

impl<T: Copy> FromIterator<(&'static [u8], T)> for Table<T> {
    fn from_iter<I: IntoIterator<Item = (&'static [u8], T)>>(entries: I) -> Table<T> {
        let entries = Vec::from_iter(entries);
        let mut table = Table(vec![None; (2 * entries.len()).next_power_of_two()].into());
        for entry in entries {
            table.0[table.slot(entry.0)] = Some(entry);
        }
        table
    }
}

fn spellings(name: &'static str, aliases: &'static [&'static str]) -> impl Iterator<Item = &'static [u8]> {
    aliases.iter().copied().chain([name]).map(str::as_bytes)
}

/// `name` lacks the `Op` prefix.
#[inline]
pub fn opcode(name: &[u8]) -> Option<Op> {
    static TABLE: LazyLock<Table<Op>> = LazyLock::new(|| {
        OPS.iter().flat_map(|info| spellings(info.name, info.aliases).map(|name| (&name[2..], info.op))).collect()
    });
    TABLE.get(name)
}

fn find(table: &Enumerants, all: &'static [Enumerant], name: &[u8]) -> Option<&'static Enumerant> {
    let build = || all.iter().flat_map(|e| spellings(e.name, e.aliases).map(move |name| (name, e))).collect();
    table.get_or_init(build).get(name)
}

pub fn enumerant(kind: Kind, name: &[u8]) -> Option<&'static Enumerant> {
    static TABLES: [Enumerants; KINDS.len()] = [const { OnceLock::new() }; KINDS.len()];
    find(&TABLES[kind as usize], kind.info().enumerants, name)
}

pub fn extended_instruction(set: ExtSet, name: &[u8]) -> Option<&'static Enumerant> {
    static TABLES: [Enumerants; SETS.len()] = [const { OnceLock::new() }; SETS.len()];
    find(&TABLES[set as usize], set.info().instructions, name)
}
