//! `--relax-float-ops` and `--convert-relaxed-to-half`.

pub mod half;
mod relax;
mod roles;

pub use relax::relax;
