//! The universal limits that can be counted as the instructions go by, and the budget of decoration groups.

use crate::validate::prelude::*;

pub fn check_groups(v: &Validator) -> Result<()> {
    require!(
        v,
        v.group_over_budget,
        v.group_over_budget.is_none(),
        InvalidBinary,
        "the decoration groups stand for more than {} decorations, which is the limit for a module of this size",
        v.group_budget()
    );
    Ok(())
}

pub fn may_have_too_many_variables(v: &Validator) -> bool {
    v.insts.len() > v.options.limits.local_variables.min(v.options.limits.global_variables) as usize
}

pub fn may_have_too_large_a_struct(v: &Validator) -> bool {
    let limits = &v.options.limits;
    v.module.words.len() > limits.struct_members as usize || v.types().len() > limits.struct_depth as usize
}

#[derive(Default)]
pub struct Counts {
    global_variables: u32,
    local_variables: u32,
}

impl Counts {
    #[inline]
    pub fn check(&mut self, v: &Validator, inst: &Inst) -> Result<()> {
        let (limits, id, bound) = (&v.options.limits, inst.result, v.module.header.bound);
        require!(
            v,
            inst,
            id < bound || id == 0,
            InvalidBinary,
            "the result id {id} is not under the header's bound of {bound}"
        );
        let (at, count, limit, what) = match inst.op {
            Op::Function => {
                self.local_variables = 0;
                return Ok(());
            }
            op if op.is_variable() && v.arg(inst, 0) == StorageClass::Function => {
                self.local_variables += 1;
                (None, self.local_variables, limits.local_variables, "variables in one function")
            }
            op if op.is_variable() => {
                self.global_variables += 1;
                (None, self.global_variables, limits.global_variables, "global variables")
            }
            Op::TypeStruct if v.ty(id).count > limits.struct_members => {
                (Some(inst), v.ty(id).count, limits.struct_members, "members in one struct")
            }
            Op::TypeStruct => (Some(inst), v.ty(id).struct_depth, limits.struct_depth, "levels of nested structs"),
            Op::Switch => {
                (Some(inst), v.module.arg_ids(inst).count() as u32 - 2, limits.switch_branches, "cases in one switch")
            }
            _ => return Ok(()),
        };
        require!(v, at, count <= limit, InvalidBinary, "there are {count} {what}, but the limit is {limit}");
        Ok(())
    }
}
