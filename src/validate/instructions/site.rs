//! One instruction under test, and the ways to state a rule about it.

use std::fmt::Arguments;

use super::want::{RESULT, Slot, Want, list};
use crate::grammar::{Class, Operand};
use crate::validate::prelude::*;
use crate::{Error, ErrorKind};

/// States a rule, with an optional `["None-04633"],` before the message. The message follows the instruction's name.
macro_rules! rule {
    ($site:expr, $holds:expr, $([$vuid:expr],)? $format:literal $($message:tt)*) => {
        if !$holds {
            return Err($crate::validate::report::cold(move || {
                $site.error($crate::validate::report::vuid!($($vuid)?), format_args!($format $($message)*))
            }));
        }
    };
}

/// A [`Signature`] in static memory: `sig!(result => first, second)`.
macro_rules! sig {
    ($result:expr => $($operand:expr),* $(,)?) => {
        &const { $crate::validate::instructions::site::Signature { result: $result, operands: &const { [$($operand),*] } } }
    };
}

pub(super) use {rule, sig};

/// What an instruction wants of its result type and its leading operands. Wants for absent operands go unused.
pub struct Signature {
    pub result: Want,
    pub operands: &'static [Want],
}

#[derive(Clone, Copy)]
pub struct Site<'v, 'a> {
    pub v: &'v Validator<'a>,
    pub inst: &'v Inst,
    pub op: Op,
    /// For an extended instruction, those after the set and the number.
    pub args: &'a [u32],
    pub result: &'v Type,
    /// The result code of a broken rule.
    kind: ErrorKind,
}

impl<'v, 'a> Site<'v, 'a> {
    #[inline]
    pub fn new(v: &'v Validator<'a>, inst: &'v Inst) -> Self {
        let args = &v.args(inst)[if inst.op.is_ext_inst() { 2 } else { 0 }..];
        Site { v, inst, op: inst.op, args, result: v.ty(inst.ty), kind: ErrorKind::InvalidData }
    }

    /// The same site, where a broken rule gives another result code than `InvalidData`.
    pub fn failing(&self, kind: ErrorKind) -> Self {
        Site { kind, ..*self }
    }

    /// 0 if the operand is absent.
    #[inline]
    pub fn arg(&self, n: usize) -> u32 {
        self.args.get(n).copied().unwrap_or(0)
    }

    #[inline]
    pub fn ty(&self, n: usize) -> &'v Type {
        self.v.type_of(self.arg(n))
    }

    #[inline]
    fn slot(&self, slot: Slot) -> &'v Type {
        if slot == RESULT { self.result } else { self.ty(slot.into()) }
    }

    pub fn matches(&self, signature: &Signature) -> Result<()> {
        self.returns(&signature.result)?;
        signature.operands.iter().take(self.args.len()).enumerate().try_for_each(|(n, want)| self.operand(n, want))
    }

    #[inline]
    pub fn returns(&self, want: &Want) -> Result<()> {
        self.type_is("the result type", self.result, want)
    }

    /// Holds if the operand is absent.
    #[inline]
    pub fn operand(&self, n: usize, want: &Want) -> Result<()> {
        match self.args.get(n) {
            Some(&id) if !self.allows(id, want) => Err(self.wrong_value(&self.operand_name(n), id, want)),
            _ => Ok(()),
        }
    }

    /// For an operand that the grammar does not name.
    pub fn value(&self, name: &str, id: Id, want: &Want) -> Result<()> {
        if self.allows(id, want) { Ok(()) } else { Err(self.wrong_value(name, id, want)) }
    }

    #[inline]
    pub fn type_is(&self, name: &str, ty: &Type, want: &Want) -> Result<()> {
        let holds = want.allows(self.v, ty, self.slot(want.tied_to()));
        rule!(self, holds, "{name} must be {}, but is %{}", self.describe(want), ty.id);
        Ok(())
    }

    #[inline]
    fn allows(&self, id: Id, want: &Want) -> bool {
        want.allows(self.v, self.v.type_of(id), self.slot(want.tied_to())) && want.allows_source(self.v, id)
    }

    /// Requires one of these capabilities for `feature`.
    pub fn needs(&self, capabilities: &[u32], feature: &str) -> Result<()> {
        let names = || list(capabilities.iter().map(|&capability| Kind::Capability.name_of(capability)), "or");
        rule!(self, self.v.has_any(capabilities), "{feature} needs the capability {}", names());
        Ok(())
    }

    /// Limits the instruction to entry points of these execution models.
    pub fn only_in(&self, models: &[u32]) {
        self.feature_only_in("the instruction", models, "");
    }

    pub fn feature_only_in(&self, feature: &str, models: &[u32], vuid: &str) {
        let names = || list(models.iter().map(|&model| Kind::ExecutionModel.name_of(model)), "and");
        let (v, inst) = (self.v, self.inst);
        limit!(
            v,
            inst,
            |entry| models.contains(&entry.model),
            [vuid],
            "{}: {feature} is for {} only",
            self.name(),
            names()
        );
    }

    /// Limits the instruction to entry points whose invocations run in quads.
    pub fn needs_derivatives(&self) {
        use ExecutionModel::*;
        self.feature_only_in("taking derivatives", &[Fragment, GLCompute, MeshEXT, TaskEXT], "");
        // Only this extension asks a derivative instruction, unlike an image instruction, for a mode.
        if self.op.class() == Class::Derivative && !self.v.has_extension("SPV_KHR_compute_shader_derivatives") {
            return;
        }
        let modes = [ExecutionMode::DerivativeGroupQuadsKHR, ExecutionMode::DerivativeGroupLinearKHR];
        limit!(
            self.v,
            self.inst,
            |entry| entry.model == Fragment || modes.iter().any(|&mode| self.v.has_mode(entry.function, mode)),
            "{}: outside Fragment, taking derivatives needs the mode DerivativeGroupQuadsKHR or DerivativeGroupLinearKHR",
            self.op
        );
    }

    #[cold]
    pub fn error(&self, vuid: &str, message: Arguments) -> Error {
        self.v.error(self.kind, Some(self.inst), vuid, format_args!("{}: {message}", self.name()))
    }

    #[cold]
    fn wrong_value(&self, name: &str, id: Id, want: &Want) -> Error {
        let found = match self.v.type_of(id).id {
            ty if ty != 0 && want.allows_source(self.v, id) => format!("has type %{ty}"),
            _ => format!("is an {}", self.v.op_of(id)),
        };
        self.error("", format_args!("{name} must be {}, but %{id} {found}", self.describe(want)))
    }

    #[cold]
    fn describe(&self, want: &Want) -> String {
        let slot = want.tied_to();
        let name = if slot == RESULT { "the result".into() } else { self.operand_name(slot.into()) };
        want.describe(&format!("{name} (%{})", self.slot(slot).id))
    }

    /// The instruction's name and operands in its grammar.
    pub fn grammar(&self) -> (&'static str, &'static [Operand]) {
        match self.v.ext_inst(self.inst).and_then(|(set, number)| set.instruction(number)) {
            Some(extended) => (extended.name, extended.operands),
            None => (self.op.name(), self.op.info().operands),
        }
    }

    fn name(&self) -> &'static str {
        self.grammar().0
    }

    #[cold]
    pub fn operand_name(&self, n: usize) -> String {
        let operands = self.grammar().1;
        format!("'{}'", operands.get(n).or(operands.last()).map_or("", |operand| operand.name))
    }
}
