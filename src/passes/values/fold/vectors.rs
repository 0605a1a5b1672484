//! Rules for instructions that only move lanes. Each lane is traced to where it comes from, and the vector is built
//! again from there by the one instruction that needs the least.

use super::composites;
use super::constant::MAX_LANES;
use super::parts::{UNDEFINED_PICK, extract_path, insert_path, shuffle_picks};
use super::site::{Site, Step, Term};
use crate::grammar::Op::{self, *};
use crate::ir::view::{Construct, Extract, Insert, Shuffle};
use crate::ir::{Ir, Operand, Value};

/// How many instructions a lane is followed through.
const MAX_DEPTH: usize = 16;

/// Where one lane can be had: in `vector` at `index`, as `scalar`, or both. With neither it is undefined.
#[derive(Clone, Copy, Debug, Default)]
pub struct Lane {
    pub vector: Option<Value>,
    pub index: u32,
    pub scalar: Option<Value>,
}

impl Lane {
    fn of_vector(vector: Value, index: u32) -> Lane {
        Lane { vector: Some(vector), index, scalar: None }
    }

    fn of_scalar(ir: &Ir, scalar: Value) -> Lane {
        let def = ir.def(scalar);
        if ir[def].op == Undef {
            Lane::default()
        } else if let Some(Extract { composite, .. }) = Extract::at(ir, def)
            && let &[index] = extract_path(ir, def)
            && ir.op_of(ir.type_of(composite)) == TypeVector
        {
            Lane { vector: Some(composite), index, scalar: Some(scalar) }
        } else {
            Lane { scalar: Some(scalar), ..Lane::default() }
        }
    }

    fn is_undefined(self) -> bool {
        self.vector.is_none() && self.scalar.is_none()
    }

    fn is_at(self, vector: Value, index: usize) -> bool {
        self.is_undefined() || self.vector == Some(vector) && self.index as usize == index
    }
}

/// Whether the lanes of such a vector can be traced further.
#[inline]
fn is_assembled(term: Term) -> bool {
    matches!(term.op, VectorShuffle | CompositeConstruct | CompositeInsert | Undef) || term.is_const()
}

#[inline]
fn width(ir: &Ir, vector: Value) -> u32 {
    ir.lanes(ir.type_of(vector)).1
}

/// The lane that a shuffle's component literal names.
fn picked(ir: &Ir, x: Value, y: Value, pick: u32) -> Lane {
    match pick.checked_sub(width(ir, x)) {
        _ if pick == UNDEFINED_PICK => Lane::default(),
        Some(index) => Lane::of_vector(y, index),
        None => Lane::of_vector(x, pick),
    }
}

/// Follows a lane back through the instructions that only moved it.
pub fn trace(ir: &mut Ir, vector: Value, index: u32) -> Lane {
    let mut lane = Lane::of_vector(vector, index);
    for _ in 0..MAX_DEPTH {
        let Some(next) = lane.vector.and_then(|vector| step_back(ir, vector, lane.index)) else { break };
        lane = Lane { scalar: next.scalar.or(next.vector.and(lane.scalar)), ..next };
    }
    lane
}

/// Where the instruction that gives `vector` has this lane from.
#[inline]
fn step_back(ir: &mut Ir, vector: Value, index: u32) -> Option<Lane> {
    let def = ir.def(vector);
    Some(match ir[def].op {
        VectorShuffle => {
            let Shuffle { first, second, .. } = Shuffle::at(ir, def)?;
            picked(ir, first, second, *shuffle_picks(ir, def).get(index as usize)?)
        }
        CompositeInsert => {
            let Insert { part, composite, .. } = Insert::at(ir, def)?;
            let is_written = *insert_path(ir, def).first()? == index;
            if is_written { Lane::of_scalar(ir, part) } else { Lane::of_vector(composite, index) }
        }
        CompositeConstruct => lane_among(ir, Construct::at(ir, def)?.parts(ir), index)?,
        Undef => Lane::default(),
        ConstantComposite | ConstantCompositeReplicateEXT | ConstantNull => {
            let scalar = composites::extract(ir, vector, &[index])?;
            Lane::of_scalar(ir, scalar)
        }
        _ => return None,
    })
}

fn lane_among(ir: &Ir, parts: impl Iterator<Item = Value>, mut index: u32) -> Option<Lane> {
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
    Some(s.ir.lanes(s.ty()).1 as usize).filter(|len| (2..=MAX_LANES).contains(len))
}

