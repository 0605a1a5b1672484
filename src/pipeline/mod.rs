//! What runs when: the table of flags, lists of passes, and the recipes with their steps.

mod driver;
mod engines;
mod flags;
mod legal_steps;
mod progress;
mod recipes;
mod schedule;
mod steps;

pub use driver::{Pipeline, Recipe, StepLimits};
pub use engines::Engines;
pub use flags::{PassInfo, passes};
pub use progress::Progress;
pub use recipes::{FREEZE, PERFORMANCE, SPECIALIZE};
pub use schedule::Schedule;
pub use steps::{StepInfo, steps};
