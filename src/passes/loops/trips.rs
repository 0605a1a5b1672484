//! Finds what a loop's conditions are in each iteration, by running the instructions that they depend on.

use super::shape::{ExitTest, Loop, phi_values};
use crate::analysis::effects::{Effect, effect};
use crate::grammar::Op;
use crate::ir::{Id, Inst, Ir, Operand, Value};
use crate::passes::values::fold::Folder;

/// The most instructions that a condition may depend on.
const MAX_SLICE: usize = 48;

pub enum Trips {
    /// How often the test stays in the loop before it leaves.
    Exactly(u32),
    TooMany,
    Unknown,
}

/// A phi of the loop's header.
struct Carried {
    phi: Value,
    first: Value,
    next: Value,
}

/// The instructions that a condition depends on, each with its value in the current iteration.
#[derive(Default)]
pub struct Simulation {
    condition: Option<Value>,
    has_started: bool,
    phis: Vec<Carried>,
    /// Operands first.
    steps: Vec<Inst>,
    /// The phis and steps that are known in this iteration, each with its constant.
    values: Vec<(Value, Value)>,
    stack: Vec<Value>,
    /// The operands of one step.
    words: Vec<u32>,
}

impl Simulation {
    pub fn count(&mut self, ir: &mut Ir, folder: &Folder, each: Loop, test: ExitTest, limit: u32) -> Trips {
        if self.start(ir, each, test.condition).is_none() {
            return Trips::Unknown;
        }
        for trips in 0..=limit {
            match self.advance(ir, folder) {
                None => return Trips::Unknown,
                Some(value) if value != test.stay => return Trips::Exactly(trips),
                Some(_) => {}
            }
        }
        Trips::TooMany
    }

    /// The condition's value in the next iteration.
    pub fn advance(&mut self, ir: &mut Ir, folder: &Folder) -> Option<bool> {
        let has_started = std::mem::replace(&mut self.has_started, true);
        // The first values depend on no phi, so a run without the phis finds them.
        if !has_started && self.phis.iter().any(|carried| !ir.is_const(carried.first)) {
            self.run_steps(ir, folder);
        }
        let old = self.values.len();
        for &Carried { phi, first, next } in &self.phis {
            let constant = value_of(ir, &self.values[..old], if has_started { next } else { first });
            self.values.extend(constant.map(|constant| (phi, constant)));
        }
        self.values.drain(..old);
        self.run_steps(ir, folder);
        ir.const_bits(value_of(ir, &self.values, self.condition?)?).map(|bits| bits != 0)
    }

    fn run_steps(&mut self, ir: &mut Ir, folder: &Folder) {
        for &step in &self.steps {
            let known_word = |at: usize| match ir.operand::<Id>(step, at) {
                Some(id) if let Some(value) = ir.as_value(id) => value_of(ir, &self.values, value).map(Value::word),
                Some(import) => Some(import.word()),
                None => ir.operand(step, at),
            };
            self.words.clear();
            self.words.extend((0..ir.word_count(step)).map_while(known_word));
            if self.words.len() == ir.word_count(step) {
                let constant = folder.evaluate(ir, ir[step].op, ir[step].value_type(), &self.words);
                self.values.extend(constant.map(|constant| (ir[step].value(), constant)));
            }
        }
    }

    /// Fails unless the condition depends on constants and the header's phis alone.
    pub fn start(&mut self, ir: &Ir, each: Loop, condition: Value) -> Option<()> {
        (self.condition, self.has_started) = (Some(condition), false);
        self.values.clear();
        self.phis.clear();
        self.steps.clear();
        self.stack.clear();
        self.stack.push(condition);
        for _ in 0..8 * MAX_SLICE {
            let Some(&value) = self.stack.last() else { return Some(()) };
            let def = ir.def(value);
            let is_done = |value: Value| {
                ir.is_const(value)
                    || self.steps.contains(&ir.def(value))
                    || self.phis.iter().any(|carried| carried.phi == value)
            };
            if is_done(value) {
                self.stack.pop();
            } else if ir[def].op == Op::Phi && ir.block_of(def) == Some(each.label(each.header)) {
                let (first, next) = phi_values(ir, def, each.label(each.latch))?;
                self.phis.push(Carried { phi: value, first, next });
                // These go to the bottom, as they may use what waits for this phi.
                self.stack.splice(0..0, [next, first]);
            } else if !matches!(effect(ir, def), Effect::Pure | Effect::Guarded)
                || !Folder::can_evaluate(ir, def)
                || self.steps.len() == MAX_SLICE
            {
                return None;
            } else {
                match ir.values(def).find(|&operand| !is_done(operand)) {
                    Some(operand) => self.stack.push(operand),
                    None => self.steps.push(def),
                }
            }
        }
        None
    }
}

/// Removes the constants that simulations have made since [`Ir::next_id`] gave `first`, which is one or more for each
/// trip. No code may have been made since then.
pub fn drop_values(ir: &mut Ir, first: Id) {
    ir.ids_since(first).for_each(|id| ir.remove(ir.def(id)));
}

/// The constant that `value` is, or that `known` pairs it with.
fn value_of(ir: &Ir, known: &[(Value, Value)], value: Value) -> Option<Value> {
    if ir.is_const(value) { Some(value) } else { known.iter().find(|pair| pair.0 == value).map(|pair| pair.1) }
}
