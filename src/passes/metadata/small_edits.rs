//! Passes that are one edit of the module.

use crate::error::Result;
use crate::ir::view::Function;
use crate::ir::{FunctionControl, Ir};
use crate::passes::Run;

pub fn compact_ids(ir: &mut Ir) -> Result<()> {
    ir.reload(&ir.write_dense())
}

pub fn remove_dont_inline(ir: &mut Ir, _: &mut Run) -> Result<()> {
    for function in ir.functions().filter_map(|func| Function::at(ir, ir.function_def(func))).collect::<Vec<_>>() {
        ir.set(function.inst, Function::control, function.control - FunctionControl::DontInline);
    }
    Ok(())
}

pub fn flatten_decorations(ir: &mut Ir, _: &mut Run) -> Result<()> {
    ir.flatten_groups();
    Ok(())
}
