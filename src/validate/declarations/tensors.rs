//! Tensor types and their constants, and the layouts and views that address memory as a tensor.

use super::types::check_integer_constant;
use crate::validate::prelude::*;

const MAX_DIMENSIONS: u32 = 5;

pub fn check_tensor(v: &Validator, inst: &Inst) -> Result<()> {
    let [element, rank, shape] = v.operands(inst);
    require!(v, inst, v.ty(element).is_scalar(), InvalidId, "the element type %{element} must be a scalar type");
    if rank != 0 {
        check_integer_constant(v, inst, rank, "rank")?;
        require!(v, inst, v.const_u64(rank) != Some(0), InvalidId, "the rank %{rank} must be at least 1");
    }
    if shape != 0 {
        let ty = v.type_of(shape);
        require!(v, inst, v.op_of(shape).is_constant(), InvalidId, "the shape %{shape} must be a constant");
        let fits_rank = ty.count == 0 || v.const_u64(rank).is_none_or(|rank| rank == u64::from(ty.count));
        require!(
            v,
            inst,
            ty.op == Op::TypeArray && v.ty(ty.element).is_int() && fits_rank,
            InvalidId,
            "the shape %{shape} must be an array of as many integers as the rank"
        );
        if let Some(at) = extents(v, inst.result).position(|extent| extent == Some(0)) {
            fail!(v, inst, InvalidId, "dimension {at} of the shape %{shape} must be at least 1");
        }
    }
    Ok(())
}

/// The size of each dimension, where it is known. Nothing for a tensor with no shape.
fn extents(v: &Validator, tensor: Id) -> impl Iterator<Item = Option<u64>> {
    let shape = v
        .def_args(tensor)
        .get(2)
        .filter(|&&shape| matches!(v.op_of(shape), Op::ConstantComposite | Op::SpecConstantComposite));
    shape.map_or(&[][..], |&shape| v.def_args(shape)).iter().map(|&extent| v.const_u64(extent))
}

/// A tensor constant lists its slices along the outermost dimension.
pub fn check_constant(v: &Validator, inst: &Inst, ty: &Type, is_replicated: bool) -> Result<()> {
    let (id, slices) = (ty.id, v.args(inst));
    let &[element, rank, _] = v.def_args(id) else {
        fail!(v, inst, InvalidId, "the tensor type %{id} needs a shape to have constants")
    };
    if let Some(Some(extent)) = extents(v, id).next().filter(|_| !is_replicated) {
        require!(
            v,
            inst,
            extent == slices.len() as u64,
            InvalidId,
            "%{id} needs {extent} constituents, but there are {}",
            slices.len()
        );
    }
    let Some(rank) = v.const_u64(rank) else { return Ok(()) };
    for &slice in slices {
        let found = v.type_of(slice);
        if rank == 1 || (is_replicated && found.is_scalar()) {
            require!(v, inst, found.id == element, InvalidId, "the constituent %{slice} must be a %{element}");
            continue;
        }
        require!(
            v,
            inst,
            found.op == Op::TypeTensorARM && found.element == element,
            InvalidId,
            "the constituent %{slice} must be a tensor of %{element}"
        );
        let slice_rank = v.def_args(found.id).get(1).and_then(|&rank| v.const_u64(rank));
        let same_extents =
            extents(v, found.id).zip(extents(v, id).skip(1)).all(|(a, b)| a.is_none() || b.is_none() || a == b);
        require!(
            v,
            inst,
            slice_rank.is_none_or(|found| found == rank.wrapping_sub(1)) && same_extents,
            InvalidId,
            "the constituent %{slice} must have the shape of %{id} without its outermost dimension"
        );
    }
    Ok(())
}

pub fn check_addressing(v: &Validator, inst: &Inst) -> Result<()> {
    let [dimensions, second, permutation @ ..] = v.args(inst) else { return Ok(()) };
    let integer = |id: Id, role: &str| {
        require!(v, inst, v.type_of(id).is_int_of(32), InvalidId, "the {role} %{id} must be a 32-bit integer");
        Ok(v.const_u32(id))
    };
    let count = integer(*dimensions, "dimension count")?;
    require!(
        v,
        inst,
        matches!(count, None | Some(1..=MAX_DIMENSIONS)),
        InvalidId,
        "the dimension count %{dimensions} must be from 1 to {MAX_DIMENSIONS}"
    );
    if inst.op == Op::TypeTensorLayoutNV {
        let is_known =
            integer(*second, "clamp mode")?.is_none_or(|mode| Kind::TensorClampMode.enumerant(mode).is_some());
        require!(v, inst, is_known, InvalidId, "the clamp mode %{second} is no TensorClampMode");
        return Ok(());
    }
    require!(v, inst, v.type_of(*second).is_bool(), InvalidId, "HasDimensions, %{second}, must be a Boolean");
    let (mut taken, listed) = (0u32, permutation.len() as u32);
    require!(
        v,
        inst,
        count.map_or(listed <= MAX_DIMENSIONS, |count| count == listed),
        InvalidId,
        "the permutation needs one value for each dimension, but has {listed}"
    );
    for &id in permutation {
        if let Some(dimension) = integer(id, "permutation value")? {
            require!(
                v,
                inst,
                dimension < listed && taken >> dimension & 1 == 0,
                InvalidId,
                "the permutation must name each dimension once, so it cannot have {dimension} here"
            );
            taken |= 1 << dimension;
        }
    }
    Ok(())
}
