//! Joins an access chain with the one that gives its base.

use super::fold::Folder;
use crate::analysis::memory;
use crate::error::Result;
use crate::grammar::Op;
use crate::ir::view::PtrChain;
use crate::ir::{AddressingModel, Builder, Decoration, Handle, Inst, Ir, Marks, Operand, Type, Value};
use crate::passes::Run;

/// The specification's limit on the indexes of one chain.
const MAX_INDEXES: usize = 255;

#[derive(Clone, Copy, PartialEq)]
struct Form {
    /// Whether the first index steps over whole pointees.
    has_element: bool,
    in_bounds: bool,
}

const FORMS: [(Op, Form); 4] = [
    (Op::AccessChain, Form { has_element: false, in_bounds: false }),
    (Op::InBoundsAccessChain, Form { has_element: false, in_bounds: true }),
    (Op::PtrAccessChain, Form { has_element: true, in_bounds: false }),
    (Op::InBoundsPtrAccessChain, Form { has_element: true, in_bounds: true }),
];

#[inline]
fn form(op: Op) -> Option<Form> {
    FORMS.iter().find(|&&(other, _)| other == op).map(|&(_, form)| form)
}

pub fn combine(ir: &mut Ir, _: &mut Run) -> Result<()> {
    if ir.scan_code(|op| form(op).is_some()).any(|inst| is_joinable(ir, inst)) {
        join_all(ir);
    }
    Ok(())
}

#[inline]
fn is_joinable(ir: &Ir, inst: Inst) -> bool {
    form(ir[inst].op).is_some() && ir.operand::<Value>(inst, 0).is_some_and(|base| form(ir.op_of(base)).is_some())
}

#[inline(never)]
fn join_all(ir: &mut Ir) {
    let (chains, folder) =
        (ir.all_code().filter(|&inst| is_joinable(ir, inst)).collect::<Vec<Inst>>(), Folder::new(ir));
    chains.into_iter().for_each(|inst| _ = join(ir, &folder, inst));
}

/// A chain's base, its element if it has one, and its indexes.
fn operands_of(ir: &Ir, chain: Inst) -> impl Iterator<Item = Value> {
    ir.ids(chain).map(Value::from_id)
}

fn join(ir: &mut Ir, folder: &Folder, inst: Inst) -> Option<()> {
    let base = memory::parent(ir, ir[inst].value())?;
    let (outer, mut joined) = (form(ir[inst].op)?, form(ir.op_of(base))?);
    let has_own_meaning = !(Marks::NON_UNIFORM | Marks::RELAXED_PRECISION).contains(ir.marks(base));
    if has_own_meaning || ir.word_count(inst) + ir.word_count(ir.def(base)) > MAX_INDEXES + 2 {
        return None;
    }
    let mut operands: Vec<Value> = operands_of(ir, ir.def(base)).collect();
    let element = PtrChain::at(ir, inst).map(|chain| chain.element);
    if let Some(element) = element.filter(|&element| ir.const_bits(element) != Some(0)) {
        let stepped = stepped_type(ir, &operands, joined)?;
        let stride = |ty: Type| ir.decoration_value(ty, Decoration::ArrayStride);
        if stride(stepped) != stride(ir.type_of(base)) {
            return None;
        }
        if let [_, .., last] = &mut operands[..] {
            *last = add(ir, folder, inst, [*last, element])?;
        } else {
            operands.push(element);
            joined.has_element = true;
        }
    }
    operands.extend(operands_of(ir, inst).skip(1 + usize::from(outer.has_element)));
    joined.in_bounds &= outer.in_bounds;
    let &(op, _) = FORMS.iter().find(|&&(_, form)| form == joined)?;
    if ir.marks(base).intersects(Marks::NON_UNIFORM) {
        ir.mark_non_uniform(ir[inst].value());
    }
    ir.rewrite(inst, op, &operands);
    Some(())
}

/// The array or pointer type along which a chain's last index steps, so that an element can be added to it.
fn stepped_type(ir: &Ir, operands: &[Value], form: Form) -> Option<Type> {
    let pointer = ir.type_of(*operands.first()?);
    let Some((_, outer)) = operands.get(1 + usize::from(form.has_element)..)?.split_last() else {
        return Some(pointer);
    };
    ir.chain_type(ir.pointee(pointer)?, outer.iter().copied()).filter(|&ty| ir.is_array(ty))
}

/// The sum of two indexes of one width, unless it may wrap where two steps would not.
fn add(ir: &mut Ir, folder: &Folder, before: Inst, terms: [Value; 2]) -> Option<Value> {
    let [ty, other] = terms.map(|term| ir.type_of(term));
    let scalar = ir.scalar(ty)?;
    let has_wide_addresses = || ir.models().is_some_and(|models| models.addressing == AddressingModel::Physical64);
    let may_wrap = match terms.map(|term| ir.const_bits(term).map(|bits| scalar.sign_extend(bits))) {
        [Some(a), Some(b)] => a.checked_add(b).is_none_or(|sum| sum != scalar.sign_extend(sum as u64 & scalar.mask())),
        _ => scalar.width < if has_wide_addresses() { 64 } else { 32 },
    };
    if may_wrap || scalar.width != ir.scalar(other)?.width {
        return None;
    }
    let sum = folder.evaluate(ir, Op::IAdd, ty, &terms.map(Value::word));
    let sum = sum.unwrap_or_else(|| Builder::before(before).value(ir, Op::IAdd, ty, terms));
    if terms.iter().any(|&term| ir.marks(term).intersects(Marks::NON_UNIFORM)) {
        ir.mark_non_uniform(sum);
    }
    Some(sum)
}
