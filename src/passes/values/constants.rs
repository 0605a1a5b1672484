//! Removes constants that repeat others, and those that nothing uses.

use crate::error::Result;
use crate::grammar::Op;
use crate::ir::{Decoration, Id, Inst, InstSet, Ir, Marks, Section};
use crate::passes::Run;
use crate::support::tables::Table;

pub fn unify(ir: &mut Ir, _: &mut Run) -> Result<()> {
    ir.unify_constants();
    // What is computed from the same specialization constants is the same too.
    let (mut cursor, mut seen) = (ir.section_cursor(Section::Globals), InstSet::default());
    while let Some(inst) = cursor.next(ir) {
        let (op, ty) = (ir[inst].op, ir[inst].ty());
        if matches!(op, Op::SpecConstantOp | Op::SpecConstantComposite)
            && ir.result_marks(inst).is_empty()
            && !ir.is_continued(inst)
        {
            ir.resolve_operands(inst);
            let hash = InstSet::hash(op, ty, ir.words(inst));
            match seen.find(hash, |other| ir.has_content(other, op, ty, ir.words(inst))) {
                Some(first) => ir.replace(ir[inst].value(), ir[*first].value()),
                None => seen.insert(hash, inst),
            }
        }
    }
    Ok(())
}

pub fn eliminate_dead(ir: &mut Ir, run: &mut Run) -> Result<()> {
    let is_candidate = |ir: &Ir, inst: Inst| {
        let has_spec_id = |id: Id| ir.has_decoration(id, Decoration::SpecId);
        let is_kept = || run.options.preserve_spec_constants && ir[inst].result().is_some_and(has_spec_id);
        ir[inst].op.is_constant()
            && !ir.result_marks(inst).intersects(Marks::BUILT_IN)
            && !ir.is_continued(inst)
            && !is_kept()
    };
    let mut used: Table<Id, bool> = Table::new(ir.bound() as usize, false);
    let mut pending: Vec<Id> = Vec::new();
    for inst in ir.all_insts().filter(|&inst| !is_candidate(ir, inst) && ir[inst].op != Op::GroupDecorate) {
        // A name or a decoration does not use its target.
        pending.extend(ir.ids(inst).skip(ir.attached_to(inst).is_some().into()));
        while let Some(id) = pending.pop() {
            if ir.op_of(id).is_constant() && !std::mem::replace(&mut used[id], true) {
                pending.extend(ir.ids(ir.def(id)));
            }
        }
    }
    let mut cursor = ir.section_cursor(Section::Globals);
    while let Some(inst) = cursor.next(ir) {
        if !ir[inst].result().is_some_and(|id| used[id]) && is_candidate(ir, inst) {
            ir.remove(inst);
        }
    }
    Ok(())
}
