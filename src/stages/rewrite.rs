//! Carries out a plan on both sides of a boundary. Each load and store is rewritten where it stands, lane by lane, and
//! the recipe tidies up.

use rustc_hash::FxHashMap;

use super::Stage;
use super::accesses::{Access, Piece, Vertex};
use super::boundary::{Boundary, Carrier, Fate, Lane, Pair, Plan};
use super::varyings::Varying;
use crate::grammar::Op;
use crate::ir::view::{Store, Variable};
use crate::ir::{Builder, Decoration, ExecutionModel, Ir, Section, StorageClass, Type, Value};

/// The scalar or vector that holds a lane on one side.
#[derive(Clone, Copy, PartialEq)]
struct Home<'a> {
    variable: Value,
    path: &'a [u32],
    ty: Type,
}

/// Each lane that is passed, with its home and its place there.
type Homes<'a> = FxHashMap<Lane, (Home<'a>, u32)>;

/// A lane of a vector, or a scalar and 0.
type Pick = (Value, u32);

pub fn apply(writer: &mut Stage, reader: &mut Stage, boundary: &Boundary, plan: &Plan) {
    let replaced = || plan.replaced.iter().map(|&at| (at, &boundary.pairs[at]));
    let from = writer.entry.model;

    let homes = declare(writer, StorageClass::Output, from, boundary, plan);
    for (at, pair) in replaced() {
        pair.output.accesses.stores.iter().for_each(|access| store(&mut writer.ir, access, at, pair, &homes));
    }
    for output in replaced().map(|(_, pair)| &pair.output).chain(&boundary.outputs.dropped) {
        if output.accesses.is_read { make_private(writer, output) } else { remove(&mut writer.ir, output) }
    }

    let mut homes = declare(reader, StorageClass::Input, from, boundary, plan);
    for (pair, Pair { input, .. }) in boundary.pairs.iter().enumerate().filter(|(at, _)| !plan.replaced.contains(at)) {
        for (leaf, old) in input.leaves.iter().enumerate() {
            let home = Home { variable: input.variable, path: &old.path, ty: old.ty };
            homes.extend((0..old.lanes).map(|lane| (Lane { pair, leaf, lane }, (home, lane))));
        }
    }
    for (at, pair) in replaced() {
        pair.input.accesses.loads.iter().for_each(|access| load(&mut reader.ir, access, at, pair, &homes));
    }
    let inputs = replaced().map(|(_, pair)| &pair.input).chain(&boundary.inputs.dropped);
    inputs.for_each(|input| remove(&mut reader.ir, input));
}

/// Makes one side's variable for each carrier. `from` is the stage that writes them.
fn declare(
    stage: &mut Stage,
    class: StorageClass,
    from: ExecutionModel,
    boundary: &Boundary,
    plan: &Plan,
) -> Homes<'static> {
    let (ir, mut homes) = (&mut *stage.ir, Homes::default());
    let mut interface: Vec<Value> = ir.interface(stage.entry).collect();
    for &Carrier { location, component, ref lanes } in &plan.carriers {
        let (first, pair) = (lanes[0], &boundary.pairs[lanes[0].pair]);
        let old = if class == StorageClass::Output { &pair.output } else { &pair.input };
        let leaf = &old.leaves[first.leaf];
        let ty = ir.vector_type(ir.lanes(leaf.ty).0, lanes.len() as u32);
        let pointee = old.vertices.map_or(ty, |vertices| ir.array_of(vertices.result, ty));
        let variable = Builder::in_section(Section::Globals).variable(ir, class, pointee);
        ir.decorate(variable, Decoration::Location, location);
        if component > 0 {
            ir.decorate(variable, Decoration::Component, component);
        }
        let passed = || pair.fates[first.leaf].iter().filter(|fate| **fate == Fate::Passed).count();
        let is_heir =
            leaf.path.is_empty() && lanes.iter().all(|lane| lane.pair == first.pair) && lanes.len() == passed();
        // A name that says a place must not move, or two variables could have it.
        let name = |location: u32, component: u32| format!("{from}Out{location}_{component}");
        if is_heir && ir.name(old.variable) != Some(name(leaf.location, leaf.component)) {
            // It is all that is left of one variable, and so has its name and its semantic.
            ir.copy_attached(old.variable.into(), variable.into(), |ir, inst| {
                let kind = ir.as_decoration(inst).map(|found| found.decoration);
                !matches!(kind, Some(Decoration::Location | Decoration::Component))
            });
        } else {
            leaf.qualifiers.iter().for_each(|qualifier| ir.decorate(variable, qualifier, ()));
            // Older versions of GLSL match varyings by name.
            if ir.may_have([Op::Name]) {
                ir.add_name(variable, &name(location, component));
            }
        }
        interface.push(variable);
        homes.extend(lanes.iter().zip(0..).map(|(&lane, at)| (lane, (Home { variable, path: &[], ty }, at))));
    }
    ir.set_interface(stage.entry, &interface);
    homes
}

