//! Ids from content, so that what two modules have in common is the same words in both, and compresses away.
//!
//! Each id is hashed: by its name if it has one, by its structure and decorations if it is global, and by the opcodes
//! around it if it is in a function. The hash picks a number, or the next free one. No old id enters a hash.

use std::ops::Range;

use crate::binary::{Id, IdMap, Inst, Module};
use crate::error::Result;
use crate::grammar::{Class, Op};
use crate::ir::Ir;
use crate::passes::Run;

/// Apart, so that a change to the code cannot displace a type.
const DECLARATIONS: Range<Id> = 1..4096;
const OTHERS: Range<Id> = 4096..32768;
/// How many instructions on each side tell one in a function from others like it.
const NEIGHBOURS: usize = 2;

pub fn run(ir: &mut Ir, _: &mut Run) -> Result<()> {
    ir.rebuild(|module| {
        let (hashes, named) = hash_ids(module);
        let is_declaration = |inst: &Inst| inst.op.is_type() || inst.op.is_constant();
        let mut definitions: Vec<&Inst> = module.insts.iter().filter(|inst| inst.result != 0).collect();
        // Declarations and named ids choose first, as their hashes vary least between modules.
        definitions.sort_by_key(|inst| (!is_declaration(inst), !named.get(inst.result)));

        let (mut numbers, mut new_ids) = (Numbers::default(), module.id_map::<Id>());
        for inst in definitions {
            let range = if is_declaration(inst) { DECLARATIONS } else { OTHERS };
            let wanted = range.start + hashes.get(inst.result) % range.len() as u32;
            *new_ids.get_mut(inst.result) = numbers.take(wanted);
        }
        module.renumbered(|old| {
            let new = new_ids.get_mut(old);
            if *new == 0 {
                *new = numbers.take(1);
            }
            *new
        })
    })
}

/// Fixed for good: stored modules compress together only while their ids agree.
fn mix(hash: u32, word: u32) -> u32 {
    let product = (hash.rotate_left(5) ^ word).wrapping_add(1).wrapping_mul(0x9E37_79B1);
    product ^ product >> 15
}

/// Each id's hash, and whether it comes from a name.
fn hash_ids(module: &Module<'_>) -> (IdMap<u32>, IdMap<bool>) {
    let (mut hashes, mut named) = (module.id_map::<u32>(), module.id_map::<bool>());
    let content = |hashes: &IdMap<u32>, inst: &Inst, first: usize| {
        let words = module.args(inst).iter().zip(module.arg_kinds(inst)).skip(first);
        let words = words.map(|(&word, kind)| if kind.is_id() { hashes.get(word) } else { word });
        words.fold(mix(inst.op.code(), hashes.get(inst.ty)), mix)
    };
    let mut in_function = false;
    for (at, inst) in module.insts.iter().enumerate() {
        in_function = inst.op == Op::Function || in_function && inst.op != Op::FunctionEnd;
        let describes = inst.op == Op::Name || inst.op.class() == Class::Annotation && inst.result == 0;
        let id = if describes { module.args(inst).first().copied().unwrap_or(0) } else { inst.result };
        if id == 0 || named.get(id) {
            continue;
        }
        let hash = if inst.op == Op::Name {
            *named.get_mut(id) = true;
            content(&hashes, inst, 1)
        } else if describes {
            // A sum, since the order of decorations means nothing.
            hashes.get(id).wrapping_add(content(&hashes, inst, 1))
        } else if in_function {
            let around = module.insts[at.saturating_sub(NEIGHBOURS)..].iter().take(2 * NEIGHBOURS + 1);
            around.map(|other| other.op.code()).fold(hashes.get(inst.ty), mix)
        } else {
            mix(hashes.get(id), content(&hashes, inst, 0))
        };
        *hashes.get_mut(id) = hash;
    }
    (hashes, named)
}

/// Hands out each number once.
#[derive(Default)]
struct Numbers {
    /// A free number leads to itself, and a taken one to a higher number with none free in between.
    onward: Vec<Id>,
}

impl Numbers {
    /// The first free number from `wanted` on. Paths are halved, so that a crowd at one number stays cheap.
    fn take(&mut self, wanted: Id) -> Id {
        let mut at = wanted as usize;
        loop {
            self.onward.extend(self.onward.len() as Id..at as Id + 2);
            let next = self.onward[at] as usize;
            if next == at {
                self.onward[at] += 1;
                return at as Id;
            }
            self.onward[at] = self.onward[next];
            at = self.onward[at] as usize;
        }
    }
}
