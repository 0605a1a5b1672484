//! How a rule fails. No name or string is built until one does.
//!
//! In a message, `%{id}` is shown with the id's friendly name. A VUID is given without its `VUID-` prefix, and without
//! `StandaloneSpirv-` too where it has that: `"None-04633"`, `"FragCoord-FragCoord-04210"`. It is evaluated only on
//! failure, and shown only under Vulkan; an empty one is no tag. A string from the module goes through [`verbatim`].

use std::cell::{OnceCell, RefCell};
use std::fmt::Arguments;

use rustc_hash::FxHashSet;

use super::Validator;
use crate::binary::{Id, Inst, Lines, decode_string, string_len};
use crate::grammar::{Kind, Op};
use crate::text::{Names, instruction_text};
use crate::{Error, ErrorKind, Result};

/// Returns an error: `fail!(v, inst, InvalidId, "%{id} is no type")`, or with a VUID `InvalidId["None-04633"]`.
/// `inst` is an `&Inst` or an `Option` of one, where `None` stands for the whole module.
macro_rules! fail {
    ($v:expr, $inst:expr, $kind:ident $([$vuid:expr])?, $($message:tt)+) => {
        return Err($crate::validate::report::cold(move || {
            $v.error($crate::ErrorKind::$kind, $inst.into(), $crate::validate::report::vuid!($($vuid)?), format_args!($($message)+))
        }))
    };
}

/// States a rule: `require!(v, inst, ty.is_int(), InvalidData, "the result type must be an integer")`.
macro_rules! require {
    ($v:expr, $inst:expr, $holds:expr, $($failure:tt)+) => {
        if !$holds {
            $crate::validate::report::fail!($v, $inst, $($failure)+);
        }
    };
}

/// States a rule on every entry point that reaches `inst`: `limit!(v, inst, |entry| entry.model == Fragment, "...")`,
/// with an optional `["None-04633"],` before the message. It never returns: a breach is reported with the stages,
/// after the interfaces, as `InvalidId` at the function that holds `inst`.
macro_rules! limit {
    ($v:expr, $inst:expr, |$entry:ident| $holds:expr, $([$vuid:expr],)? $format:literal $($message:tt)*) => {
        if let Some($entry) = $v.entry_points_reaching($inst).find(|&$entry| !$holds) {
            $v.defer($inst, $entry, $crate::validate::report::vuid!($($vuid)?), format_args!($format $($message)*));
        }
    };
}

macro_rules! vuid {
    () => {
        ""
    };
    ($vuid:expr) => {
        &$vuid
    };
}

/// Keeps the code that words a failure, and the values that only it needs, out of the rule that holds.
#[cold]
#[inline(never)]
pub fn cold(error: impl FnOnce() -> Error) -> Error {
    error()
}

pub(super) use {fail, limit, require, vuid};

#[derive(Default)]
pub struct Reports {
    /// Whether to go on after an error.
    all: bool,
    /// A valid module has none.
    faults: OnceCell<Box<Faults>>,
}

#[derive(Default)]
struct Faults {
    errors: RefCell<Vec<Error>>,
    /// Breaches of `limit!`, in the order of their instructions.
    deferred: RefCell<Vec<Error>>,
    /// The results of instructions that broke a rule.
    faulty: RefCell<FxHashSet<Id>>,
    names: OnceCell<Names>,
    lines: OnceCell<Lines>,
}

impl Reports {
    pub fn new(all: bool) -> Reports {
        Reports { all, faults: OnceCell::new() }
    }

    fn faults(&self) -> &Faults {
        self.faults.get_or_init(Box::default)
    }

    pub fn take_errors(&self) -> Vec<Error> {
        let (mut errors, mut seen) = (self.faults().errors.take(), FxHashSet::default());
        errors.retain(|error| seen.insert(error.message().to_owned() + &error.position().index.to_string()));
        errors
    }

    /// How many errors have been kept.
    pub fn count(&self) -> usize {
        self.faults.get().map_or(0, |faults| faults.errors.borrow().len())
    }
}

