//! Passes that turn variables into values.

pub mod choices;
pub mod copies;
pub mod named;
pub mod privates;
mod runs;
pub mod split;
pub mod ssa;
pub mod variables;
