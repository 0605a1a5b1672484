//! Rules on the instructions that move cooperative matrices and vectors to and from memory.

use StorageClass::*;

use super::operands::{Access, MemoryOperands, accessed_pointer};
use crate::grammar::{ComponentType, CooperativeMatrixLayout, TensorAddressingOperands};
use crate::validate::prelude::*;

/// The type that a load gives or a store takes as operand `object`, which must have the opcode `expected`.
fn moved<'v>(v: &'v Validator, inst: &Inst, object: usize, expected: Op) -> Result<&'v Type> {
    let ty = if inst.ty != 0 { v.ty(inst.ty) } else { v.arg_type(inst, object) };
    require!(v, inst, ty.op == expected, InvalidId, "{} works on an {expected}, not an {}", inst.op, ty.op);
    Ok(ty)
}

fn memory_pointer<'v>(v: &'v Validator, inst: &Inst, id: Id, vuid: &str) -> Result<&'v Type> {
    let pointer = accessed_pointer(v, inst, id)?;
    require!(
        v,
        inst,
        matches!(pointer.storage, Workgroup | StorageBuffer | PhysicalStorageBuffer),
        InvalidId[vuid],
        "%{id} points into {}, but {} needs Workgroup, StorageBuffer or PhysicalStorageBuffer memory",
        Kind::StorageClass.name_of(pointer.storage),
        inst.op
    );
    Ok(pointer)
}

fn numbers(v: &Validator, inst: &Inst, ty: Id) -> Result<()> {
    let element = v.ty(ty);
    require!(
        v,
        inst,
        element.is_number_or_vector(),
        InvalidId,
        "{} accesses memory made of numbers or vectors of them, and %{ty} is neither",
        inst.op
    );
    Ok(())
}

/// What an operand must be.
#[derive(Clone, Copy)]
enum Want {
    Int,
    Int32,
    /// An integer of 32 or 64 bits.
    Offset,
    ConstantInt32,
    ConstantBool,
}

/// Checks operands in order. One that is absent passes.
fn expect(v: &Validator, inst: &Inst, rules: &[(usize, Want)]) -> Result<()> {
    for &(at, want) in rules {
        let Some(&id) = v.args(inst).get(at) else { continue };
        let (ty, is_constant) = (v.type_of(id), v.op_of(id).is_constant());
        let (fits, expected) = match want {
            Want::Int => (ty.is_int(), "an integer"),
            Want::Int32 => (ty.is_int_of(32), "a 32-bit integer"),
            Want::Offset => (ty.is_int_of(32) || ty.is_int_of(64), "an integer of 32 or 64 bits"),
            Want::ConstantInt32 => (ty.is_int_of(32) && is_constant, "a constant 32-bit integer"),
            Want::ConstantBool => (ty.is_bool() && is_constant, "a constant Boolean"),
        };
        require!(
            v,
            inst,
            fits,
            InvalidId,
            "the {} of {} must be {expected}, and %{id} is not",
            inst.op.info().operands[at].name,
            inst.op
        );
    }
    Ok(())
}

pub fn matrix_length(v: &Validator, inst: &Inst) -> Result<()> {
    let (op, result, matrix) = (inst.op, v.ty(inst.ty), v.arg(inst, 0));
    require!(
        v,
        inst,
        result.is_uint() && result.width == 32,
        InvalidId,
        "{op} gives an unsigned 32-bit integer, and %{} is not one",
        inst.ty
    );
    let expected =
        if op == Op::CooperativeMatrixLengthNV { Op::TypeCooperativeMatrixNV } else { Op::TypeCooperativeMatrixKHR };
    require!(v, inst, v.ty(matrix).op == expected, InvalidId, "{op} measures an {expected}, and %{matrix} is not one");
    Ok(())
}

pub fn matrix_coordinate(v: &Validator, inst: &Inst) -> Result<()> {
    let (result, matrix) = (v.ty(inst.ty), v.arg(inst, 0));
    require!(
        v,
        inst,
        result.is_vector_of(Scalar::Int) && result.width == 32 && result.count == 2,
        InvalidId,
        "a coordinate is a vector of two 32-bit integers, and %{} is not one",
        inst.ty
    );
    require!(
        v,
        inst,
        v.type_of(matrix).op == Op::TypeCooperativeMatrixKHR,
        InvalidId,
        "{} needs a cooperative matrix, and %{matrix} is not one",
        inst.op
    );
    expect(v, inst, &[(1, Want::Int32)])
}

pub fn matrix_access_nv(v: &Validator, inst: &Inst) -> Result<()> {
    let is_load = inst.ty != 0;
    let matrix = moved(v, inst, 1, Op::TypeCooperativeMatrixNV)?;
    let pointer = memory_pointer(v, inst, v.arg(inst, 0), "")?;
    numbers(v, inst, pointer.element)?;
    let stride = if is_load { 1 } else { 2 };
    expect(v, inst, &[(stride, Want::Int), (stride + 1, Want::ConstantBool)])?;
    optional_memory_operands(v, inst, Access::new(is_load, pointer, matrix), stride + 2)
}