fn remove(ir: &mut Ir, varying: &Varying) {
    let accesses = &varying.accesses;
    accesses
        .stores
        .iter()
        .map(|store| store.inst)
        .chain(accesses.chains.iter().copied())
        .for_each(|inst| ir.remove(inst));
    ir.remove(ir.def(varying.variable));
}

/// For an output that its own stage reads back.
fn make_private(stage: &mut Stage, output: &Varying) {
    let ir = &mut *stage.ir;
    let (Some(old), Some(ty)) = (Variable::of(ir, output.variable), ir.pointee_of(output.variable)) else { return };
    let (class, build) = (StorageClass::Private, Builder::in_section(Section::Globals).carrying(old.result));
    let pointer = ir.pointer_type(class, ty);
    let private = build.value(ir, Op::Variable, pointer, (class, old.initializer));
    for &chain in &output.accesses.chains {
        if let Some(pointee) = ir.pointee(ir[chain].value_type()) {
            let ty = ir.pointer_type(class, pointee);
            ir.set_type(chain, ty);
        }
    }
    if !ir.is_at_least(4) {
        let interface: Vec<Value> = ir.interface(stage.entry).filter(|&listed| listed != old.result).collect();
        ir.set_interface(stage.entry, &interface);
    }
    ir.replace(old.result, private);
}

impl Piece {
    /// The lanes that it covers, of a leaf that has `count` on this side.
    fn lanes(&self, pair: usize, count: u32) -> impl Iterator<Item = Lane> {
        self.lane.map_or(0..count, |lane| lane..lane + 1).map(move |lane| Lane { pair, leaf: self.leaf, lane })
    }
}

impl Home<'_> {
    /// A pointer to it, or to one of its lanes.
    fn address(self, ir: &mut Ir, build: Builder, vertex: Option<Vertex>, lane: Option<u32>) -> Value {
        let mut indexes = Vec::from_iter(vertex.map(|vertex| match vertex {
            Vertex::Index(index) => ir.resolve(index),
            Vertex::Number(number) => ir.uint(number),
        }));
        indexes.extend(self.path.iter().copied().chain(lane).map(|index| ir.uint(index)));
        let Some(class) = ir.class_of(self.variable).filter(|_| !indexes.is_empty()) else { return self.variable };
        let ty = ir.pointer_type(class, if lane.is_some() { ir.lanes(self.ty).0 } else { self.ty });
        build.chain(ir, ty, self.variable, &indexes)
    }
}

/// Stores to the new variables what `access` stores to the old one.
fn store(ir: &mut Ir, access: &Access, at: usize, pair: &Pair, homes: &Homes) {
    let Some(Store { inst, value, .. }) = Store::at(ir, access.inst) else { return };
    let (place, build) = (Builder::before(inst), Builder::before(inst).carrying(value));
    for piece in &access.pieces {
        let leaf = &pair.output.leaves[piece.leaf];
        let part = if piece.path.is_empty() { value } else { build.extract(ir, leaf.ty, value, &piece.path) };
        let lanes = piece.lanes(at, leaf.lanes).zip(0..);
        let moves: Vec<((Home, u32), Pick)> =
            lanes.filter_map(|(lane, from)| Some((*homes.get(&lane)?, (part, from)))).collect();
        for moves in moves.chunk_by(|a, b| a.0.0 == b.0.0) {
            let home = moves[0].0.0;
            let (scalar, count) = ir.lanes(home.ty);
            if moves.iter().map(|&((_, to), _)| to).eq(0..count) {
                let picks: Vec<Option<Pick>> = moves.iter().map(|&(_, pick)| Some(pick)).collect();
                let (value, pointer) =
                    (gather(ir, build, home.ty, &picks), home.address(ir, place, piece.vertex, None));
                place.store(ir, pointer, value);
                continue;
            }
            for &((_, to), pick) in moves {
                let value = gather(ir, build, scalar, &[Some(pick)]);
                let pointer = home.address(ir, place, piece.vertex, Some(to));
                place.store(ir, pointer, value);
            }
        }
    }
}

