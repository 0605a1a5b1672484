//! 8-bit and 16-bit types that a shader declares with only a storage capability: it may move and convert them, no more.

use crate::validate::prelude::*;

const SMALL: u32 = Holds::INT8 | Holds::INT16 | Holds::FLOAT16;

/// Whether values of this type are limited to storage.
#[inline(always)]
pub fn is_storage_only(v: &Validator, ty: &Type) -> bool {
    ty.reaches(SMALL) && lacks_arithmetic(v, ty)
}

#[cold]
fn lacks_arithmetic(v: &Validator, ty: &Type) -> bool {
    let lacks = |bits, capability| ty.reaches(bits) && !v.has(capability);
    !ty.is_pointer()
        && v.has(Capability::Shader)
        && (lacks(Holds::INT8, Capability::Int8)
            || lacks(Holds::INT16, Capability::Int16)
            || (lacks(Holds::FLOAT16, Capability::Float16) && !ty.reaches(Holds::BFLOAT16)))
}

#[inline]
pub fn check_small_type_uses(v: &Validator) -> Result<()> {
    if v.any_type_holds(SMALL) { check_users(v) } else { Ok(()) }
}

#[inline(never)]
fn check_users(v: &Validator) -> Result<()> {
    if !v.types().iter().any(|ty| is_storage_only(v, ty)) {
        return Ok(());
    }
    let may_use = |user: &Inst| {
        matches!(user.op, Op::Name | Op::CopyObject | Op::Store | Op::FConvert | Op::UConvert | Op::SConvert)
            || user.op.is_annotation()
            || v.is_non_semantic_or_debug(user)
    };
    v.insts.iter().filter(|user| !may_use(user)).try_for_each(|user| v.report(check_user(v, user)))
}

fn check_user(v: &Validator, user: &Inst) -> Result<()> {
    if let Some(id) = v.module.arg_ids(user).find(|&id| is_storage_only(v, v.type_of(id))) {
        fail!(
            v,
            user,
            InvalidId,
            "without Int8, Int16 or Float16 for its type, %{id} can only be stored, copied or converted to another width"
        );
    }
    Ok(())
}
