//! `--graphics-robust-access`: clamps every index of an access chain into bounds. Indexes count as signed.

use crate::analysis::calls::CallGraph;
use crate::analysis::pointers::{is_chain, parent};
use crate::error::Result;
use crate::grammar::{AddressingModel, Capability, Decoration, ExtSet, Glsl, Kind, Op};
use crate::ir::{Id, Inst, Ir, Marks, Scalar, ScalarKind};
use crate::passes::Run;

/// How many copies of a pointer may lie between a runtime array's struct and its use.
const MAX_COPIES: usize = 256;

/// Why a chain cannot be clamped.
type Refusal = &'static str;

pub fn clamp_indexes(ir: &mut Ir, run: &mut Run) -> Result<()> {
    if !ir.has_capability(Capability::Shader) || ir.arg(ir.memory_model(), 0) != AddressingModel::Logical {
        return Err(run.error("the module must be a shader, with the Logical addressing model"));
    }
    let unbounded =
        [Capability::VariablePointers, Capability::VariablePointersStorageBuffer, Capability::RuntimeDescriptorArray];
    if let Some(capability) = unbounded.into_iter().find(|&capability| ir.has_capability(capability)) {
        let name = Kind::Capability.name_of(capability);
        return Err(run.error(format!("bounds cannot be known in a module that has the {name} capability")));
    }
    let mut unclamped = Vec::new();
    for func in CallGraph::new(ir).live() {
        // In order, so that a chain has been clamped before a later one repeats a part of it.
        for inst in ir.code(func).collect::<Vec<_>>() {
            let (op, id) = (ir[inst].op, ir[inst].result);
            if is_chain(op) {
                clamp_chain(ir, inst)
                    .map_err(|why| run.error(format!("the access chain {} {why}", ir.describe(id))))?;
            } else if op == Op::ImageTexelPointer || op != Op::CopyObject && parent(ir, id).is_some() {
                unclamped.extend((!unclamped.contains(&op)).then_some(op));
            }
        }
    }
    unclamped.into_iter().for_each(|op| run.warn(format!("the operands of {op} are not clamped")));
    Ok(())
}

fn clamp_chain(ir: &mut Ir, chain: Inst) -> Result<(), Refusal> {
    let mut ty = ir.pointee(ir.type_of(ir.arg(chain, 0)));
    for at in 1..ir.arg_count(chain) {
        let index = ir.arg(chain, at);
        let clamped = match ir.op_of(ty) {
            Op::TypeStruct if ir.indexed_type(ty, index) != 0 => index,
            Op::TypeStruct => return Err("has an index that names no member"),
            Op::TypeVector | Op::TypeMatrix => clamp_to_number(ir, chain, index, ir.arg_of(ty, 1).into())?,
            Op::TypeArray | Op::TypeVectorIdEXT => match ir.const_bits(ir.arg_of(ty, 1)) {
                Some(count) => clamp_to_number(ir, chain, index, count)?,
                None => clamp_to_value(ir, chain, index, ir.arg_of(ty, 1))?,
            },
            Op::TypeRuntimeArray => {
                let count = runtime_length(ir, chain, at)?;
                clamp_to_value(ir, chain, index, count)?
            }
            _ => return Err("indexes a type whose length is not known"),
        };
        if ir.marks(index).any(Marks::NON_UNIFORM) {
            ir.mark_non_uniform(clamped);
        }
        ir.set_arg(chain, at, clamped);
        ty = ir.indexed_type(ty, index);
    }
    Ok(())
}

fn integer(ir: &Ir, id: Id) -> Result<Scalar, Refusal> {
    ir.scalar(ir.type_of(id)).filter(|scalar| scalar.is_integer()).ok_or("needs integers of at most 64 bits")
}

fn signed_max(width: u32) -> u64 {
    u64::MAX >> (64 - width) >> 1
}

