//! The validator. It reads the index of `binary`, never the optimizer's IR.
//!
//! The order of the phases decides which error a module with several faults gets, so clients can see it.

mod control_flow;
mod declarations;
mod decorations;
mod instructions;
mod interface;
mod memory;
mod options;
mod report;
mod state;
mod strict;
mod structure;

pub use options::{DescriptorLayout, Limits, ValidatorOptions};

use crate::binary::{Definitions, Module};
use crate::grammar::{Class, ExtSet, OPS, Op, table};
use crate::{Error, Result, TargetEnv};
use state::{EntryPoint, Validator};

/// What every file of rules needs.
mod prelude {
    pub(super) use super::report::{fail, limit, require};
    pub(super) use super::state::STORAGE_16_BIT;
    pub(super) use super::state::{
        Decorated, EntryPoint, Function, Holds, Scalar, Type, TypeTable, Validator, Variable,
    };
    pub(super) use crate::Result;
    pub(super) use crate::binary::{Id, Inst};
    pub(super) use crate::grammar::{
        AddressingModel, BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, ExtSet, Kind, MemoryModel, Op,
        StorageClass, version,
    };
    pub(super) use crate::support::graph::NONE;
}

/// Checks a module against the specification's rules for `env`, and reports the first that it breaks.
pub fn validate(words: &[u32], env: TargetEnv, options: &ValidatorOptions) -> Result<()> {
    check(&read(words, env, options)?, env, options, run_all_phases)
}

/// As [`validate`], but reports every independent error. A valid module gives none.
pub fn validate_all(words: &[u32], env: TargetEnv, options: &ValidatorOptions) -> Vec<Error> {
    let module = match read(words, env, options) {
        Ok(module) => module,
        Err(error) => return vec![error],
    };
    let mut v = Validator::new(&module, env, options, state::Errors::All);
    v.collect();
    let last = run_all_phases(&v).err();
    let errors = v.reports.take_errors().into_iter().chain(last).collect();
    v.finish();
    errors
}

/// As [`validate`] without the [`strict`] rules: what the optimizer asks of its input, and so of each step's output.
pub(crate) fn validate_leniently(words: &[u32], env: TargetEnv, options: &ValidatorOptions) -> Result<()> {
    read_valid(words, env, options).map(drop)
}

/// As [`validate_leniently`], and hands on the index, so that the optimizer does not parse again.
pub(crate) fn read_valid<'a>(words: &'a [u32], env: TargetEnv, options: &ValidatorOptions) -> Result<Module<'a>> {
    let module = read(words, env, options)?;
    check(&module, env, options, run_phases).map(|()| module)
}

type Phases = fn(&Validator) -> Result<()>;

fn check(module: &Module, env: TargetEnv, options: &ValidatorOptions, phases: Phases) -> Result<()> {
    let mut v = Validator::new(module, env, options, state::Errors::First);
    v.collect();
    let outcome = phases(&v);
    v.finish();
    outcome
}

fn read<'a>(words: &'a [u32], env: TargetEnv, options: &ValidatorOptions) -> Result<Module<'a>> {
    let mut module = Module::read_header(words)?;
    structure::check_header(&module.header, env, options)?;
    module.read_instructions()?;
    Ok(module)
}

fn run_all_phases(v: &Validator) -> Result<()> {
    run_phases(v)?;
    strict::check(v)
}

fn run_phases(v: &Validator) -> Result<()> {
    let uses = structure::check(v)?;
    let mut cfg = control_flow::Flow::default();
    check_instructions(v, &uses, &mut cfg)?;
    let before = v.reports.count();
    control_flow::check_adjacency(v)?;
    let blocks_are_whole = v.reports.count() == before;
    v.report(declarations::check_entry_points(v))?;
    if blocks_are_whole {
        v.report(cfg.check_functions(v, &uses))?;
    }
    cfg.give_back(v);
    v.kept.pairs.set(uses.distant);
    interface::check_lists(v)?;
    v.report(decorations::check_module(v))?;
    v.report(interface::check_module(v))?;
    v.report_deferred()?;
    declarations::check_small_type_uses(v)?;
    v.report(instructions::check_module(v))?;
    v.report(memory::check_module(v))
}

