//! `--graphics-robust-access`: clamps every index of an access chain into bounds. Indexes count as signed.

use crate::analysis::calls::CallGraph;
use crate::analysis::memory::parent;
use crate::error::Result;
use crate::grammar::Op;
use crate::ir::view::{Chain, ChainOrCopy};
use crate::ir::{
    AddressingModel, Builder, Capability, Field, Glsl, Inst, Ir, Marks, Scalar, ScalarKind, Signedness, Value,
};
use crate::passes::Run;

/// How many copies of a pointer may lie between a runtime array's struct and its use.
const MAX_COPIES: usize = 256;

/// Why a chain cannot be clamped.
type Refusal = &'static str;

pub fn clamp_indexes(ir: &mut Ir, run: &mut Run) -> Result<()> {
    if !ir.has_capability(Capability::Shader)
        || ir.models().is_some_and(|models| models.addressing != AddressingModel::Logical)
    {
        return Err(run.error("the module must be a shader, with the Logical addressing model"));
    }
    let unbounded =
        [Capability::VariablePointers, Capability::VariablePointersStorageBuffer, Capability::RuntimeDescriptorArray];
    if let Some(capability) = unbounded.into_iter().find(|&capability| ir.has_capability(capability)) {
        return Err(run.error(format!("bounds cannot be known in a module that has the {capability} capability")));
    }
    let mut unclamped = Vec::new();
    for func in CallGraph::new(ir).live() {
        // In order, so that a chain has been clamped before a later one repeats a part of it.
        for inst in ir.code(func).collect::<Vec<_>>() {
            let op = ir[inst].op;
            let is_derived = || ir[inst].ty().is_some() && parent(ir, ir[inst].value()).is_some();
            if let Some(chain) = Chain::at(ir, inst) {
                clamp_chain(ir, chain)
                    .map_err(|why| run.error(format!("the access chain {} {why}", ir.describe(chain.result))))?;
            } else if op == Op::ImageTexelPointer || op != Op::CopyObject && is_derived() {
                unclamped.extend((!unclamped.contains(&op)).then_some(op));
            }
        }
    }
    unclamped.into_iter().for_each(|op| run.warn(format!("the operands of {op} are not clamped")));
    Ok(())
}

fn clamp_chain(ir: &mut Ir, chain: Chain) -> Result<(), Refusal> {
    const UNKNOWN: Refusal = "indexes a type whose length is not known";
    /// The operand of `OpTypeArray` and `OpTypeVectorIdEXT` that counts their parts.
    const LENGTH: usize = 1;
    let (inst, levels, mut part) = (chain.inst, chain.indexes(ir).len(), ir.pointee_of(chain.base));
    for depth in 0..levels {
        let field: Field<Value> = Field::at(Chain::base.position() + 1 + depth);
        let (ty, index) = part.zip(ir.operand(inst, field.position())).ok_or(UNKNOWN)?;
        let clamped = match ir.op_of(ty) {
            Op::TypeStruct if ir.indexed_type(ty, index).is_some() => index,
            Op::TypeStruct => return Err("has an index that names no member"),
            Op::TypeVector | Op::TypeMatrix => {
                clamp_to_number(ir, inst, index, ir.part_count(ty).ok_or(UNKNOWN)?.into())?
            }
            Op::TypeArray | Op::TypeVectorIdEXT => {
                let length = ir.operand(ir.def(ty), LENGTH).ok_or(UNKNOWN)?;
                match ir.const_bits(length) {
                    Some(count) => clamp_to_number(ir, inst, index, count)?,
                    None => clamp_to_value(ir, inst, index, length)?,
                }
            }
            Op::TypeRuntimeArray => {
                let count = runtime_length(ir, chain, depth)
                    .ok_or("indexes a runtime array that is not known to be a struct's member")?;
                clamp_to_value(ir, inst, index, count)?
            }
            _ => return Err(UNKNOWN),
        };
        if ir.marks(index).intersects(Marks::NON_UNIFORM) {
            ir.mark_non_uniform(clamped);
        }
        ir.set(inst, field, clamped);
        part = ir.indexed_type(ty, index);
    }
    Ok(())
}

fn integer(ir: &Ir, id: Value) -> Result<Scalar, Refusal> {
    ir.scalar(ir.type_of(id)).filter(|scalar| scalar.is_integer()).ok_or("needs integers of at most 64 bits")
}