/// An unsigned integer of `width` bits, unless the value already has as many.
fn widen(ir: &mut Ir, anchor: Inst, value: Id, op: Op, width: u32) -> Result<Id, Refusal> {
    if integer(ir, value)?.width >= width {
        return Ok(value);
    }
    let ty = ir.int_type(width, false);
    Ok(ir.insert_before(anchor, op, ty, &[value]))
}

fn glsl(ir: &mut Ir, anchor: Inst, number: u32, ty: Id, operands: &[Id]) -> Id {
    let import = ir.import(ExtSet::Glsl);
    ir.insert_before(anchor, Op::ExtInst, ty, &[&[import, number], operands].concat())
}

fn clamp_to_number(ir: &mut Ir, chain: Inst, index: Id, count: u64) -> Result<Id, Refusal> {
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
    let signed = ir.int_type(width, true);
    let last = ir.constant(signed, last);
    if constant.is_some() {
        return Ok(last);
    }
    let convert = if scalar.kind == ScalarKind::Signed { Op::SConvert } else { Op::UConvert };
    let (index, zero) = (widen(ir, chain, index, convert, width)?, ir.constant(signed, 0));
    Ok(glsl(ir, chain, Glsl::SClamp, ir.type_of(index), &[index, zero, last]))
}

fn clamp_to_value(ir: &mut Ir, chain: Inst, index: Id, count: Id) -> Result<Id, Refusal> {
    let (index_width, count_width) = (integer(ir, index)?.width, integer(ir, count)?.width);
    let width = index_width.max(count_width);
    let ty = ir.type_of(if index_width == width { index } else { count });
    let index = widen(ir, chain, index, Op::SConvert, width)?;
    let count = widen(ir, chain, count, Op::UConvert, width)?;
    let (zero, one) = (ir.constant(ir.type_of(index), 0), ir.constant(ty, 1));
    let last = ir.insert_before(chain, Op::ISub, ty, &[count, one]);
    // The upper bound of a signed clamp must not be negative.
    let highest = ir.constant(ty, signed_max(width));
    let last = glsl(ir, chain, Glsl::UMin, ty, &[last, highest]);
    Ok(glsl(ir, chain, Glsl::SClamp, ir.type_of(index), &[index, zero, last]))
}

/// The length of the runtime array that operand `at` of `chain` indexes.
fn runtime_length(ir: &mut Ir, chain: Inst, at: usize) -> Result<Id, Refusal> {
    const UNKNOWN: Refusal = "indexes a runtime array that is not known to be a struct's member";
    // The operand before is the array's place in its struct, but it may be in an earlier chain.
    let (mut owner, mut end, mut copies) = (chain, at, 0..MAX_COPIES);
    while end <= 1 {
        copies.next().ok_or(UNKNOWN)?;
        owner = ir.def(ir.arg(owner, 0));
        end = ir.arg_count(owner);
        if !is_chain(ir[owner].op) && ir[owner].op != Op::CopyObject {
            return Err(UNKNOWN);
        }
    }
    let path: Vec<Id> = ir.arg_ids(owner).take(end - 1).collect();
    let base = ir.type_of(path[0]);
    let ty = ir.chain_type(ir.pointee(base), path[1..].iter().copied());
    let member = ir.const_u32(ir.arg(owner, end - 1)).filter(|_| ir.op_of(ty) == Op::TypeStruct).ok_or(UNKNOWN)?;
    let mut pointer = path[0];
    if path.len() > 1 {
        let pointer_type = ir.pointer_type(ir.storage_class(base).ok_or(UNKNOWN)?, ty);
        pointer = ir.insert_before(chain, ir[owner].op, pointer_type, &path);
        for id in path.into_iter().chain([ir[owner].result, ir[chain].result]) {
            ir.copy_decorations(id, pointer, |decoration| decoration == Decoration::NonUniform);
        }
    }
    let uint = ir.int_type(32, false);
    Ok(ir.insert_before(chain, Op::ArrayLength, uint, &[pointer, member]))
}
