//! The steps of legalization that a flag can also run alone.

use super::multidim_arrays::{PartialChains, flatten_with};
use super::storage_class;
use crate::error::Result;
use crate::ir::Ir;
use crate::passes::Run;

pub fn fix_storage_class(ir: &mut Ir, _: &mut Run) -> Result<()> {
    storage_class::fix(ir);
    Ok(())
}

pub fn flatten_arrays(ir: &mut Ir, run: &mut Run) -> Result<()> {
    flatten_with(ir, PartialChains::Refuse).map_err(|error| run.error(error.message()))
}
