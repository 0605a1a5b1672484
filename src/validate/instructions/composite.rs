//! Instructions that build, take apart and copy composites.

use super::prelude::*;
use crate::validate::declarations::is_storage_only;

/// The specification's universal limit.
const MAX_INDEXES: usize = 255;
/// A shuffle's component that has no source.
const UNDEFINED_COMPONENT: u32 = u32::MAX;
const VECTOR: Want = ANY_SCALAR.vector();

pub fn check(s: &Site) -> Result<()> {
    let (v, result) = (s.v, s.result);
    match s.op {
        Op::VectorExtractDynamic => s.matches(sig!(ANY_SCALAR => VECTOR.component_of(RESULT), INT))?,
        Op::VectorInsertDynamic => s.matches(sig!(VECTOR => AS_RESULT, ANY_SCALAR.component_of(RESULT), INT))?,
        Op::VectorShuffle => check_shuffle(&s.failing(ErrorKind::InvalidId))?,
        Op::CompositeConstruct => check_construct(s)?,
        Op::CompositeConstructReplicateEXT => check_replicate(s)?,
        Op::CompositeExtract => {
            let part = select_part(s, s.ty(0), &s.args[1..])?;
            rule!(s, part == result.id, "the indexes select a %{part}, but the result type is %{}", result.id);
        }
        Op::CompositeInsert => {
            s.operand(1, &AS_RESULT)?;
            let (part, object) = (select_part(s, result, &s.args[2..])?, s.ty(0).id);
            rule!(s, part == object, "the indexes select a %{part}, but 'Object' has type %{object}");
        }
        Op::Transpose => {
            s.matches(sig!(ANY_FLOAT.matrix() => ANY_FLOAT.matrix().component_of(RESULT)))?;
            let (matrix, rows) = (s.ty(0), |ty: &Type| v.ty(ty.element).count);
            let is_swapped = (rows(matrix), matrix.count) == (result.count, rows(result));
            rule!(s, is_swapped, "the result type %{} must be %{} with rows and columns swapped", result.id, matrix.id);
        }
        Op::CopyObject => {
            rule!(s, !result.is_void(), "there is no value of type void to copy");
            return s.operand(0, &AS_RESULT);
        }
        Op::CopyLogical => {
            let (s, source) = (s.failing(ErrorKind::InvalidId), s.ty(0).id);
            rule!(s, source != result.id, "must change the type, but keeps %{source}");
            let holds = v.logically_match(source, result.id);
            rule!(s, holds, "%{source} and the result type %{} must be built alike from the same leaves", result.id);
        }
        _ => return Ok(()),
    }
    rule!(
        s,
        !is_storage_only(v, result),
        "the capabilities allow the 8-bit or 16-bit parts of %{} only in storage",
        result.id
    );
    Ok(())
}

fn check_shuffle(s: &Site) -> Result<()> {
    let result = s.result;
    rule!(s, result.is_vector(), "the result type must be a vector, but is %{}", result.id);
    let components = &s.args[2..];
    let (named, wanted) = (components.len(), result.count);
    rule!(s, wanted == 0 || named == wanted as usize, "selects {named} components, but the result has {wanted}");
    for n in 0..2 {
        let holds = s.ty(n).is_vector() && s.ty(n).element == result.element;
        rule!(s, holds, "{} must be a vector of %{}, but has type %{}", s.operand_name(n), result.element, s.ty(n).id);
    }
    let (first, second) = (s.ty(0).count, s.ty(1).count);
    let total = if first == 0 || second == 0 { u32::MAX } else { first.saturating_add(second) };
    for &component in components {
        let holds = component < total || component == UNDEFINED_COMPONENT;
        rule!(s, holds, "selects component {component}, but the two vectors have {total} together");
    }
    Ok(())
}

fn check_construct(s: &Site) -> Result<()> {
    let (v, result, given) = (s.v, s.result, s.args.len());
    if result.is_vector() {
        return check_construct_vector(s);
    }
    let count = match result.op {
        Op::TypeArray if result.count == 0 => given,
        Op::TypeArray | Op::TypeMatrix | Op::TypeStruct => result.count as usize,
        _ if result.is_cooperative_matrix() => 1,
        _ => return Err(not_composite(s)),
    };
    rule!(s, given == count, "%{} takes {count} constituents, but {given} are given", result.id);
    let members = v.members(result.id);
    for (n, &id) in s.args.iter().enumerate() {
        let (found, wanted) = (v.type_of(id).id, members.get(n).copied().unwrap_or(result.element));
        rule!(s, found == wanted, "constituent {n} must have type %{wanted}, but %{id} has type %{found}");
    }
    Ok(())
}

fn check_construct_vector(s: &Site) -> Result<()> {
    let result = s.result;
    let enough = s.args.len() >= 2 || result.op == Op::TypeVectorIdEXT || s.v.has(Capability::LongVectorEXT);
    rule!(s, enough, "a vector is built from two constituents or more, but {} are given", s.args.len());
    let (mut total, mut is_known) = (0, result.count != 0);
    for &id in s.args {
        let ty = s.v.type_of(id);
        let holds = ty.id == result.element || (ty.is_vector() && ty.element == result.element);
        rule!(
            s,
            holds,
            "each constituent must be a %{} or a vector of it, but %{id} has type %{}",
            result.element,
            ty.id
        );
        total += if ty.is_vector() { u64::from(ty.count) } else { 1 };
        is_known &= !ty.is_vector() || ty.count != 0;
    }
    let count = result.count;
    rule!(s, !is_known || total == u64::from(count), "%{} has {count} components, but {total} are given", result.id);
    Ok(())
}

fn check_replicate(s: &Site) -> Result<()> {
    let (result, found) = (s.result, s.ty(0).id);
    let parts = match result.op {
        Op::TypeStruct => s.v.members(result.id),
        Op::TypeArray | Op::TypeMatrix | Op::TypeTensorARM => std::slice::from_ref(&result.element),
        _ if result.is_vector() || result.is_cooperative_matrix() => std::slice::from_ref(&result.element),
        _ => return Err(not_composite(s)),
    };
    for &part in parts {
        rule!(s, part == found, "%{} has a constituent of type %{part}, but 'Value' has type %{found}", result.id);
    }
    Ok(())
}

fn not_composite(s: &Site) -> crate::Error {
    s.error("", format_args!("the result type must be a composite, but is %{}", s.result.id))
}

/// The type that literal `indexes` lead to.
#[inline]
fn select_part<'v>(s: &Site<'v, '_>, mut ty: &'v Type, indexes: &[u32]) -> Result<Id> {
    let depth = indexes.len();
    rule!(s, (1..=MAX_INDEXES).contains(&depth), "takes from 1 to {MAX_INDEXES} indexes, but has {depth}");
    for &index in indexes {
        let is_composite = matches!(ty.op, Op::TypeStruct | Op::TypeMatrix | Op::TypeNodePayloadArrayAMDX)
            || ty.is_vector()
            || ty.is_array()
            || ty.is_cooperative_matrix();
        rule!(s, is_composite, "index {index} goes into %{}, which is no composite", ty.id);
        let in_range = index < ty.count || (ty.count == 0 && !ty.is_struct());
        rule!(s, in_range, "index {index} is past the end of %{}, which has {} constituents", ty.id, ty.count);
        ty = s.v.ty(if ty.is_struct() { s.v.members(ty.id)[index as usize] } else { ty.element });
    }
    Ok(ty.id)
}
