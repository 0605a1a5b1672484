//! A non-semantic instruction is `OpExtInstWithForwardRefsKHR` exactly when it uses a later id.

use crate::error::Result;
use crate::grammar::Op;
use crate::ir::{Id, Ir};
use crate::passes::Run;
use crate::support::tables::Table;

const EXTENSION: &str = "SPV_KHR_relaxed_extended_instruction";

pub fn fix_opextinst_opcodes(ir: &mut Ir, _: &mut Run) -> Result<()> {
    if !ir.imports().iter().any(|&(_, set)| set.is_non_semantic()) {
        return Ok(());
    }
    ir.settle()?;
    let mut defined: Table<Id, bool> = Table::new(ir.bound() as usize, false);
    let (edits, mut any_forward) = (ir.edits(), false);
    for inst in ir.module_insts().collect::<Vec<_>>() {
        let is_forward = ir.ids(inst).any(|id| defined.get(id) == Some(&false));
        if let Some(result) = ir[inst].result() {
            defined[result] = true;
        }
        if !ir.is_non_semantic(inst) {
            continue;
        }
        any_forward |= is_forward;
        let op = if is_forward { Op::ExtInstWithForwardRefsKHR } else { Op::ExtInst };
        if ir[inst].op != op {
            let operands = ir.words(inst).to_vec();
            ir.rewrite(inst, op, &operands);
        }
    }
    if any_forward {
        ir.add_extension(EXTENSION);
    } else if ir.edits() != edits {
        ir.remove_extension(EXTENSION);
    }
    Ok(())
}
