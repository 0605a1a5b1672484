//! Conversions between numbers, between pointers, and of bit patterns.

use super::cooperative;
use super::prelude::*;
use crate::validate::declarations::is_storage_only;

const TO_FLOAT: Want = ANY_FLOAT.or_vector().or_cooperative();
const TO_INT: Want = INTS.or_cooperative();
const TO_UINT: Want = UINTS.or_cooperative();
const BITS: Want = ANY_NUMBER.or_vector();
const GENERIC: Want = ANY.pointer(&[StorageClass::Generic]);
const SPECIFIC: Want = {
    use StorageClass::*;
    ANY.pointer(&[Workgroup, CrossWorkgroup, Function, CodeSectionINTEL])
};

pub fn check(s: &Site) -> Result<()> {
    use Op::*;
    match s.op {
        ConvertFToU => check_numeric(s, sig!(TO_UINT => TO_FLOAT)),
        ConvertFToS => check_numeric(s, sig!(TO_INT => TO_FLOAT)),
        ConvertSToF | ConvertUToF => check_numeric(s, sig!(TO_FLOAT => TO_INT)),
        UConvert => check_numeric(s, sig!(TO_UINT => TO_INT)),
        SConvert => check_numeric(s, sig!(TO_INT => TO_INT)),
        FConvert => check_numeric(s, sig!(TO_FLOAT => TO_FLOAT)),
        QuantizeToF16 => s.matches(sig!(REALS.bits(32) => AS_RESULT)),
        SatConvertSToU | SatConvertUToS => s.matches(sig!(INTS => INTS.shape_of(RESULT))),
        ConvertPtrToU => check_address(s, s.ty(0), s.result, &UINTS),
        ConvertUToPtr => check_address(s, s.result, s.ty(0), &INTS),
        PtrCastToGeneric => check_cast(s, sig!(GENERIC => SPECIFIC)),
        GenericCastToPtr | GenericCastToPtrExplicit => check_cast(s, sig!(SPECIFIC => GENERIC)),
        Bitcast => check_bitcast(s),
        BitcastExtractEXT => check_bitcast_extract(s),
        ConvertUToAccelerationStructureKHR => {
            s.returns(&typed(TypeAccelerationStructureKHR))?;
            rule!(s, is_64_bit_handle(s.ty(0)), "'Accel' must be {HANDLE}, but has type %{}", s.ty(0).id);
            Ok(())
        }
        _ => Ok(()),
    }
}

pub const HANDLE: &str = "a 64-bit unsigned integer or a vector of two 32-bit ones";

pub fn is_64_bit_handle(ty: &Type) -> bool {
    UINT.bits(64).contains(ty) || U32.vector_of(2).contains(ty)
}

fn check_numeric(s: &Site, signature: &Signature) -> Result<()> {
    let (from, to) = (s.ty(0), s.result);
    s.matches(signature)?;
    if to.is_cooperative_matrix() || from.is_cooperative_matrix() {
        cooperative::check_conversion(s)?;
    } else {
        s.operand(0, &const { ANY.shape_of(RESULT) })?;
    }
    let microscaling = |ty| s.v.is_vulkan && MICRO_FLOAT.or_vector().or_cooperative().contains(ty);
    match s.op {
        Op::UConvert | Op::SConvert => {
            rule!(s, from.width != to.width, "must change the width, but keeps {} bits", to.width)
        }
        Op::FConvert => {
            rule!(s, from.component != to.component, "must change the component type, but keeps %{}", to.component);
            rule!(
                s,
                !microscaling(to),
                ["OpFConvert-12466"],
                "Vulkan cannot convert to the microscaling type %{}",
                to.id
            );
        }
        _ => {
            let holds = !microscaling(from) && !microscaling(to);
            rule!(s, holds, ["OpConvertFToU-12465"], "Vulkan cannot convert between integers and microscaling floats");
            check_not_storage_only(s)?;
        }
    }
    Ok(())
}

