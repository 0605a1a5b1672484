//! Data structures that know nothing of SPIR-V.

pub mod graph;
pub mod spare;
pub mod tables;
