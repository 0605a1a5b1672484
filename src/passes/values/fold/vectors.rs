//! Rules for instructions that only move lanes. Each lane is traced to where it comes from, and the vector is built
//! again from there by the one instruction that needs the least.

use super::evaluate;
use super::site::{Site, Step, Term};
use super::value::MAX_LANES;
use crate::grammar::Op::{self, *};
use crate::ir::{Id, Ir};

/// How many instructions a lane is followed through.
const MAX_DEPTH: usize = 16;

/// Where one lane can be had: in `vector` at `index`, as `scalar`, or both. With neither it is undefined.
#[derive(Clone, Copy, Debug, Default)]
pub struct Lane {
    pub vector: Id,
    pub index: u32,
    pub scalar: Id,
}

impl Lane {
    fn of_vector(vector: Id, index: u32) -> Lane {
        Lane { vector, index, scalar: 0 }
    }

    fn of_scalar(ir: &Ir, scalar: Id) -> Lane {
        let def = ir.def(scalar);
        match (ir[def].op, ir.args(def)) {
            (Undef, _) => Lane::default(),
            (CompositeExtract, &[vector, index]) if ir.op_of(ir.type_of(ir.resolve(vector))) == TypeVector => {
                Lane { vector: ir.resolve(vector), index, scalar }
            }
            _ => Lane { scalar, ..Lane::default() },
        }
    }

    pub fn is_undefined(self) -> bool {
        self.vector == 0 && self.scalar == 0
    }

    fn is_at(self, vector: Id, index: usize) -> bool {
        self.is_undefined() || self.vector == vector && self.index as usize == index
    }
}

/// Whether the lanes of such a vector can be traced further.
#[inline]
fn is_assembled(term: Term) -> bool {
    matches!(term.op, VectorShuffle | CompositeConstruct | CompositeInsert | Undef) || term.is_const()
}

#[inline]
fn width(ir: &Ir, vector: Id) -> u32 {
    ir.lanes(ir.type_of(vector)).1
}

/// The lane that a shuffle's component literal names.
fn picked(ir: &Ir, x: Id, y: Id, pick: u32) -> Lane {
    match pick.checked_sub(width(ir, x)) {
        _ if pick == u32::MAX => Lane::default(),
        Some(index) => Lane::of_vector(y, index),
        None => Lane::of_vector(x, pick),
    }
}

/// Follows a lane back through the instructions that only moved it.
pub fn trace(ir: &mut Ir, vector: Id, index: u32) -> Lane {
    let mut lane = Lane::of_vector(vector, index);
    for _ in 0..MAX_DEPTH {
        let (def, index) = (ir.def(lane.vector), lane.index);
        let op = ir[def].op;
        let next = match op {
            VectorShuffle if (index as usize) + 2 < ir.arg_count(def) => {
                picked(ir, ir.arg(def, 0), ir.arg(def, 1), ir.arg(def, 2 + index as usize))
            }
            CompositeInsert if ir.arg(def, 2) == index => Lane::of_scalar(ir, ir.arg(def, 0)),
            CompositeInsert => Lane::of_vector(ir.arg(def, 1), index),
            CompositeConstruct if let Some(lane) = constituent(ir, ir.arg_ids(def), index) => lane,
            Undef => Lane::default(),
            ConstantComposite | ConstantCompositeReplicateEXT | ConstantNull
                if let Some(scalar) = evaluate::extract(ir, lane.vector, &[index]) =>
            {
                Lane::of_scalar(ir, scalar)
            }
            _ => break,
        };
        lane = Lane { scalar: if next.scalar == 0 && next.vector != 0 { lane.scalar } else { next.scalar }, ..next };
    }
    lane
}

fn constituent(ir: &Ir, parts: impl Iterator<Item = Id>, mut index: u32) -> Option<Lane> {
    for part in parts.take(MAX_LANES) {
        let (component, count) = ir.lanes(ir.type_of(part));
        if index < count {
            let is_scalar = component == ir.type_of(part);
            return Some(if is_scalar { Lane::of_scalar(ir, part) } else { Lane::of_vector(part, index) });
        }
        index -= count;
    }
    None
}

fn lane_count(s: &Site) -> Option<usize> {
    Some(s.ir.lanes(s.ty).1 as usize).filter(|len| (2..=MAX_LANES).contains(len))
}

