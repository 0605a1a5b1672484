//! Passes over the inputs and outputs of a pipeline stage.

pub mod components;
pub mod lists;
pub mod liveness;
mod locations;
pub mod split;

use super::Run;
use crate::error::Result;
use crate::grammar::{Decoration, ExecutionModel, Op, StorageClass};
use crate::ir::{Id, Ir, Section};
use lists::is_decorated;

pub fn remove_unused_variables(ir: &mut Ir, run: &mut Run) -> Result<()> {
    if run.preserve_interface {
        run.warn("unused variables stay listed, as the interface is to be preserved");
        lists::complete(ir);
    } else {
        lists::trim(ir);
    }
    Ok(())
}

/// The global variables of a storage class.
fn variables(ir: &Ir, class: u32) -> impl Iterator<Item = Id> {
    let globals = ir.section(Section::Globals);
    globals.filter(move |&inst| ir[inst].op == Op::Variable && ir.arg(inst, 0) == class).map(|inst| ir[inst].result)
}

/// Whether the variable's outermost array runs over vertices or primitives, and so takes up no locations.
fn is_per_vertex(ir: &Ir, variable: Id, model: u32) -> bool {
    use ExecutionModel::*;
    use StorageClass::{Input, Output};
    let is_arrayed = match (model, ir.arg_of(variable, 0)) {
        (TessellationControl, _) | (TessellationEvaluation, Input) => !is_decorated(ir, variable, Decoration::Patch),
        (Geometry, Input) | (MeshEXT | MeshNV, Output) => true,
        (Fragment, Input) => is_decorated(ir, variable, Decoration::PerVertexKHR),
        _ => false,
    };
    is_arrayed && ir.is_array(ir.pointee(ir.type_of(variable)))
}
