//! Which inputs a stage reads, and the removal of the stores to the others from the stage before it.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::locations::Layouts;
use super::variables::{is_decorated, variables, vertex_array};
use crate::Event;
use crate::analysis::memory::has_own_effect;
use crate::error::Result;
use crate::grammar::Op;
use crate::ir::view::ChainOrCopy;
use crate::ir::{
    BuiltIn, Capability, Decoration, ExecutionModel as Stage, Inst, Ir, Operand, StorageClass, Type, Value,
};
use crate::passes::{Action, Run, action};

const READERS: [Stage; 4] =
    [Stage::TessellationControl, Stage::TessellationEvaluation, Stage::Geometry, Stage::Fragment];
const WRITERS: [Stage; 4] = [Stage::Vertex, Stage::TessellationControl, Stage::TessellationEvaluation, Stage::Geometry];
/// The built-ins that pass between stages and that fixed functions read only after the last of them.
const TRACKED: [BuiltIn; 3] = [BuiltIn::PointSize, BuiltIn::ClipDistance, BuiltIn::CullDistance];
/// Far above any device's limit. It bounds the report on an array that is huge, or has no fixed length.
const LOCATION_LIMIT: u32 = 4096;

pub fn analyze_inputs(ir: &mut Ir, run: &mut Run) -> Result<()> {
    let (mut locations, mut builtins) = (Vec::new(), Vec::new());
    if let Some(model) = stage(ir, run, READERS)? {
        let layouts = Layouts::new(ir);
        let reads = accesses(ir, &layouts, StorageClass::Input, model).into_iter().map(|access| access.part);
        let passed_on = variables(ir, StorageClass::Input)
            .filter(|&variable| is_decorated(ir, variable, Decoration::PassthroughNV));
        let reads = reads.chain(passed_on.filter_map(|variable| Part::whole(ir, variable, model)));
        locations
            .extend(Live::of(ir, &layouts, reads).ranges.into_iter().flat_map(|r| r.start..r.end.min(LOCATION_LIMIT)));

        // Blocks of built-ins must match between stages, so one that is declared counts as read.
        let declared = variables(ir, StorageClass::Input).filter_map(|variable| Part::whole(ir, variable, model));
        let declared = Live::of(ir, &layouts, declared).builtins;
        let live = TRACKED.into_iter().filter(|builtin| model == Stage::Fragment || declared.contains(builtin));
        builtins.extend(live.map(BuiltIn::word));
    }
    (run.observer)(Event::LiveInputs { locations: &locations, builtins: &builtins });
    Ok(())
}

pub fn parse_dead_stores(argument: Option<&str>) -> Result<Action, String> {
    let list = |text: &str| text.split_terminator(',').map(|word| word.parse().ok()).collect::<Option<Vec<u32>>>();
    let lists = argument.and_then(|text| text.split_once(';')).and_then(|(a, b)| list(a).zip(list(b)));
    let (locations, builtins) = lists.ok_or("it must be two lists of numbers, such as '0,2;1' or ';'")?;
    let builtins: Vec<BuiltIn> = builtins.into_iter().map(BuiltIn::from_word).collect();
    action(move |ir, run| remove_dead_stores(ir, run, &locations, &builtins))
}

fn remove_dead_stores(ir: &mut Ir, run: &mut Run, locations: &[u32], builtins: &[BuiltIn]) -> Result<()> {
    let Some(model) = stage(ir, run, WRITERS)? else {
        return Ok(());
    };
    let layouts = Layouts::new(ir);
    let (stores, reads): (Vec<_>, Vec<_>) =
        accesses(ir, &layouts, StorageClass::Output, model).into_iter().partition(|access| access.is_store);

    // An output also matters if the shader reads it back, or transform feedback captures it.
    let captured =
        variables(ir, StorageClass::Output).filter(|&variable| is_decorated(ir, variable, Decoration::Offset));
    let captured = captured.filter_map(|variable| Part::whole(ir, variable, model));
    let mut live = Live::of(ir, &layouts, reads.into_iter().map(|access| access.part).chain(captured));
    live.builtins.extend(builtins);
    live.ranges.extend(locations.iter().map(|&location| location..location.saturating_add(1)));
    live.merge_ranges();

    let mut is_dead: FxHashMap<Part, bool> = FxHashMap::default();
    for Access { user, part, .. } in stores {
        if *is_dead.entry(part).or_insert_with(|| part.slots(ir, &layouts).iter().all(|slot| !live.holds(slot))) {
            ir.remove(user);
        }
    }
    Ok(())
}

/// Removes the stores to `Position` and the [`TRACKED`] built-ins that neither stage reads. Before the fragment stage,
/// fixed functions read them, so nothing goes there.
pub fn remove_unread_built_ins((writer, from): (&mut Ir, Stage), (reader, to): (&Ir, Stage)) {
    let is_traced =
        |ir: &Ir| !ir.may_have([Op::UntypedVariableKHR]) && !ir.has_capability(Capability::GeometryShaderPassthroughNV);
    if to == Stage::Fragment || !is_traced(writer) || !is_traced(reader) {
        return;
    }
    let layouts = Layouts::new(reader);
    let reads = accesses(reader, &layouts, StorageClass::Input, to).into_iter().map(|access| access.part);
    let mut read = Live::of(reader, &layouts, reads).builtins;

    let layouts = Layouts::new(writer);
    let (stores, reads): (Vec<_>, Vec<_>) =
        accesses(writer, &layouts, StorageClass::Output, from).into_iter().partition(|access| access.is_store);
    read.extend(Live::of(writer, &layouts, reads.into_iter().map(|access| access.part)).builtins);
    let is_unread = |slot: &Slot| match slot {
        Slot::BuiltIn(builtin) => {
            (*builtin == BuiltIn::Position || TRACKED.contains(builtin)) && !read.contains(builtin)
        }
        _ => false,
    };
    for Access { user, part, .. } in stores {
        if !has_own_effect(writer, user) && part.slots(writer, &layouts).iter().all(is_unread) {
            writer.remove(user);
        }
    }
}

