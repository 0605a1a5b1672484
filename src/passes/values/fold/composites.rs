//! Composite constants, taken apart and put together.

use super::constant::MAX_LANES;
use super::parts::UNDEFINED_PICK;
use crate::grammar::Op;
use crate::ir::{Ir, Operands, Type, Value};

/// A composite of up to this many parts is cheap to spell out again.
pub const FEW_PARTS: u32 = 16;

/// The part of a constant or an `OpUndef` at the end of a path.
pub fn extract(ir: &mut Ir, composite: Value, path: &[u32]) -> Option<Value> {
    path.iter().try_fold(composite, |whole, &index| {
        let is_inside = ir.part_count(ir.type_of(whole)).is_none_or(|count| index < count);
        if is_inside { ir.const_part(whole, index) } else { None }
    })
}

/// `None` for a large composite, of which each insert would make a new copy.
fn parts(ir: &mut Ir, composite: Value) -> Option<Vec<Value>> {
    let count = ir.part_count(ir.type_of(composite)).filter(|&count| count <= FEW_PARTS)?;
    (0..count).map(|index| ir.const_part(composite, index)).collect()
}

pub fn insert(ir: &mut Ir, object: Value, composite: Value, path: &[u32]) -> Option<Value> {
    let (mut levels, mut old) = (Vec::new(), composite);
    for &index in path {
        let level = parts(ir, old)?;
        let inner = *level.get(index as usize)?;
        levels.push((ir.type_of(old), level, index as usize));
        old = inner;
    }
    if ir.type_of(old) != ir.type_of(object) {
        return None;
    }
    levels.into_iter().rev().try_fold(object, |part, (ty, mut level, index)| {
        level[index] = part;
        compose(ir, ty, level.iter().copied())
    })
}

pub fn shuffle(ir: &mut Ir, ty: Type, [x, y]: [Value; 2], picks: &[u32]) -> Option<Value> {
    let (mut lanes, first) = ([x; MAX_LANES], ir.lanes(ir.type_of(x)).1);
    let lanes = lanes.get_mut(..picks.len())?;
    for (lane, &pick) in lanes.iter_mut().zip(picks) {
        *lane = match pick {
            UNDEFINED_PICK => ir.undef(ir.part_type(ty, 0)?),
            _ if pick < first => extract(ir, x, &[pick])?,
            _ => extract(ir, y, &[pick - first])?,
        };
    }
    compose(ir, ty, lanes.iter().copied())
}

/// A vector may be given by shorter vectors.
pub fn construct(ir: &mut Ir, ty: Type, given: impl ExactSizeIterator<Item = Value> + Clone) -> Option<Value> {
    if ir.op_of(ty) != Op::TypeVector || ir.part_count(ty) == Some(given.len() as u32) {
        return compose(ir, ty, given);
    }
    let mut lanes = Vec::new();
    for value in given.take(MAX_LANES) {
        if ir.op_of(ir.type_of(value)) == Op::TypeVector { lanes.extend(parts(ir, value)?) } else { lanes.push(value) }
    }
    compose(ir, ty, lanes.iter().copied())
}

/// Operands that are in no slice.
struct Each<I>(I);

impl<I: Iterator<Item = Value> + Clone> Operands for Each<I> {
    fn write(&self, words: &mut Vec<u32>) {
        self.0.clone().for_each(|value| value.write(words));
    }
}

/// A composite constant with one constituent for each part. Some may be undefined.
fn compose(ir: &mut Ir, ty: Type, parts: impl ExactSizeIterator<Item = Value> + Clone) -> Option<Value> {
    let is_undefined = |part: Value| ir.op_of(part) == Op::Undef && ir.is_global(part);
    let fits = |(part, at): (Value, u32)| {
        (ir.is_const(part) || is_undefined(part)) && Some(ir.type_of(part)) == ir.part_type(ty, at)
    };
    let count = parts.len() as u32;
    let is_whole = ir.part_count(ty) == Some(count) && parts.clone().zip(0..).all(fits);
    is_whole.then(|| if count == 0 { ir.null(ty) } else { ir.intern(Op::ConstantComposite, ty, Each(parts)) })
}
