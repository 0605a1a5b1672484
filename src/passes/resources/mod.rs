//! Passes over descriptors, bindings and the pointers that lead into them.

pub mod bindings;
pub mod call_arguments;
pub mod combine_samplers;
mod declarations;
pub mod move_bindings;
pub mod multidim_arrays;
pub mod push_constant;
pub mod robust_access;
pub mod split_descriptors;
pub mod split_samplers;
mod standalone;
pub mod storage_class;
pub mod struct_packing;
pub mod texel_pointers;
pub mod untyped;
pub mod variable_index;

pub use standalone::{fix_storage_class, flatten_arrays};
