//! Rules on what a module declares: its modes, entry points, types, constants and functions.

mod constants;
mod entry_points;
mod functions;
mod modes;
mod preamble;
mod small_types;
mod tensors;
mod types;

pub use constants::check as check_constant;
pub use entry_points::check_entry_points;
pub use small_types::{check_small_type_uses, is_storage_only};
pub use types::check_pointer;

use super::decorations::check_member;
use super::prelude::*;
use super::structure::Uses;

pub struct Declarations<'a> {
    types: types::Types<'a>,
    misplaced: &'a [(u32, u32)],
    /// The types of the parameters that the current function has yet to declare.
    parameters: &'a [Id],
}

impl<'a> Declarations<'a> {
    pub fn new(uses: &'a Uses) -> Declarations<'a> {
        Declarations { types: types::Types::default(), misplaced: &uses.misplaced, parameters: &[] }
    }

    #[inline]
    pub fn check(&mut self, v: &Validator<'a>, inst: &Inst) -> Result<()> {
        match inst.op {
            Op::Extension => preamble::check_extension(v, inst),
            Op::ExtInstImport => preamble::check_import(v, inst),
            Op::MemoryModel => preamble::check_memory_model(v, inst),
            Op::Capability => preamble::check_capability(v, inst),
            Op::SamplerImageAddressingModeNV => preamble::check_sampler_addressing(v, inst),
            Op::MemberName => check_member(v, inst),
            Op::Line => preamble::check_line(v, inst),
            Op::EntryPoint | Op::ConditionalEntryPointINTEL => entry_points::check(v, inst),
            Op::ExecutionMode | Op::ExecutionModeId => modes::check(v, inst),
            Op::Undef | Op::PoisonKHR => constants::check_undef(v, inst),
            Op::Switch => constants::check_literals(v, inst, v.arg_type(inst, 0)),
            Op::Function => {
                self.parameters = v.def_args(v.arg(inst, 1)).get(1..).unwrap_or_default();
                functions::check_function(v, inst)?;
                self.check_users(v, inst, "a function")
            }
            Op::FunctionParameter => functions::check_parameter(v, inst, self.parameters.split_off_first()),
            Op::FunctionCall => functions::check_call(v, inst),
            Op::TypeFunction => {
                self.types.check(v, inst)?;
                self.check_users(v, inst, "a function type")
            }
            Op::TypeForwardPointer => types::check_forward_pointer(v, inst),
            op if op.is_type() => self.types.check(v, inst),
            op if op.is_constant() => constants::check(v, inst),
            _ => Ok(()),
        }
    }

    /// For any type but a function's.
    #[inline]
    pub fn check_type(&mut self, v: &Validator<'a>, inst: &Inst) -> Result<()> {
        self.types.check(v, inst)
    }

    fn check_users(&self, v: &Validator, def: &Inst, what: &str) -> Result<()> {
        let rest = &self.misplaced[self.misplaced.partition_point(|&(at, _)| at < def.index)..];
        if let Some(&(_, user)) = rest.first().filter(|&&(at, _)| at == def.index) {
            let user = &v.insts[user as usize];
            fail!(v, user, InvalidId, "%{} is {what}, which {} cannot use", def.result, user.op);
        }
        Ok(())
    }
}
