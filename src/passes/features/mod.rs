//! Passes over what a module asks of a device: capabilities, extensions, execution modes and the memory model.

pub mod amd;
pub mod interlock;
pub mod invalid_opcodes;
pub mod memory_model;
mod operands;
mod qualifiers;
mod reconvergence;
pub mod trim;
pub mod unreachable_in_loops;
pub mod volatile;

pub use reconvergence::parse_maximal_reconvergence;
