//! Passes over values and constants.

pub mod access_chains;
mod by_content;
pub mod ccp;
pub mod constants;
pub mod fold;
mod forward;
pub mod join_stores;
pub mod load_parts;
pub mod load_size;
pub mod named;
pub mod number;
pub mod sink;
pub mod spec_constants;
pub mod specialization;
pub mod strength;
pub mod vectorize;