/// The family that has all the rules on an opcode.
#[derive(Clone, Copy)]
enum Family {
    None,
    Declarations,
    ControlFlow,
    Decorations,
    Instructions,
    /// The commonest opcodes go straight to their rules.
    Load,
    Store,
    AccessChain,
    Variable,
    Pointer,
    Type,
    Constant,
    ImageType,
    Import,
    EntryPoint,
    /// Each family is asked in turn.
    Several,
}

/// Saves the commonest opcodes from being offered to every family.
static FAMILIES: [Family; OPS.len()] = table!(OPS, Family::Several, |info| match (info.op, info.class) {
    (Op::Name | Op::String | Op::Source | Op::SourceExtension | Op::Label | Op::Return | Op::FunctionEnd, _) =>
        Family::None,
    (Op::Load, _) => Family::Load,
    (Op::Store, _) => Family::Store,
    (Op::AccessChain, _) => Family::AccessChain,
    (Op::Variable, _) => Family::Variable,
    (Op::TypePointer, _) => Family::Pointer,
    (
        Op::TypeVoid
        | Op::TypeBool
        | Op::TypeMatrix
        | Op::TypeRuntimeArray
        | Op::TypeVector
        | Op::TypeStruct
        | Op::TypeArray
        | Op::TypeInt
        | Op::TypeFloat,
        _,
    ) => Family::Type,
    (Op::Constant | Op::ConstantComposite, _) => Family::Constant,
    (Op::Decorate | Op::MemberDecorate, _) => Family::Decorations,
    (Op::TypeImage | Op::TypeSampledImage, _) => Family::ImageType,
    (Op::ExtInstImport, _) => Family::Import,
    (Op::Switch, _) => Family::Several,
    (Op::EntryPoint, _) => Family::EntryPoint,
    _ if info.code >= instructions::FIRST_EXTENSION_OPCODE => Family::Several,
    (Op::Extension, _)
    | (_, Class::ModeSetting | Class::Debug | Class::TypeDeclaration | Class::ConstantCreation | Class::Function) =>
        Family::Declarations,
    (_, Class::ControlFlow) => Family::ControlFlow,
    (
        _,
        Class::Arithmetic
        | Class::Bit
        | Class::Composite
        | Class::Conversion
        | Class::Image
        | Class::RelationalAndLogical,
    )
    | (Op::ExtInst, _) => Family::Instructions,
    _ => Family::Several,
});

#[inline(never)]
fn check_instructions<'a>(v: &Validator<'a>, uses: &'a structure::Uses, cfg: &mut control_flow::Flow) -> Result<()> {
    let mut declarations = declarations::Declarations::new(uses);
    for inst in v.insts {
        let outcome = match FAMILIES[inst.op as usize] {
            Family::None => continue,
            Family::Declarations => declarations.check(v, inst),
            Family::ControlFlow => cfg.check(v, inst),
            Family::Decorations => decorations::check(v, inst),
            Family::Load => memory::load(v, inst),
            Family::Store => memory::store(v, inst),
            Family::AccessChain => memory::access_chain(v, inst),
            Family::Variable => memory::variable(v, inst),
            Family::Pointer => declarations::check_pointer(v, inst),
            Family::Type => declarations.check_type(v, inst),
            Family::Constant => declarations::check_constant(v, inst),
            Family::Instructions => instructions::check(v, inst),
            // Nearly every shader imports this set, and no rule is about that.
            Family::Import if v.module.ext_set(inst.result) == Some(ExtSet::Glsl) => continue,
            Family::Import | Family::ImageType => {
                declarations.check(v, inst).and_then(|()| instructions::check(v, inst))
            }
            Family::EntryPoint => declarations.check(v, inst).and_then(|()| interface::check(v, inst)),
            Family::Several => declarations
                .check(v, inst)
                .and_then(|()| cfg.check(v, inst))
                .and_then(|()| decorations::check(v, inst))
                .and_then(|()| memory::check(v, inst))
                .and_then(|()| instructions::check(v, inst)),
        };
        outcome.or_else(|error| v.report_instruction(inst, error))?;
    }
    Ok(())
}
