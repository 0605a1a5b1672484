//! Rules on entry points' interfaces, locations and built-ins.

mod built_in_table;
mod built_ins;
mod lists;
mod locations;
mod models;
mod stages;
mod storage_classes;
mod transform_feedback;

pub use locations::footprints;
pub use models::{MESH_EXT, Models, RAY_STAGES, RAY_TRACING, TRACERS};

use super::prelude::*;

#[inline]
pub fn check(v: &Validator, inst: &Inst) -> Result<()> {
    if inst.op != Op::EntryPoint || !v.has(Capability::MeshShadingEXT) {
        return Ok(());
    }
    let entry = &v.entry_points[v.entry_points.partition_point(|entry| entry.inst.index < inst.index)];
    variables(v, entry).try_for_each(|var| stages::per_primitive(v, entry.model, &var))
}

/// What each entry point lists. It comes before the rules on decorations.
pub fn check_lists(v: &Validator) -> Result<()> {
    let mut listed = lists::Listed::new(v);
    for entry in &v.entry_points {
        v.report(listed.check(entry))?;
    }
    if v.is_vulkan { v.report(lists::push_constants(v)) } else { Ok(()) }
}

pub fn check_module(v: &Validator) -> Result<()> {
    lists::completeness(v)?;
    if v.is_vulkan {
        locations::check(v)?;
    }
    for entry in &v.entry_points {
        v.report(stages::check(v, entry))?;
    }
    if v.is_vulkan {
        built_ins::check(v)?;
        transform_feedback::check(v)?;
    }
    storage_classes::limit_models(v);
    Ok(())
}

/// The variables that an entry point lists.
pub fn variables<'v>(v: &'v Validator, entry: &EntryPoint<'v>) -> impl Iterator<Item = Variable<'v>> {
    entry.interface.iter().filter_map(|&id| v.variable(id))
}

/// The `BuiltIn` decorations of a variable, or of the members of the struct that it holds.
fn built_ins_of<'v>(v: &'v Validator, var: &Variable) -> impl Iterator<Item = &'v Decorated<'v>> + use<'v> {
    let (own, of_members) = (v.decorations(var.id), v.decorations(v.strip_arrays(var.data.id).id));
    own.iter().chain(of_members).filter(|d| d.kind == Decoration::BuiltIn)
}

/// Whether the outer array of an input or an output has an element for each vertex or primitive.
pub fn is_per_vertex(v: &Validator, entry: &EntryPoint, var: &Variable) -> bool {
    (is_arrayed(entry.model, var.storage) && !v.has_decoration(var.id, Decoration::Patch))
        || v.has_decoration(var.id, Decoration::PerVertexKHR)
}

/// Whether a stage sees several vertices or primitives in this direction, and so wraps its variables in an array.
fn is_arrayed(model: u32, storage: u32) -> bool {
    use ExecutionModel::*;
    match model {
        TessellationControl => true,
        TessellationEvaluation | Geometry => storage == StorageClass::Input,
        MeshNV | MeshEXT => storage == StorageClass::Output,
        _ => false,
    }
}
