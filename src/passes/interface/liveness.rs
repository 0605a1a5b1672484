//! Which inputs a stage reads, and the removal of the stores to the others from the stage before it.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::locations::Layouts;
use super::{is_decorated, is_per_vertex, variables};
use crate::Event;
use crate::analysis::pointers::is_chain;
use crate::error::Result;
use crate::grammar::ExecutionModel::{Fragment, Geometry, TessellationControl, TessellationEvaluation, Vertex};
use crate::grammar::{BuiltIn, Capability, Decoration, Kind, Op, StorageClass};
use crate::ir::{Id, Inst, Ir};
use crate::passes::{Action, Run, action};

/// The built-ins that pass between stages and that fixed functions read only after the last of them.
const TRACKED: [u32; 3] = [BuiltIn::PointSize, BuiltIn::ClipDistance, BuiltIn::CullDistance];
/// Far above any device's limit. It bounds the report on an array that is huge, or has no fixed length.
const LOCATION_LIMIT: u32 = 4096;

pub fn analyze_inputs(ir: &mut Ir, run: &mut Run) -> Result<()> {
    let (mut locations, mut builtins) = (Vec::new(), Vec::new());
    if let Some(model) = stage(ir, run, [TessellationControl, TessellationEvaluation, Geometry, Fragment])? {
        let layouts = Layouts::new(ir);
        let reads = accesses(ir, &layouts, StorageClass::Input, model).into_iter().map(|(_, _, part)| part);
        let passed_on =
            variables(ir, StorageClass::Input).filter(|&id| is_decorated(ir, id, Decoration::PassthroughNV));
        let reads = reads.chain(passed_on.map(|variable| Part::whole(ir, variable, model)));
        locations
            .extend(Live::of(ir, &layouts, reads).ranges.into_iter().flat_map(|r| r.start..r.end.min(LOCATION_LIMIT)));

        // Blocks of built-ins must match between stages, so one that is declared counts as read.
        let declared = variables(ir, StorageClass::Input).map(|variable| Part::whole(ir, variable, model));
        let declared = Live::of(ir, &layouts, declared).builtins;
        builtins.extend(TRACKED.iter().filter(|builtin| model == Fragment || declared.contains(builtin)));
    }
    (run.observer)(Event::LiveInputs { locations: &locations, builtins: &builtins });
    Ok(())
}

pub fn parse_dead_stores(argument: Option<&str>) -> Result<Action, String> {
    let list = |text: &str| text.split_terminator(',').map(|word| word.parse().ok()).collect::<Option<Vec<u32>>>();
    let lists = argument.and_then(|text| text.split_once(';')).and_then(|(a, b)| list(a).zip(list(b)));
    let (locations, builtins) = lists.ok_or("it must be two lists of numbers, such as '0,2;1' or ';'")?;
    action(move |ir, run| remove_dead_stores(ir, run, &locations, &builtins))
}

fn remove_dead_stores(ir: &mut Ir, run: &mut Run, locations: &[u32], builtins: &[u32]) -> Result<()> {
    let Some(model) = stage(ir, run, [Vertex, TessellationControl, TessellationEvaluation, Geometry])? else {
        return Ok(());
    };
    let layouts = Layouts::new(ir);
    let (stores, reads): (Vec<_>, Vec<_>) = accesses(ir, &layouts, StorageClass::Output, model)
        .into_iter()
        .partition(|&(inst, at, _)| matches!(ir[inst].op, Op::Store | Op::CopyMemory) && at == 0);

    // An output also matters if the shader reads it back, or transform feedback captures it.
    let captured = variables(ir, StorageClass::Output).filter(|&id| is_decorated(ir, id, Decoration::Offset));
    let captured = captured.map(|variable| Part::whole(ir, variable, model));
    let mut live = Live::of(ir, &layouts, reads.into_iter().map(|(_, _, part)| part).chain(captured));
    live.builtins.extend(builtins);
    live.ranges.extend(locations.iter().map(|&location| location..location.saturating_add(1)));
    live.merge_ranges();

    let mut is_dead: FxHashMap<Part, bool> = FxHashMap::default();
    for (store, _, part) in stores {
        if *is_dead.entry(part).or_insert_with(|| part.slots(ir, &layouts).iter().all(|slot| !live.holds(slot))) {
            ir.remove(store);
        }
    }
    Ok(())
}

/// The module's one stage, which must be among `supported`; `None` if it is no shader.
fn stage(ir: &Ir, run: &mut Run, supported: [u32; 4]) -> Result<Option<u32>> {
    if !ir.has_capability(Capability::Shader) {
        run.warn("the module is not a shader");
        return Ok(None);
    }
    ir.execution_model().filter(|model| supported.contains(model)).map(Some).ok_or_else(|| {
        let names = supported.map(|model| Kind::ExecutionModel.name_of(model)).join(", ");
        run.error(format_args!("the entry points must all be of one of these stages: {names}"))
    })
}

