//! Counts a loop's iterations by running the instructions that its exit test depends on.

use super::branches::owner;
use crate::analysis::effects::{Effect, effect};
use crate::grammar::Op;
use crate::ir::{Cfg, Id, Inst, Ir};
use crate::transform::fold::Folder;

/// The most instructions that an exit test may depend on.
const MAX_SLICE: usize = 48;

/// A test that every iteration passes through, and that leaves the loop.
#[derive(Clone, Copy)]
pub struct ExitTest {
    pub branch: Inst,
    /// The operand of `branch` that stays in the loop.
    pub stay: usize,
}

/// The block with the loop's back edge, if the header has just that and one way in.
pub fn latch(cfg: &Cfg, header: u32) -> Option<u32> {
    match *cfg.predecessors.edges(header) {
        [entry, latch] if entry < header && latch >= header && cfg.is_reachable(latch) => Some(latch),
        _ => None,
    }
}

pub fn exit_tests<'a>(ir: &'a Ir, cfg: &'a Cfg, header: u32, latch: u32) -> impl Iterator<Item = ExitTest> + 'a {
    let merge = cfg.place(header).merge;
    cfg.predecessors.edges(merge).iter().filter_map(move |&from| {
        let branch = ir.terminator(cfg.label(from));
        let place = cfg.place(from);
        let is_bare = owner(cfg, from) == header
            || place.construct == header && !cfg.is_loop_header(from) && cfg.predecessors.edges(place.merge) == [from];
        (ir[branch].op == Op::BranchConditional && from < merge && is_bare && cfg.dominates(from, latch))
            .then(|| ExitTest { branch, stay: if ir.arg(branch, 1) == cfg.label(merge) { 2 } else { 1 } })
    })
}

pub enum Trips {
    /// How often the test stays in the loop before it leaves.
    Exactly(u32),
    TooMany,
    Unknown,
}

/// The instructions that a test depends on, each with its value in the current iteration.
#[derive(Default)]
pub struct Simulation {
    /// The header's phis: result, first value, next value.
    phis: Vec<[Id; 3]>,
    /// Operands first.
    steps: Vec<Inst>,
    values: Vec<(Id, Id)>,
    stack: Vec<Id>,
    args: Vec<u32>,
}

impl Simulation {
    pub fn count(
        &mut self,
        ir: &mut Ir,
        folder: &mut Folder,
        [header, latch]: [Id; 2],
        test: ExitTest,
        limit: u32,
    ) -> Trips {
        let condition = ir.arg(test.branch, 0);
        if self.slice(ir, header, latch, condition).is_none() {
            return Trips::Unknown;
        }
        // The first values depend on no phi, so a run without the phis finds them.
        self.values.clear();
        if self.phis.iter().any(|phi| !ir.is_const(phi[1])) {
            self.run_steps(ir, folder);
        }
        for trips in 0..=limit {
            let next: Vec<(Id, Id)> =
                self.phis.iter().map(|phi| (phi[0], self.value(ir, phi[1 + usize::from(trips > 0)]))).collect();
            self.values = next;
            self.run_steps(ir, folder);
            match ir.const_bits(self.value(ir, condition)) {
                None => return Trips::Unknown,
                Some(bits) if (bits != 0) != (test.stay == 1) => return Trips::Exactly(trips),
                Some(_) => {}
            }
        }
        Trips::TooMany
    }

    /// A constant, or 0.
    fn value(&self, ir: &Ir, id: Id) -> Id {
        if ir.is_const(id) { id } else { self.values.iter().find(|value| value.0 == id).map_or(0, |value| value.1) }
    }

    fn run_steps(&mut self, ir: &mut Ir, folder: &mut Folder) {
        for &step in &self.steps {
            let mut args = std::mem::take(&mut self.args);
            args.clear();
            let mut is_known = true;
            for (at, kind) in ir.arg_kinds(step).iter().enumerate() {
                let is_value = kind.is_id() && ir.type_of(ir.arg(step, at)) != 0;
                args.push(if is_value { self.value(ir, ir.arg(step, at)) } else { ir.arg(step, at) });
                is_known &= !is_value || args[at] != 0;
            }
            let value = is_known.then(|| folder.evaluate(ir, ir[step].op, ir[step].ty, &args)).flatten();
            self.values.extend(value.map(|value| (ir[step].result, value)));
            self.args = args;
        }
    }

    fn slice(&mut self, ir: &Ir, header: Id, latch: Id, condition: Id) -> Option<()> {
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
            } else if ir[def].op == Op::Phi && ir.block_of(def) == header && ir.arg_count(def) == 4 {
                let (first, next) = if ir.arg(def, 1) == latch { (2, 0) } else { (0, 2) };
                self.phis.push([id, ir.arg(def, first), ir.arg(def, next)]);
                // These go to the bottom, as they may use what waits for this phi.
                self.stack.splice(0..0, [ir.arg(def, next), ir.arg(def, first)]);
            } else if !matches!(effect(ir, def), Effect::Pure | Effect::Guarded)
                || ir[def].op == Op::Undef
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
