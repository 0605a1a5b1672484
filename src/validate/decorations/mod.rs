//! Rules on annotations, decorations and block layouts.

mod annotations;
mod conflicts;
mod explicit_layout;
mod layout;
mod resources;
mod targets;

pub use annotations::check_member;

use super::prelude::*;

#[inline]
pub fn check(v: &Validator, inst: &Inst) -> Result<()> {
    match inst.op {
        Op::Decorate | Op::DecorateId => annotations::decorate(v, inst),
        Op::MemberDecorate | Op::MemberDecorateIdEXT => annotations::member_decorate(v, inst),
        Op::MemberDecorateString => check_member(v, inst),
        Op::DecorationGroup => annotations::group(v, inst),
        Op::GroupDecorate | Op::GroupMemberDecorate => annotations::group_decorate(v, inst),
        _ => Ok(()),
    }
}

pub fn check_module(v: &Validator) -> Result<()> {
    resources::check(v)?;
    conflicts::check(v)?;
    for function in &v.functions {
        v.report(targets::linkage(v, function))?;
    }
    v.all_decorations().iter().try_for_each(|decoration| v.report(targets::check(v, decoration)))?;
    if v.is_vulkan { explicit_layout::check(v) } else { Ok(()) }
}

fn name(decoration: u32) -> &'static str {
    Kind::Decoration.name_of(decoration)
}

/// A decoration's target, for messages.
fn subject(decoration: &Decorated) -> String {
    match decoration.member {
        Some(member) => format!("member {member} of %{}", decoration.target),
        None => format!("%{}", decoration.target),
    }
}
