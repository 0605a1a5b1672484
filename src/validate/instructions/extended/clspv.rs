//! `NonSemantic.ClspvReflection`. An operand's name in the grammar says what it must be.

use super::super::prelude::*;
use super::{U32_CONSTANT, import, is_u32_constant, known_version, operand_is};
use crate::binary::string_bytes;
use crate::grammar::ClspvReflection::*;
use crate::grammar::Quantifier;

const LATEST_VERSION: u32 = 7;
/// The version that added the operands of `Kernel` after its name.
const KERNEL_DETAILS_VERSION: u32 = 5;

fn first_version(number: u32) -> u32 {
    match number {
        ..SpecConstantSubgroupMaxSize => 1,
        SpecConstantSubgroupMaxSize => 2,
        ArgumentPointerPushConstant..=ImageArgumentInfoChannelDataTypeUniform => 3,
        ArgumentStorageTexelBuffer | ArgumentUniformTexelBuffer => 4,
        ConstantDataPointerPushConstant..=PrintfBufferPointerPushConstant => 5,
        NormalizedSamplerMaskPushConstant => 6,
        _ => LATEST_VERSION,
    }
}

pub fn check(s: &Site, number: u32) -> Result<()> {
    let version = known_version(s.v, import(s), 1..=LATEST_VERSION)?;
    s.returns(&VOID)?;
    if ExtSet::ClspvReflection.instruction(number).is_none() {
        return Ok(());
    }
    let (v, operands) = (s.v, s.grammar().1);
    let needed = if number == Kernel && s.args.len() > 2 { KERNEL_DETAILS_VERSION } else { first_version(number) };
    rule!(s, version >= needed, "this form needs version {needed} of the set, but the import is of version {version}");
    let is_sibling =
        |id, number| v.def(id).is_some_and(|def| def.op.is_ext_inst() && v.operands(def) == [import(s), number]);
    let repeated = operands.last().filter(|last| last.quantifier == Quantifier::Many).into_iter().cycle();
    for (n, (&id, operand)) in s.args.iter().zip(operands.iter().chain(repeated)).enumerate() {
        let (holds, what) = match operand.name {
            "Kernel" if number == Kernel => (v.op_of(id) == Op::Function, "a function"),
            "Kernel" | "Decl" => (is_sibling(id, Kernel), "a Kernel of the same import"),
            "ArgInfo" => (is_sibling(id, ArgumentInfo), "an ArgumentInfo of the same import"),
            "Name" | "Type Name" | "Attributes" | "Data" | "FormatString" => (v.op_of(id) == Op::String, "an OpString"),
            "Variable" => (v.op_of(id) == Op::Variable, "a variable"),
            _ => (is_u32_constant(v, id), U32_CONSTANT),
        };
        operand_is(s, n, holds, what)?;
    }
    if number == Kernel { check_kernel(s) } else { Ok(()) }
}

fn check_kernel(s: &Site) -> Result<()> {
    let (function, name) = (s.arg(0), s.v.def_args(s.arg(1)));
    let entries = || s.v.entry_points_of(function);
    let holds = entries().next().is_some() && entries().all(|entry| entry.model == ExecutionModel::GLCompute);
    rule!(s, holds, "%{function} must be an entry point, and only of the model GLCompute");
    let holds = entries().any(|entry| string_bytes(entry.name_words).eq(string_bytes(name)));
    rule!(s, holds, "'Name' must be the name that an OpEntryPoint gives %{function}");
    Ok(())
}
