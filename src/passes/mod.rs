//! The passes, by subject. Each subject has its engines, which the recipes share, beside its named passes.

pub mod calls;
pub mod control;
pub mod dead;
pub mod features;
pub mod finish;
pub mod interface;
pub mod legalize;
pub mod locals;
pub mod loops;
pub mod metadata;
pub mod precision;
pub mod resources;
mod run;
pub mod values;

pub use run::{Action, Detail, Keep, Run, action, each_body, number, positive};
