//! Cuts unused trailing elements and members off input and output variables.

use super::variables::{is_decorated, is_initialized, variables, vertex_array};
use crate::analysis::uses::Uses;
use crate::error::Result;
use crate::grammar::Op;
use crate::ir::view::{ArrayType, Chain, StructType};
use crate::ir::{Builder, Decoration, ExecutionModel as Stage, Ir, StorageClass as Class, Type, Value};
use crate::passes::Run;

const STAGES: [Stage; 5] =
    [Stage::Vertex, Stage::TessellationControl, Stage::TessellationEvaluation, Stage::Geometry, Stage::Fragment];

pub fn vertex_inputs(ir: &mut Ir, run: &mut Run) -> Result<()> {
    shrink_all(ir, run, Class::Input, &[Stage::Vertex], "vertex shaders")
}

pub fn inputs(ir: &mut Ir, run: &mut Run) -> Result<()> {
    shrink_all(ir, run, Class::Input, &STAGES, "of one stage from vertex to fragment")
}

pub fn outputs(ir: &mut Ir, run: &mut Run) -> Result<()> {
    shrink_all(ir, run, Class::Output, &STAGES, "of one stage from vertex to fragment")
}

fn shrink_all(ir: &mut Ir, run: &mut Run, class: Class, stages: &[Stage], described: &str) -> Result<()> {
    let Some(model) = ir.execution_model().filter(|model| stages.contains(model)) else {
        run.warn(format_args!("nothing is removed, as the entry points are not all {described}"));
        return Ok(());
    };
    // Between two stages an array must have one length, and the other stage may index it at run time.
    let may_shorten_arrays = matches!((model, class), (Stage::Vertex, Class::Input) | (Stage::Fragment, Class::Output));
    let uses = Uses::new(ir);
    for variable in variables(ir, class).collect::<Vec<_>>() {
        let vertices = vertex_array(ir, variable, model);
        let Some(ty) = vertices.map(|array| array.element).or(ir.pointee_of(variable)) else { continue };
        let is_used_whole = is_initialized(ir, variable) || is_decorated(ir, variable, Decoration::PassthroughNV);
        let count = needed_parts(ir, &uses, variable, vertices).filter(|&count| Some(count) < ir.part_count(ty));
        let Some(count) = count.filter(|_| !is_used_whole) else { continue };
        let mut shrunk = match (StructType::of(ir, ty), ArrayType::of(ir, ty)) {
            (Some(block), _) => first_members(ir, block, count),
            (_, Some(array)) if may_shorten_arrays && !ir.has_decoration(variable, Decoration::BuiltIn) => {
                let length = ir.uint(count);
                ir.intern_type(Op::TypeArray, (array.element, length))
            }
            _ => continue,
        };
        if let Some(vertices) = vertices {
            shrunk = ir.array_of(vertices.result, shrunk);
        }
        let pointer = ir.pointer_type(class, shrunk);
        ir.set_type(ir.def(variable), pointer);
    }
    Ok(())
}

/// One more than the highest index, and at least 1; `None` unless every use goes through a constant index. The index
/// into `vertices` is passed over.
fn needed_parts(ir: &Ir, uses: &Uses, variable: Value, vertices: Option<ArrayType>) -> Option<u32> {
    uses.of(variable).filter(|&user| !ir.only_describes(user)).try_fold(1, |count: u32, user| {
        let index = Chain::at(ir, user)?.indexes(ir).nth(vertices.is_some().into())?;
        Some(count.max(ir.const_u32(index)?.checked_add(1)?))
    })
}

/// A new struct, since other variables may share the old one.
fn first_members(ir: &mut Ir, block: StructType, count: u32) -> Type {
    let members: Vec<Type> = block.members(ir).take(count as usize).collect();
    let shrunk = Builder::new_type(ir, Op::TypeStruct, &members);
    ir.copy_attached(block.result.into(), shrunk.into(), |ir, inst| {
        ir.attached_member(inst).is_none_or(|member| member < count)
    });
    shrunk
}