pub fn shuffle(s: &mut Site) -> Step {
    let [x, y] = s.operands()?;
    let len = lane_count(s).filter(|&len| len == shuffle_picks(s.ir, s.inst).len())?;
    if x.id == y.id && !is_assembled(x) && s.type_of(x) != s.ty() {
        return None;
    }
    let (mut near, mut far) = ([Lane::default(); MAX_LANES], [Lane::default(); MAX_LANES]);
    for at in 0..len {
        near[at] = picked(s.ir, x.id, y.id, shuffle_picks(s.ir, s.inst)[at]);
        if let Some(vector) = near[at].vector {
            far[at] = trace(s.ir, vector, near[at].index);
        }
    }
    // Tracing both operands may give more sources than one instruction takes, so one may be kept as it is.
    let mut lanes = [Lane::default(); MAX_LANES];
    for kept in [None, Some(y.id), Some(x.id)] {
        (0..len).for_each(|at| lanes[at] = if near[at].vector == kept { near[at] } else { far[at] });
        if let Some(plan) = Plan::choose(s, &lanes[..len]) {
            return plan.apply(s);
        }
    }
    None
}

pub fn construct(s: &mut Site) -> Step {
    let ir = &*s.ir;
    let is_plain = |part: Value| {
        !matches!(ir.op_of(part), CompositeExtract | VectorShuffle | CompositeConstruct | CompositeInsert)
    };
    let construct = Construct::at(ir, s.inst)?;
    if construct.parts(ir).all(is_plain)
        && !construct.parts(ir).all(|part| ir.is_const(part) || ir.op_of(part) == Undef)
    {
        return None;
    }
    let (len, mut lanes) = (lane_count(s)?, [Lane::default(); MAX_LANES]);
    for (lane, at) in lanes[..len].iter_mut().zip(0..) {
        *lane = trace(s.ir, construct.result, at);
    }
    Plan::choose(s, &lanes[..len])?.apply(s)
}

pub fn insert(s: &mut Site) -> Step {
    let [object, base] = s.operands()?;
    if !is_assembled(base) && !matches!(object.op, CompositeExtract | Undef) {
        return None;
    }
    let (len, index) = (lane_count(s)?, *insert_path(s.ir, s.inst).first()? as usize);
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
    let (vector, object, index) = match s.op {
        VectorExtractDynamic => s.operands().map(|[vector, index]| (vector, None, index)),
        _ => s.operands().map(|[vector, object, index]| (vector, Some(object), index)),
    }?;
    let index = s.ir.const_u32(index.id).filter(|_| s.ir.op_of(s.type_of(vector)) == TypeVector);
    let index = index.filter(|&index| index < width(s.ir, vector.id))?;
    match object {
        None => s.rewrite(CompositeExtract, (vector, index)),
        Some(object) => s.rewrite(CompositeInsert, (object, vector, index)),
    }
}

/// Whether a construct may take a scalar that was extracted from a vector.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Extracts {
    Refused,
    Allowed,
}

/// The second operand of a shuffle.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Second {
    Existing,
    /// It holds the lanes that are in no vector.
    NewConstant,
}

/// One instruction that builds the vector; `OpCopyObject` if it is there already.
struct Plan {
    op: Op,
    words: [u32; 2 + MAX_LANES],
    len: usize,
}

impl Plan {
    fn new(op: Op, values: impl IntoIterator<Item = Value>, literals: impl IntoIterator<Item = u32>) -> Plan {
        let mut plan = Plan { op, words: [0; 2 + MAX_LANES], len: 0 };
        values.into_iter().map(Value::word).chain(literals).for_each(|word| {
            plan.words[plan.len] = word;
            plan.len += 1;
        });
        plan
    }

    fn apply(&self, s: &mut Site) -> Step {
        match self.op {
            CopyObject => s.is(Value::from_word(self.words[0])),
            op => s.rewrite_words(op, &self.words[..self.len]),
        }
    }

    /// The forms come in a fixed order, so that folding the result again changes nothing.
    fn choose(s: &mut Site, lanes: &[Lane]) -> Option<Plan> {
        let result = s.result();
        if lanes.iter().any(|lane| lane.vector == Some(result)) {
            return None;
        }
        Plan::existing(s, lanes)
            .or_else(|| Plan::construct(s, lanes, Extracts::Refused))
            .or_else(|| Plan::shuffle(s, lanes, Second::Existing))
            .or_else(|| Plan::insert(s, lanes))
            .or_else(|| Plan::shuffle(s, lanes, Second::NewConstant))
            .or_else(|| Plan::construct(s, lanes, Extracts::Allowed))
    }

