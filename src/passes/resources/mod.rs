//! Passes over descriptors, bindings and the pointers that lead into them.

pub mod call_arguments;

use super::Run;
use crate::error::Result;
use crate::ir::Ir;
use crate::transform::multidim_arrays::{PartialChains, flatten_with};
use crate::transform::{interpolants, storage_class};

pub fn fix_storage_class(ir: &mut Ir, _: &mut Run) -> Result<()> {
    storage_class::fix(ir);
    Ok(())
}

pub fn fix_interpolants(ir: &mut Ir, _: &mut Run) -> Result<()> {
    interpolants::fix(ir);
    Ok(())
}

pub fn flatten_arrays(ir: &mut Ir, run: &mut Run) -> Result<()> {
    flatten_with(ir, PartialChains::Refuse).map_err(|error| run.error(error.message()))
}
