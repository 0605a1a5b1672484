//! What runs when: the table of flags, lists of passes, and the recipes.

pub mod engines;
pub mod fused;
mod recipes;
mod schedule;
mod table;

pub(crate) use schedule::Schedule;

use crate::passes::{Parse, Plain};

#[derive(Clone, Copy, Debug)]
enum Body {
    Plain(Plain),
    WithArgument(&'static str, Parse),
    /// No pass, but a setting of `--loop-peeling`, wherever that stands in the list.
    PeelingThreshold,
}

/// A pass or a recipe that [`crate::Optimizer::add_flag`] takes.
#[derive(Clone, Copy, Debug)]
pub struct PassInfo {
    flag: &'static str,
    body: Body,
    /// Whether it leaves the code as it is, and only changes what describes it.
    keeps_code: bool,
    help: &'static str,
}

impl PassInfo {
    /// The flag without its dashes: `ccp`, or `O`.
    pub fn flag(&self) -> &'static str {
        self.flag
    }

    /// How to write its argument, such as `[=<limit>]`; empty if it takes none.
    pub fn argument(&self) -> &'static str {
        match self.body {
            Body::Plain(_) => "",
            Body::WithArgument(usage, _) => usage,
            Body::PeelingThreshold => "=<instructions>",
        }
    }

    /// What it does, in a sentence or two.
    pub fn help(&self) -> &'static str {
        self.help
    }
}

/// Every pass and recipe.
pub fn passes() -> impl Iterator<Item = PassInfo> {
    table::PASSES.iter().copied()
}
