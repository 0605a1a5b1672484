//! A layer that is relative to a viewport, from `SPV_NV_viewport_array2`.

use super::built_in_at;
use super::call_tree::CallTree;
use crate::validate::interface::{Models, variables};
use crate::validate::prelude::*;

const VIEWPORT: u8 = 1;
const RELATIVE_LAYER: u8 = 2;

pub fn check(v: &Validator) -> Result<()> {
    if !v.has(Capability::ShaderViewportMaskNV) {
        return Ok(());
    }
    for d in v.all_decorations().iter().filter(|d| d.kind == Decoration::ViewportRelativeNV) {
        let built_in = match d.member {
            Some(member) => v.member_decoration(d.target, member, Decoration::BuiltIn).map(Decorated::value),
            None => v.built_in(d.target),
        };
        require!(
            v,
            v.def(d.target),
            built_in == Some(BuiltIn::Layer) || v.op_of(d.target) == Op::DecorationGroup,
            InvalidData["ViewportRelativeNV-04672"],
            "ViewportRelativeNV is for the built-in Layer, and %{} has it on something else",
            d.target
        );
    }
    let Some(tree) = CallTree::of(v, Models::ALL) else { return Ok(()) };
    let mut uses = vec![0; v.functions.len()];
    for function in tree.functions() {
        let own = v.insts[function.insts.clone()].iter().filter(|inst| !v.is_non_semantic_or_debug(inst));
        let own = own.flat_map(|inst| v.module.arg_ids(inst)).map(|id| used_through(v, id));
        let called = v.callees(function).map(|callee| uses[callee.index as usize]);
        uses[function.index as usize] = own.chain(called).fold(0, |all, used| all | used);
    }
    for entry in &v.entry_points {
        check_stage(v, entry)?;
        require!(
            v,
            entry.inst,
            v.function(entry.function).is_none_or(|function| uses[function.index as usize] != RELATIVE_LAYER),
            InvalidData["ViewportRelativeNV-04673"],
            "'{}' has a Layer that is relative to its viewport, so it must use ViewportIndex or ViewportMaskNV",
            entry.name()
        );
    }
    Ok(())
}

fn used_through(v: &Validator, pointer: Id) -> u8 {
    match built_in_at(v, pointer) {
        Some(BuiltIn::ViewportIndex | BuiltIn::ViewportMaskNV) => VIEWPORT,
        Some(BuiltIn::Layer) if v.has_decoration(pointer, Decoration::ViewportRelativeNV) => RELATIVE_LAYER,
        _ => 0,
    }
}

/// Vulkan leaves out tessellation control too, where glslang writes the decoration.
fn check_stage(v: &Validator, entry: &EntryPoint) -> Result<()> {
    use ExecutionModel::*;
    if !matches!(entry.model, Vertex | TessellationControl | TessellationEvaluation | Geometry)
        && let Some(var) = variables(v, entry).find(|var| v.has_decoration(var.id, Decoration::ViewportRelativeNV))
    {
        fail!(
            v,
            var.inst,
            InvalidData["ViewportRelativeNV-04672"],
            "ViewportRelativeNV is for vertex, tessellation evaluation and geometry shaders, and '{}' is none",
            entry.name()
        );
    }
    Ok(())
}