fn signed_max(width: u32) -> u64 {
    u64::MAX >> (64 - width) >> 1
}

/// An unsigned integer of `width` bits, unless the value already has as many.
fn widen(ir: &mut Ir, anchor: Inst, value: Value, op: Op, width: u32) -> Result<Value, Refusal> {
    if integer(ir, value)?.width >= width {
        return Ok(value);
    }
    let ty = ir.int_type(width, Signedness::Unsigned);
    Ok(Builder::before(anchor).value(ir, op, ty, value))
}

fn clamp_to_number(ir: &mut Ir, chain: Inst, index: Value, count: u64) -> Result<Value, Refusal> {
    let scalar = integer(ir, index)?;
    let last = count.saturating_sub(1);
    // A narrow index widens, but only to a width that every module may use.
    let width = if last > scalar.mask() { scalar.width.max(32) } else { scalar.width };
    let last = last.min(signed_max(width));
    let constant = ir.const_bits(index).map(|bits| scalar.sign_extend(bits));
    if constant.is_some_and(|value| (0..=last as i64).contains(&value)) {
        return Ok(index);
    } else if last == 0 || constant.is_some_and(|value| value < 0) {
        return Ok(ir.constant(ir.type_of(index), 0));
    }
    let signed = ir.int_type(width, Signedness::Signed);
    let last = ir.constant(signed, last);
    if constant.is_some() {
        return Ok(last);
    }
    let convert = if scalar.kind == ScalarKind::Signed { Op::SConvert } else { Op::UConvert };
    let (index, zero) = (widen(ir, chain, index, convert, width)?, ir.constant(signed, 0));
    Ok(Builder::before(chain).glsl(ir, Glsl::SClamp, ir.type_of(index), &[index, zero, last]))
}

fn clamp_to_value(ir: &mut Ir, chain: Inst, index: Value, count: Value) -> Result<Value, Refusal> {
    let (index_width, count_width) = (integer(ir, index)?.width, integer(ir, count)?.width);
    let width = index_width.max(count_width);
    let ty = ir.type_of(if index_width == width { index } else { count });
    let index = widen(ir, chain, index, Op::SConvert, width)?;
    let count = widen(ir, chain, count, Op::UConvert, width)?;
    let (zero, one) = (ir.constant(ir.type_of(index), 0), ir.constant(ty, 1));
    let last = Builder::before(chain).value(ir, Op::ISub, ty, (count, one));
    // The upper bound of a signed clamp must not be negative.
    let highest = ir.constant(ty, signed_max(width));
    let last = Builder::before(chain).glsl(ir, Glsl::UMin, ty, &[last, highest]);
    Ok(Builder::before(chain).glsl(ir, Glsl::SClamp, ir.type_of(index), &[index, zero, last]))
}

/// The length of the runtime array that the first `depth` indexes of `chain` lead to.
fn runtime_length(ir: &mut Ir, chain: Chain, mut depth: usize) -> Option<Value> {
    // The last of those indexes is the array's place in its struct. With none, that index is in an earlier chain.
    let (mut owner, mut copies) = (ChainOrCopy::at(ir, chain.inst)?, 0..MAX_COPIES);
    while depth == 0 {
        copies.next()?;
        owner = ChainOrCopy::of(ir, owner.base)?;
        depth = owner.indexes(ir).len();
    }
    let mut path: Vec<Value> = owner.indexes(ir).take(depth).collect();
    let member = ir.const_u32(path.pop()?)?;
    let ty =
        ir.chain_type(ir.pointee_of(owner.base)?, path.iter().copied()).filter(|&ty| ir.op_of(ty) == Op::TypeStruct)?;
    let (before, mut pointer) = (Builder::before(chain.inst), owner.base);
    if !path.is_empty() {
        let pointer_type = ir.pointer_type(ir.class_of(owner.base)?, ty);
        pointer = before.carrying(owner.base).value(ir, ir[owner.inst].op, pointer_type, (owner.base, &path));
        for source in path.into_iter().chain([owner.result, chain.result]) {
            ir.carry(source, pointer);
        }
    }
    let uint = ir.int_type(32, Signedness::Unsigned);
    Some(before.value(ir, Op::ArrayLength, uint, (pointer, member)))
}
