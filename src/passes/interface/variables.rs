//! Questions about a stage's variables.

use crate::ir::view::{ArrayType, UntypedVariable, Variable};
use crate::ir::{Decoration, ExecutionModel, Ir, Section, StorageClass, Value};

/// The global variables of a storage class.
pub fn variables(ir: &Ir, class: StorageClass) -> impl Iterator<Item = Value> {
    let globals = ir.section(Section::Globals).filter_map(|inst| Variable::at(ir, inst));
    globals.filter(move |variable| variable.class == class).map(|variable| variable.result)
}

/// The variable's outermost array, if that runs over vertices or primitives and so takes up no locations.
pub fn vertex_array(ir: &Ir, variable: Value, model: ExecutionModel) -> Option<ArrayType> {
    use {ExecutionModel as Stage, StorageClass as Class};
    let is_arrayed = match (model, Variable::of(ir, variable)?.class) {
        (Stage::TessellationControl, _) | (Stage::TessellationEvaluation, Class::Input) => {
            !is_decorated(ir, variable, Decoration::Patch)
        }
        (Stage::Geometry, Class::Input) | (Stage::MeshEXT | Stage::MeshNV, Class::Output) => true,
        (Stage::Fragment, Class::Input) => is_decorated(ir, variable, Decoration::PerVertexKHR),
        _ => false,
    };
    ArrayType::of(ir, ir.pointee_of(variable)?).filter(|_| is_arrayed)
}

pub fn is_initialized(ir: &Ir, variable: Value) -> bool {
    Variable::of(ir, variable).is_some_and(|variable| variable.initializer.is_some())
        || UntypedVariable::of(ir, variable).is_some_and(|variable| variable.initializer.is_some())
}

/// Whether the variable or a member of its block has the decoration.
pub fn is_decorated(ir: &Ir, variable: Value, decoration: Decoration) -> bool {
    let block = ir.pointee_of(variable).map(|ty| ir.without_arrays(ty));
    let of_block = block.into_iter().flat_map(|block| ir.decorations(block));
    ir.decorations(variable).chain(of_block).any(|d| d.decoration == decoration)
}