/// Replaces a load of the old variable.
fn load(ir: &mut Ir, access: &Access, at: usize, pair: &Pair, homes: &Homes) {
    let (old, ty) = (ir[access.inst].value(), ir[access.inst].value_type());
    let (place, build) = (Builder::before(access.inst), Builder::before(access.inst).carrying(old));
    let mut parts: Vec<(&[u32], Value)> = Vec::new();
    for piece in &access.pieces {
        let leaf = &pair.input.leaves[piece.leaf];
        let scalar = ir.lanes(leaf.ty).0;
        let mut loaded: Vec<(Home, Value)> = Vec::new();
        let mut pick = |lane: Lane| {
            let &(home, from) = match pair.fates[lane.leaf][lane.lane as usize] {
                Fate::Unread => return None,
                Fate::Constant(bits) => return Some((ir.constant(scalar, bits), 0)),
                Fate::SameAs(other) => homes.get(&other)?,
                Fate::Passed => homes.get(&lane)?,
            };
            let value = loaded.iter().find(|known| known.0 == home).map(|known| known.1).unwrap_or_else(|| {
                let pointer = home.address(ir, place, piece.vertex, None);
                build.load(ir, home.ty, pointer)
            });
            loaded.push((home, value));
            Some((value, from))
        };
        let picks: Vec<Option<Pick>> = piece.lanes(at, leaf.lanes).map(&mut pick).collect();
        parts.push((&piece.path, gather(ir, build, if piece.lane.is_some() { scalar } else { leaf.ty }, &picks)));
    }
    // The deepest parts join their siblings, until one is left.
    while let Some(depth) = parts.iter().filter_map(|part| part.0.len().checked_sub(1)).max() {
        let is_deepest = |path: &[u32]| path.len() > depth;
        let groups = parts.chunk_by(|a, b| is_deepest(a.0) && is_deepest(b.0) && a.0[..depth] == b.0[..depth]);
        let mut joined = Vec::new();
        for group in groups {
            let (mut path, mut value) = group[0];
            if is_deepest(path) {
                let values: Vec<Value> = group.iter().map(|part| part.1).collect();
                path = &path[..depth];
                value = build.construct(ir, ir.type_at(ty, path.iter().copied()).unwrap_or(ty), &values);
            }
            joined.push((path, value));
        }
        parts = joined;
    }
    ir.replace(old, parts[0].1);
}

/// A scalar or a vector of these lanes. `None` is one that nothing reads.
fn gather(ir: &mut Ir, build: Builder, ty: Type, picks: &[Option<Pick>]) -> Value {
    let is_vector = |ir: &Ir, value: Value| ir.op_of(ir.type_of(value)) == Op::TypeVector;
    let scalar = ir.lanes(ty).0;
    let Some(&(first, first_lane)) = picks.iter().flatten().next() else { return ir.undef(ty) };
    let has_one_source = picks.iter().flatten().all(|pick| pick.0 == first);
    let is_in_order = picks.iter().zip(0..).all(|(pick, at)| pick.is_none_or(|pick| pick.1 == at));
    if has_one_source && is_in_order && ir.type_of(first) == ty {
        return first;
    }
    if has_one_source && picks.len() > 1 && is_vector(ir, first) {
        let lanes: Vec<u32> = picks.iter().map(|pick| pick.map_or(first_lane, |pick| pick.1)).collect();
        return build.value(ir, Op::VectorShuffle, ty, (first, first, &lanes));
    }
    let lane = |pick: &Option<Pick>| match *pick {
        Some((vector, lane)) if is_vector(ir, vector) => build.extract(ir, scalar, vector, &[lane]),
        Some((value, _)) => value,
        None => ir.constant(scalar, 0),
    };
    match picks.iter().map(lane).collect::<Vec<Value>>()[..] {
        [only] => only,
        ref lanes => build.construct(ir, ty, lanes),
    }
}