/// These instructions have an alignment of their own, so need no operand for it.
fn optional_memory_operands(v: &Validator, inst: &Inst, access: Access, at: usize) -> Result<()> {
    if v.args(inst).len() > at { access.check_at(v, inst, at) } else { Ok(()) }
}

pub fn matrix_access(v: &Validator, inst: &Inst) -> Result<()> {
    use CooperativeMatrixLayout::*;
    let (is_load, id) = (inst.ty != 0, v.arg(inst, 0));
    let matrix = moved(v, inst, 1, Op::TypeCooperativeMatrixKHR)?;
    let pointer =
        if v.is_vulkan { memory_pointer(v, inst, id, "Pointer-08973")? } else { accessed_pointer(v, inst, id)? };
    if pointer.op == Op::TypePointer {
        numbers(v, inst, pointer.element)?;
    }
    let at = if is_load { 1 } else { 2 };
    expect(v, inst, &[(at, Want::ConstantInt32), (at + 1, Want::Int)])?;
    let stride = v.arg(inst, at + 1);
    if let Some(layout @ (RowMajorKHR | ColumnMajorKHR | RowBlockedInterleavedARM | ColumnBlockedInterleavedARM)) =
        v.const_u32(v.arg(inst, at))
    {
        let name = Kind::CooperativeMatrixLayout.name_of(layout);
        require!(v, inst, stride != 0, InvalidId, "the {name} layout needs a Stride");
        if matches!(layout, RowBlockedInterleavedARM | ColumnBlockedInterleavedARM) {
            interleaving(v, inst, matrix, stride, layout == RowBlockedInterleavedARM)?;
        }
    }
    optional_memory_operands(v, inst, Access::new(is_load, pointer, matrix), at + 2)
}

/// Blocks are 4 rows of 16 bytes, and `stride` of them are interleaved.
fn interleaving(v: &Validator, inst: &Inst, matrix: &Type, stride: Id, by_row: bool) -> Result<()> {
    require!(v, inst, v.op_of(stride).is_constant(), InvalidId, "an interleaved layout needs a constant Stride");
    let Some(group) = v.const_u64(stride) else { return Ok(()) };
    require!(
        v,
        inst,
        matches!(group, 1 | 2 | 4),
        InvalidId,
        "an interleaved layout has a Stride of 1, 2 or 4, not {group}"
    );
    let block_columns = u64::from(128 / matrix.width.clamp(1, 128));
    let units = if by_row { [4, block_columns * group] } else { [4 * group, block_columns] };
    for ((name, unit), &count) in ["rows", "columns"].into_iter().zip(units).zip(&v.def_args(matrix.id)[2..]) {
        let count = v.const_u64(count).unwrap_or(0);
        require!(
            v,
            inst,
            count.is_multiple_of(unit),
            InvalidId,
            "this interleaved layout needs a multiple of {unit} {name}, and %{} has {count}",
            matrix.id
        );
    }
    Ok(())
}

pub fn tensor_access(v: &Validator, inst: &Inst) -> Result<()> {
    use TensorAddressingOperands::{DecodeFunc, DecodeVectorFunc, TensorView};
    let (is_load, [id, object, layout]) = (inst.ty != 0, v.operands(inst));
    let matrix = moved(v, inst, 1, Op::TypeCooperativeMatrixKHR)?;
    let pointer = memory_pointer(v, inst, id, "Pointer-08973")?;
    require!(
        v,
        inst,
        v.type_of(object).id == matrix.id,
        InvalidId,
        "the Object %{object} must have the result's type, %{}",
        matrix.id
    );
    let layout_type = v.type_of(layout);
    require!(v, inst, layout_type.op == Op::TypeTensorLayoutNV, InvalidId, "%{layout} must be a tensor layout");
    let (operands, rest) = MemoryOperands::split(v.args(inst), 3);
    Access::new(is_load, pointer, matrix).check(v, inst, operands)?;

    let Some((mask, ids)) = rest.split_first() else { return Ok(()) };
    let mut ids = ids.iter().copied();
    let [view, scalar, vector] =
        [TensorView, DecodeFunc, DecodeVectorFunc].map(|bit| if mask & bit != 0 { ids.next() } else { None });
    if let Some(view) = view {
        require!(v, inst, v.type_of(view).op == Op::TypeTensorViewNV, InvalidId, "%{view} must be a tensor view");
    }
    let dimensions = v.const_u64(v.def_args(layout_type.id)[0]);
    if let Some(function) = scalar {
        require!(v, inst, is_load, InvalidId, "a store has nothing to decode, so takes no DecodeFunc");
        let result = decoder(v, inst, function, dimensions)?;
        require!(
            v,
            inst,
            result.id == matrix.component,
            InvalidId,
            "the DecodeFunc %{function} must return the matrix's component, %{}",
            matrix.component
        );
    }
    if let Some(function) = vector {
        require!(v, inst, scalar.is_some(), InvalidId, "a DecodeVectorFunc needs a DecodeFunc beside it");
        let result = decoder(v, inst, function, dimensions)?;
        require!(
            v,
            inst,
            result.is_vector() && result.component == matrix.component && matches!(result.count, 0 | 2 | 4 | 8),
            InvalidId,
            "the DecodeVectorFunc %{function} must return a vector of 2, 4 or 8 of %{}",
            matrix.component
        );
    }
    Ok(())
}

