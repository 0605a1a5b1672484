//! `--remove-unused-interface-variables`.

use super::lists;
use crate::error::Result;
use crate::ir::Ir;
use crate::passes::Run;

pub fn remove_unused_variables(ir: &mut Ir, run: &mut Run) -> Result<()> {
    if run.preserve_interface {
        run.warn("unused variables stay listed, as the interface is to be preserved");
        lists::complete(ir);
    } else {
        lists::trim(ir);
    }
    Ok(())
}
