//! Taking out debug information, and reflection and other non-semantic information.

use rustc_hash::FxHashSet;

use crate::error::Result;
use crate::grammar::{ExtSet, Op};
use crate::ir::{Decoration, Id, Inst, Ir, Section};
use crate::passes::Run;

pub fn debug(ir: &mut Ir, _: &mut Run) -> Result<()> {
    debug_but_names(ir, |_| false)
}

/// Removes all debug information but the names of the ids that pass `is_kept`, and of their members.
pub fn debug_but_names(ir: &mut Ir, is_kept: impl Fn(Id) -> bool) -> Result<()> {
    let mut names = ir.section_cursor(Section::Names);
    while let Some(name) = names.next(ir) {
        if let Some(named) = ir.attached_to(name).filter(|&named| !is_kept(named)) {
            ir.remove_attached(named, |ir, inst| ir.is_in(inst, Section::Names));
        }
    }
    remove_sets(ir, ExtSet::is_debug_info);
    for section in [Section::Markers, Section::Processes] {
        remove_from(ir, section, |_, _| true);
    }
    remove_from(ir, Section::Sources, |ir, inst| ir[inst].op != Op::String);
    if ir.section(Section::Sources).next().is_some() {
        // What used the debug information goes first, so that its strings can go too.
        ir.settle()?;
        let operands = ir.all_insts().flat_map(|inst| ir.ids(inst).skip(ir.attached_to(inst).is_some().into()));
        let used: FxHashSet<Id> = operands.filter(|&id| ir.op_of(id) == Op::String).collect();
        remove_from(ir, Section::Sources, |ir, inst| !used.contains(&ir[inst].id()));
    }
    Ok(())
}

pub fn non_semantic(ir: &mut Ir, _: &mut Run) -> Result<()> {
    remove_sets(ir, ExtSet::is_non_semantic);
    ir.remove_decorations(&[Decoration::UserSemantic, Decoration::CounterBuffer, Decoration::UserTypeGOOGLE]);
    ir.remove_extension("SPV_KHR_non_semantic_info");
    ir.remove_extension("SPV_GOOGLE_user_type");

    // These two also bring opcodes to early versions, which other decorations may still need.
    let has = |ops: &[Op]| ir.section(Section::Annotations).any(|inst| ops.contains(&ir[inst].op));
    let (has_ids, has_strings) = (has(&[Op::DecorateId]), has(&[Op::DecorateString, Op::MemberDecorateString]));
    if !has_ids || ir.is_at_least(2) {
        ir.remove_extension("SPV_GOOGLE_hlsl_functionality1");
    }
    if !has_strings {
        ir.remove_extension("SPV_GOOGLE_decorate_string");
    } else if !ir.is_at_least(4) {
        ir.add_extension("SPV_GOOGLE_decorate_string");
    }
    Ok(())
}

/// Removes the imports of some sets, and their instructions wherever they are.
fn remove_sets(ir: &mut Ir, unwanted: fn(ExtSet) -> bool) {
    let imports: Vec<Inst> =
        ir.imports().iter().filter(|&&(_, set)| unwanted(set)).map(|&(id, _)| ir.def(id)).collect();
    if !imports.is_empty() {
        let insts = ir.all_insts().filter(|&inst| ir.ext(inst).is_some_and(|(set, _)| unwanted(set)));
        insts.chain(imports).collect::<Vec<_>>().into_iter().for_each(|inst| ir.remove(inst));
    }
}

fn remove_from(ir: &mut Ir, section: Section, unwanted: impl Fn(&Ir, Inst) -> bool) {
    let mut cursor = ir.section_cursor(section);
    while let Some(inst) = cursor.next(ir) {
        if unwanted(ir, inst) {
            ir.remove(inst);
        }
    }
}
