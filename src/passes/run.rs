//! What a pass is, and what it can see besides the module.

use std::sync::Arc;

use super::dead::globals::Keep;
use crate::error::{Error, ErrorKind, Result};
use crate::ir::{Func, Ir};
use crate::pipeline::engines::Engines;
use crate::{Event, OptimizerOptions, TargetEnv};

/// What a running pass can see besides the module.
pub struct Run<'a> {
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
    pub fn keep(&self) -> Keep {
        let (bindings, spec_constants) = (self.options.preserve_bindings, self.options.preserve_spec_constants);
        Keep { bindings, spec_constants, interface: self.preserve_interface, outputs: true }
    }

    /// The error with which the pass fails.
    pub fn error(&self, message: impl std::fmt::Display) -> Error {
        Error::new(ErrorKind::Internal, format!("{}: {message}", self.name))
    }
}

pub type Plain = fn(&mut Ir, &mut Run) -> Result<()>;
/// A pass with its argument bound.
pub type Action = Arc<dyn Fn(&mut Ir, &mut Run) -> Result<()> + Send + Sync>;
/// From the text after `=`, if there is one, to the pass; or what the text should have been.
pub type Parse = fn(Option<&str>) -> Result<Action, String>;

pub fn action(pass: impl Fn(&mut Ir, &mut Run) -> Result<()> + Send + Sync + 'static) -> Result<Action, String> {
    Ok(Arc::new(pass))
}

/// An argument that is one number. Without a `default` it is required.
pub fn number<T: std::str::FromStr>(argument: Option<&str>, default: Option<T>) -> Result<T, String> {
    argument.map_or(default, |text| text.parse().ok()).ok_or_else(|| "it must be a number that is not negative".into())
}

pub fn each_body(ir: &mut Ir, job: impl FnMut(&mut Ir, Func)) -> Result<()> {
    ir.each_body(job);
    Ok(())
}
