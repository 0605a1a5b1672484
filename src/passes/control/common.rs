//! Keeps one copy of the code that all arms of an `if` or a `switch` share, before the branch or after it.
//!
//! Each invocation runs the same instructions as before. They run together with more invocations, so nothing moves
//! that depends on who else runs it, or that promises an index or a value to be uniform.
//! The copy that stays keeps the line and the scope that it had in its arm.

use crate::analysis::effects::{Effect, effect};
use crate::analysis::memory::{self, Memory, Path, is_chain};
use crate::edit::control::body;
use crate::edit::handles::localize_handles;
use crate::grammar::{Class, Op};
use crate::ir::view::Load;
use crate::ir::{Block, Builder, Cfg, Decoration, Field, Func, Id, Inst, Ir, Label, Marks, Value};

/// How far into an arm the search goes.
const WINDOW: usize = 96;
/// How much of an arm's own code an instruction may rise past under [`Hoisting::Near`].
const NEAR: usize = 4;
/// The most phis that a merge block may have for code to sink into it, as each step looks at them all.
const MAX_PHIS: usize = 32;

/// A hoisted value takes a register all through the code that it has passed.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Hoisting {
    #[default]
    Near,
    Far,
}

#[derive(Default)]
pub struct Common {
    hoisting: Hoisting,
    /// The start of each arm, one after another.
    starts: Vec<Inst>,
    /// Where each arm's instructions end in `starts`.
    ends: Vec<usize>,
    /// One instruction of each arm.
    twins: Vec<Inst>,
    /// Whether it has left dead code, or code that another round may fold.
    pub has_opened_more: bool,
}

impl Common {
    pub fn run(&mut self, ir: &mut Ir, func: Func, hoisting: Hoisting) {
        let cfg = ir.cfg(func);
        (self.hoisting, self.has_opened_more) = (hoisting, false);
        let selections = cfg.blocks().filter(|&block| !cfg.is_loop_header(block) && cfg.successors(block).len() > 1);
        // Inner constructs come first, so that code can move through several.
        for header in selections.rev().filter(|&block| cfg.is_reachable(block)) {
            if let Some(merge) = cfg.place(header).merge {
                self.hoist(ir, &cfg, header);
                while self.sink_last(ir, &cfg, merge).is_some() {}
            }
        }
    }

    fn hoist(&mut self, ir: &mut Ir, cfg: &Cfg, header: Block) {
        let arms = cfg.successors(header);
        if !arms.iter().all(|arm| cfg.predecessors(arm).len() == 1) {
            return;
        }
        self.starts.clear();
        self.ends.clear();
        for arm in arms.iter() {
            let start = self.starts.len();
            self.starts.extend(body(ir, cfg.label(arm)).take(WINDOW).take_while(|&inst| !is_fence(ir, inst)));
            if self.starts.len() == start {
                return;
            }
            self.ends.push(self.starts.len());
        }
        let (label, anchor) = (cfg.label(header), ir.body_end(cfg.label(header)));
        for at in 0..self.ends[0] {
            let inst = self.starts[at];
            if self.find_twins(ir, label, at).is_some() {
                ir.move_before(inst, anchor);
                for &twin in &self.twins {
                    match ir[twin].result() {
                        Some(result) => ir.replace(result, ir[inst].id()),
                        None => ir.remove(twin),
                    }
                }
                if ir[inst].op.class() == Class::Image {
                    localize_handles(ir, inst);
                }
                self.has_opened_more |= ir[inst].op.class() == Class::Image || ir[inst].op == Op::Store;
            }
        }
    }

    /// Succeeds if the first arm's instruction `at` can move up to `header`, and each other arm has its like, which can too.
    fn find_twins(&mut self, ir: &Ir, header: Label, at: usize) -> Option<()> {
        let (inst, home) = (self.starts[at], ir.block_of(self.starts[at]));
        // This only saves a search: no other arm has an operand that this one makes.
        (ir[inst].op.class() == Class::Image || ir.ids(inst).all(|id| ir.block_of(ir.def(id)) != home)).then_some(())?;
        self.twins.clear();
        for ends in self.ends.windows(2) {
            let arm = &self.starts[ends[0]..ends[1]];
            let place = arm.iter().position(|&other| ir[other].op == ir[inst].op && is_same(ir, inst, other, 3))?;
            can_pass(ir, inst, &arm[..place], header, self.hoisting).then_some(())?;
            self.twins.push(arm[place]);
        }
        (can_move(ir, inst) && can_pass(ir, inst, &self.starts[..at], header, self.hoisting)).then_some(())
    }

