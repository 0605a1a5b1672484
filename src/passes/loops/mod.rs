//! Passes over structured loops.
//!
//! Each works in rounds: it plans on one picture of the function, then changes loops that do not overlap.

mod dependence;
mod fission;
mod fusion;
mod hoist;
pub mod named;
mod peel;
mod prepare;
pub mod shape;
mod trips;
pub mod unroll;
mod unswitch;
