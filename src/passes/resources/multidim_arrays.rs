//! Turns an array of arrays of resources into one array, as Vulkan allows no other.

use crate::analysis::uses::Uses;
use crate::error::{Error, ErrorKind, Result};
use crate::grammar::Op;
use crate::ir::view::{ArrayType, ChainOrCopy, Variable};
use crate::ir::{Builder, Inst, Ir, Marks, Section, Signedness, StorageClass, Value};

const MAX_DIMENSIONS: usize = 32;
const UNUSABLE_LENGTH: &str = "the length of a dimension is not a 32-bit constant";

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
    let variables: Vec<(Variable, ArrayType)> =
        ir.section(Section::Globals).filter_map(|inst| to_flatten(ir, inst)).collect();
    if variables.is_empty() {
        return Ok(());
    }
    let uses = Uses::new(ir);
    variables.into_iter().try_for_each(|(variable, array)| {
        flatten_variable(ir, &uses, variable, array, partial).map_err(|why| {
            let name = ir.describe(variable.result);
            Error::new(ErrorKind::Internal, format!("the array of resources {name} cannot be flattened: {why}"))
        })
    })
}

/// The variable and its outermost array, if the instruction declares an array of arrays of resources.
#[inline]
fn to_flatten(ir: &Ir, inst: Inst) -> Option<(Variable, ArrayType)> {
    const CLASSES: [StorageClass; 3] =
        [StorageClass::UniformConstant, StorageClass::Uniform, StorageClass::StorageBuffer];
    let variable = Variable::at(ir, inst).filter(|variable| CLASSES.contains(&variable.class))?;
    let array = ArrayType::of(ir, ir.pointee(ir[inst].value_type())?).filter(|array| ir.is_array(array.element))?;
    let element = ir.without_arrays(array.element);
    (ir.is_handle(element) || ir.op_of(element) == Op::TypeStruct).then_some((variable, array))
}

fn flatten_variable(
    ir: &mut Ir,
    uses: &Uses,
    variable: Variable,
    outermost: ArrayType,
    partial: PartialChains,
) -> Result<(), &'static str> {
    let (mut element, mut inner_lengths) = (outermost.element, Vec::new());
    while let Some(array) = ArrayType::of(ir, element) {
        if 1 + inner_lengths.len() == MAX_DIMENSIONS {
            return Err("it has too many dimensions");
        }
        inner_lengths.push(array.length);
        element = array.element;
    }
    // `strides[n]` is the number of elements under one index of dimension `n`. The last dimension needs none.
    let mut strides: Vec<Value> = Vec::new();
    for &length in inner_lengths.iter().rev() {
        strides.insert(0, product(ir, length.ok_or(UNUSABLE_LENGTH)?, strides.first().copied())?);
    }
    let length = outermost.length.map(|length| product(ir, length, strides.first().copied())).transpose()?;
    let array = ir.intern_type(ir[outermost.inst].op, (element, length));
    let flat = ir.pointer_type(variable.class, array);
    ir.set_type(variable.inst, flat);

    // Each entry is a pointer, the flat pointer that it leads back to, and the indexes between them.
    let (mut work, mut joined) = (vec![(variable.result, variable.result, Vec::new())], Vec::new());
    while let Some((pointer, base, prefix)) = work.pop() {
        for user in uses.of(pointer) {
            if ir.only_describes(user) {
                continue;
            }
            let chain = ChainOrCopy::at(ir, user).filter(|chain| chain.base == pointer);
            let chain = chain.ok_or("it is used other than through access chains")?;
            let indexes: Vec<Value> = prefix.iter().copied().chain(chain.indexes(ir)).collect();
            if indexes.is_empty() {
                ir.set_type(user, flat);
                work.push((chain.result, chain.result, indexes));
            } else if let Some((outer, inner)) = indexes.split_at_checked(1 + strides.len()) {
                let index = flat_index(ir, outer, &strides, user);
                ir.rewrite(user, ir[user].op, (base, index, inner));
                ir.carry(pointer, chain.result);
            } else if partial == PartialChains::Join {
                ir.carry(pointer, chain.result);
                joined.push(user);
                work.push((chain.result, base, indexes));
            } else {
                return Err("an access chain stops short of an element; run --combine-access-chains first");
            }
        }
    }
    joined.into_iter().for_each(|chain| ir.remove(chain));
    Ok(())
}

/// A 32-bit constant for an array's `length`, times a `factor` that this function gave.
fn product(ir: &mut Ir, length: Value, factor: Option<Value>) -> Result<Value, &'static str> {
    if let Some((length, factor)) = ir.const_u32(length).zip(factor.map_or(Some(1), |id| ir.const_u32(id))) {
        return length.checked_mul(factor).map(|total| ir.uint(total)).ok_or("it has too many elements");
    }
    if ir.scalar(ir.type_of(length)).is_none_or(|scalar| scalar.width != 32) {
        return Err(UNUSABLE_LENGTH);
    }
    let Some(factor) = factor else { return Ok(length) };
    let uint = ir.int_type(32, Signedness::Unsigned);
    Ok(Builder::in_section(Section::Globals).value(ir, Op::SpecConstantOp, uint, (Op::IMul.code(), length, factor)))
}

/// There is one more of `indexes` than of `strides`.
fn flat_index(ir: &mut Ir, indexes: &[Value], strides: &[Value], anchor: Inst) -> Value {
    let uint = ir.int_type(32, Signedness::Unsigned);
    let (before, mut sum) = (Builder::before(anchor), indexes[0]);
    for (at, &index) in indexes.iter().enumerate() {
        let mut term = index;
        if ir.scalar(ir.type_of(index)).is_some_and(|scalar| scalar.width != 32) {
            term = before.value(ir, Op::UConvert, uint, term);
        }
        if let Some(&stride) = strides.get(at) {
            term = before.value(ir, Op::IMul, uint, (term, stride));
        }
        sum = if at == 0 { term } else { before.value(ir, Op::IAdd, uint, (sum, term)) };
    }
    if indexes.iter().any(|&index| ir.marks(index).intersects(Marks::NON_UNIFORM)) {
        ir.mark_non_uniform(sum);
    }
    sum
}
