//! Removes global variables that nothing mentions.

use crate::error::Result;
use crate::grammar::Decoration;
use crate::ir::{Id, Inst, Ir, Section};
use crate::passes::Run;
use crate::passes::interface::lists::is_found_by_location;

pub fn run(ir: &mut Ir, run: &mut Run) -> Result<()> {
    let is_variable = |inst: Inst| ir[inst].op.is_variable();
    let variables: Vec<Inst> = ir.section(Section::Globals).filter(|&inst| is_variable(inst)).collect();
    let mut mentions = vec![0u32; ir.bound() as usize];
    let keeps_alive = |inst: Inst| match ir.block_of(inst) {
        0 => ir.is_in(inst, Section::EntryPoints) || !ir.only_describes(inst) && !ir.is_attachment(inst),
        _ => !ir.is_debug(inst),
    };
    for id in ir.all_insts().filter(|&inst| keeps_alive(inst)).flat_map(|inst| ir.arg_ids(inst)) {
        mentions[id as usize] += 1;
    }
    // Backwards, since a variable may be the initializer of a later one.
    for inst in variables.into_iter().rev() {
        let id = ir[inst].result;
        if mentions[id as usize] == 0 && !is_wanted_outside(ir, id, run) {
            ir.arg_ids(inst).for_each(|operand| mentions[operand as usize] -= 1);
            ir.remove(inst);
        }
    }
    Ok(())
}

fn is_wanted_outside(ir: &Ir, variable: Id, run: &Run) -> bool {
    let is_bound = [Decoration::DescriptorSet, Decoration::Binding].iter().any(|&d| ir.has_decoration(variable, d));
    let is_kept_import = run.preserve_interface && ir.has_decoration(variable, Decoration::LinkageAttributes);
    is_kept_import
        || ir.is_exported(variable)
        || is_found_by_location(ir, variable)
        || is_bound && run.options.preserve_bindings
}