/// Checks a decoding function's parameters, and gives its return type.
fn decoder<'v>(v: &'v Validator, inst: &Inst, function: Id, dimensions: Option<u64>) -> Result<&'v Type> {
    require!(v, inst, v.op_of(function) == Op::Function, InvalidId, "the decoder %{function} must be a function");
    let is_coordinate = |id| {
        let ty = v.ty(id);
        let has_length = ty.count == 0 || dimensions.is_none_or(|count| count == u64::from(ty.count));
        ty.op == Op::TypeArray && v.ty(ty.element).is_int_of(32) && has_length
    };
    match *v.def_args(v.def_args(function)[1]) {
        [result, block, outer, inner, ..]
            if v.ty(block).storage == PhysicalStorageBuffer && is_coordinate(outer) && is_coordinate(inner) =>
        {
            Ok(v.ty(result))
        }
        _ => fail!(
            v,
            inst,
            InvalidId,
            "the decoder %{function} must take a PhysicalStorageBuffer pointer, then two arrays with one 32-bit \
             integer for each of the tensor's dimensions"
        ),
    }
}

/// The type of the pointer that is operand `at`, which must point to an array of numbers.
fn array_pointer<'v>(v: &'v Validator, inst: &Inst, at: usize) -> Result<&'v Type> {
    let id = v.arg(inst, at);
    let pointer = memory_pointer(v, inst, id, "")?;
    if pointer.op == Op::TypePointer {
        let array = v.ty(pointer.element);
        require!(v, inst, array.is_array(), InvalidId, "{} needs a pointer to an array, and %{id} is not one", inst.op);
        numbers(v, inst, array.element)?;
    }
    Ok(pointer)
}

fn vector_operand<'v>(v: &'v Validator, inst: &Inst, at: usize) -> Result<&'v Type> {
    let id = v.arg(inst, at);
    require!(v, inst, v.type_of(id).op == Op::TypeVectorIdEXT, InvalidId, "%{id} must be a cooperative vector");
    Ok(v.type_of(id))
}

/// Loads, stores and the two accumulations, which all start with a pointer, an offset and a vector.
pub fn vector_access(v: &Validator, inst: &Inst) -> Result<()> {
    let vector = moved(v, inst, 2, Op::TypeVectorIdEXT)?;
    let pointer = array_pointer(v, inst, 0)?;
    expect(v, inst, &[(1, Want::Offset)])?;
    match inst.op {
        Op::CooperativeVectorLoadNV => optional_memory_operands(v, inst, Access::new(true, pointer, vector), 2),
        Op::CooperativeVectorStoreNV => optional_memory_operands(v, inst, Access::new(false, pointer, vector), 3),
        Op::CooperativeVectorOuterProductAccumulateNV => {
            let other = vector_operand(v, inst, 3)?;
            require!(
                v,
                inst,
                vector.component == other.component,
                InvalidId,
                "an outer product needs one component type, but has %{} and %{}",
                vector.component,
                other.component
            );
            expect(v, inst, &[(4, Want::ConstantInt32), (5, Want::ConstantInt32), (6, Want::Int32)])
        }
        _ => Ok(()),
    }
}

pub fn vector_product(v: &Validator, inst: &Inst) -> Result<()> {
    use Want::*;
    let result = moved(v, inst, 0, Op::TypeVectorIdEXT)?;
    let is_supported = if result.scalar == Scalar::Int { result.width == 32 } else { matches!(result.width, 16 | 32) };
    require!(
        v,
        inst,
        is_supported,
        InvalidId,
        "a product's components are 32-bit integers or floats of 16 or 32 bits, not %{}",
        result.component
    );
    array_pointer(v, inst, 2)?;
    expect(v, inst, &[(1, ConstantInt32), (3, Offset), (4, ConstantInt32)])?;
    let mut m = 5;
    if inst.op == Op::CooperativeVectorMatrixMulAddNV {
        array_pointer(v, inst, 5)?;
        expect(v, inst, &[(6, Offset), (7, ConstantInt32)])?;
        m = 8;
    }
    expect(
        v,
        inst,
        &[(m, ConstantInt32), (m + 1, ConstantInt32), (m + 2, ConstantInt32), (m + 3, ConstantBool), (m + 4, Int32)],
    )?;

    let value = |at| v.const_u32(v.arg(inst, at));
    let input = vector_operand(v, inst, 0)?;
    let is_unpacked = value(1)
        .is_some_and(|ty| !matches!(ty, ComponentType::SignedInt8PackedNV | ComponentType::UnsignedInt8PackedNV));
    for (name, length, vector) in [("M", value(m), result), ("K", value(m + 1).filter(|_| is_unpacked), input)] {
        if let Some(length) = length {
            require!(
                v,
                inst,
                vector.count == 0 || vector.count == length,
                InvalidId,
                "{name} is {length}, but %{} has {} components",
                vector.id,
                vector.count
            );
        }
    }
    Ok(())
}
