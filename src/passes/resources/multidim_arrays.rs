//! Turns an array of arrays of resources into one array, as Vulkan allows no other.

use crate::analysis::pointers::is_chain;
use crate::analysis::uses::Uses;
use crate::error::{Error, ErrorKind, Result};
use crate::grammar::{Decoration, Op, StorageClass};
use crate::ir::{Id, Inst, Ir, Marks, Section};

const MAX_DIMENSIONS: usize = 32;

/// Whether an access chain may stop short of the element, for another to go on.
#[derive(Clone, Copy, PartialEq)]
pub enum PartialChains {
    Join,
    Refuse,
}

pub fn flatten(ir: &mut Ir) -> Result<()> {
    flatten_with(ir, PartialChains::Join)
}

pub fn flatten_with(ir: &mut Ir, partial: PartialChains) -> Result<()> {
    let variables: Vec<Inst> = ir.section(Section::Globals).filter(|&inst| needs_flattening(ir, inst)).collect();
    if variables.is_empty() {
        return Ok(());
    }
    let uses = Uses::new(ir);
    variables.into_iter().try_for_each(|variable| {
        flatten_variable(ir, &uses, variable, partial).map_err(|why| {
            let name = ir.describe(ir[variable].result);
            Error::new(ErrorKind::Internal, format!("the array of resources {name} cannot be flattened: {why}"))
        })
    })
}

#[inline]
fn needs_flattening(ir: &Ir, inst: Inst) -> bool {
    const CLASSES: [u32; 3] = [StorageClass::UniformConstant, StorageClass::Uniform, StorageClass::StorageBuffer];
    if ir[inst].op != Op::Variable || !CLASSES.contains(&ir.arg(inst, 0)) {
        return false;
    }
    let ty = ir.pointee(ir[inst].ty);
    ir.is_array(ty) && ir.is_array(ir.part_type(ty, 0)) && {
        let element = ir.without_arrays(ty);
        ir.is_handle(element) || ir.op_of(element) == Op::TypeStruct
    }
}

fn flatten_variable(ir: &mut Ir, uses: &Uses, variable: Inst, partial: PartialChains) -> Result<(), &'static str> {
    let (mut element, mut lengths) = (ir.pointee(ir[variable].ty), Vec::new());
    while ir.is_array(element) {
        if lengths.len() == MAX_DIMENSIONS {
            return Err("it has too many dimensions");
        }
        lengths.push(ir.arg_of(element, 1));
        element = ir.part_type(element, 0);
    }
    // `strides[n]` is the number of elements under one index of dimension `n`. The last dimension needs none.
    let mut strides: Vec<Id> = Vec::new();
    for &length in lengths[1..].iter().rev() {
        strides.insert(0, product(ir, length, strides.first().copied())?);
    }
    let array = if lengths[0] == 0 {
        ir.intern(Op::TypeRuntimeArray, 0, &[element])
    } else {
        let length = product(ir, lengths[0], strides.first().copied())?;
        ir.intern(Op::TypeArray, 0, &[element, length])
    };
    let flat = ir.pointer_type(ir.arg(variable, 0), array);
    ir.set_type(variable, flat);

    // Each entry is a pointer, the flat pointer that it leads back to, and the indexes between them.
    let id = ir[variable].result;
    let (mut work, mut joined) = (vec![(id, id, Vec::new())], Vec::new());
    while let Some((pointer, base, prefix)) = work.pop() {
        for user in uses.of(pointer) {
            let (op, result) = (ir[user].op, ir[user].result);
            if ir.only_describes(user) {
                continue;
            } else if !is_chain(op) && op != Op::CopyObject || ir.arg(user, 0) != pointer {
                return Err("it is used other than through access chains");
            }
            let indexes: Vec<Id> = prefix.iter().copied().chain(ir.arg_ids(user).skip(1)).collect();
            if indexes.is_empty() {
                ir.set_type(user, flat);
                work.push((result, result, indexes));
            } else if let Some((outer, inner)) = indexes.split_at_checked(lengths.len()) {
                let index = flat_index(ir, outer, &strides, user);
                ir.rewrite(user, op, &[&[base, index], inner].concat());
                ir.copy_decorations(pointer, result, |decoration| decoration == Decoration::NonUniform);
            } else if partial == PartialChains::Join {
                ir.copy_decorations(pointer, result, |decoration| decoration == Decoration::NonUniform);
                joined.push(user);
                work.push((result, base, indexes));
            } else {
                return Err("an access chain stops short of an element; run --combine-access-chains first");
            }
        }
    }
    joined.into_iter().for_each(|chain| ir.remove(chain));
    Ok(())
}

/// A 32-bit constant for an array's `length`, times a `factor` that this function gave.
fn product(ir: &mut Ir, length: Id, factor: Option<Id>) -> Result<Id, &'static str> {
    if let Some((length, factor)) = ir.const_u32(length).zip(factor.map_or(Some(1), |id| ir.const_u32(id))) {
        return length.checked_mul(factor).map(|total| ir.uint(total)).ok_or("it has too many elements");
    }
    if ir.scalar(ir.type_of(length)).is_none_or(|scalar| scalar.width != 32) {
        return Err("the length of a dimension is not a 32-bit constant");
    }
    let Some(factor) = factor else { return Ok(length) };
    let uint = ir.int_type(32, false);
    let inst = ir.add(Section::Globals, Op::SpecConstantOp, uint, &[Op::IMul.code(), length, factor]);
    Ok(ir[inst].result)
}

fn flat_index(ir: &mut Ir, indexes: &[Id], strides: &[Id], anchor: Inst) -> Id {
    let uint = ir.int_type(32, false);
    let mut sum = 0;
    for (at, &index) in indexes.iter().enumerate() {
        let mut term = index;
        if ir.scalar(ir.type_of(index)).is_some_and(|scalar| scalar.width != 32) {
            term = ir.insert_before(anchor, Op::UConvert, uint, &[term]);
        }
        if let Some(&stride) = strides.get(at) {
            term = ir.insert_before(anchor, Op::IMul, uint, &[term, stride]);
        }
        sum = if sum == 0 { term } else { ir.insert_before(anchor, Op::IAdd, uint, &[sum, term]) };
    }
    if indexes.iter().any(|&index| ir.marks(index).any(Marks::NON_UNIFORM)) {
        ir.mark_non_uniform(sum);
    }
    sum
}
