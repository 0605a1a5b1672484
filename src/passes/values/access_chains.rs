//! Joins an access chain with the one that gives its base.

use super::fold::Folder;
use crate::error::Result;
use crate::grammar::{AddressingModel, Decoration, Op};
use crate::ir::{Id, Inst, Ir, Marks};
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

fn form(op: Op) -> Option<Form> {
    FORMS.iter().find(|&&(other, _)| other == op).map(|&(_, form)| form)
}

pub fn combine(ir: &mut Ir, run: &mut Run) -> Result<()> {
    let is_joinable = |&inst: &Inst| form(ir[inst].op).is_some() && form(ir.op_of(ir.arg(inst, 0))).is_some();
    let chains: Vec<Inst> = ir.all_code().filter(is_joinable).collect();
    if !chains.is_empty() {
        let folder = run.engines.folder.start(ir, false);
        chains.into_iter().for_each(|inst| _ = join(ir, folder, inst));
    }
    Ok(())
}

fn join(ir: &mut Ir, folder: &Folder, inst: Inst) -> Option<()> {
    let base = ir.arg(inst, 0);
    let (outer, mut joined) = (form(ir[inst].op)?, form(ir.op_of(base))?);
    let has_own_meaning = !ir.marks(base).without(Marks::NON_UNIFORM | Marks::RELAXED_PRECISION).is_empty();
    if has_own_meaning || ir.arg_count(inst) + ir.arg_count(ir.def(base)) > MAX_INDEXES + 2 {
        return None;
    }
    let mut args: Vec<Id> = ir.arg_ids(ir.def(base)).collect();
    let element = ir.arg(inst, 1);
    if outer.has_element && ir.const_bits(element) != Some(0) {
        let stepped = stepped_type(ir, &args, joined)?;
        let stride = |ty: Id| ir.decoration_value(ty, Decoration::ArrayStride);
        if stride(stepped) != stride(ir.type_of(base)) {
            return None;
        }
        if let [_, .., last] = &mut args[..] {
            *last = add(ir, folder, inst, [*last, element])?;
        } else {
            args.push(element);
            joined.has_element = true;
        }
    }
    args.extend(ir.arg_ids(inst).skip(1 + usize::from(outer.has_element)));
    joined.in_bounds &= outer.in_bounds;
    let &(op, _) = FORMS.iter().find(|&&(_, form)| form == joined)?;
    if ir.marks(base).any(Marks::NON_UNIFORM) {
        ir.mark_non_uniform(ir[inst].result);
    }
    ir.rewrite(inst, op, &args);
    Some(())
}

/// The array or pointer type along which a chain's last index steps, so that an element can be added to it.
fn stepped_type(ir: &Ir, args: &[Id], form: Form) -> Option<Id> {
    let pointer = ir.type_of(*args.first()?);
    let Some((_, outer)) = args.get(1 + usize::from(form.has_element)..)?.split_last() else { return Some(pointer) };
    let ty = ir.chain_type(ir.pointee(pointer), outer.iter().copied());
    matches!(ir.op_of(ty), Op::TypeArray | Op::TypeRuntimeArray).then_some(ty)
}

/// The sum of two indexes of one width, unless it may wrap where two steps would not.
fn add(ir: &mut Ir, folder: &Folder, before: Inst, terms: [Id; 2]) -> Option<Id> {
    let [ty, other] = terms.map(|id| ir.type_of(id));
    let scalar = ir.scalar(ty)?;
    let may_wrap = match terms.map(|id| ir.const_bits(id).map(|bits| scalar.sign_extend(bits))) {
        [Some(a), Some(b)] => a.checked_add(b).is_none_or(|sum| sum != scalar.sign_extend(sum as u64 & scalar.mask())),
        _ => scalar.width < if ir.arg(ir.memory_model(), 0) == AddressingModel::Physical64 { 64 } else { 32 },
    };
    if may_wrap || scalar.width != ir.scalar(other)?.width {
        return None;
    }
    let sum = folder.evaluate(ir, Op::IAdd, ty, &terms);
    let sum = sum.unwrap_or_else(|| ir.insert_before(before, Op::IAdd, ty, &terms));
    if terms.iter().any(|&id| ir.marks(id).any(Marks::NON_UNIFORM)) {
        ir.mark_non_uniform(sum);
    }
    Some(sum)
}
