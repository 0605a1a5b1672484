//! The table of named passes, the recipes, and the passes that share no engine with a recipe.

mod control;
mod dead_code;
mod dead_variables;
mod features;
mod interface;
mod loops;
mod masks;
mod memory;
mod metadata;
mod precision;
mod recipes;
mod resources;
mod robust_access;
mod schedule;
mod sink;
mod table;
mod values;

use std::sync::Arc;

pub(crate) use schedule::Schedule;

use crate::error::{Error, ErrorKind, Result};
use crate::ir::Ir;
use crate::transform::dead::globals::Keep;
use crate::transform::engines::Engines;
use crate::{Event, OptimizerOptions, TargetEnv};

/// What a running pass can see besides the module.
pub(crate) struct Run<'a> {
    pub env: TargetEnv,
    pub options: &'a OptimizerOptions,
    pub preserve_interface: bool,
    pub peeling_threshold: u32,
    pub name: &'static str,
    /// The module's words, if no pass has run yet.
    pub input: Option<&'a [u32]>,
    pub engines: &'a mut Engines,
    pub observer: &'a mut dyn FnMut(Event<'_>),
}

impl Run<'_> {
    /// Says why the pass leaves something alone.
    pub fn warn(&mut self, message: impl std::fmt::Display) {
        (self.observer)(Event::Warning(&format!("{}: {message}", self.name)));
    }

    /// What the options keep from dead-code elimination.
    fn keep(&self) -> Keep {
        let (bindings, spec_constants) = (self.options.preserve_bindings, self.options.preserve_spec_constants);
        Keep { bindings, spec_constants, interface: self.preserve_interface, outputs: true }
    }

    /// The error with which the pass fails.
    pub fn error(&self, message: impl std::fmt::Display) -> Error {
        Error::new(ErrorKind::Internal, format!("{}: {message}", self.name))
    }
}

type Plain = fn(&mut Ir, &mut Run) -> Result<()>;
/// A pass with its argument bound.
pub(crate) type Action = Arc<dyn Fn(&mut Ir, &mut Run) -> Result<()> + Send + Sync>;
/// From the text after `=`, if there is one, to the pass; or what the text should have been.
type Parse = fn(Option<&str>) -> Result<Action, String>;

fn action(pass: impl Fn(&mut Ir, &mut Run) -> Result<()> + Send + Sync + 'static) -> Result<Action, String> {
    Ok(Arc::new(pass))
}

/// An argument that is one number. Without a `default` it is required.
fn number<T: std::str::FromStr>(argument: Option<&str>, default: Option<T>) -> Result<T, String> {
    argument.map_or(default, |text| text.parse().ok()).ok_or_else(|| "it must be a number that is not negative".into())
}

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

/// What follows every pass that changes the code.
pub(crate) fn finish(ir: &mut Ir, engines: &mut Engines) -> Result<()> {
    crate::transform::control::repair::localize_sampled_images(ir);
    crate::transform::negative_indexes::mend(ir);
    crate::transform::invocation_indexes::mend(ir);
    engines.phi_order.run(ir);
    ir.settle()
}
