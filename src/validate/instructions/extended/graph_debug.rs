//! `NonSemantic.Graph.DebugInfo`.

use super::super::prelude::*;
use super::{U32_CONSTANT, is_u32_constant, number_in, operand_is};
use crate::grammar::GraphDebugInfo::{DebugGraph, DebugOperation, DebugTensor};

pub fn check(s: &Site, number: u32) -> Result<()> {
    let v = s.v;
    s.returns(&VOID)?;
    match number {
        DebugGraph => operand_is(s, 0, v.op_of(s.arg(0)) == Op::GraphARM, "an OpGraphARM")?,
        DebugOperation => check_operation(s)?,
        DebugTensor => check_tensor(s)?,
        _ => return Ok(()),
    }
    operand_is(s, 1, v.op_of(s.arg(1)) == Op::String, "an OpString")
}

fn check_operation(s: &Site) -> Result<()> {
    let v = s.v;
    operand_is(s, 0, number_in(v, ExtSet::GraphDebugInfo, s.arg(0)) == Some(DebugGraph), "a DebugGraph")?;
    rule!(s, s.args.len() > 2, "must list the instructions of the operation, but lists none");
    let graphs = v.rare().instructions.graph_bounds.get_or_init(|| {
        v.insts.iter().filter(|inst| matches!(inst.op, Op::GraphARM | Op::GraphEndARM)).map(|inst| inst.index).collect()
    });
    let graph_of = |id| {
        let at = v.def(id)?.index;
        Some(v.insts[*graphs[..graphs.partition_point(|&bound| bound < at)].last()? as usize].result)
    };
    let described = v.def_args(s.arg(0))[2];
    (2..s.args.len())
        .try_for_each(|n| operand_is(s, n, graph_of(s.arg(n)) == Some(described), "in the described graph"))
}

fn check_tensor(s: &Site) -> Result<()> {
    let (v, ty) = (s.v, s.ty(0));
    let is_tensor = |&id: &Id| v.ty(id).op == Op::TypeTensorARM;
    let is_composite = (ty.is_array() || ty.is_struct()) && v.parts(ty).iter().all(is_tensor);
    operand_is(s, 0, is_tensor(&ty.id) || is_composite, "a tensor or a composite of tensors")?;
    rule!(s, is_composite == (s.args.len() > 2), "'Index' is needed for a composite of tensors, and only for one");
    if is_composite { operand_is(s, 2, is_u32_constant(v, s.arg(2)), U32_CONSTANT) } else { Ok(()) }
}
