//! The validator. It reads the index of `binary`, never the optimizer's IR.
//!
//! The order of the phases decides which error a module with several faults gets, so clients can see it.

mod decorations;
mod instructions;
mod interface;
mod memory;
mod options;
mod report;
mod state;

pub use options::{DescriptorLayout, Limits, ValidatorOptions};

use crate::binary::Module;
use crate::{Error, Result, TargetEnv};
use state::{EntryPoint, Validator};

/// What every file of rules needs.
mod prelude {
    pub(super) use super::report::{fail, limit, require};
    pub(super) use super::state::{Decorated, EntryPoint, Function, Holds, Scalar, Type, Validator};
    pub(super) use crate::Result;
    pub(super) use crate::binary::{Id, Inst};
    pub(super) use crate::grammar::{
        AddressingModel, BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, ExtSet, Kind, MemoryModel, Op,
        StorageClass, version,
    };
    pub(super) use crate::graph::NONE;
}

/// Checks a module against the specification's rules for `env`, and reports the first that it breaks.
pub fn validate(words: &[u32], env: TargetEnv, options: &ValidatorOptions) -> Result<()> {
    read_valid(words, env, options).map(drop)
}

/// As [`validate`], but reports every independent error. A valid module gives none.
pub fn validate_all(words: &[u32], env: TargetEnv, options: &ValidatorOptions) -> Vec<Error> {
    let module = match Module::read(words) {
        Ok(module) => module,
        Err(error) => return vec![error],
    };
    let v = Validator::new(&module, env, options, true);
    let last = run_phases(&v).err();
    v.reports.into_errors().into_iter().chain(last).collect()
}

/// Validates and hands on the index, so that the optimizer does not parse again.
pub(crate) fn read_valid<'a>(words: &'a [u32], env: TargetEnv, options: &ValidatorOptions) -> Result<Module<'a>> {
    let module = Module::read(words)?;
    run_phases(&Validator::new(&module, env, options, false))?;
    Ok(module)
}

fn run_phases(v: &Validator) -> Result<()> {
    for inst in v.insts {
        v.report(check_instruction(v, inst))?;
    }
    v.report(decorations::check_module(v))?;
    v.report(interface::check_module(v))?;
    v.reports.take_deferred().into_iter().try_for_each(|error| v.report(Err(error)))?;
    v.report(instructions::check_module(v))?;
    v.report(memory::check_module(v))
}

/// Each family picks its own opcodes with one `match`.
#[inline]
fn check_instruction(v: &Validator, inst: &crate::binary::Inst) -> Result<()> {
    decorations::check(v, inst)?;
    memory::check(v, inst)?;
    instructions::check(v, inst)
}