fn check_not_storage_only(s: &Site) -> Result<()> {
    for ty in [s.result, s.ty(0)] {
        rule!(
            s,
            !is_storage_only(s.v, ty),
            "the capabilities allow %{} only in storage and in changes of width",
            ty.id
        );
    }
    Ok(())
}

fn check_address(s: &Site, pointers: &Type, integers: &Type, want: &Want) -> Result<()> {
    let v = s.v;
    let pointer = if pointers.is_vector() { v.ty(pointers.element) } else { pointers };
    s.type_is("the address", integers, want)?;
    s.type_is("the pointer's type", pointer, &const { ANY.pointer(&[]) })?;
    let same_shape = pointers.is_vector() == integers.is_vector() && counts_agree(pointers.count, integers.count);
    rule!(s, same_shape, "%{} and %{} must have the same number of components", pointers.id, integers.id);
    rule!(
        s,
        v.addressing_model != AddressingModel::Logical,
        "a pointer has no address in the Logical addressing model"
    );
    if v.addressing_model == AddressingModel::PhysicalStorageBuffer64 {
        s.type_is("the pointer's type", pointer, &const { ANY.pointer(&[StorageClass::PhysicalStorageBuffer]) })?;
        let (holds, width) = (!v.is_vulkan || integers.width == 64, integers.width);
        rule!(s, holds, ["PhysicalStorageBuffer64-04710"], "an address has 64 bits in Vulkan, but this has {width}");
    }
    Ok(())
}

fn check_cast(s: &Site, signature: &Signature) -> Result<()> {
    let (from, to) = (s.ty(0), s.result);
    s.matches(signature)?;
    if s.op == Op::GenericCastToPtrExplicit {
        let class = Kind::StorageClass.name_of(s.arg(1));
        rule!(s, to.storage == s.arg(1), "the result type %{} must point into the named storage class {class}", to.id);
    }
    rule!(s, from.element == to.element, "%{} and %{} must point to the same type", from.id, to.id);
    Ok(())
}

fn check_bitcast(s: &Site) -> Result<()> {
    let (v, from, to) = (s.v, s.ty(0), s.result);
    for ty in [to, from] {
        let holds = ty.is_pointer() || BITS.or_cooperative().contains(ty);
        rule!(s, holds, "casts only numbers, vectors of numbers and pointers, and %{} is none of these", ty.id);
    }
    if from.is_pointer() != to.is_pointer() {
        let number = if from.is_pointer() { to } else { from };
        let takes_vectors = v.version >= version(1, 5) || v.has_extension("SPV_KHR_physical_storage_buffer");
        if takes_vectors && number.is_vector() {
            s.type_is("a vector that stands for a pointer", number, &const { I32.vector() })?;
        } else {
            s.type_is("a number that stands for a pointer", number, &INT)?;
        }
    } else if from.is_cooperative_matrix() || to.is_cooperative_matrix() {
        s.operand(0, &const { ANY.shape_of(RESULT).width_of(RESULT) })?;
    } else {
        let [from_bits, to_bits] = [from, to].map(|ty| u64::from(ty.width) * u64::from(ty.count));
        let holds = from_bits == to_bits || from.count == 0 || to.count == 0;
        rule!(s, holds, "must keep the number of bits, but 'Operand' has {from_bits} and the result has {to_bits}");
    }
    check_not_storage_only(s)
}

fn check_bitcast_extract(s: &Site) -> Result<()> {
    let (base, to) = (s.ty(0), s.result);
    if s.v.is_vulkan {
        let is_narrow = MICRO_FLOAT.or_vector().contains(to) && to.width < 8;
        rule!(s, is_narrow, ["Result-12468"], "Vulkan extracts only 4-bit and 6-bit floats, not %{}", to.id);
        rule!(s, INTS.contains(base), ["Base-12469"], "Vulkan extracts only from integers, not from %{}", base.id);
    }
    s.matches(sig!(BITS => BITS.shape_of(RESULT), INT))?;
    rule!(
        s,
        base.width > to.width,
        "'Base' has {} bits, and must have more than the result's {}",
        base.width,
        to.width
    );
    Ok(())
}
