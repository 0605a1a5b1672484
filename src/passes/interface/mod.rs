//! Passes over the inputs and outputs of a pipeline stage.

pub mod components;
pub mod entry_points;
pub mod lists;
pub mod liveness;
pub mod locations;
pub mod split;
mod unused;
pub mod variables;

pub use unused::remove_unused_variables;
