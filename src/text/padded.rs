//! The names of opcodes and of the commonest enumerants, padded to one size, so that writing one takes one cache line
//! and no branch on its length.

use super::spelling::write_prefix;
use crate::grammar::{Category, Enumerant, KINDS, Kind, OPS, Op, table};

const SIZE: usize = 32;

/// Its last byte is its length, or 0 if there is no such name or it does not fit.
#[derive(Clone, Copy)]
#[repr(align(32))]
struct Padded([u8; SIZE]);

impl Padded {
    const NONE: Padded = Padded([0; SIZE]);

    const fn new(name: &str) -> Padded {
        let mut bytes = [0; SIZE];
        if name.len() < SIZE {
            bytes.split_at_mut(name.len()).0.copy_from_slice(name.as_bytes());
            bytes[SIZE - 1] = name.len() as u8;
        }
        Padded(bytes)
    }

    #[inline(always)]
    fn get(&self) -> Option<(&[u8; SIZE], usize)> {
        Some((&self.0, usize::from(self.0[SIZE - 1]) % SIZE)).filter(|&(_, len)| len != 0)
    }
}

static OPCODES: [Padded; OPS.len()] = table!(OPS, Padded::NONE, |info| Padded::new(info.name));

/// Each kind has a run of [`ENUMERANTS`], by value, up to its last value that is under this.
const VALUE_LIMIT: u32 = 48;

/// Where each kind's run starts, and where the last one ends.
static RUNS: [u16; KINDS.len() + 1] = {
    let (mut runs, mut kind) = ([0; KINDS.len() + 1], 0);
    while kind < KINDS.len() {
        let mut rest = KINDS[kind].enumerants;
        runs[kind + 1] = runs[kind];
        while let [Enumerant { value: value @ ..VALUE_LIMIT, .. }, others @ ..] = rest {
            (runs[kind + 1], rest) = (runs[kind] + *value as u16 + 1, others);
        }
        kind += 1;
    }
    runs
};

static ENUMERANTS: [Padded; RUNS[KINDS.len()] as usize] = {
    let (mut names, mut kind) = ([Padded::NONE; _], 0);
    while kind < KINDS.len() {
        let mut rest = KINDS[kind].enumerants;
        while let [Enumerant { value: value @ ..VALUE_LIMIT, name, .. }, others @ ..] = rest {
            // A mask is written bit by bit, even where several bits have a name together.
            if value.count_ones() <= 1 || matches!(KINDS[kind].category, Category::Enum) {
                names[RUNS[kind] as usize + *value as usize] = Padded::new(name);
            }
            rest = others;
        }
        kind += 1;
    }
    names
};

/// A block that starts with the name, and the name's length.
#[inline(always)]
pub fn opcode(op: Op) -> Option<(&'static [u8; SIZE], usize)> {
    OPCODES[op as usize].get()
}

/// Returns false, with nothing written, if the name is not here.
#[inline(always)]
pub fn write_enumerant(out: &mut Vec<u8>, kind: Kind, value: u32) -> bool {
    enumerant(kind, value).map(|(name, len)| write_prefix(out, name, len)).is_some()
}

/// As [`opcode`].
#[inline(always)]
pub fn enumerant(kind: Kind, value: u32) -> Option<(&'static [u8; SIZE], usize)> {
    let run = &ENUMERANTS[usize::from(RUNS[kind as usize])..usize::from(RUNS[kind as usize + 1])];
    run.get(value as usize)?.get()
}
