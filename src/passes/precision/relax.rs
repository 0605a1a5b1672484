//! `--relax-float-ops`: every operation on 32-bit floats may compute with less precision.

use super::roles::{Role, is_single, live_code, role};
use crate::error::Result;
use crate::ir::view::Binary;
use crate::ir::{Decoration, Ir, Marks};
use crate::passes::Run;

pub fn relax(ir: &mut Ir, _: &mut Run) -> Result<()> {
    for inst in live_code(ir) {
        let float_type = match role(ir, inst) {
            Some(Role::Compares) => Binary::at(ir, inst).map(|comparison| ir.type_of(comparison.left)),
            Some(_) => ir[inst].ty(),
            None => continue,
        };
        if float_type.is_some_and(|ty| is_single(ir, ty)) && !ir.result_marks(inst).intersects(Marks::RELAXED_PRECISION)
        {
            ir.decorate(ir[inst].value(), Decoration::RelaxedPrecision, ());
        }
    }
    Ok(())
}
