//! Cuts unused trailing elements and members off input and output variables.

use super::{is_decorated, is_per_vertex, variables};
use crate::analysis::pointers::is_chain;
use crate::analysis::uses::Uses;
use crate::error::Result;
use crate::grammar::ExecutionModel::{Fragment, Geometry, TessellationControl, TessellationEvaluation, Vertex};
use crate::grammar::StorageClass::{Input, Output};
use crate::grammar::{Decoration, Op};
use crate::ir::{Id, Ir, Section};
use crate::passes::Run;

const STAGES: [u32; 5] = [Vertex, TessellationControl, TessellationEvaluation, Geometry, Fragment];

pub fn vertex_inputs(ir: &mut Ir, run: &mut Run) -> Result<()> {
    shrink_all(ir, run, Input, &[Vertex], "vertex shaders")
}

pub fn inputs(ir: &mut Ir, run: &mut Run) -> Result<()> {
    shrink_all(ir, run, Input, &STAGES, "of one stage from vertex to fragment")
}

pub fn outputs(ir: &mut Ir, run: &mut Run) -> Result<()> {
    shrink_all(ir, run, Output, &STAGES, "of one stage from vertex to fragment")
}

fn shrink_all(ir: &mut Ir, run: &mut Run, class: u32, stages: &[u32], described: &str) -> Result<()> {
    let Some(model) = ir.execution_model().filter(|model| stages.contains(model)) else {
        run.warn(format_args!("nothing is removed, as the entry points are not all {described}"));
        return Ok(());
    };
    // Between two stages an array must have one length, and the other stage may index it at run time.
    let may_shorten_arrays = matches!((model, class), (Vertex, Input) | (Fragment, Output));
    let uses = Uses::new(ir);
    for variable in variables(ir, class).collect::<Vec<_>>() {
        let (outer, per_vertex) = (ir.pointee(ir.type_of(variable)), is_per_vertex(ir, variable, model));
        let ty = if per_vertex { ir.arg_of(outer, 0) } else { outer };
        let is_used_whole = ir.arg_count(ir.def(variable)) > 1 || is_decorated(ir, variable, Decoration::PassthroughNV);
        let count = needed_parts(ir, &uses, variable, per_vertex).filter(|&count| Some(count) < ir.part_count(ty));
        let Some(count) = count.filter(|_| !is_used_whole) else { continue };
        let mut shrunk = match ir.op_of(ty) {
            Op::TypeStruct => first_members(ir, ty, count),
            Op::TypeArray if may_shorten_arrays && !ir.has_decoration(variable, Decoration::BuiltIn) => {
                let length = ir.uint(count);
                ir.intern(Op::TypeArray, 0, &[ir.arg_of(ty, 0), length])
            }
            _ => continue,
        };
        if per_vertex {
            shrunk = ir.array_of(outer, shrunk);
        }
        let pointer = ir.pointer_type(class, shrunk);
        ir.set_type(ir.def(variable), pointer);
    }
    Ok(())
}

/// One more than the highest index, and at least 1; `None` unless every use goes through a constant index.
fn needed_parts(ir: &Ir, uses: &Uses, variable: Id, per_vertex: bool) -> Option<u32> {
    uses.of(variable).filter(|&user| !ir.only_describes(user)).try_fold(1, |count: u32, user| {
        let index = ir.const_u32(ir.arg(user, 1 + usize::from(per_vertex))).filter(|_| is_chain(ir[user].op))?;
        Some(count.max(index.checked_add(1)?))
    })
}

/// A new struct, since other variables may share the old one.
fn first_members(ir: &mut Ir, ty: Id, count: u32) -> Id {
    let members: Vec<Id> = ir.arg_ids(ir.def(ty)).take(count as usize).collect();
    let inst = ir.add(Section::Globals, Op::TypeStruct, 0, &members);
    let shrunk = ir[inst].result;
    ir.copy_attached(ty, shrunk, |ir, inst| ir.attached_member(inst).is_none_or(|member| member < count));
    shrunk
}
