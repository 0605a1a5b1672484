//! Relational and logical instructions.

use super::prelude::*;

pub fn check(s: &Site) -> Result<()> {
    use Op::*;
    s.matches(match s.op {
        Any | All => sig!(BOOL => BOOL.vector()),
        IsNan
        | IsInf
        | IsFinite
        | IsNormal
        | SignBitSet
        | LessOrGreater
        | Ordered
        | Unordered
        | FOrdEqual
        | FUnordEqual
        | FOrdNotEqual
        | FUnordNotEqual
        | FOrdLessThan
        | FUnordLessThan
        | FOrdGreaterThan
        | FUnordGreaterThan
        | FOrdLessThanEqual
        | FUnordLessThanEqual
        | FOrdGreaterThanEqual
        | FUnordGreaterThanEqual => sig!(BOOLS => REALS.shape_of(RESULT), ANY.type_of(0)),
        LogicalEqual | LogicalNotEqual | LogicalOr | LogicalAnd | LogicalNot => sig!(BOOLS => AS_RESULT, AS_RESULT),
        IEqual | INotEqual | UGreaterThan | SGreaterThan | UGreaterThanEqual | SGreaterThanEqual | ULessThan
        | SLessThan | ULessThanEqual | SLessThanEqual => {
            sig!(BOOLS => INTS.shape_of(RESULT), INTS.shape_of(0).width_of(0))
        }
        Select => return check_select(s),
        _ => return Ok(()),
    })
}

fn check_select(s: &Site) -> Result<()> {
    let (v, ty) = (s.v, s.result);
    let selects_whole = v.version >= version(1, 4);
    match ty.op {
        Op::TypePointer | Op::TypeUntypedPointerKHR if v.addressing_model == AddressingModel::Logical => {
            s.needs(&[Capability::VariablePointers, Capability::VariablePointersStorageBuffer], "choosing a pointer")?;
        }
        Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage => {
            s.needs(&[Capability::BindlessTextureNV], "choosing an image or a sampler")?;
        }
        Op::TypeArray | Op::TypeMatrix | Op::TypeStruct => {
            rule!(s, selects_whole, "choosing a value of the composite type %{} needs SPIR-V 1.4", ty.id);
        }
        _ => {
            let holds = ty.is_scalar() || ty.is_vector() || ty.is_pointer();
            rule!(s, holds, "the result type must be a scalar, a pointer or a composite, but is %{}", ty.id);
        }
    }
    if ty.is_vector() && !(selects_whole && s.ty(0).is_bool()) {
        s.matches(sig!(ANY => BOOLS.shape_of(RESULT), AS_RESULT, AS_RESULT))
    } else {
        s.matches(sig!(ANY => BOOL, AS_RESULT, AS_RESULT))
    }
}