/// The part of an interface variable that a pointer may reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Part {
    ty: Id,
    location: Option<u32>,
    builtin: Option<u32>,
    next_index: Index,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Index {
    PicksVertex,
    Narrows,
    /// An earlier index did not pick known locations.
    SaysNothing,
}

enum Slot {
    Locations(Range<u32>),
    BuiltIn(u32),
    Unknown,
}

impl Part {
    fn whole(ir: &Ir, variable: Id, model: u32) -> Part {
        let ty = ir.pointee(ir.type_of(variable));
        let (ty, next_index) = if is_per_vertex(ir, variable, model) {
            (ir.arg_of(ty, 0), Index::PicksVertex)
        } else {
            (ty, Index::Narrows)
        };
        let [location, builtin] = [Decoration::Location, Decoration::BuiltIn].map(|d| ir.decoration_value(variable, d));
        Part { ty, location, builtin, next_index }
    }

    fn indexed(self, ir: &Ir, layouts: &Layouts, index: Id) -> Part {
        let is_in_range = |&index: &u32| ir.part_count(self.ty).is_some_and(|count| index < count);
        match (self.next_index, ir.const_u32(index).filter(is_in_range)) {
            (Index::PicksVertex, _) => Part { next_index: Index::Narrows, ..self },
            // What follows an array of no fixed length has no fixed location.
            (Index::Narrows, Some(index)) if layouts.size(self.ty) != u32::MAX => self.child(ir, layouts, index),
            _ => Part { next_index: Index::SaysNothing, ..self },
        }
    }

    fn child(self, ir: &Ir, layouts: &Layouts, index: u32) -> Part {
        let ty = ir.part_type(self.ty, index);
        let (base, offset, builtin) = match layouts.members(self.ty).get(index as usize) {
            Some(member) => (member.base.or(self.location), member.offset, member.builtin),
            None if ir.op_of(self.ty) == Op::TypeVector => {
                (self.location, index.min(3) * layouts.size(self.ty) / 4, None)
            }
            None => (self.location, layouts.size(ty).saturating_mul(index), None),
        };
        Part { ty, location: base.map(|base| base.saturating_add(offset)), builtin: builtin.or(self.builtin), ..self }
    }

    fn slots(self, ir: &Ir, layouts: &Layouts) -> Vec<Slot> {
        let slot = |part: Part| match (part.builtin, part.location) {
            (Some(builtin), _) => Slot::BuiltIn(builtin),
            (None, Some(start)) => Slot::Locations(start..start.saturating_add(layouts.size(part.ty))),
            (None, None) => Slot::Unknown,
        };
        match layouts.members(self.ty).len() as u32 {
            0 => vec![slot(self)],
            count => (0..count).map(|member| slot(self.child(ir, layouts, member))).collect(),
        }
    }
}

/// Each use of a pointer into a variable of the class, other than to make another: the user, its operand, and the part.
fn accesses(ir: &Ir, layouts: &Layouts, class: u32, model: u32) -> Vec<(Inst, usize, Part)> {
    let mut parts: FxHashMap<Id, Part> = variables(ir, class).map(|id| (id, Part::whole(ir, id, model))).collect();
    let mut found = Vec::new();
    for inst in ir.all_code().filter(|&inst| !ir.is_debug(inst)) {
        if is_chain(ir[inst].op) || ir[inst].op == Op::CopyObject {
            if let Some(&base) = parts.get(&ir.arg(inst, 0)) {
                let part = ir.arg_ids(inst).skip(1).fold(base, |part, index| part.indexed(ir, layouts, index));
                parts.insert(ir[inst].result, part);
            }
        } else {
            found.extend(ir.arg_ids(inst).enumerate().filter_map(|(at, id)| Some((inst, at, *parts.get(&id)?))));
        }
    }
    found
}

#[derive(Default)]
struct Live {
    /// Ascending and apart.
    ranges: Vec<Range<u32>>,
    builtins: FxHashSet<u32>,
}

impl Live {
    fn of(ir: &Ir, layouts: &Layouts, parts: impl Iterator<Item = Part>) -> Live {
        let (mut live, mut seen) = (Live::default(), FxHashSet::default());
        for slot in parts.filter(|&part| seen.insert(part)).flat_map(|part| part.slots(ir, layouts)) {
            match slot {
                Slot::Locations(range) => live.ranges.push(range),
                Slot::BuiltIn(builtin) => live.builtins.extend([builtin]),
                Slot::Unknown => {}
            }
        }
        live.merge_ranges();
        live
    }

    fn merge_ranges(&mut self) {
        self.ranges.sort_unstable_by_key(|range| range.start);
        self.ranges.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            if touches {
                kept.end = kept.end.max(next.end);
            }
            touches
        });
    }

    fn holds(&self, slot: &Slot) -> bool {
        match slot {
            Slot::Locations(wanted) => {
                let first = self.ranges.partition_point(|range| range.end <= wanted.start);
                self.ranges.get(first).is_some_and(|range| range.start < wanted.end)
            }
            Slot::BuiltIn(builtin) => !TRACKED.contains(builtin) || self.builtins.contains(builtin),
            Slot::Unknown => true,
        }
    }
}
