//! Passes over descriptors, bindings and the pointers that lead into them.

pub mod bindings;
pub mod call_arguments;
pub mod combine_samplers;
pub mod interpolants;
pub mod multidim_arrays;
pub mod robust_access;
pub mod split_descriptors;
pub mod split_samplers;
pub mod storage_class;
pub mod struct_packing;
pub mod texel_pointers;
pub mod untyped;
pub mod variable_index;

use super::Run;
use crate::error::Result;
use crate::ir::{Id, Inst, Ir};
use multidim_arrays::{PartialChains, flatten_with};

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

/// In every entry point's interface, puts what `parts` gives for a variable in its place.
fn replace_in_interfaces(ir: &mut Ir, parts: impl Fn(Id) -> Option<Vec<Id>>) {
    for entry in ir.entry_points().collect::<Vec<_>>() {
        let interface: Vec<Id> = ir.interface(entry).iter().flat_map(|&id| parts(id).unwrap_or(vec![id])).collect();
        ir.set_interface(entry, &interface);
    }
}

/// Gives a type other operands, or replaces it by the type that already has them.
fn rewrite_type(ir: &mut Ir, inst: Inst, args: &[u32]) {
    match ir.find_interned(ir[inst].op, 0, args) {
        Some(same) => ir.replace(ir[inst].result, same),
        None => ir.rewrite(inst, ir[inst].op, args),
    }
}
