//! One side of a boundary: a stage's inputs or outputs, each flattened to its scalars and vectors, the *leaves*.

use std::ops::Range;

use super::Stage;
use super::accesses::{self, Accesses};
use crate::grammar::Op;
use crate::ir::view::{AnyVariable, ArrayType};
use crate::ir::{Capability, Decoration, ExecutionModel, Ir, Scalar, ScalarKind, StorageClass, Type, Value};
use crate::passes::interface::locations::Layouts;
use crate::passes::interface::variables::{is_decorated, is_initialized, vertex_array};

/// The types that one side may be made of, each use counted. Devices have a few dozen locations.
const MAX_PARTS: u32 = 4096;
const MAX_DEPTH: usize = 16;
/// A copy of a whole variable is rewritten leaf by leaf, so larger ones stay whole.
const MAX_REWRITTEN_LEAVES: usize = 32;

/// The decorations that say how a leaf is passed, and that a new variable for it must have too.
const QUALIFIERS: [Decoration; 7] = [
    Decoration::Flat,
    Decoration::NoPerspective,
    Decoration::Centroid,
    Decoration::Sample,
    Decoration::Patch,
    Decoration::PerPrimitiveEXT,
    Decoration::RelaxedPrecision,
];
/// The other decorations that a rewrite can account for.
const UNDERSTOOD: [Decoration; 5] = [
    Decoration::Location,
    Decoration::Component,
    Decoration::Block,
    Decoration::UserSemantic,
    Decoration::UserTypeGOOGLE,
];
const CAPTURES: [Decoration; 3] = [Decoration::Offset, Decoration::XfbBuffer, Decoration::XfbStride];

/// A bit for each of [`QUALIFIERS`].
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Qualifiers(u8);

impl Qualifiers {
    fn with(self, has: impl Fn(Decoration) -> bool) -> Qualifiers {
        Qualifiers(QUALIFIERS.iter().zip(0..).fold(self.0, |bits, (&kind, at)| bits | u8::from(has(kind)) << at))
    }

    pub fn iter(self) -> impl Iterator<Item = Decoration> {
        QUALIFIERS.into_iter().zip(0..).filter(move |(_, at)| self.0 >> at & 1 != 0).map(|(kind, _)| kind)
    }
}

/// What may become of a variable. Each allows what the one before it does.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Freedom {
    Stays,
    /// It can go if nothing reads it.
    Whole,
    /// Each lane can go or move.
    Lanes,
}

pub struct Leaf {
    pub ty: Type,
    /// From the variable, or from one vertex of it.
    pub path: Vec<u32>,
    pub location: u32,
    pub component: u32,
    pub scalar: Scalar,
    pub lanes: u32,
    pub qualifiers: Qualifiers,
}

impl Leaf {
    /// The components that it takes up, counted from the first of location 0.
    pub fn cells(&self) -> Range<u64> {
        let start = 4 * u64::from(self.location) + u64::from(self.component);
        start..start + u64::from(self.lanes * self.scalar.width.div_ceil(32))
    }

    pub fn locations(&self) -> Range<u64> {
        self.cells().start / 4..self.cells().end.div_ceil(4)
    }

    /// Those of the qualifiers that both sides must agree on.
    pub fn rate(&self) -> Option<Decoration> {
        self.qualifiers.iter().find(|kind| matches!(*kind, Decoration::Patch | Decoration::PerPrimitiveEXT))
    }

    /// Its type for a message, such as `float32x3`.
    pub fn describe(&self) -> String {
        let kind = match self.scalar.kind {
            ScalarKind::Bool => "bool",
            ScalarKind::Unsigned => "uint",
            ScalarKind::Signed => "int",
            ScalarKind::Float => "float",
        };
        let rate = self.rate().map(|rate| format!("{rate} ")).unwrap_or_default();
        let lanes = if self.lanes > 1 { format!("x{}", self.lanes) } else { String::new() };
        let start = if self.component > 0 { format!(" from component {}", self.component) } else { String::new() };
        format!("{rate}{kind}{}{lanes}{start}", self.scalar.width)
    }
}

pub struct Varying {
    pub variable: Value,
    /// The array over vertices or primitives around it.
    pub vertices: Option<ArrayType>,
    /// In the order of their paths.
    pub leaves: Vec<Leaf>,
    pub freedom: Freedom,
    pub accesses: Accesses,
}

