//! What follows every pass that changes the code: it restores what validators and SPIRV-Cross count on.

mod aggregate_copies;
mod invocation_indexes;
mod negative_indexes;
mod phi_order;

pub use negative_indexes::index_places;
pub use phi_order::PhiOrder;

use crate::edit::handles::localize_sampled_images;
use crate::error::Result;
use crate::ir::Ir;

/// Leaves the module settled.
pub fn finish(ir: &mut Ir, phi_order: &mut PhiOrder) -> Result<()> {
    restore_forms(ir, phi_order);
    ir.settle()
}

/// The edits of [`finish`], which [`Ir::settle`] must follow.
pub fn restore_forms(ir: &mut Ir, phi_order: &mut PhiOrder) {
    localize_sampled_images(ir);
    negative_indexes::mend(ir);
    invocation_indexes::mend(ir);
    aggregate_copies::mend(ir);
    phi_order.run(ir);
}
