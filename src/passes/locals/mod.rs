//! Passes that turn variables into values.

pub mod budget;
pub mod choices;
pub mod copies;
mod early_reads;
pub mod named;
mod origins;
pub mod privates;
mod runs;
pub mod split;
pub mod ssa;
mod tables;
pub mod variables;
