//! Removes global variables that nothing mentions.

use crate::error::Result;
use crate::ir::view::AnyVariable;
use crate::ir::{Decoration, Id, Inst, Ir, Section, Value};
use crate::passes::Run;
use crate::passes::interface::lists::is_found_by_location;
use crate::support::tables::Table;

pub fn run(ir: &mut Ir, run: &mut Run) -> Result<()> {
    let variables: Vec<AnyVariable> =
        ir.section(Section::Globals).filter_map(|inst| AnyVariable::at(ir, inst)).collect();
    let mut mentions = Table::<Id, u32>::new(ir.bound() as usize, 0);
    let keeps_alive = |inst: Inst| match ir.block_of(inst) {
        None => ir.is_in(inst, Section::EntryPoints) || !ir.only_describes(inst) && ir.attached_to(inst).is_none(),
        Some(_) => !ir.is_debug(inst),
    };
    for id in ir.all_insts().filter(|&inst| keeps_alive(inst)).flat_map(|inst| ir.ids(inst)) {
        mentions[id] += 1;
    }
    // Backwards, since a variable may be the initializer of a later one.
    for AnyVariable { inst, result, .. } in variables.into_iter().rev() {
        if mentions[result.into()] == 0 && !is_wanted_outside(ir, result, run) {
            ir.ids(inst).for_each(|operand| mentions[operand] -= 1);
            ir.remove(inst);
        }
    }
    Ok(())
}

fn is_wanted_outside(ir: &Ir, variable: Value, run: &Run) -> bool {
    let is_bound = [Decoration::DescriptorSet, Decoration::Binding].iter().any(|&d| ir.has_decoration(variable, d));
    let is_kept_import = run.preserve_interface && ir.has_decoration(variable, Decoration::LinkageAttributes);
    is_kept_import
        || ir.is_exported(variable)
        || is_found_by_location(ir, variable)
        || is_bound && run.options.preserve_bindings
}
