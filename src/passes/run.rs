//! What a pass is, and what it can see besides the module.

use std::sync::Arc;

use crate::error::{Error, ErrorKind, Result};
use crate::ir::{Func, Ir};
use crate::{Event, OptimizerOptions, TargetEnv};

/// What stays though nothing uses it.
#[derive(Clone, Copy)]
pub struct Keep {
    /// Variables with a descriptor set or a binding, and push constants.
    pub bindings: bool,
    pub spec_constants: bool,
    /// Every variable in an entry point's interface, and those that are imported, as a kernel's built-ins are.
    pub interface: bool,
    /// Outputs, which the next stage may declare as inputs.
    pub outputs: bool,
}

/// What the observer is told of.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    /// Warnings and the results of analyses.
    Findings,
    /// Each pass and each step too.
    Steps,
}

/// What a running pass can see besides the module.
pub struct Run<'a> {
    pub env: TargetEnv,
    pub options: &'a OptimizerOptions,
    pub preserve_interface: bool,
    pub peeling_threshold: Option<u32>,
    pub name: &'static str,
    /// The module's words, if no pass has run yet.
    pub input: Option<&'a [u32]>,
    pub observer: &'a mut dyn FnMut(Event<'_>),
    pub detail: Detail,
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

/// A pass with its argument bound.
pub type Action = Arc<dyn Fn(&mut Ir, &mut Run) -> Result<()> + Send + Sync>;

pub fn action(pass: impl Fn(&mut Ir, &mut Run) -> Result<()> + Send + Sync + 'static) -> Result<Action, String> {
    Ok(Arc::new(pass))
}

/// An argument that is one number. Without a `default` it is required.
pub fn number<T: std::str::FromStr>(argument: Option<&str>, default: Option<T>) -> Result<T, String> {
    argument.map_or(default, |text| text.parse().ok()).ok_or_else(|| "it must be a number that is not negative".into())
}

pub fn positive(argument: Option<&str>) -> Result<u32, String> {
    number::<u32>(argument, None).ok().filter(|&value| value > 0).ok_or_else(|| "it must be a number above 0".into())
}

/// A pass that is one job for each function.
pub fn each_body(ir: &mut Ir, job: impl FnMut(&mut Ir, Func)) -> Result<()> {
    ir.each_body(job);
    Ok(())
}
