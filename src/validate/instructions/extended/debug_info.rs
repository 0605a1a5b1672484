//! `OpenCL.DebugInfo.100` and `NonSemantic.Shader.DebugInfo`, which share their numbers and most of their operands.

use super::super::prelude::*;
use super::{U32_CONSTANT, import, is_u32_constant, known_version, number_in, operand_is, source_lines};
use crate::grammar::ShaderDebugInfo::*;
use crate::grammar::{ShaderDebugBaseTypeAttributeEncoding, ShaderDebugCompositeType};

/// What an operand must be.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Unchecked,
    /// A literal in the OpenCL set, and a constant in the non-semantic one.
    Number,
    /// A 32-bit unsigned constant that may be specialized.
    Parameter,
    Text,
    Constant,
    /// A constant, or `DebugInfoNone` where it is unknown.
    ConstantOrNone,
    /// The debug instruction with this number.
    Is(u32),
    /// A `DebugSource` that a line and a column follow.
    Place,
    Scope,
    /// A debug type, or `DebugInfoNone` where it is unknown.
    Type,
    TypeOrParameter,
    ReturnType,
    Length,
    Member,
    Inherited,
    Templated,
    TemplateParameter,
    Function,
    FunctionOrNone,
    Local,
    Global,
    Index,
}

/// The roles of an instruction's leading operands, and those that repeat over the rest.
#[rustfmt::skip]
fn roles(number: u32, in_opencl: bool) -> (&'static [Role], &'static [Role]) {
    use Role::*;
    const N: Role = Number;
    match number {
        DebugCompilationUnit => (&[N, N, Is(DebugSource), N], &[]),
        DebugSource => (&[Text, Text], &[]),
        DebugSourceContinued | DebugStoragePath => (&[Text], &[]),
        DebugBuildIdentifier => (&[Text, N], &[]),
        DebugEntryPoint => (&[Is(DebugFunction), Is(DebugCompilationUnit), Text, Text], &[]),

        DebugTypeBasic => (&[Text, Constant, N, N, N], &[]),
        DebugTypePointer => (&[Type, N, N], &[]),
        DebugTypeQualifier => (&[Type, N], &[]),
        DebugTypeArray => (&[Type], &[Length]),
        DebugTypeVector => (&[Is(DebugTypeBasic), N], &[]),
        DebugTypeMatrix => (&[Is(DebugTypeVector), N], &[]),
        DebugTypeVectorIdEXT => (&[Is(DebugTypeBasic), Parameter], &[]),
        DebugTypeCooperativeMatrixKHR => (&[Is(DebugTypeBasic), Parameter, Parameter, Parameter, Parameter], &[]),
        DebugTypedef => (&[Text, Is(DebugTypeBasic), Place, N, N, Scope], &[]),
        DebugTypeFunction => (&[N, ReturnType], &[TypeOrParameter]),
        DebugTypeEnum => (&[Text, Type, Place, N, N, Scope, Constant, N], &[Constant, Text]),
        DebugTypeComposite => (&[Text, Unchecked, Place, N, N, Scope, Text, ConstantOrNone, N], &[Member]),
        DebugTypeMember if in_opencl =>
            (&[Text, TypeOrParameter, Place, N, N, Is(DebugTypeComposite), Constant, Constant, N, Constant], &[]),
        DebugTypeMember => (&[Text, TypeOrParameter, Place, N, N, Constant, Constant, N, Constant], &[]),
        DebugTypeInheritance if in_opencl => (&[Inherited, Inherited, Constant, Constant], &[]),
        DebugTypeInheritance => (&[Inherited, Constant, Constant, N], &[]),
        DebugTypeTemplate => (&[Templated], &[TemplateParameter]),
        DebugTypeTemplateParameter => (&[Text, Type, ConstantOrNone, Place, N, N], &[]),

        DebugFunction if in_opencl =>
            (&[Text, Is(DebugTypeFunction), Place, N, N, Scope, Text, N, N, FunctionOrNone, Is(DebugFunctionDeclaration)], &[]),
        DebugFunction => (&[Text, Is(DebugTypeFunction), Place, N, N, Scope, Text, N, N, Is(DebugFunctionDeclaration)], &[]),
        DebugFunctionDeclaration => (&[Text, Is(DebugTypeFunction), Place, N, N, Scope, Text, N], &[]),
        DebugFunctionDefinition => (&[Is(DebugFunction), Function], &[]),
        DebugLexicalBlock => (&[Place, N, N, Scope, Text], &[]),
        DebugScope => (&[Scope, Is(DebugInlinedAt)], &[]),
        DebugInlinedAt => (&[N, Scope, Is(DebugInlinedAt)], &[]),
        DebugLine => (&[Is(DebugSource), N, N, N, N], &[]),

        DebugGlobalVariable => (&[Text, Type, Place, N, N, Scope, Text, Global, Unchecked, Is(DebugTypeMember)], &[]),
        DebugLocalVariable => (&[Text, TypeOrParameter, Place, N, N, Scope, N, N], &[]),
        DebugDeclare => (&[Is(DebugLocalVariable), Local, Is(DebugExpression)], &[Index]),
        DebugValue => (&[Is(DebugLocalVariable), Unchecked, Is(DebugExpression)], &[Index]),
        DebugOperation => (&[], &[N]),
        DebugExpression => (&[], &[Is(DebugOperation)]),
        _ => (&[], &[]),
    }
}