/// The stage's variables of that class, built-ins aside. `None` unless the place of each is known.
pub fn survey(stage: &mut Stage, class: StorageClass) -> Option<Vec<Varying>> {
    let (ir, model) = (&*stage.ir, stage.entry.model);
    if ir.has_capability(Capability::GeometryShaderPassthroughNV) {
        return None;
    }
    let listed = ir.interface(stage.entry).filter_map(|id| AnyVariable::of(ir, id));
    let mut variables: Vec<Value> = listed.filter(|listed| listed.class == class).map(|listed| listed.result).collect();
    variables.retain(|&variable| !is_decorated(ir, variable, Decoration::BuiltIn));
    variables.sort_unstable();
    variables.dedup();

    let (layouts, mut budget, mut varyings) = (Layouts::new(ir), MAX_PARTS, Vec::new());
    for variable in variables {
        if is_decorated(ir, variable, Decoration::PerViewNV) {
            return None;
        }
        let vertices = vertex_array(ir, variable, model);
        let ty = vertices.map(|array| array.element).or(ir.pointee_of(variable))?;
        let leaves = flatten(ir, &layouts, variable, ty, &mut budget)?;
        let freedom = freedom(ir, model, variable, &leaves);
        varyings.push(Varying { variable, vertices, leaves, freedom, accesses: Accesses::default() });
    }
    varyings.sort_by_key(|varying| varying.leaves[0].cells().start);
    accesses::find(&mut stage.ir, &mut varyings);

    // An output that is read back can go only by becoming `Private`, which a shared one or a block cannot.
    for varying in varyings.iter_mut().filter(|varying| class == StorageClass::Output && varying.accesses.is_read) {
        let ir = &*stage.ir;
        let is_struct = |ty: Type| ir.op_of(ty) == Op::TypeStruct;
        let is_plain = |ty: Type| !ir.contains_type(ty, is_struct) && !ir.is_storage_only(ty);
        if stage.shares_outputs() || !ir.pointee_of(varying.variable).is_some_and(is_plain) {
            varying.freedom = Freedom::Stays;
        }
    }
    Some(varyings)
}

/// A type on the way to the leaves.
struct Part {
    ty: Type,
    path: Vec<u32>,
    location: Option<u32>,
    component: u32,
    qualifiers: Qualifiers,
}

/// At least one leaf.
fn flatten(ir: &Ir, layouts: &Layouts, variable: Value, ty: Type, budget: &mut u32) -> Option<Vec<Leaf>> {
    let mut leaves = Vec::new();
    let mut todo = vec![Part {
        ty,
        path: Vec::new(),
        location: ir.decoration_value(variable, Decoration::Location),
        component: ir.decoration_value(variable, Decoration::Component).unwrap_or(0),
        qualifiers: Qualifiers::default().with(|kind| ir.has_decoration(variable, kind)),
    }];
    *budget = budget.checked_sub(1)?;
    while let Some(Part { ty, path, location, component, qualifiers }) = todo.pop() {
        if let (scalar, lanes @ 1..=4) = ir.lanes(ty)
            && let Some(scalar) = ir.scalar(scalar)
        {
            leaves.push(Leaf { ty, path, location: location?, component, scalar, lanes, qualifiers });
            continue;
        }
        let is_aggregate = ir.op_of(ty) != Op::TypeVector && path.len() < MAX_DEPTH;
        let count = ir.part_count(ty).filter(|&count| count > 0 && is_aggregate)?;
        *budget = budget.checked_sub(count)?;
        for index in (0..count).rev() {
            let inner = ir.part_type(ty, index)?;
            let (base, offset) = match layouts.members(ty).get(index as usize) {
                Some(member) => (member.base.or(location), member.offset),
                None => (location, layouts.size(inner).checked_mul(index)?),
            };
            let own_component = ir.member_decoration(ty, index, Decoration::Component).and_then(<[u32]>::first);
            todo.push(Part {
                ty: inner,
                path: [&path[..], &[index]].concat(),
                location: base.and_then(|base| base.checked_add(offset)),
                component: own_component.copied().unwrap_or(component),
                qualifiers: qualifiers.with(|kind| ir.member_decoration(ty, index, kind).is_some()),
            });
        }
    }
    Some(leaves)
}

/// As far as the declaration goes. Its accesses may allow less.
fn freedom(ir: &Ir, model: ExecutionModel, variable: Value, leaves: &[Leaf]) -> Freedom {
    let decorates = |test: &dyn Fn(Decoration) -> bool| {
        let is_on_type = |ty: Type| ir.decorations(ty).any(|found| test(found.decoration));
        ir.decorations(variable).any(|found| test(found.decoration))
            || ir.pointee_of(variable).is_some_and(|ty| ir.contains_type(ty, is_on_type))
    };
    let is_captured = ir.class_of(variable) == Some(StorageClass::Output)
        && decorates(&|kind| CAPTURES.contains(&kind))
        && ir.has_capability(Capability::TransformFeedback);
    let shades_each_sample = model == ExecutionModel::Fragment && decorates(&|kind| kind == Decoration::Sample);
    let is_seen_outside = decorates(&|kind| matches!(kind, Decoration::Volatile | Decoration::LinkageAttributes));
    if is_captured || shades_each_sample || is_seen_outside {
        Freedom::Stays
    } else if is_initialized(ir, variable)
        || leaves.len() > MAX_REWRITTEN_LEAVES
        || leaves.iter().any(|leaf| leaf.scalar.width != 32)
        || decorates(&|kind| !QUALIFIERS.contains(&kind) && !UNDERSTOOD.contains(&kind))
    {
        Freedom::Whole
    } else {
        Freedom::Lanes
    }
}