    /// Moves the last instruction of the blocks that lead to `merge` there, if they all end alike. Only the phis of
    /// `merge` can use its result, as such a block dominates no other.
    fn sink_last(&mut self, ir: &mut Ir, cfg: &Cfg, merge: Block) -> Option<()> {
        let (label, arms) = (cfg.label(merge), cfg.predecessors(merge));
        (arms.len() > 1 && !cfg.is_loop_header(merge)).then_some(())?;
        self.twins.clear();
        for arm in arms.iter() {
            let mut backwards = ir.insts_backwards(cfg.label(arm));
            backwards.next().filter(|&last| ir[last].op == Op::Branch && arm < merge && cfg.is_reachable(arm))?;
            let last = backwards.find(|&inst| !ir.is_debug(inst))?;
            self.twins.first().is_none_or(|&first| is_alike(ir, first, last)).then_some(())?;
            self.twins.push(last);
        }
        let (twins, first) = (&self.twins[..], self.twins[0]);
        let can_sink = |&inst: &Inst| can_move(ir, inst) && ir[inst].op.class() != Class::Image;
        (twins.iter().all(can_sink) && ir.phis(label).nth(MAX_PHIS).is_none()).then_some(())?;
        let twin_from = |from: Label| twins.get(arms.rank(cfg.block(from)?)).copied();
        let is_twin = |(value, from): (Value, Label)| twin_from(from) == Some(ir.def(value));
        let users: Vec<Inst> = ir.phis(label).filter(|&phi| ir.incoming(phi).any(is_twin)).collect();
        users.iter().all(|&phi| ir.incoming(phi).all(is_twin)).then_some(())?;

        // Each operand that differs, with the phi that already chooses it.
        let mut choices: Vec<(usize, Option<Value>)> = Vec::new();
        for at in 0..ir.word_count(first) {
            if twins.iter().any(|&twin| word_at(ir, twin, at) != word_at(ir, first, at)) {
                let is_operand = |(value, from)| twin_from(from).and_then(|twin| ir.operand(twin, at)) == Some(value);
                let phi = ir.phis(label).find(|&phi| ir.incoming(phi).all(is_operand));
                can_choose(ir, twins, at, phi).then_some(())?;
                choices.push((at, phi.map(|phi| ir[phi].value())));
            }
        }
        // A second new phi only pays if it will go in its turn.
        let will_stay = |&&(at, phi): &&(usize, Option<Value>)| {
            let def = |twin: Inst| ir.operand::<Value>(twin, at).map_or(twin, |value| ir.def(value));
            let follows = |&twin: &Inst| {
                ir.block_of(def(twin)) == ir.block_of(twin)
                    && is_alike(ir, def(first), def(twin))
                    && can_move(ir, def(twin))
            };
            phi.is_none() && !twins.iter().all(follows)
        };
        (choices.len() <= 2 && choices.iter().filter(will_stay).count() <= 1).then_some(())?;

        let (anchor, result) = (ir.body_start(label), ir[first].result().map(|_| ir.fresh_id::<Id>()));
        let shared = ir.duplicate(first, result);
        ir.move_before(shared, anchor);
        for (at, phi) in choices {
            let pair = |(&twin, arm): (&Inst, Block)| Some((ir.operand::<Value>(twin, at)?, cfg.label(arm)));
            let incoming: Vec<(Value, Label)> = twins.iter().zip(arms.iter()).filter_map(pair).collect();
            let chosen = phi.unwrap_or_else(|| new_phi(ir, label, &incoming));
            ir.set(shared, Field::at(at), chosen);
        }
        users.into_iter().for_each(|phi| ir.replace(ir[phi].value(), ir[shared].value()));
        twins.iter().for_each(|&twin| ir.remove(twin));
        Some(())
    }
}

fn new_phi(ir: &mut Ir, block: Label, incoming: &[(Value, Label)]) -> Value {
    let computed = incoming.iter().map(|pair| pair.0).find(|&value| !ir.is_global(value)).unwrap_or(incoming[0].0);
    Builder::at_start(block).carrying(computed).phi(ir, ir.type_of(computed), incoming)
}

/// Whether a phi may stand for the twins' operands at `at`. It must be no wider than the phi that it saves. A constant
/// stays where a driver can make use of it.
fn can_choose(ir: &Ir, twins: &[Inst], at: usize, existing: Option<Inst>) -> bool {
    let (op, Some(first)) = (ir[twins[0]].op, ir.operand::<Id>(twins[0], at).and_then(|id| ir.as_value(id))) else {
        return false;
    };
    let ty = ir.type_of(first);
    let (component, lanes) = ir.lanes(ty);
    let operands = || twins.iter().filter_map(|&twin| ir.operand::<Value>(twin, at));
    let computed = operands().find(|&value| !ir.is_global(value));
    let fits = |value: Value| match computed.filter(|_| !ir.is_global(value)) {
        Some(computed) => ir.same_decorations(computed.into(), value.into()),
        None => op == Op::Store,
    };
    ir.scalar(component).is_some()
        && !ir.is_narrow(ty)
        && !is_chain(op)
        && operands().all(|value| ir.type_of(value) == ty && fits(value))
        && match existing {
            Some(phi) => computed.is_none_or(|computed| ir.same_decorations(computed.into(), ir[phi].id())),
            None => ir[twins[0]].ty().is_none_or(|result| lanes <= ir.lanes(result).1),
        }
}