/// The module's one stage, which must be among `supported`; `None` if it is no shader.
fn stage(ir: &Ir, run: &mut Run, supported: [Stage; 4]) -> Result<Option<Stage>> {
    if !ir.has_capability(Capability::Shader) {
        run.warn("the module is not a shader");
        return Ok(None);
    }
    ir.execution_model().filter(|model| supported.contains(model)).map(Some).ok_or_else(|| {
        let names = supported.map(|model| model.to_string()).join(", ");
        run.error(format_args!("the entry points must all be of one of these stages: {names}"))
    })
}

/// The part of an interface variable that a pointer may reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Part {
    ty: Type,
    location: Option<u32>,
    builtin: Option<BuiltIn>,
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
    BuiltIn(BuiltIn),
    Unknown,
}

impl Part {
    fn whole(ir: &Ir, variable: Value, model: Stage) -> Option<Part> {
        let (ty, next_index) = match vertex_array(ir, variable, model) {
            Some(vertices) => (vertices.element, Index::PicksVertex),
            None => (ir.pointee_of(variable)?, Index::Narrows),
        };
        let location = ir.decoration_value(variable, Decoration::Location);
        Some(Part { ty, location, builtin: ir.built_in(variable), next_index })
    }

    fn indexed(self, ir: &Ir, layouts: &Layouts, index: Value) -> Part {
        let is_in_range = |&index: &u32| ir.part_count(self.ty).is_some_and(|count| index < count);
        let narrowed = match (self.next_index, ir.const_u32(index).filter(is_in_range)) {
            (Index::PicksVertex, _) => Some(Part { next_index: Index::Narrows, ..self }),
            // What follows an array of no fixed length has no fixed location.
            (Index::Narrows, Some(index)) if layouts.size(self.ty) != u32::MAX => self.child(ir, layouts, index),
            _ => None,
        };
        narrowed.unwrap_or(Part { next_index: Index::SaysNothing, ..self })
    }

    fn child(self, ir: &Ir, layouts: &Layouts, index: u32) -> Option<Part> {
        let ty = ir.part_type(self.ty, index)?;
        let (base, offset, builtin) = match layouts.members(self.ty).get(index as usize) {
            Some(member) => (member.base.or(self.location), member.offset, member.builtin),
            None if ir.op_of(self.ty) == Op::TypeVector => {
                (self.location, index.min(3) * layouts.size(self.ty) / 4, None)
            }
            None => (self.location, layouts.size(ty).saturating_mul(index), None),
        };
        let location = base.map(|base| base.saturating_add(offset));
        Some(Part { ty, location, builtin: builtin.or(self.builtin), ..self })
    }

    fn slots(self, ir: &Ir, layouts: &Layouts) -> Vec<Slot> {
        let slot = |part: Part| match (part.builtin, part.location) {
            (Some(builtin), _) => Slot::BuiltIn(builtin),
            (None, Some(start)) => Slot::Locations(start..start.saturating_add(layouts.size(part.ty))),
            (None, None) => Slot::Unknown,
        };
        match layouts.members(self.ty).len() as u32 {
            0 => vec![slot(self)],
            count => (0..count).map(|member| self.child(ir, layouts, member).map_or(Slot::Unknown, slot)).collect(),
        }
    }
}

/// A use of a pointer into an interface variable, other than to make another pointer.
struct Access {
    user: Inst,
    /// Whether the user only writes through the pointer.
    is_store: bool,
    part: Part,
}

fn accesses(ir: &Ir, layouts: &Layouts, class: StorageClass, model: Stage) -> Vec<Access> {
    let wholes = variables(ir, class).filter_map(|variable| Some((variable, Part::whole(ir, variable, model)?)));
    let mut parts: FxHashMap<Value, Part> = wholes.collect();
    let mut found = Vec::new();
    for user in ir.all_code().filter(|&inst| !ir.is_debug(inst)) {
        if let Some(chain) = ChainOrCopy::at(ir, user) {
            if let Some(&base) = parts.get(&chain.base) {
                let part = chain.indexes(ir).fold(base, |part, index| part.indexed(ir, layouts, index));
                parts.insert(chain.result, part);
            }
        } else {
            let writes_first = matches!(ir[user].op, Op::Store | Op::CopyMemory);
            found.extend(ir.ids(user).enumerate().filter_map(|(at, id)| {
                Some(Access { user, is_store: writes_first && at == 0, part: *parts.get(&ir.as_value(id)?)? })
            }));
        }
    }
    found
}

#[derive(Default)]
struct Live {
    /// Ascending and apart.
    ranges: Vec<Range<u32>>,
    builtins: FxHashSet<BuiltIn>,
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
