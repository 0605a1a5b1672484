//! Vulkan's "Location and Component Assignment": each user-defined input and output has its own components.

use Decoration::*;
use StorageClass::{Input, Output, TileImageEXT};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{is_per_vertex, variables};
use crate::validate::prelude::*;

/// No device comes near this many locations. Those above it are not compared, which bounds the work.
const LOCATION_LIMIT: u64 = 4096;

/// How a type takes locations.
#[derive(Clone, Copy, Default)]
pub struct Footprint {
    pub locations: u64,
    /// How many 32-bit components each scalar or vector of it takes, or 0 if it takes whole locations.
    components: u32,
    /// A part that cannot have a location, or whose members have their own.
    unfit: Id,
}

pub fn footprints<'v>(v: &'v Validator<'v>) -> TypeTable<'v, Footprint> {
    TypeTable::new(v, |ty, table| footprint(v, ty, table))
}

fn footprint(v: &Validator, ty: &Type, table: &TypeTable<Footprint>) -> Footprint {
    let repeated =
        |part: Footprint| Footprint { locations: part.locations.saturating_mul(ty.count.max(1).into()), ..part };
    match ty.op {
        Op::TypeInt | Op::TypeFloat | Op::TypeVector | Op::TypeVectorIdEXT => {
            let components = ty.count.clamp(1, 4) * if ty.width == 64 { 2 } else { 1 };
            Footprint { locations: components.div_ceil(4).into(), components, unfit: 0 }
        }
        Op::TypeMatrix => Footprint { components: 0, ..repeated(table.get(ty.element)) },
        Op::TypeArray => repeated(table.get(ty.element)),
        Op::TypeStruct => {
            let own = Footprint {
                unfit: if v.has_decoration_anywhere(ty.id, Location) { ty.id } else { 0 },
                ..Footprint::default()
            };
            v.members(ty.id).iter().map(|&member| table.get(member)).fold(own, |whole, part| Footprint {
                locations: whole.locations.saturating_add(part.locations),
                components: 0,
                unfit: if whole.unfit != 0 { whole.unfit } else { part.unfit },
            })
        }
        _ => Footprint { unfit: ty.id, ..Footprint::default() },
    }
}

/// Variables compete for locations only within one space.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Space {
    is_output: bool,
    is_patch: bool,
    /// A fragment output's index, or a geometry output's stream.
    number: u32,
}

struct Assignment<'v> {
    v: &'v Validator<'v>,
    footprints: TypeTable<'v, Footprint>,
    /// A bit for each component that is taken.
    taken: FxHashMap<(Space, u32), u8>,
    /// Before SPIR-V 1.4 an entry point may list a variable twice.
    seen: FxHashSet<Id>,
}

#[inline(never)]
pub fn check(v: &Validator) -> Result<()> {
    use ExecutionModel::*;
    let mut assignment = None;
    for entry in &v.entry_points {
        if matches!(entry.model, Vertex | TessellationControl | TessellationEvaluation | Geometry | Fragment) {
            let assignment = assignment.get_or_insert_with(|| Assignment {
                v,
                footprints: footprints(v),
                taken: FxHashMap::default(),
                seen: FxHashSet::default(),
            });
            assignment.taken.clear();
            assignment.seen.clear();
            for var in variables(v, entry).filter(|var| matches!(var.storage, Input | Output)) {
                v.report(assignment.variable(entry, &var))?;
            }
        }
    }
    if v.has(Capability::TileImageColorReadAccessEXT) { v.report(tile_images(v)) } else { Ok(()) }
}

