//! Accesses to `SPV_ARM_tensors`' tensors, and the layouts and views of `SPV_NV_tensor_addressing`.

use super::prelude::*;
use crate::grammar::TensorOperands::{
    MakeElementAvailableARM, MakeElementVisibleARM, NonPrivateElementARM, OutOfBoundsValueARM,
};

const LAYOUT: Want = typed(Op::TypeTensorLayoutNV);
const VIEW: Want = typed(Op::TypeTensorViewNV);

pub fn check(s: &Site) -> Result<()> {
    use Op::*;
    let (result, values_per_dimension) = match s.op {
        TensorReadARM => return check_access(s, s.result, 2),
        TensorWriteARM => return check_access(s, s.ty(2), 3),
        TensorQuerySizeARM => return check_query(s),
        CreateTensorLayoutNV | TensorLayoutSetClampValueNV => (&LAYOUT, None),
        TensorLayoutSetDimensionNV | TensorLayoutSetStrideNV | TensorLayoutSetBlockSizeNV => (&LAYOUT, Some(1)),
        TensorLayoutSliceNV => (&LAYOUT, Some(2)),
        CreateTensorViewNV | TensorViewSetClipNV => (&VIEW, None),
        TensorViewSetDimensionNV | TensorViewSetStrideNV => (&VIEW, Some(1)),
        _ => return Ok(()),
    };
    let s = s.failing(ErrorKind::InvalidId);
    s.returns(result)?;
    s.operand(0, &AS_RESULT)?;
    if let Some((each, dimensions)) = values_per_dimension.zip(s.v.const_u32(s.v.def_args(s.result.id)[0])) {
        let (given, wanted) = (s.args.len() as u64 - 1, each * u64::from(dimensions));
        rule!(s, given == wanted, "{dimensions} dimensions take {wanted} values, but {given} are given");
    }
    (1..s.args.len()).try_for_each(|n| s.operand(n, &I32))
}

/// The rank of the first operand, unless a specialization constant gives it.
fn rank(s: &Site) -> Result<Option<u64>> {
    s.operand(0, &typed(Op::TypeTensorARM))?;
    let rank = s.v.def_args(s.ty(0).id).get(1);
    rule!(s, rank.is_some(), "the type %{} of 'Tensor' must have a rank", s.ty(0).id);
    Ok(rank.and_then(|&rank| s.v.const_u64(rank)))
}

/// `mask` is the place of the optional tensor operands.
fn check_access(s: &Site, data: &Type, mask: usize) -> Result<()> {
    let (rank, element) = (rank(s)?, s.ty(0).element);
    let scalar = if data.op == Op::TypeArray { data.element } else { data.id };
    rule!(
        s,
        scalar == element,
        "the data must be the tensor's element %{element} or an array of it, but is %{}",
        data.id
    );
    s.operand(1, &const { INT.array(0) })?;
    let (given, rank) = (u64::from(s.ty(1).count), rank.unwrap_or(0));
    rule!(s, given == rank || given == 0 || rank == 0, "the tensor has rank {rank}, but {given} coordinates are given");

    let (bits, is_read) = (s.arg(mask), s.op == Op::TensorReadARM);
    if is_read && bits & OutOfBoundsValueARM != 0 {
        let (s, found) = (s.failing(ErrorKind::InvalidId), s.ty(mask + 1).id);
        rule!(s, found == element, "OutOfBoundsValueARM must have the element type %{element}, but has %{found}");
    }
    let misplaced = bits & if is_read { MakeElementAvailableARM } else { OutOfBoundsValueARM | MakeElementVisibleARM };
    let name = Kind::TensorOperands.name_of(misplaced & misplaced.wrapping_neg());
    rule!(s, misplaced == 0, "{name} is for {} only", if is_read { "writes" } else { "reads" });
    let holds = bits & (MakeElementAvailableARM | MakeElementVisibleARM) == 0 || bits & NonPrivateElementARM != 0;
    rule!(s, holds, "an element is made available or visible only together with NonPrivateElementARM");
    Ok(())
}

fn check_query(s: &Site) -> Result<()> {
    s.matches(sig!(INT => ANY, INT.constant()))?;
    if let Some((rank, dimension)) = rank(s)?.zip(s.v.const_u64(s.arg(1))) {
        rule!(s, dimension < rank, "a tensor of rank {rank} has no dimension {dimension}");
    }
    Ok(())
}
