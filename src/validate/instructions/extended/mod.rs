//! Instructions of the extended sets.

mod clspv;
mod debug_info;
mod glsl;
mod graph_debug;
mod opencl;
mod source_lines;

use std::ops::RangeInclusive;

pub use source_lines::SourceLines;

use super::prelude::*;
use crate::binary::{Definitions, decode_string};
use crate::validate::report::verbatim;

pub fn check(s: &Site) -> Result<()> {
    if s.op == Op::ExtInstImport {
        return match s.v.module.ext_set(s.inst.result) {
            Some(ExtSet::ArmExperimentalMl | ExtSet::GraphDebugInfo) => {
                known_version(s.v, s.inst.result, 1..=1).map(drop)
            }
            Some(ExtSet::ShaderDebugInfo) => known_version(s.v, s.inst.result, debug_info::VERSIONS).map(drop),
            _ => Ok(()),
        };
    }
    let Some((set, number)) = s.v.ext_inst(s.inst) else { return Ok(()) };
    match set {
        ExtSet::Glsl => glsl::check(s, number),
        ExtSet::OpenClStd => opencl::check(s, number),
        ExtSet::ClDebugInfo | ExtSet::ShaderDebugInfo => debug_info::check(s, set, number),
        ExtSet::ClspvReflection => clspv::check(&s.failing(ErrorKind::InvalidId), number),
        ExtSet::DebugPrintf if number == crate::grammar::DebugPrintf::DebugPrintf => {
            s.returns(&VOID)?;
            operand_is(s, 0, s.v.op_of(s.arg(0)) == Op::String, "an OpString")
        }
        ExtSet::GraphDebugInfo => graph_debug::check(s, number),
        _ => Ok(()),
    }
}

/// The import that the instruction is from.
fn import(s: &Site) -> Id {
    s.v.arg(s.inst, 0)
}

/// The version that ends the name of an import, which must be among `known`.
fn known_version(v: &Validator, import: Id, known: RangeInclusive<u32>) -> Result<u32> {
    let (name, prefix) =
        (decode_string(v.def_args(import)), v.module.ext_set(import).map_or("", |set| set.info().import));
    match name.strip_prefix(prefix).and_then(|version| version.parse().ok()) {
        Some(version) if known.contains(&version) => Ok(version),
        _ => fail!(
            v,
            v.def(import),
            InvalidData,
            "'{}' must end with a known version of the set, such as {}",
            verbatim(v.def_args(import)),
            known.start()
        ),
    }
}

/// The number of the instruction that defines `id`, if that is of `set`.
#[inline]
fn number_in(v: &Validator, set: ExtSet, id: Id) -> Option<u32> {
    v.ext_inst(v.def(id)?).filter(|&(found, _)| found == set).map(|(_, number)| number)
}

/// How non-semantic sets give a number, as they have no literals.
#[inline]
fn is_u32_constant(v: &Validator, id: Id) -> bool {
    v.op_of(id) == Op::Constant && U32.contains(v.type_of(id))
}

const U32_CONSTANT: &str = "an OpConstant of a 32-bit unsigned integer";

/// Fails unless `holds`, which says whether operand `n` is `what`.
#[inline]
fn operand_is(s: &Site, n: usize, holds: bool, what: &str) -> Result<()> {
    let id = s.arg(n);
    let found = || s.v.def(id).map_or("", |def| Site::new(s.v, def).grammar().0);
    rule!(s, holds, "{} must be {what}, but is the {} %{id}", s.operand_name(n), found());
    Ok(())
}
