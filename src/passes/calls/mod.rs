//! Inlining, and the single exit that it needs.

mod dominance;
pub mod inline;
mod locations;
pub mod named;
mod nesting;
mod parameters;
pub mod returns;
