//! Removes constants that repeat others, and those that nothing uses.

use crate::error::Result;
use crate::grammar::{Decoration, Op};
use crate::ir::{Inst, InstSet, Ir, Marks, Section};
use crate::passes::Run;

pub fn unify(ir: &mut Ir, _: &mut Run) -> Result<()> {
    ir.unify_constants();
    // What is computed from the same specialization constants is the same too.
    let (mut cursor, mut seen) = (ir.section_cursor(Section::Globals), InstSet::default());
    while let Some(inst) = cursor.next(ir) {
        let (op, ty, id) = (ir[inst].op, ir[inst].ty, ir[inst].result);
        if matches!(op, Op::SpecConstantOp | Op::SpecConstantComposite)
            && ir.marks(id).is_empty()
            && !ir.is_continued(inst)
        {
            ir.resolve_args(inst);
            let hash = InstSet::hash(op, ty, ir.args(inst));
            match seen.find(hash, |other| ir.has_content(other, op, ty, ir.args(inst))) {
                Some(first) => ir.replace(id, ir[*first].result),
                None => seen.insert(hash, inst),
            }
        }
    }
    Ok(())
}

pub fn eliminate_dead(ir: &mut Ir, run: &mut Run) -> Result<()> {
    let is_candidate = |ir: &Ir, inst: Inst| {
        let id = ir[inst].result;
        let is_kept = || run.options.preserve_spec_constants && ir.has_decoration(id, Decoration::SpecId);
        ir[inst].op.is_constant() && !ir.marks(id).any(Marks::BUILT_IN) && !ir.is_continued(inst) && !is_kept()
    };
    let mut used = vec![false; ir.bound() as usize];
    let mut pending = Vec::new();
    for inst in ir.all_insts().filter(|&inst| !is_candidate(ir, inst) && ir[inst].op != Op::GroupDecorate) {
        pending.extend(ir.arg_ids(inst).skip(ir.is_attachment(inst).into()));
        while let Some(id) = pending.pop() {
            if ir.op_of(id).is_constant() && !std::mem::replace(&mut used[id as usize], true) {
                pending.extend(ir.arg_ids(ir.def(id)));
            }
        }
    }
    let mut cursor = ir.section_cursor(Section::Globals);
    while let Some(inst) = cursor.next(ir) {
        if !used[ir[inst].result as usize] && is_candidate(ir, inst) {
            ir.remove(inst);
        }
    }
    Ok(())
}