    fn existing(s: &mut Site, lanes: &[Lane]) -> Option<Plan> {
        let value = match lanes.iter().find(|lane| !lane.is_undefined()) {
            None => s.ir.undef(s.ty()),
            Some(Lane { vector: None, .. }) => constant(s, lanes, Lane::is_undefined)?,
            Some(&Lane { vector: Some(vector), .. }) => {
                let in_place = lanes.iter().enumerate().all(|(at, lane)| lane.is_at(vector, at));
                (in_place && s.ir.type_of(vector) == s.ty()).then_some(vector)?
            }
        };
        Some(Plan::new(CopyObject, [value], []))
    }

    /// From whole vectors and scalars.
    fn construct(s: &mut Site, lanes: &[Lane], extracts: Extracts) -> Option<Plan> {
        // An undefined part stays `None`, so that no `OpUndef` is made for a plan that fails.
        let (mut parts, mut len, mut rest) = ([None; MAX_LANES], 0, lanes);
        while let Some(first) = rest.first() {
            let whole_width = first.vector.filter(|_| first.index == 0).and_then(|vector| {
                let count = width(s.ir, vector) as usize;
                let run = rest.get(..count).filter(|_| (2..lanes.len()).contains(&count))?;
                run.iter().enumerate().all(|(at, lane)| lane.is_at(vector, at)).then_some(count)
            });
            parts[len] = match first.scalar {
                _ if whole_width.is_some() => first.vector,
                _ if first.is_undefined() => None,
                Some(scalar) if extracts == Extracts::Allowed || first.vector.is_none() => Some(scalar),
                _ => return None,
            };
            (len, rest) = (len + 1, &rest[whole_width.unwrap_or(1)..]);
        }
        let parts = parts[..len].iter().map(|part| part.unwrap_or_else(|| s.ir.undef(s.ir.lanes(s.ty()).0)));
        Some(Plan::new(CompositeConstruct, parts, []))
    }

    /// From two vectors.
    fn shuffle(s: &mut Site, lanes: &[Lane], second: Second) -> Option<Plan> {
        let mut sources = lanes.iter().filter_map(|lane| lane.vector);
        let x = sources.next()?;
        let y = sources.find(|&vector| vector != x);
        let has_scalars = lanes.iter().any(|lane| lane.vector.is_none() && lane.scalar.is_some());
        let with_constant = second == Second::NewConstant;
        let y = match y {
            _ if has_scalars != with_constant => return None,
            Some(y) if with_constant || sources.any(|vector| vector != x && vector != y) => return None,
            None if with_constant => constant(s, lanes, |lane| lane.is_undefined() || lane.vector.is_some())?,
            _ => y.unwrap_or(x),
        };
        let offset = width(s.ir, x);
        let any = lanes.iter().find(|lane| lane.vector == Some(x))?.index;
        let picks = lanes.iter().zip(0..).map(|(lane, at)| match lane.vector {
            _ if lane.is_undefined() => any,
            None => offset.wrapping_add(at),
            Some(vector) if vector == x => lane.index,
            Some(_) => offset.wrapping_add(lane.index),
        });
        Some(Plan::new(VectorShuffle, [x, y], picks))
    }

    /// One scalar, into a vector that has the other lanes in place.
    fn insert(s: &Site, lanes: &[Lane]) -> Option<Plan> {
        let base = lanes.iter().find_map(|lane| lane.vector)?;
        let mut others = lanes.iter().enumerate().filter(|&(at, lane)| !lane.is_at(base, at));
        let (at, lane) = others.next()?;
        let scalar = lane.scalar.filter(|_| s.ir.type_of(base) == s.ty())?;
        others.next().is_none().then(|| Plan::new(CompositeInsert, [scalar, base], [at as u32]))
    }
}

/// A constant of the result's type that has each lane in place, if they are constants. A free lane repeats another.
fn constant(s: &mut Site, lanes: &[Lane], is_free: impl Fn(Lane) -> bool) -> Option<Value> {
    let constant_of = |lane: &Lane| lane.scalar.filter(|&scalar| s.ir.is_const(scalar));
    let mut parts = [constant_of(lanes.iter().find(|&&lane| !is_free(lane))?)?; MAX_LANES];
    for (part, lane) in parts.iter_mut().zip(lanes).filter(|&(_, &lane)| !is_free(lane)) {
        *part = constant_of(lane)?;
    }
    composites::construct(s.ir, s.ty(), parts[..lanes.len()].iter().copied())
}
