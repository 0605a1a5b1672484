//! Passes over what describes the code and does not run: ids, names, decorations and debug information.

pub mod canonical_ids;
pub mod duplicates;
pub mod strip;

use super::Run;
use crate::error::Result;
use crate::grammar::{FunctionControl, Op};
use crate::ir::Ir;

pub fn compact_ids(ir: &mut Ir, _: &mut Run) -> Result<()> {
    ir.rebuild(|module| module.with_dense_ids())
}

pub fn remove_dont_inline(ir: &mut Ir, _: &mut Run) -> Result<()> {
    for def in ir.functions().map(|func| ir.function_def(func)).collect::<Vec<_>>() {
        ir.set_arg(def, 0, ir.arg(def, 0) & !FunctionControl::DontInline);
    }
    Ok(())
}

/// A non-semantic instruction is `OpExtInstWithForwardRefsKHR` exactly when it uses a later id.
pub fn fix_opextinst_opcodes(ir: &mut Ir, _: &mut Run) -> Result<()> {
    const EXTENSION: &str = "SPV_KHR_relaxed_extended_instruction";
    if !ir.imports().iter().any(|&(_, set)| set.is_non_semantic()) {
        return Ok(());
    }
    ir.settle()?;
    let mut defined = vec![false; ir.bound() as usize];
    let (edits, mut any_forward) = (ir.edits(), false);
    for inst in ir.module_insts().collect::<Vec<_>>() {
        let is_forward = ir.arg_ids(inst).any(|id| defined.get(id as usize) == Some(&false));
        defined[ir[inst].result as usize] = true;
        if !ir.is_non_semantic(inst) {
            continue;
        }
        any_forward |= is_forward;
        let op = if is_forward { Op::ExtInstWithForwardRefsKHR } else { Op::ExtInst };
        if ir[inst].op != op {
            let args = ir.args(inst).to_vec();
            ir.rewrite(inst, op, &args);
        }
    }
    if any_forward {
        ir.add_extension(EXTENSION);
    } else if ir.edits() != edits {
        ir.remove_extension(EXTENSION);
    }
    Ok(())
}

pub fn flatten_decorations(ir: &mut Ir, _: &mut Run) -> Result<()> {
    ir.flatten_groups();
    Ok(())
}