impl Assignment<'_> {
    fn variable(&mut self, entry: &EntryPoint, var: &Variable) -> Result<()> {
        let (v, id) = (self.v, var.id);
        if !self.seen.insert(id) || v.has_decoration(id, BuiltIn) {
            return Ok(());
        }
        let value = |kind| v.decoration(id, kind).map(Decorated::value);
        let (is_output, index) = (var.storage == Output, value(Index));
        require!(
            v,
            var.inst,
            index.is_none() || (is_output && entry.model == ExecutionModel::Fragment),
            InvalidData,
            "Index is for the outputs of fragment shaders, and %{id} is not one"
        );
        let has_streams = is_output && entry.model == ExecutionModel::Geometry && v.has(Capability::GeometryStreams);
        let stream = value(Stream).filter(|_| has_streams);
        let space = Space { is_output, is_patch: value(Patch).is_some(), number: index.or(stream).unwrap_or(0) };

        let ty = if is_per_vertex(v, entry, var) { v.strip_array(var.data) } else { var.data };
        let is_block = ty.is_struct() && v.has_decoration(ty.id, Block);
        if ty.is_struct() && v.has_decoration_anywhere(ty.id, BuiltIn) {
            return Ok(());
        }
        if let Some(location) = value(Location) {
            return self.take(entry, space, ty.id, location, value(Component).unwrap_or(0));
        }
        require!(
            v,
            var.inst,
            is_block,
            InvalidData[if ty.is_struct() { "Location-04917" } else { "Location-04916" }],
            "%{id} is neither a built-in nor a block, so it needs a Location"
        );
        for (member, &member_type) in (0..).zip(v.members(ty.id)) {
            let value = |kind| v.member_decoration(ty.id, member, kind).map(Decorated::value);
            let Some(location) = value(Location) else {
                fail!(
                    v,
                    v.def(ty.id),
                    InvalidData["Location-04919"],
                    "%{id} has no Location, so each member of %{} needs one, and member {member} has none",
                    ty.id
                );
            };
            let number = value(Stream).filter(|_| has_streams).unwrap_or(space.number);
            self.take(entry, Space { number, ..space }, member_type, location, value(Component).unwrap_or(0))?;
        }
        Ok(())
    }

    fn take(&mut self, entry: &EntryPoint, space: Space, ty: Id, first: u32, component: u32) -> Result<()> {
        let (v, Footprint { locations, components, unfit }) = (self.v, self.footprints.get(ty));
        require!(
            v,
            v.def(unfit),
            !v.ty(unfit).is_struct(),
            InvalidData["Location-04918"],
            "%{unfit} is given its location as a whole, so its members cannot have their own"
        );
        require!(v, v.def(unfit), unfit == 0, InvalidData, "a %{unfit} cannot be given a location");
        // One bit for each component of two locations, which a 64-bit vector can span.
        let (pattern, period) = match components {
            0 => (0xF, 1),
            _ => (((1u32 << components) - 1) << component.min(3), u64::from(components.div_ceil(4))),
        };
        for step in 0..locations.min(LOCATION_LIMIT.saturating_sub(first.into())) {
            let (location, wanted) = (first + step as u32, (pattern >> (4 * (step % period)) & 0xF) as u8);
            let taken = self.taken.entry((space, location)).or_default();
            let (vuid, what) =
                if space.is_output { ("OpEntryPoint-08722", "outputs") } else { ("OpEntryPoint-08721", "inputs") };
            require!(
                v,
                entry.inst,
                *taken & wanted == 0,
                InvalidData[vuid],
                "two {what} of '{}' take component {} of location {location}",
                entry.name(),
                (*taken & wanted).trailing_zeros()
            );
            *taken |= wanted;
        }
        Ok(())
    }
}

fn tile_images(v: &Validator) -> Result<()> {
    const VUID: &str = "TileImageEXT-08723";
    let mut taken = FxHashMap::default();
    for var in v.global_variables().filter(|var| var.storage == TileImageEXT) {
        let Some(location) = v.decoration(var.id, Location).map(Decorated::value) else {
            fail!(v, var.inst, InvalidData[VUID], "the tile image %{} needs a Location", var.id);
        };
        if let Some(other) = taken.insert(location, var.id) {
            fail!(
                v,
                var.inst,
                InvalidData[VUID],
                "the tile images %{other} and %{} are both at location {location}",
                var.id
            );
        }
    }
    Ok(())
}