impl Validator<'_> {
    /// Passes on the outcome of one independent check: `v.report(check_variable(v, inst))?`. When every error is wanted
    /// it keeps the error and returns `Ok`, so later rules must not count on earlier ones having held.
    #[inline]
    pub fn report(&self, outcome: Result<()>) -> Result<()> {
        outcome.or_else(|error| self.keep(error))
    }

    /// Passes on the breaches of `limit!`.
    #[inline]
    pub fn report_deferred(&self) -> Result<()> {
        let Some(faults) = self.reports.faults.get() else { return Ok(()) };
        std::hint::cold_path();
        faults.deferred.take().into_iter().try_for_each(|error| self.keep(error))
    }

    #[cold]
    fn keep(&self, error: Error) -> Result<()> {
        if !self.reports.all {
            return Err(error);
        }
        self.reports.faults().errors.borrow_mut().push(error);
        Ok(())
    }

    /// As [`Self::report`], but drops an error in an instruction that uses a faulty one, as it is likely the same fault.
    #[cold]
    pub fn report_instruction(&self, inst: &Inst, error: Error) -> Result<()> {
        let mut faulty = self.reports.faults().faulty.borrow_mut();
        let is_echo = self.module.arg_ids(inst).chain([inst.ty]).any(|id| faulty.contains(&id));
        if inst.result != 0 {
            faulty.insert(inst.result);
        }
        if is_echo { Ok(()) } else { self.keep(error) }
    }

    #[cold]
    #[inline(never)]
    pub fn error(&self, kind: ErrorKind, inst: Option<&Inst>, vuid: &str, message: Arguments) -> Error {
        let names = self
            .reports
            .faults()
            .names
            .get_or_init(|| if self.options.raw_ids { Names::numeric() } else { Names::new(self.module) });
        let prefix = if vuid.matches('-').count() == 1 { "StandaloneSpirv-" } else { "" };
        let vuid = (self.is_vulkan && !vuid.is_empty()).then(|| format!("VUID-{prefix}{vuid}"));
        let mut text = vuid.as_ref().map_or_else(String::new, |vuid| format!("[{vuid}] "));
        text += &with_names(&message.to_string(), names);
        // `inst` may be the operation inside an `OpSpecConstantOp`, and the module's own is the one to show.
        let Some(inst) = inst.map(|inst| &self.insts[inst.index as usize]) else {
            return Error::new(kind, text).with_vuid(vuid);
        };
        let instruction = instruction_text(self.module, inst, names);
        text += &format!("\n  {instruction}");
        if let Some((file, line)) = self.source_line(inst) {
            text += &format!("\n  at {file}:{line}");
        }
        Error::new(kind, text).with_vuid(vuid).with_instruction(instruction).at_index(inst.index as usize + 1)
    }

    #[cold]
    #[inline(never)]
    pub fn defer(&self, inst: &Inst, entry: &super::EntryPoint, vuid: &str, message: Arguments) {
        let mut deferred = self.reports.faults().deferred.borrow_mut();
        if let Some(function) = self.function_of(inst).filter(|_| self.reports.all || deferred.is_empty()) {
            let (name, model) = (entry.name(), Kind::ExecutionModel.name_of(entry.model));
            let message =
                format_args!("{message}, but the {model} entry point '{name}' reaches it in %{}", function.id);
            deferred
                .push(self.error(ErrorKind::InvalidId, Some(inst), vuid, message).at_index(function.insts.start + 1));
        }
    }

    /// The file and the line that the module gives for `inst`. A block takes those of its first line instruction.
    fn source_line(&self, inst: &Inst) -> Option<(String, u32)> {
        let lines = self.reports.faults().lines.get_or_init(|| Lines::new(self.module));
        let block = self.blocks.get(self.block_of(inst) as usize).filter(|_| inst.op == Op::Label);
        let range = block.map_or(inst.index as usize..inst.index as usize + 1, |block| block.insts.clone());
        lines.first(self.module, range)
    }
}

/// A string of the module as part of a message: cut if it is long, and with each `%` escaped for [`with_names`].
pub fn verbatim(string: &[u32]) -> String {
    const MOST_WORDS: usize = 256;
    let text = match string.get(..MOST_WORDS).filter(|start| string_len(start).is_none()) {
        Some(start) => decode_string(&[start, &[0]].concat()) + "...",
        None => decode_string(string),
    };
    text.replace('%', "%%")
}

/// Replaces each `%12` with that id's name, and each `%%` with `%`.
fn with_names(message: &str, names: &Names) -> String {
    let mut pieces = message.split('%');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    while let Some(piece) = pieces.next() {
        if piece.is_empty() {
            text.extend(["%", pieces.next().unwrap_or_default()]);
            continue;
        }
        let rest = piece.trim_start_matches(|c: char| c.is_ascii_digit());
        match piece[..piece.len() - rest.len()].parse() {
            Ok(id) => text.extend([&names.display(id), rest]),
            Err(_) => text.extend(["%", piece]),
        }
    }
    text
}
