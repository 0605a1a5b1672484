//! The arrays that can pass between stages, and the inputs that can share a location.

use Decoration::{Centroid, Component, Flat, Location, NoPerspective, PerVertexKHR, Sample};
use StorageClass::{Input, Output};

use crate::validate::interface::{footprints, is_per_vertex, variables};
use crate::validate::prelude::*;

fn has_components(v: &Validator) -> bool {
    v.all_decorations().iter().any(|d| d.kind == Component)
}

fn is_specialized(ty: &Type) -> bool {
    ty.op == Op::TypeArray && ty.count == 0
}

pub fn check_arrays(v: &Validator) -> Result<()> {
    let may_be_at_fault = |ty: &Type| is_specialized(ty) || (ty.is_array() && v.ty(ty.element).is_array());
    if !v.types().iter().any(may_be_at_fault) {
        return Ok(());
    }
    // For each type, an array inside it whose length is a specialization constant, or 0.
    let specialized = TypeTable::new(v, |ty, table| {
        let parts = if ty.is_array() || ty.is_struct() { v.parts(ty) } else { &[] };
        parts.iter().map(|&part| if is_specialized(v.ty(part)) { part } else { table.get(part) }).max().unwrap_or(0)
    });
    for entry in &v.entry_points {
        for var in variables(v, entry).filter(|var| matches!(var.storage, Input | Output)) {
            let is_per_vertex = is_per_vertex(v, entry, &var);
            let ty = if is_per_vertex { v.strip_array(var.data) } else { var.data };
            require!(
                v,
                var.inst,
                !(ty.is_array() && v.ty(ty.element).is_array() && v.has_decoration(var.id, Component)),
                InvalidId[match var.storage {
                    _ if is_per_vertex => "Component-10583",
                    Input => "Execution-10584",
                    _ => "Execution-10585",
                }],
                "%{} has a Component, so in '{}' it cannot hold an array of arrays",
                var.id,
                entry.name()
            );
            // Built-ins take no locations, so nothing waits for their lengths.
            let inner = specialized.get(ty.id);
            require!(
                v,
                var.inst,
                inner == 0 || v.has_decoration_anywhere(v.strip_arrays(ty.id).id, Decoration::BuiltIn),
                InvalidId["Function-04681"],
                "only the outermost length of an input or an output can be specialized, and %{inner} is inside %{}",
                var.id
            );
        }
    }
    Ok(())
}

/// Two inputs can share a location only if one has a `Component`.
pub fn check_shared_locations(v: &Validator) -> Result<()> {
    const INTERPOLATION: [u32; 5] = [PerVertexKHR, Flat, NoPerspective, Sample, Centroid];
    let mut fragments = v.entry_points.iter().filter(|entry| entry.model == ExecutionModel::Fragment).peekable();
    if fragments.peek().is_none() || !has_components(v) {
        return Ok(());
    }
    let footprints = footprints(v);
    for entry in fragments {
        let mut spans = Vec::new();
        for var in variables(v, entry).filter(|var| var.storage == Input) {
            let ty = if is_per_vertex(v, entry, &var) { v.strip_array(var.data) } else { var.data };
            let own = INTERPOLATION.map(|kind| v.has_decoration(var.id, kind));
            let mut add = |location: &Decorated, ty, interpolation| {
                let first = u64::from(location.value());
                spans.push((first, first.saturating_add(footprints.get(ty).locations), var.id, interpolation));
            };
            if let Some(location) = v.decoration(var.id, Location) {
                add(location, ty.id, own);
                continue;
            }
            for (member, &member_type) in (0..).zip(v.members(ty.id)) {
                let find = |kind| v.member_decoration(ty.id, member, kind);
                if let Some(location) = find(Location) {
                    add(location, member_type, std::array::from_fn(|n| own[n] || find(INTERPOLATION[n]).is_some()));
                }
            }
        }
        spans.sort_unstable();
        // Those that reach a location agree with each other, so the one that reaches furthest speaks for all.
        let mut furthest = (0, 0, [false; INTERPOLATION.len()]);
        for (first, end, id, interpolation) in spans {
            let (other_end, other, others) = furthest;
            let differs = (0..INTERPOLATION.len()).find(|&n| interpolation[n] != others[n]);
            if let Some(n) = differs.filter(|_| first < other_end && other != id) {
                fail!(
                    v,
                    v.def(id),
                    InvalidData["Input-10604"],
                    "the inputs %{other} and %{id} share location {first}, so both need {} or neither",
                    Kind::Decoration.name_of(INTERPOLATION[n])
                );
            }
            furthest = furthest.max((end, id, interpolation));
        }
    }
    Ok(())
}
