//! The table of named passes, the recipes, and the passes that are not optimizations.

mod control;
mod dead_code;
mod dead_variables;
mod features;
mod interface;
mod loops;
mod memory;
mod metadata;
mod precision;
mod recipes;
mod resources;
mod robust_access;
mod sink;
mod table;
mod values;

use std::sync::Arc;

use crate::error::{Error, ErrorKind, Result};
use crate::ir::Ir;
use crate::transform::dead::globals::Keep;
use crate::{Event, OptimizerOptions, TargetEnv};

/// What a running pass can see besides the module.
pub(crate) struct Run<'a> {
    pub env: TargetEnv,
    pub options: &'a OptimizerOptions,
    pub preserve_interface: bool,
    pub peeling_threshold: u32,
    pub name: &'static str,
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

/// A pass in an optimizer's list.
#[derive(Clone)]
pub(crate) struct Step {
    pub name: &'static str,
    pub action: Action,
    pub preserve_interface: bool,
}

impl std::fmt::Debug for Step {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name)
    }
}

/// The passes that flags have named, in order, with their settings.
#[derive(Clone, Debug)]
pub(crate) struct Schedule {
    pub steps: Vec<Step>,
    pub peeling_threshold: u32,
}

impl Default for Schedule {
    fn default() -> Schedule {
        Schedule { steps: Vec::new(), peeling_threshold: loops::DEFAULT_PEELING_THRESHOLD }
    }
}

impl Schedule {
    pub fn add_flag(&mut self, flag: &str, preserve_interface: bool) -> Result<()> {
        let invalid = |message: String| Error::new(ErrorKind::InvalidValue, message);
        let body = match flag {
            "-O" | "-Os" => &flag[1..],
            _ => flag.strip_prefix("--").filter(|body| !body.starts_with('O')).unwrap_or_default(),
        };
        let (name, argument) = body.split_once('=').map_or((body, None), |(name, text)| (name, Some(text)));
        let Some(pass) = table::PASSES.iter().find(|pass| pass.flag == name) else {
            return Err(invalid(format!("unknown flag '{flag}': a pass is -O, -Os or --name[=argument]")));
        };
        let bad_argument = |why: String| {
            invalid(format!("bad argument '{}' for --{name}{}: {why}", argument.unwrap_or_default(), pass.argument()))
        };
        let action = match (pass.body, argument.filter(|text| !text.is_empty())) {
            (Body::Plain(run), None) => Arc::new(run),
            (Body::Plain(_), Some(text)) => return Err(invalid(format!("--{name} takes no argument, not '{text}'"))),
            (Body::WithArgument(_, parse), argument) => parse(argument).map_err(bad_argument)?,
            (Body::PeelingThreshold, argument) => {
                self.peeling_threshold = loops::positive(argument).map_err(bad_argument)?;
                return Ok(());
            }
        };
        self.steps.push(Step { name: pass.flag, action, preserve_interface });
        Ok(())
    }
}

/// What follows every pass.
pub(crate) fn finish(ir: &mut Ir, has_changed: bool) -> Result<()> {
    if has_changed {
        crate::transform::control::repair::localize_sampled_images(ir);
    }
    ir.settle()
}
