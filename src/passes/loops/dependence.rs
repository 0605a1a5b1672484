//! Which loads and stores of counted loops can meet, and how many values a loop keeps at once.

use rustc_hash::FxHashMap;

use super::shape::{ExitTest, Loop, phi_values};
use crate::analysis::effects::{Effect, effect};
use crate::analysis::memory::{self, Footprint, Memory, Target};
use crate::grammar::Op;
use crate::ir::view::{self, Binary, BranchIf};
use crate::ir::{Inst, Ir, Label, Value};

/// Accesses are compared in pairs, so a loop with more is left alone.
const MAX_ACCESSES: usize = 128;

/// A phi that the only exit test compares with a fixed bound, and that grows by a constant. In a loop that ends, it
/// has a different value in each iteration.
#[derive(Clone, Copy)]
pub struct Counter {
    pub phi: Value,
    pub test: ExitTest,
    pub course: Course,
}

/// What decides a counter's values. Loops with equal courses count alike.
#[derive(Clone, Copy, PartialEq)]
pub struct Course {
    first: Value,
    step: (Op, Value),
    comparison: (Op, Value),
    leaves_on_true: bool,
    /// Whether the test is of the value before the step.
    tests_phi: bool,
}

pub fn counter(ir: &Ir, each: Loop) -> Option<Counter> {
    let test = each.only_test(ir)?;
    let branch = BranchIf::at(ir, test.branch)?;
    let Binary { inst: compare, left: tested, right: bound, .. } = Binary::of(ir, branch.condition)?;
    if effect(ir, compare) != Effect::Pure || each.defines(ir, bound) {
        return None;
    }
    ir.phis(each.label(each.header)).find_map(|phi| {
        let ((first, next), phi) = (phi_values(ir, phi, each.label(each.latch))?, ir[phi].value());
        let (op, Binary { left: stepped, right: step, .. }) = (ir.op_of(next), Binary::of(ir, next)?);
        let counts = matches!(op, Op::IAdd | Op::ISub) && stepped == phi && ir.const_bits(step)? != 0;
        let course = Course {
            first,
            step: (op, step),
            comparison: (ir[compare].op, bound),
            leaves_on_true: branch.on_true == each.label(each.merge),
            tests_phi: tested == phi,
        };
        (counts && (tested == phi || tested == next)).then_some(Counter { phi, test, course })
    })
}

#[derive(Clone, Copy)]
pub struct Access {
    pub inst: Inst,
    pub is_store: bool,
    footprint: Footprint,
    /// That of the loop around it.
    counter: Option<Value>,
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
        if !self.is_store && !other.is_store || !self.footprint.may_overlap(ir, other.footprint.target) {
            return Meeting::Never;
        }
        let counters = self.counter.zip(other.counter);
        let is_by_counter = self.footprint.index_pairs(ir, &other.footprint.path).any(|pair| Some(pair) == counters);
        // Above a path that stops short of the variable, there may be other indexes that change.
        let is_whole_path = memory::parent(ir, self.footprint.path.root).is_none();
        if is_by_counter && is_whole_path { Meeting::SameIteration } else { Meeting::Anywhere }
    }
}

/// The accesses to memory that can change, in order. `None` if the blocks do anything else that has an order.
pub fn accesses(ir: &Ir, blocks: &[Label], counter: Option<Value>) -> Option<Vec<Access>> {
    let mut found = Vec::new();
    for inst in blocks.iter().flat_map(|&block| ir.insts(block)) {
        match effect(ir, inst) {
            Effect::Load | Effect::Store => match memory::of_access(ir, inst) {
                Memory::ReadOnly => {}
                memory @ (Memory::Private | Memory::Shared) if found.len() < MAX_ACCESSES => {
                    let footprint = Target::of(ir, view::Access::at(ir, inst)?.pointer, memory)?.footprint(ir);
                    found.push(Access { inst, is_store: ir[inst].op == Op::Store, footprint, counter });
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
    let mut last_use: FxHashMap<Value, usize> = FxHashMap::default();
    for (at, &inst) in code.iter().enumerate() {
        last_use.extend(ir.values(inst).filter(|&value| !ir.is_global(value)).map(|value| (value, at)));
    }
    let fixed = last_use.keys().filter(|&&value| !each.defines(ir, value) && ir.op_of(value) != Op::Variable).count();
    let mut ending = vec![0; code.len()];
    let (mut held, mut most) = (0, 0);
    for (at, &inst) in code.iter().enumerate() {
        held -= ending[at];
        if let Some(&end) = ir[inst].result().and_then(|id| last_use.get(&ir.as_value(id)?)) {
            held += 1;
            if end > at && ir[inst].op != Op::Phi {
                ending[end] += 1;
            }
        }
        most = most.max(held);
    }
    fixed + most
}
