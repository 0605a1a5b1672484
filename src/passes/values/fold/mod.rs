//! Folds one instruction at a time: constants, and algebra over its operands' definitions.
//!
//! - `constant`, `lanes`, `linear`, `glsl`, `exact` and `composites` compute with constants, for `evaluate`.
//! - `arithmetic`, `logic`, `extended`, `vectors`, `aggregates` and `memory` hold the rules, in the words of `site`.
//!   `dispatch` picks those for an instruction.
//! - `detached` computes with constants where there is no module, for the specializer.
//! - `float_mode` says what a rule may assume of floats. `docs/floats.md` lists the rules that change a value.
//!
//! A rule turns one instruction into at most one, unless it has a reason to expect that others will die.

mod aggregates;
mod arithmetic;
mod composites;
mod constant;
mod detached;
mod dispatch;
mod evaluate;
mod exact;
mod extended;
mod float_mode;
mod folder;
mod glsl;
mod lanes;
mod linear;
mod logic;
mod memory;
mod parts;
mod site;
mod vectors;

#[cfg(test)]
mod tests;

pub use detached::{Calculation, Numbers, Outcome};
pub use folder::{Folded, Folder, Role};
