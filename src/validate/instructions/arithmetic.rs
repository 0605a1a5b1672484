//! Arithmetic, bit and derivative instructions.

use super::prelude::*;

/// The result's type, unless a specialization constant gives its shape: then any type that could become it.
const LIKE_RESULT: Want = ANY.shape_of(RESULT).component_of(RESULT);
/// Signedness may differ from the result's.
pub const INTS_LIKE_RESULT: Want = INTS.or_cooperative().shape_of(RESULT).width_of(RESULT);
const FLOAT_VECTOR: Want = FLOAT.vector();
const FLOAT_MATRIX: Want = FLOAT.matrix();
const FACTOR: Want = ANY_NUMBER.component_of(RESULT);

#[inline]
fn signature(op: Op) -> Option<&'static Signature> {
    use Op::*;
    Some(match op {
        FNegate | FAdd | FSub | FMul | FDiv => sig!(REALS.or_cooperative() => LIKE_RESULT, LIKE_RESULT),
        FRem | FMod | FmaKHR => sig!(REALS => LIKE_RESULT, LIKE_RESULT, LIKE_RESULT),
        BFloat16MulAddQCOM => sig!(F32 => BFLOAT, BFLOAT, AS_RESULT),
        SNegate | IAdd | ISub | IMul | SDiv => sig!(INTS.or_cooperative() => INTS_LIKE_RESULT, INTS_LIKE_RESULT),
        SRem | SMod | BitwiseOr | BitwiseXor | BitwiseAnd | Not => sig!(INTS => INTS_LIKE_RESULT, INTS_LIKE_RESULT),
        UDiv => sig!(UINTS.or_cooperative() => LIKE_RESULT, LIKE_RESULT),
        UMod => sig!(UINTS => LIKE_RESULT, LIKE_RESULT),

        Dot => sig!(
            FLOAT.or(BFLOAT) => ANY_FLOAT.vector().component_of(RESULT), ANY_FLOAT.vector().shape_of(0).component_of(0)
        ),
        VectorTimesScalar => sig!(FLOAT_VECTOR => AS_RESULT, FACTOR),
        MatrixTimesScalar => sig!(NUMBER.matrix().or_cooperative() => AS_RESULT, FACTOR),
        VectorTimesMatrix => sig!(FLOAT_VECTOR => FLOAT_VECTOR.component_of(RESULT), FLOAT_MATRIX.component_of(RESULT)),
        MatrixTimesVector => sig!(FLOAT_VECTOR => FLOAT_MATRIX.component_of(RESULT), FLOAT_VECTOR.component_of(RESULT)),
        MatrixTimesMatrix => sig!(FLOAT_MATRIX => FLOAT_MATRIX.component_of(RESULT), FLOAT_MATRIX.component_of(RESULT)),
        OuterProduct => sig!(FLOAT_MATRIX => FLOAT_VECTOR.component_of(RESULT), FLOAT_VECTOR.component_of(RESULT)),
        IAddCarry | ISubBorrow | UMulExtended => sig!(typed(TypeStruct) => UINTS, ANY.type_of(0)),
        SMulExtended => sig!(typed(TypeStruct) => INTS, ANY.type_of(0)),

        ShiftRightLogical | ShiftRightArithmetic | ShiftLeftLogical => {
            sig!(INTS => INTS_LIKE_RESULT, INTS.shape_of(RESULT))
        }
        BitFieldInsert => sig!(INTS => AS_RESULT, AS_RESULT, INT, INT),
        BitFieldSExtract | BitFieldUExtract | BitReverse => sig!(INTS => AS_RESULT, INT, INT),
        BitCount => sig!(INTS => INTS.shape_of(RESULT)),

        DPdx | DPdy | Fwidth | DPdxFine | DPdyFine | FwidthFine | DPdxCoarse | DPdyCoarse | FwidthCoarse => {
            sig!(REALS => AS_RESULT)
        }
        _ => return None,
    })
}

pub fn check(s: &Site) -> Result<()> {
    use {crate::grammar::Capability, Op::*};
    let Some(signature) = signature(s.op) else { return Ok(()) };
    if matches!(s.op, BitFieldInsert | BitFieldSExtract | BitFieldUExtract | BitReverse | BitCount) {
        check_base_width(s)?;
    }
    s.matches(signature)?;
    match s.op {
        FMul | IMul => {
            rule!(s, s.result.op != TypeCooperativeMatrixNV, "cannot multiply values of an OpTypeCooperativeMatrixNV");
        }
        Dot if BFLOAT.contains(s.result) => s.needs(&[Capability::BFloat16DotProductKHR], "a BFloat16 operand")?,
        VectorTimesMatrix | MatrixTimesVector | MatrixTimesMatrix | OuterProduct => check_product(s)?,
        IAddCarry | ISubBorrow | UMulExtended | SMulExtended => {
            let half = s.ty(0).id;
            let is_pair = s.v.members(s.result.id) == [half, half];
            rule!(s, is_pair, "the result type %{} must have two members of the operands' type %{half}", s.result.id);
        }
        _ if s.op.class() == crate::grammar::Class::Derivative => {
            if !s.v.has_extension("SPV_AMD_gpu_shader_half_float") {
                s.returns(&const { REALS.bits(32) })?;
            }
            s.returns(&const { REALS.bits(16 | 32) })?;
            s.needs_derivatives();
        }
        _ => {}
    }
    Ok(())
}

fn check_base_width(s: &Site) -> Result<()> {
    let base = s.ty(0);
    let applies = s.v.is_vulkan && !s.v.options.allow_vulkan_32_bit_bitwise && INTS.contains(base);
    rule!(
        s,
        !applies || base.width == 32,
        ["RuntimeSpirv-None-10824"],
        "'Base' has {} bits, but Vulkan takes only 32 without the feature maintenance9 (--allow-vulkan-32-bit-bitwise)",
        base.width
    );
    Ok(())
}

/// A vector counts as one row or one column, whichever its side of the product makes it.
fn check_product(s: &Site) -> Result<()> {
    let (as_row, as_column) = (|ty: &Type| (1, ty.count), |ty: &Type| (ty.count, 1));
    let matrix = |ty: &Type| (s.v.ty(ty.element).count, ty.count);
    let (left, right, result) = match s.op {
        Op::VectorTimesMatrix => (as_row(s.ty(0)), matrix(s.ty(1)), as_row(s.result)),
        Op::MatrixTimesVector => (matrix(s.ty(0)), as_column(s.ty(1)), as_column(s.result)),
        Op::OuterProduct => (as_column(s.ty(0)), as_row(s.ty(1)), matrix(s.result)),
        _ => (matrix(s.ty(0)), matrix(s.ty(1)), matrix(s.result)),
    };
    rule!(
        s,
        counts_agree(left.1, right.0),
        "the left side has {} columns, but the right side has {} rows",
        left.1,
        right.0
    );
    rule!(
        s,
        counts_agree(result.0, left.0) && counts_agree(result.1, right.1),
        "the product has {} rows and {} columns, which does not fit the result type %{}",
        left.0,
        right.1,
        s.result.id
    );
    Ok(())
}
