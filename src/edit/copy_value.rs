//! Copies an aggregate to a type that differs from its own only in decorations.

use crate::grammar::Op;
use crate::ir::view::ArrayType;
use crate::ir::{Builder, Inst, Ir, Type, Value};

/// The parts that one [`Copier`] may visit, over all its copies.
const MAX_PARTS: usize = 1 << 18;

#[derive(Default)]
pub struct Copier {
    parts: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Way {
    /// One `OpCopyLogical`, which needs the lengths of arrays to be the same ids.
    Logical,
    ByParts,
}

impl Copier {
    /// `value` as a `ty`, computed before `anchor`. `None` if the types differ in shape, or the budget is spent.
    pub fn copy_as(&mut self, ir: &mut Ir, value: Value, ty: Type, anchor: Inst) -> Option<Value> {
        if ir.type_of(value) == ty {
            return Some(value);
        }
        if self.way(ir, ir.type_of(value), ty)? == Way::Logical {
            return Some(Builder::before(anchor).value(ir, Op::CopyLogical, ty, value));
        }
        // Each frame is a value, the type that it must get, and its parts so far.
        let mut stack = vec![(value, ty, Vec::new())];
        loop {
            let (value, ty, parts) = stack.last()?;
            let (value, ty, index) = (*value, *ty, parts.len() as u32);
            let done = if index < ir.part_count(ty)? {
                let (from, to) = (ir.part_type(ir.type_of(value), index)?, ir.part_type(ty, index)?);
                let part = Builder::before(anchor).extract(ir, from, value, &[index]);
                if from != to {
                    stack.push((part, to, Vec::new()));
                    continue;
                }
                part
            } else {
                Builder::before(anchor).construct(ir, ty, &stack.pop()?.2)
            };
            match stack.last_mut() {
                Some((_, _, parts)) => parts.push(done),
                None => return Some(done),
            }
        }
    }

    /// Charges the budget for what the copy will take.
    pub fn can_copy(&mut self, ir: &Ir, from: Type, to: Type) -> bool {
        self.way(ir, from, to).is_some()
    }

    fn way(&mut self, ir: &Ir, from: Type, to: Type) -> Option<Way> {
        let mut ways = ir.is_at_least(4).then_some(Way::Logical).into_iter().chain([Way::ByParts]);
        ways.find(|&way| self.fits(ir, from, to, way))
    }

    fn fits(&mut self, ir: &Ir, from: Type, to: Type, way: Way) -> bool {
        let mut pairs = vec![(from, to)];
        while let Some((from, to)) = pairs.pop() {
            let (op, count) = (ir.op_of(from), ir.part_count(from));
            let is_alike = matches!(op, Op::TypeStruct | Op::TypeArray) && op == ir.op_of(to);
            let Some(count) = count.filter(|_| is_alike && count == ir.part_count(to)) else { return false };
            let is_one_step = op == Op::TypeArray && way == Way::Logical;
            let count = if is_one_step { 1 } else { count };
            self.parts += count as usize;
            let length = |ty: Type| ArrayType::of(ir, ty)?.length;
            if self.parts > MAX_PARTS || is_one_step && length(from) != length(to) {
                return false;
            }
            pairs.extend(
                (0..count).filter_map(|at| ir.part_type(from, at).zip(ir.part_type(to, at))).filter(|(a, b)| a != b),
            );
        }
        true
    }
}