/// Whether nothing moves up past the instruction: it may order memory, or end the invocation.
#[inline]
fn is_fence(ir: &Ir, inst: Inst) -> bool {
    match effect(ir, inst) {
        Effect::Load | Effect::Store => !is_plain(memory::of_access(ir, inst)),
        effect => effect == Effect::Opaque,
    }
}

fn is_plain(memory: Memory) -> bool {
    matches!(memory, Memory::ReadOnly | Memory::Private | Memory::Shared)
}

/// Whether `inst` may go, and keeps its meaning, before those of `earlier` that have not moved to `header`.
fn can_pass(ir: &Ir, inst: Inst, earlier: &[Inst], header: Label, hoisting: Hoisting) -> bool {
    let reads = |inst: Inst| match effect(ir, inst) {
        Effect::Load => memory::of_access(ir, inst) != Memory::ReadOnly,
        effect => effect == Effect::Reads,
    };
    let writes = |inst: Inst| ir[inst].op == Op::Store;
    let mut left = earlier.iter().copied().filter(|&other| ir.block_of(other) != Some(header));
    (hoisting == Hoisting::Far || left.clone().nth(NEAR).is_none())
        && (!(writes(inst) || reads(inst)) || !left.any(|other| writes(other) || writes(inst) && reads(other)))
}

fn can_move(ir: &Ir, inst: Inst) -> bool {
    let is_free = match effect(ir, inst) {
        Effect::Pure | Effect::Guarded => true,
        Effect::Load | Effect::Store => is_plain(memory::of_access(ir, inst)),
        _ => false,
    };
    let is_unbound = |value: Value| match ir.op_of(ir.type_of(value)) {
        Op::TypePointer => !Path::of(ir, value).needs_uniform_index(ir),
        Op::TypeStruct | Op::TypeArray | Op::TypeMatrix => !ir.is_barred_from_phis(ir.type_of(value)),
        _ => ir.scalar(ir.lanes(ir.type_of(value)).0).is_some(),
    };
    let is_image = |value: Value| ir[inst].op.class() == Class::Image && ir.is_image_or_sampler(ir.type_of(value));
    let promises = |decoration| matches!(decoration, Decoration::Uniform | Decoration::UniformId);
    is_free
        && ir[inst].ty().is_none_or(|_| is_unbound(ir[inst].value()))
        && ir.values(inst).all(|value| is_unbound(value) || is_image(value))
        && !(ir.result_marks(inst).intersects(Marks::OTHER)
            && ir.decorations(ir[inst].id()).any(|decorated| promises(decorated.decoration)))
}

/// Whether two instructions differ at most in their operands.
#[inline]
fn is_alike(ir: &Ir, a: Inst, b: Inst) -> bool {
    (ir[a].op, ir[a].ty()) == (ir[b].op, ir[b].ty())
        && ir.kinds(a) == ir.kinds(b)
        && ir[a].result().is_none_or(|result| ir.same_decorations(result, ir[b].id()))
}

#[inline]
fn word_at(ir: &Ir, inst: Inst, at: usize) -> Result<Id, Option<u32>> {
    ir.operand::<Id>(inst, at).ok_or_else(|| ir.operand(inst, at))
}

/// Each block makes its own images and samplers, so those are compared by what makes them, down to `depth`.
fn is_same(ir: &Ir, a: Inst, b: Inst, depth: u32) -> bool {
    let is_handle = |id: Id| ir.as_value(id).is_some_and(|value| ir.is_image_or_sampler(ir.type_of(value)));
    let is_same_handle = |a: Inst, b: Inst| {
        let is_fixed = |load: Load| {
            memory::of_access(ir, a) == Memory::ReadOnly && !Path::of(ir, load.pointer).needs_uniform_index(ir)
        };
        (matches!(ir[a].op, Op::SampledImage | Op::Image) || Load::at(ir, a).is_some_and(is_fixed))
            && depth.checked_sub(1).is_some_and(|depth| is_same(ir, a, b, depth))
    };
    let is_same_word = |at: usize| match (word_at(ir, a, at), word_at(ir, b, at)) {
        (Ok(x), Ok(y)) if ir[a].op.class() == Class::Image && is_handle(x) => is_same_handle(ir.def(x), ir.def(y)),
        (x, y) => x == y,
    };
    (0..ir.word_count(a)).all(is_same_word) && is_alike(ir, a, b)
}