/// Of the non-semantic set. Later versions only add instructions and operands.
pub const VERSIONS: std::ops::RangeInclusive<u32> = 100..=u32::MAX;
/// The version of the non-semantic set that added the types of long vectors and cooperative matrices.
const COOPERATIVE_TYPES_VERSION: u32 = 101;

pub fn check(s: &Site, set: ExtSet, number: u32) -> Result<()> {
    let (v, in_opencl) = (s.v, set == ExtSet::ClDebugInfo);
    s.returns(&VOID)?;
    if matches!(number, DebugTypeVectorIdEXT | DebugTypeCooperativeMatrixKHR) {
        let holds = known_version(v, import(s), VERSIONS)? >= COOPERATIVE_TYPES_VERSION;
        rule!(s, holds, "needs version {COOPERATIVE_TYPES_VERSION} of the set, and the import is older");
    }
    let (leading, repeated) = roles(number, in_opencl);
    for (n, &role) in (0..s.args.len()).zip(leading.iter().chain(repeated.iter().cycle())) {
        let (holds, what) = judge(v, set, role, s.arg(n));
        operand_is(s, n, holds, what)?;
    }
    if let Some(source) = leading.iter().position(|&role| role == Role::Place) {
        let [line, column] = [1, 2].map(|n| number_of(v, set, s.arg(source + n)));
        source_lines::check_place(s, s.arg(source), line, column)?;
    }
    match number {
        DebugLine => source_lines::check_range(s)?,
        DebugTypeVector | DebugTypeMatrix => {
            let count = number_of(v, set, s.arg(1));
            rule!(s, (1..=4).contains(&count), "{} must be from 1 to 4, but is {count}", s.operand_name(1));
        }
        DebugTypeEnum => operand_is(s, 6, v.const_u64(s.arg(6)).is_some_and(|size| size > 0), "a positive integer")?,
        DebugFunctionDefinition => {
            let function = v.function_of(s.inst).filter(|function| function.id == s.arg(1));
            let holds = function.is_some_and(|function| function.blocks.start == v.block_of(s.inst) as usize);
            rule!(s, holds, "must be in the first block of the function %{} that it names", s.arg(1));
        }
        _ => {}
    }
    Ok(())
}

/// The value of an operand whose role is [`Role::Number`].
fn number_of(v: &Validator, set: ExtSet, word: u32) -> u32 {
    if set == ExtSet::ClDebugInfo { word } else { v.const_u32(word).unwrap_or(0) }
}

/// Operand `n` of the extended instruction that defines `id`, or 0.
fn operand_of(v: &Validator, id: Id, n: usize) -> u32 {
    v.def_args(id).get(n + 2).copied().unwrap_or(0)
}

