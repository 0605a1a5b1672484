//! Rules on entry points' interfaces, locations and built-ins.

use super::prelude::*;

pub fn check_module(_v: &Validator) -> Result<()> {
    Ok(())
}
