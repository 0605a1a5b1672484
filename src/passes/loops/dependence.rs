//! Which loads and stores of counted loops can meet, and how many values a loop keeps at once.

use rustc_hash::FxHashMap;

use super::shape::{ExitTest, Loop, phi_values};
use crate::analysis::effects::{Effect, effect};
use crate::analysis::pointers::{self, Memory, MemoryKinds, Path};
use crate::grammar::Op;
use crate::ir::{Id, Inst, Ir};

/// Accesses are compared in pairs, so a loop with more is left alone.
const MAX_ACCESSES: usize = 128;

/// A phi that the only exit test compares with a fixed bound, and that grows by a constant. In a loop that ends, it
/// has a different value in each iteration.
#[derive(Clone, Copy)]
pub struct Counter {
    pub phi: Id,
    pub test: ExitTest,
    /// What decides its values, to compare loops by: start, step, and the form of the test.
    pub course: [u32; 7],
}

pub fn counter(ir: &Ir, each: Loop) -> Option<Counter> {
    let test = each.only_test(ir)?;
    let compare = ir.def(ir.arg(test.branch, 0));
    let (tested, bound) = (ir.arg(compare, 0), ir.arg(compare, 1));
    if effect(ir, compare) != Effect::Pure || ir.arg_count(compare) != 2 || each.defines(ir, bound) {
        return None;
    }
    ir.phis(each.label(each.header)).find_map(|phi| {
        let ((first, next), phi) = (phi_values(ir, phi, each.label(each.latch)), ir[phi].result);
        let (op, step) = (ir.op_of(next), ir.arg_of(next, 1));
        let counts = matches!(op, Op::IAdd | Op::ISub) && ir.arg_of(next, 0) == phi && ir.const_bits(step)? != 0;
        let course = [first, op.code(), step, ir[compare].op.code(), bound, test.stay as u32, (tested == phi).into()];
        (counts && (tested == phi || tested == next)).then_some(Counter { phi, test, course })
    })
}

#[derive(Clone, Copy)]
pub struct Access {
    pub inst: Inst,
    pub is_store: bool,
    path: Path,
    root: Id,
    memory: Memory,
    counter: Id,
}

#[derive(PartialEq)]
pub enum Meeting {
    Never,
    /// Only in the iterations where the two counters are equal.
    SameIteration,
    Anywhere,
}

impl Access {
    pub fn meets(&self, ir: &Ir, other: &Access) -> Meeting {
        let is_apart = self.root != other.root && [self.memory, other.memory].contains(&Memory::Private);
        if !self.is_store && !other.is_store || is_apart || self.path.is_apart_from(ir, &other.path) {
            return Meeting::Never;
        }
        let is_by_counter = self.path.zip_within(ir, &other.path).any(|pair| pair == (self.counter, other.counter));
        if is_by_counter && self.root == self.path.root { Meeting::SameIteration } else { Meeting::Anywhere }
    }
}

/// The accesses to memory that can change, in order. `None` if the blocks do anything else that has an order.
pub fn accesses(ir: &Ir, kinds: &mut MemoryKinds, blocks: &[Id], counter: Id) -> Option<Vec<Access>> {
    let mut found = Vec::new();
    for inst in blocks.iter().flat_map(|&block| ir.insts(block)) {
        match effect(ir, inst) {
            Effect::Load | Effect::Store => match kinds.of_access(ir, inst) {
                Memory::ReadOnly => {}
                memory @ (Memory::Private | Memory::Shared) if found.len() < MAX_ACCESSES => {
                    let (pointer, is_store) = (ir.arg(inst, 0), ir[inst].op == Op::Store);
                    let (path, root) = (Path::of(ir, pointer), pointers::root(ir, pointer));
                    found.push(Access { inst, is_store, path, root, memory, counter });
                }
                _ => return None,
            },
            Effect::Pure | Effect::Guarded => {}
            Effect::Structure if !ir[inst].op.is_return() => {}
            _ => return None,
        }
    }
    Some(found)
}

/// About how many registers the loop needs: one for each value from outside or carried round, and the most that its
/// code holds at any point.
pub fn pressure(ir: &Ir, each: Loop) -> usize {
    let code: Vec<Inst> = each.code(ir).collect();
    let mut last_use: FxHashMap<Id, usize> = FxHashMap::default();
    for (at, &inst) in code.iter().enumerate() {
        last_use.extend(ir.arg_ids(inst).filter(|&id| ir.type_of(id) != 0 && !ir.is_global(id)).map(|id| (id, at)));
    }
    let fixed = last_use.keys().filter(|&&id| !each.defines(ir, id) && ir.op_of(id) != Op::Variable).count();
    let mut ending = vec![0; code.len()];
    let (mut held, mut most) = (0, 0);
    for (at, &inst) in code.iter().enumerate() {
        held -= ending[at];
        if let Some(&end) = last_use.get(&ir[inst].result) {
            held += 1;
            if end > at && ir[inst].op != Op::Phi {
                ending[end] += 1;
            }
        }
        most = most.max(held);
    }
    fixed + most
}