pub fn shuffle(s: &mut Site) -> Step {
    let [x, y] = s.operands(0)?;
    let len = lane_count(s).filter(|len| len + 2 == s.ir.arg_count(s.inst))?;
    if x.id == y.id && !is_assembled(x) && s.type_of(x) != s.ty {
        return None;
    }
    let (mut near, mut far) = ([Lane::default(); MAX_LANES], [Lane::default(); MAX_LANES]);
    for at in 0..len {
        near[at] = picked(s.ir, x.id, y.id, s.ir.args(s.inst)[2 + at]);
        far[at] = trace(s.ir, near[at].vector, near[at].index);
    }
    // Tracing both operands may give more sources than one instruction takes.
    for kept in [0, y.id, x.id] {
        let lanes: [Lane; MAX_LANES] =
            std::array::from_fn(|at| if near[at].vector == kept { near[at] } else { far[at] });
        if let Some(plan) = Plan::choose(s, &lanes[..len]) {
            return plan.apply(s);
        }
    }
    None
}

pub fn construct(s: &mut Site) -> Step {
    let is_plain =
        |id: Id| !matches!(s.ir.op_of(id), CompositeExtract | VectorShuffle | CompositeConstruct | CompositeInsert);
    let args = s.ir.args(s.inst);
    if args.iter().all(|&id| is_plain(id)) && !args.iter().all(|&id| s.ir.is_const(id) || s.ir.op_of(id) == Undef) {
        return None;
    }
    let (len, mut lanes) = (lane_count(s)?, [Lane::default(); MAX_LANES]);
    for (lane, at) in lanes[..len].iter_mut().zip(0..) {
        *lane = trace(s.ir, s.result(), at);
    }
    Plan::choose(s, &lanes[..len])?.apply(s)
}

pub fn insert(s: &mut Site) -> Step {
    let [object, base] = s.operands(0)?;
    if !is_assembled(base) && !matches!(object.op, CompositeExtract | Undef) {
        return None;
    }
    let (len, index) = (lane_count(s)?, s.ir.arg(s.inst, 2) as usize);
    let mut lanes = [Lane::default(); MAX_LANES];
    for (lane, at) in lanes[..len].iter_mut().zip(0..) {
        *lane = trace(s.ir, s.result(), at);
    }
    let plan = Plan::choose(s, &lanes[..len]).or_else(|| {
        (0..len).filter(|&at| at != index).for_each(|at| lanes[at] = Lane::of_vector(base.id, at as u32));
        Plan::choose(s, &lanes[..len]).filter(|plan| plan.op == VectorShuffle)
    })?;
    // Spelling out a constant's lanes would only be longer.
    if plan.op == CompositeConstruct && s.ir.is_global(base.id) { None } else { plan.apply(s) }
}

/// A dynamic index that is a constant within the vector.
pub fn dynamic(s: &mut Site) -> Step {
    let &[vector, .., index] = s.ir.args(s.inst) else { return None };
    let index = s.ir.const_u32(index).filter(|_| s.ir.op_of(s.ir.type_of(vector)) == TypeVector);
    let index = index.filter(|&index| index < width(s.ir, vector))?;
    match s.op {
        VectorExtractDynamic => s.rewrite(CompositeExtract, &[vector, index]),
        _ => s.rewrite(CompositeInsert, &[s.ir.arg(s.inst, 1), vector, index]),
    }
}

/// One instruction that builds the vector; `OpCopyObject` if it is there already.
struct Plan {
    op: Op,
    args: [u32; 2 + MAX_LANES],
    len: usize,
}

impl Plan {
    fn new(op: Op, args: impl IntoIterator<Item = u32>) -> Plan {
        let mut plan = Plan { op, args: [0; 2 + MAX_LANES], len: 0 };
        args.into_iter().for_each(|arg| plan.push(arg));
        plan
    }

    fn push(&mut self, arg: u32) {
        self.args[self.len] = arg;
        self.len += 1;
    }

    fn apply(&self, s: &mut Site) -> Step {
        if self.op == CopyObject { s.is(self.args[0]) } else { s.rewrite(self.op, &self.args[..self.len]) }
    }

    /// The forms come in a fixed order, so that folding the result again changes nothing.
    fn choose(s: &mut Site, lanes: &[Lane]) -> Option<Plan> {
        if lanes.iter().any(|lane| lane.vector == s.result()) {
            return None;
        }
        Plan::existing(s, lanes)
            .or_else(|| Plan::construct(s, lanes, false))
            .or_else(|| Plan::shuffle(s, lanes, false))
            .or_else(|| Plan::insert(s, lanes))
            .or_else(|| Plan::shuffle(s, lanes, true))
            .or_else(|| Plan::construct(s, lanes, true))
    }

