//! The engines that the recipes and the named passes share. Each keeps its scratch space between functions.

pub mod ccp;
pub mod choices;
pub mod control;
pub mod copy_blocks;
pub mod copy_value;
pub mod dead;
pub mod duplicates;
pub mod engines;
pub mod fold;
pub mod inline;
pub mod interface;
pub mod interpolants;
pub mod invocation_indexes;
pub mod locals;
pub mod loops;
pub mod multidim_arrays;
pub mod negative_indexes;
pub mod number;
pub mod pipeline;
pub mod spec_constants;
pub mod storage_class;
pub mod texel_pointers;