/// Whether `id` fits `role`, and what does.
#[inline]
fn judge(v: &Validator, set: ExtSet, role: Role, id: Id) -> (bool, &'static str) {
    if role == Role::Number {
        return (set == ExtSet::ClDebugInfo || is_u32_constant(v, id), U32_CONSTANT);
    }
    let (op, number) = (v.op_of(id), number_in(v, set, id).unwrap_or(NONE));
    let is_none = number == DebugInfoNone;
    let is_type = is_none
        || matches!(number, DebugTypeBasic..=DebugTypeTemplate | DebugTypeMatrix..=DebugTypeCooperativeMatrixKHR);
    let is_parameter = matches!(number, DebugTypeTemplateParameter | DebugTypeTemplateTemplateParameter);
    let is_variable = op.is_variable();
    match role {
        Role::Unchecked | Role::Number => (true, ""),
        Role::Parameter => (op.is_constant() && U32.contains(v.type_of(id)), "a 32-bit unsigned integer constant"),
        Role::Text => (op == Op::String, "an OpString"),
        Role::Constant => (op == Op::Constant, "an OpConstant"),
        Role::ConstantOrNone => (op == Op::Constant || is_none, "an OpConstant or DebugInfoNone"),
        Role::Is(wanted) if number == wanted => (true, ""),
        Role::Is(wanted) => (false, set.instruction(wanted).map_or("", |wanted| wanted.name)),
        Role::Place => (number == DebugSource, "DebugSource"),
        Role::Scope => (
            matches!(number, DebugCompilationUnit | DebugFunction | DebugLexicalBlock | DebugTypeComposite),
            "a compilation unit, function, lexical block or composite type",
        ),
        Role::Type => (is_type, "a debug type"),
        Role::TypeOrParameter => (is_type || is_parameter, "a debug type or a template parameter"),
        Role::ReturnType => (is_type || is_parameter || op == Op::TypeVoid, "a debug type or void"),
        Role::Length => (is_length(v, set, id, number), "an integer constant, or a debug variable of unsigned type"),
        Role::Member => (
            matches!(number, DebugTypeMember | DebugFunction | DebugTypeInheritance),
            "DebugTypeMember, DebugFunction or DebugTypeInheritance",
        ),
        Role::Inherited => (
            number == DebugTypeComposite && number_of(v, set, operand_of(v, id, 1)) < ShaderDebugCompositeType::Union,
            "the DebugTypeComposite of a class or a structure",
        ),
        Role::Templated => (matches!(number, DebugTypeComposite | DebugFunction), "a composite type or a function"),
        Role::TemplateParameter => (is_parameter, "a template parameter"),
        Role::Function => (op == Op::Function, "an OpFunction"),
        Role::FunctionOrNone => (op == Op::Function || is_none, "an OpFunction or DebugInfoNone"),
        Role::Local => (is_variable || op == Op::FunctionParameter, "a variable or a parameter"),
        Role::Global => (is_variable || op.is_constant() || is_none, "a variable, a constant or DebugInfoNone"),
        Role::Index => (
            v.type_of(id).is_int() || is_integer_variable(v, set, id, number, Serves::AnyNumber),
            "an integer, or a debug variable of one",
        ),
    }
}

fn is_length(v: &Validator, set: ExtSet, id: Id, number: u32) -> bool {
    let is_constant = match set {
        ExtSet::ClDebugInfo => v.op_of(id) == Op::Constant && v.const_u64(id) != Some(0),
        _ => v.op_of(id).is_constant(),
    };
    (is_constant && INT.bits(32 | 64).contains(v.type_of(id)))
        || is_integer_variable(v, set, id, number, Serves::Length)
}

/// What a described variable gives the value of.
#[derive(Clone, Copy, PartialEq)]
enum Serves {
    AnyNumber,
    Length,
}

/// Whether `id` describes a variable of a basic integer type: of an unsigned one of 32 or 64 bits, for a length.
fn is_integer_variable(v: &Validator, set: ExtSet, id: Id, number: u32, serves: Serves) -> bool {
    use ShaderDebugBaseTypeAttributeEncoding::{Signed, Unsigned};
    let ty = operand_of(v, id, 1);
    let (size, encoding) = (v.const_u64(operand_of(v, ty, 1)), number_of(v, set, operand_of(v, ty, 2)));
    matches!(number, DebugLocalVariable | DebugGlobalVariable)
        && number_in(v, set, ty) == Some(DebugTypeBasic)
        && if serves == Serves::Length {
            encoding == Unsigned && matches!(size, Some(32 | 64))
        } else {
            matches!(encoding, Signed | Unsigned)
        }
}