    fn existing(s: &mut Site, lanes: &[Lane]) -> Option<Plan> {
        let id = match lanes.iter().find(|lane| !lane.is_undefined()) {
            None => s.ir.undef(s.ty),
            Some(first) if first.vector == 0 => constant(s, lanes, false)?,
            Some(first) => {
                let in_place = lanes.iter().enumerate().all(|(at, lane)| lane.is_at(first.vector, at));
                Some(first.vector).filter(|&vector| in_place && s.ir.type_of(vector) == s.ty)?
            }
        };
        Some(Plan::new(CopyObject, [id]))
    }

    /// From whole vectors and scalars, among which extracts may be unwelcome.
    fn construct(s: &mut Site, lanes: &[Lane], with_extracts: bool) -> Option<Plan> {
        let (mut plan, mut rest) = (Plan::new(CompositeConstruct, []), lanes);
        while let Some(first) = rest.first() {
            let count = if first.vector != 0 && first.index == 0 { width(s.ir, first.vector) as usize } else { 0 };
            let run = rest.get(..count).filter(|_| (2..lanes.len()).contains(&count));
            let is_whole = run.is_some_and(|run| run.iter().enumerate().all(|(at, lane)| lane.is_at(first.vector, at)));
            plan.push(match first.scalar {
                _ if is_whole => first.vector,
                _ if first.is_undefined() => 0,
                scalar if scalar != 0 && (with_extracts || first.vector == 0) => scalar,
                _ => return None,
            });
            rest = &rest[if is_whole { count } else { 1 }..];
        }
        for arg in plan.args[..plan.len].iter_mut().filter(|arg| **arg == 0) {
            *arg = s.ir.undef(s.ir.lanes(s.ty).0);
        }
        Some(plan)
    }

    /// From two vectors, of which the second may be a new constant.
    fn shuffle(s: &mut Site, lanes: &[Lane], with_constant: bool) -> Option<Plan> {
        let mut sources = lanes.iter().map(|lane| lane.vector).filter(|&vector| vector != 0);
        let x = sources.next()?;
        let y = sources.find(|&vector| vector != x);
        let has_scalars = lanes.iter().any(|lane| lane.vector == 0 && lane.scalar != 0);
        let y = match y {
            _ if has_scalars != with_constant => return None,
            Some(y) if with_constant || sources.any(|vector| vector != x && vector != y) => return None,
            None if with_constant => constant(s, lanes, true)?,
            _ => y.unwrap_or(x),
        };
        let offset = width(s.ir, x);
        let any = lanes.iter().find(|lane| lane.vector == x)?.index;
        let picks = lanes.iter().zip(0..).map(|(lane, at)| match lane.vector {
            _ if lane.is_undefined() => any,
            0 => offset.wrapping_add(at),
            vector if vector == x => lane.index,
            _ => offset.wrapping_add(lane.index),
        });
        Some(Plan::new(VectorShuffle, [x, y].into_iter().chain(picks)))
    }

    /// One scalar, into a vector that has the other lanes in place.
    fn insert(s: &Site, lanes: &[Lane]) -> Option<Plan> {
        let base = lanes.iter().map(|lane| lane.vector).find(|&vector| vector != 0)?;
        let mut others = lanes.iter().enumerate().filter(|&(at, lane)| !lane.is_at(base, at));
        let (at, lane) = others.next().filter(|(_, lane)| lane.scalar != 0 && s.ir.type_of(base) == s.ty)?;
        others.next().is_none().then(|| Plan::new(CompositeInsert, [lane.scalar, base, at as u32]))
    }
}

/// A constant of the result's type that has each constant lane in place, and repeats one of them elsewhere.
fn constant(s: &mut Site, lanes: &[Lane], skips_vectors: bool) -> Option<Id> {
    let is_free = |lane: &Lane| lane.is_undefined() || skips_vectors && lane.vector != 0;
    let filler = lanes.iter().find(|lane| !is_free(lane))?.scalar;
    let parts = Plan::new(ConstantComposite, lanes.iter().map(|lane| if is_free(lane) { filler } else { lane.scalar }));
    let parts = &parts.args[..parts.len];
    if parts.iter().all(|&id| s.ir.is_const(id)) {
        s.folder.evaluate(s.ir, CompositeConstruct, s.ty, parts)
    } else {
        None
    }
}
