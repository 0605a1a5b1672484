//! The first phase: one walk that checks what every instruction owes to the module around it.

mod environment;
mod ids;
mod layout;
mod limits;
mod requirements;

pub use ids::Uses;

use rustc_hash::FxHashSet;

use super::control_flow::Declarations;
use super::prelude::*;
use crate::binary::{Header, decode_string};
use crate::{Error, ErrorKind, TargetEnv, ValidatorOptions};

pub fn check_header(header: &Header, env: TargetEnv, options: &ValidatorOptions) -> Result<()> {
    if header.version > env.spirv_version() {
        let (found, highest) = (Version(header.version), Version(env.spirv_version()));
        let message = format!("the module is SPIR-V {found}, but {env} accepts at most SPIR-V {highest}");
        return Err(Error::new(ErrorKind::WrongVersion, message));
    }
    if header.bound > options.limits.id_bound {
        let message = format!("the id bound is {}, but the limit is {}", header.bound, options.limits.id_bound);
        return Err(Error::new(ErrorKind::InvalidBinary, message));
    }
    Ok(())
}

/// Shows a header's version word as `1.3`.
struct Version(u32);

impl std::fmt::Display for Version {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}.{}", self.0 >> 16, self.0 >> 8 & 0xFF)
    }
}

/// A fault in the layout or in an id ends validation even when every error is wanted: later rules would only echo it.
#[inline(never)]
pub fn check(v: &Validator) -> Result<Uses> {
    limits::check_groups(v)?;
    let mut ids = ids::Ids::new(v);
    let mut layout = layout::Layout::default();
    let mut declarations = Declarations::new(v);
    let mut requirements = requirements::Requirements::new(v);
    let mut limits = limits::Counts::default();
    let allowed = layout::Routine::allowed_in(v);
    if v.entry_points.len() > 1 {
        v.report(check_entry_point_names(v))?;
    }
    let mut rest = v.insts;
    while let [inst, others @ ..] = rest {
        // Most instructions come in runs in which only the operands need a look, and have nothing new.
        let routine = layout.routine_for(inst.op, allowed);
        if routine.has(inst.op) {
            let left = match layout.is_in_descriptions() {
                true => ids::skip_plain_descriptions(v, rest, routine, &requirements),
                false => ids.skip_plain(v, rest, routine, &requirements),
            };
            if left.len() < rest.len() {
                rest = left;
                continue;
            }
        }
        rest = others;
        ids.check(v, inst)?;
        if inst.op == Op::Capability {
            v.report(environment::check_capability(v, inst))?;
        }
        layout.check(v, inst)?;
        v.report(declarations.check(v, inst))?;
        v.report(requirements.check(v, inst))?;
        limits.check(v, inst)?;
    }
    declarations.finish(v);
    layout.finish(v)?;
    ids.finish(v)
}

#[inline(never)]
fn check_entry_point_names(v: &Validator) -> Result<()> {
    let mut seen = FxHashSet::default();
    for entry in v.entry_points.iter().filter(|entry| entry.inst.op == Op::EntryPoint) {
        let model = Kind::ExecutionModel.name_of(entry.model);
        require!(
            v,
            entry.inst,
            seen.insert((model, decode_string(entry.name_words))),
            InvalidData,
            "two {model} entry points are named '{}'",
            entry.name()
        );
    }
    Ok(())
}
