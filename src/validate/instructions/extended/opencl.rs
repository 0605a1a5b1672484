//! `OpenCL.std`.

use super::super::prelude::*;
use crate::grammar::OpenClStd::*;
use crate::grammar::StorageClass::{CrossWorkgroup, Function, Generic, UniformConstant, Workgroup};

const WRITABLE: &[u32] = &[Generic, CrossWorkgroup, Workgroup, Function];
const READABLE: &[u32] = &[UniformConstant, Generic, CrossWorkgroup, Workgroup, Function];

const SAME: Want = AS_RESULT;
const EXPONENTS: Want = INTS.bits(32).shape_of(RESULT);
const GEOMETRIC: Want = REALS.counts(&[1, 2, 3, 4]);
const SHUFFLED: Want = NUMBER.vector().counts(&[2, 4, 8, 16]);
const MASK: Want = INTS.shape_of(RESULT).width_of(RESULT);
const HALF: Want = FLOAT.bits(16);

fn signature(number: u32) -> &'static Signature {
    match number {
        fract | modf | sincos => sig!(REALS => SAME, SAME.pointer(WRITABLE)),
        frexp | lgamma_r => sig!(REALS => SAME, EXPONENTS.pointer(WRITABLE)),
        remquo => sig!(REALS => SAME, SAME, EXPONENTS.pointer(WRITABLE)),
        ilogb => sig!(INTS.bits(32) => REALS.shape_of(RESULT)),
        ldexp | pown | rootn => sig!(REALS => SAME, EXPONENTS),
        nan => sig!(REALS => MASK),
        acos..=sign => sig!(REALS => SAME, SAME, SAME),

        cross => sig!(FLOAT.vector().counts(&[3, 4]) => SAME, SAME),
        distance | fast_distance | length | fast_length => {
            sig!(FLOAT => GEOMETRIC.component_of(RESULT), ANY.type_of(0))
        }
        normalize | fast_normalize => sig!(GEOMETRIC => SAME),

        u_upsample | s_upsample => sig!(INTS.bits(16 | 32 | 64) => INTS.shape_of(RESULT), ANY.type_of(0)),
        s_mad24 | u_mad24 | s_mul24 | u_mul24 => sig!(INTS.bits(32) => SAME, SAME, SAME),

        vloadn => sig!(NUMBER.vector() => INT, NUMBER.component_of(RESULT).pointer(READABLE)),
        vstoren => sig!(VOID => NUMBER.vector(), INT, NUMBER.component_of(0).pointer(WRITABLE)),
        vload_half => sig!(FLOAT => INT, HALF.pointer(READABLE)),
        vload_halfn | vloada_halfn => sig!(FLOAT.vector() => INT, HALF.pointer(READABLE)),
        vstore_half | vstore_half_r => sig!(VOID => FLOAT.bits(32 | 64), INT, HALF.pointer(WRITABLE)),
        vstore_halfn | vstore_halfn_r | vstorea_halfn | vstorea_halfn_r => {
            sig!(VOID => FLOAT.bits(32 | 64).vector(), INT, HALF.pointer(WRITABLE))
        }
        prefetch => sig!(VOID => NUMBERS.pointer(&[CrossWorkgroup]), INT),

        shuffle => sig!(SHUFFLED => SHUFFLED.component_of(RESULT), MASK),
        shuffle2 => sig!(SHUFFLED => SHUFFLED.component_of(RESULT), ANY.type_of(0), MASK),
        bitselect => sig!(NUMBERS => SAME, SAME, SAME),
        select => sig!(NUMBERS => SAME, SAME, MASK),
        printf => sig!(I32 =>),
        // The rest is integer arithmetic.
        _ => sig!(INTS => SAME, SAME, SAME),
    }
}

pub fn check(s: &Site, number: u32) -> Result<()> {
    s.matches(signature(number))?;
    let result = s.result;
    match number {
        u_upsample | s_upsample => {
            let half = s.ty(0).width;
            rule!(s, half == result.width / 2, "two {half}-bit halves do not make the result's {} bits", result.width);
        }
        vloadn | vload_halfn | vloada_halfn => {
            check_size_t(s, 0)?;
            rule!(
                s,
                counts_agree(result.count, s.arg(2)) && s.arg(2) != 0,
                "loads {} components into %{}",
                s.arg(2),
                result.id
            );
        }
        vload_half => check_size_t(s, 0)?,
        vstoren | vstore_half | vstore_half_r | vstore_halfn | vstore_halfn_r | vstorea_halfn | vstorea_halfn_r
        | prefetch => check_size_t(s, 1)?,
        printf => check_format(s)?,
        _ => {}
    }
    Ok(())
}

fn check_size_t(s: &Site, n: usize) -> Result<()> {
    match s.v.addressing_model {
        AddressingModel::Physical32 => s.operand(n, &I32),
        AddressingModel::Physical64 => s.operand(n, &const { INT.bits(64) }),
        _ => Err(s.error("", format_args!("size_t exists only in the addressing models Physical32 and Physical64"))),
    }
}

fn check_format(s: &Site) -> Result<()> {
    let is_relaxed = s.v.has_extension("SPV_EXT_relaxed_printf_string_address_space");
    let classes = if is_relaxed { READABLE } else { &[UniformConstant] };
    let is_array = s.v.ty(s.ty(0).element).op == Op::TypeArray;
    if is_array {
        s.operand(0, &ANY.pointer(classes))?;
        s.type_is("the format's type", s.v.ty(s.ty(0).element), &const { INT.bits(8).array(0) })
    } else {
        s.operand(0, &INT.bits(8).pointer(classes))
    }
}
