//! The generated tables, and the short constructors that they are written with.

#![allow(dead_code, non_snake_case, non_upper_case_globals, non_camel_case_types, clippy::all)]

use super::Quantifier::{self, Many, One, Optional};
use super::{Category, Enumerant, KindInfo, NEVER, Needs, OpInfo, Operand, SetInfo};
use Kind as K;

#[rustfmt::skip]
mod extended_sets;
#[rustfmt::skip]
mod opcodes;
#[rustfmt::skip]
mod operand_kinds;
#[rustfmt::skip]
pub mod values;
#[rustfmt::skip]
mod vendors;

pub use extended_sets::{ExtSet, SETS};
pub use opcodes::{Class, LATEST_VERSION, OPCODE_LIMIT, OPS, Op};
pub use operand_kinds::{KINDS, Kind};
pub use vendors::VENDORS;

type Names = &'static [&'static str];
type Operands = &'static [Operand];

const fn needs(version: u32, last_version: u32, capabilities: &'static [u32], extensions: Names) -> Needs {
    Needs { version, last_version, capabilities, extensions }
}

const fn o(kind: Kind, quantifier: Quantifier, name: &'static str) -> Operand {
    Operand { kind, quantifier, name }
}

const fn e(value: u32, name: &'static str, aliases: Names, operands: Operands, needs: Needs) -> Enumerant {
    Enumerant { value, name, aliases, operands, needs }
}

const fn op(
    op: Op,
    code: u16,
    name: &'static str,
    aliases: Names,
    class: Class,
    has_type: bool,
    has_result: bool,
    operands: Operands,
    needs: Needs,
) -> OpInfo {
    OpInfo { op, code, name, aliases, class, has_type, has_result, operands, needs }
}

const fn kind(
    kind: Kind,
    name: &'static str,
    category: Category,
    bases: &'static [Kind],
    enumerants: &'static [Enumerant],
) -> KindInfo {
    KindInfo { kind, name, category, bases, enumerants }
}

const fn set(set: ExtSet, import: &'static str, instructions: &'static [Enumerant]) -> SetInfo {
    SetInfo { set, import, instructions }
}
