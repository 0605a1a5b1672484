//! Copies an aggregate to a type that differs from its own only in decorations.

use crate::grammar::Op;
use crate::ir::{Id, Inst, Ir};

/// The parts that one [`Copier`] may visit, over all its copies.
const MAX_PARTS: usize = 1 << 18;

#[derive(Default)]
pub struct Copier {
    parts: usize,
}

impl Copier {
    /// `value` as a `ty`, computed before `anchor`. `None` if the types differ in shape, or the budget is spent.
    pub fn copy_as(&mut self, ir: &mut Ir, value: Id, ty: Id, anchor: Inst) -> Option<Id> {
        if ir.type_of(value) == ty {
            return Some(value);
        }
        if !self.can_copy(ir, ir.type_of(value), ty) {
            return None;
        }
        if ir.is_at_least(4) {
            return Some(ir.insert_before(anchor, Op::CopyLogical, ty, &[value]));
        }
        // Each frame is a value, the type that it must get, and its parts so far.
        let mut stack = vec![(value, ty, Vec::new())];
        loop {
            let (value, ty, parts) = stack.last()?;
            let (value, ty, index) = (*value, *ty, parts.len() as u32);
            let done = if index < ir.part_count(ty)? {
                let (from, to) = (ir.part_type(ir.type_of(value), index), ir.part_type(ty, index));
                let part = ir.insert_before(anchor, Op::CompositeExtract, from, &[value, index]);
                if from != to {
                    stack.push((part, to, Vec::new()));
                    continue;
                }
                part
            } else {
                ir.insert_before(anchor, Op::CompositeConstruct, ty, &stack.pop()?.2)
            };
            match stack.last_mut() {
                Some((_, _, parts)) => parts.push(done),
                None => return Some(done),
            }
        }
    }

    /// Charges the budget for what the copy will take.
    pub fn can_copy(&mut self, ir: &Ir, from: Id, to: Id) -> bool {
        let mut pairs = vec![(from, to)];
        while let Some((from, to)) = pairs.pop() {
            let (op, count) = (ir.op_of(from), ir.part_count(from));
            let is_alike = matches!(op, Op::TypeStruct | Op::TypeArray) && op == ir.op_of(to);
            let Some(count) = count.filter(|_| is_alike && count == ir.part_count(to)) else { return false };
            let count = if op == Op::TypeArray && ir.is_at_least(4) { 1 } else { count };
            self.parts += count as usize;
            if self.parts > MAX_PARTS {
                return false;
            }
            pairs.extend((0..count).map(|at| (ir.part_type(from, at), ir.part_type(to, at))).filter(|(a, b)| a != b));
        }
        true
    }
}
