//! Finds what a loop's conditions are in each iteration, by running the instructions that they depend on.

use super::shape::{ExitTest, Loop, phi_values};
use crate::analysis::effects::{Effect, effect};
use crate::grammar::Op;
use crate::ir::{Id, Inst, Ir};
use crate::passes::values::fold::Folder;

/// The most instructions that a condition may depend on.
const MAX_SLICE: usize = 48;

pub enum Trips {
    /// How often the test stays in the loop before it leaves.
    Exactly(u32),
    TooMany,
    Unknown,
}

/// The instructions that a condition depends on, each with its value in the current iteration.
#[derive(Default)]
pub struct Simulation {
    condition: Id,
    has_started: bool,
    /// The header's phis: result, first value, next value.
    phis: Vec<[Id; 3]>,
    /// Operands first.
    steps: Vec<Inst>,
    values: Vec<(Id, Id)>,
    stack: Vec<Id>,
    args: Vec<u32>,
}

impl Simulation {
    pub fn count(&mut self, ir: &mut Ir, folder: &mut Folder, each: Loop, test: ExitTest, limit: u32) -> Trips {
        if self.start(ir, each, ir.arg(test.branch, 0)).is_none() {
            return Trips::Unknown;
        }
        for trips in 0..=limit {
            match self.advance(ir, folder) {
                None => return Trips::Unknown,
                Some(value) if value != (test.stay == 1) => return Trips::Exactly(trips),
                Some(_) => {}
            }
        }
        Trips::TooMany
    }

    /// The condition's value in the next iteration.
    pub fn advance(&mut self, ir: &mut Ir, folder: &mut Folder) -> Option<bool> {
        let has_started = std::mem::replace(&mut self.has_started, true);
        // The first values depend on no phi, so a run without the phis finds them.
        if !has_started && self.phis.iter().any(|phi| !ir.is_const(phi[1])) {
            self.run_steps(ir, folder);
        }
        let old = self.values.len();
        for phi in &self.phis {
            let value = value_of(ir, &self.values[..old], phi[1 + usize::from(has_started)]);
            self.values.push((phi[0], value));
        }
        self.values.drain(..old);
        self.run_steps(ir, folder);
        ir.const_bits(value_of(ir, &self.values, self.condition)).map(|bits| bits != 0)
    }

    fn run_steps(&mut self, ir: &mut Ir, folder: &mut Folder) {
        for &step in &self.steps {
            self.args.clear();
            let mut is_known = true;
            for (at, kind) in ir.arg_kinds(step).iter().enumerate() {
                let is_value = kind.is_id() && ir.type_of(ir.arg(step, at)) != 0;
                self.args.push(if is_value { value_of(ir, &self.values, ir.arg(step, at)) } else { ir.arg(step, at) });
                is_known &= !is_value || self.args[at] != 0;
            }
            let value = is_known.then(|| folder.evaluate(ir, ir[step].op, ir[step].ty, &self.args)).flatten();
            self.values.extend(value.map(|value| (ir[step].result, value)));
        }
    }

    /// Fails unless the condition depends on constants and the header's phis alone.
    pub fn start(&mut self, ir: &Ir, each: Loop, condition: Id) -> Option<()> {
        (self.condition, self.has_started) = (condition, false);
        self.values.clear();
        self.phis.clear();
        self.steps.clear();
        self.stack.clear();
        self.stack.push(condition);
        for _ in 0..8 * MAX_SLICE {
            let Some(&id) = self.stack.last() else { return Some(()) };
            let def = ir.def(id);
            let is_done = |id: Id| {
                ir.is_const(id)
                    || ir.type_of(id) == 0
                    || self.steps.contains(&ir.def(id))
                    || self.phis.iter().any(|phi| phi[0] == id)
            };
            if is_done(id) {
                self.stack.pop();
            } else if ir[def].op == Op::Phi && ir.block_of(def) == each.label(each.header) {
                let (first, next) = phi_values(ir, def, each.label(each.latch));
                self.phis.push([id, first, next]);
                // These go to the bottom, as they may use what waits for this phi.
                self.stack.splice(0..0, [next, first]);
            } else if !matches!(effect(ir, def), Effect::Pure | Effect::Guarded)
                || !Folder::can_evaluate(ir, def)
                || self.steps.len() == MAX_SLICE
            {
                return None;
            } else {
                match ir.arg_ids(def).find(|&id| !is_done(id)) {
                    Some(operand) => self.stack.push(operand),
                    None => self.steps.push(def),
                }
            }
        }
        None
    }
}

/// Removes the constants that simulations have made since the bound was `first`, which is one or more for each trip.
/// No code may have been made since then.
pub fn drop_values(ir: &mut Ir, first: Id) {
    (first..ir.bound()).for_each(|id| ir.remove(ir.def(id)));
}

/// A constant, or 0.
fn value_of(ir: &Ir, values: &[(Id, Id)], id: Id) -> Id {
    if ir.is_const(id) { id } else { values.iter().find(|value| value.0 == id).map_or(0, |value| value.1) }
}
