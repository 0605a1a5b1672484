//! `--graphics-robust-access`: clamps the indexes of access chains and the coordinates of texel pointers into bounds.

mod chains;
mod clamp;
mod texels;

use std::collections::BTreeSet;

use crate::analysis::calls::CallGraph;
use crate::error::Result;
use crate::grammar::Op;
use crate::ir::view::TexelPointer;
use crate::ir::{AddressingModel, Capability, Ir};
use crate::passes::Run;
use chains::Chains;

/// Why a pointer cannot be clamped.
type Refusal = &'static str;

pub fn clamp_indexes(ir: &mut Ir, run: &mut Run) -> Result<()> {
    if !ir.has_capability(Capability::Shader)
        || ir.models().is_some_and(|models| models.addressing != AddressingModel::Logical)
    {
        return Err(run.error("the module must be a shader, with the Logical addressing model"));
    }
    let unbounded = [
        Capability::VariablePointers,
        Capability::VariablePointersStorageBuffer,
        Capability::RuntimeDescriptorArray,
        Capability::DescriptorHeapEXT,
    ];
    if let Some(capability) = unbounded.into_iter().find(|&capability| ir.has_capability(capability)) {
        return Err(run.error(format!("bounds cannot be known in a module that has the {capability} capability")));
    }
    let (mut chains, mut unclamped, mut reinterpreted) = (Chains::default(), BTreeSet::new(), None);
    for func in CallGraph::new(ir).live() {
        // In order, so that a chain has been clamped before a later one repeats a part of it.
        for inst in ir.code(func).collect::<Vec<_>>() {
            let op = ir[inst].op;
            reinterpreted = reinterpreted.or_else(|| chains.reinterpreted(ir, inst));
            unclamped.extend(reaches_past_pointee(op).then_some(op));
            let clamped = match op {
                Op::ImageTexelPointer => TexelPointer::at(ir, inst).map_or(Ok(()), |texel| texels::clamp(ir, texel)),
                Op::PtrAccessChain
                | Op::InBoundsPtrAccessChain
                | Op::UntypedPtrAccessChainKHR
                | Op::UntypedInBoundsPtrAccessChainKHR => Err("steps through an array whose length is not known"),
                _ => chains.clamp(ir, inst),
            };
            clamped.map_err(|why| run.error(format!("the pointer {} {why}", ir.describe(ir[inst].id()))))?;
        }
    }
    unclamped.into_iter().for_each(|op| run.warn(format!("the operands of {op} are not clamped")));
    if let Some(pointer) = reinterpreted {
        run.warn(format!("{} is used as another type than it points to, which may be larger", ir.describe(pointer)));
    }
    Ok(())
}

/// Whether the instruction finds memory by an offset, a stride or a size of its own.
fn reaches_past_pointee(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        RawAccessChainNV
            | CopyMemorySized
            | CooperativeMatrixLoadKHR
            | CooperativeMatrixStoreKHR
            | CooperativeMatrixLoadNV
            | CooperativeMatrixStoreNV
            | CooperativeMatrixLoadTensorNV
            | CooperativeMatrixStoreTensorNV
            | CooperativeVectorLoadNV
            | CooperativeVectorStoreNV
            | CooperativeVectorMatrixMulNV
            | CooperativeVectorMatrixMulAddNV
            | CooperativeVectorOuterProductAccumulateNV
            | CooperativeVectorReduceSumAccumulateNV
    )
}
