//! Rules on variables, pointers and memory accesses.

use super::prelude::*;

#[inline]
pub fn check(_v: &Validator, _inst: &Inst) -> Result<()> {
    Ok(())
}

pub fn check_module(_v: &Validator) -> Result<()> {
    Ok(())
}
