//! `spvBinaryParse`: a module's instructions and operands, one callback at a time.

use std::ffi::{CString, c_char, c_void};
use std::mem::MaybeUninit;
use std::sync::LazyLock;

use super::boundary::{c_string, enum_value, module};
use super::context::{call, spv_const_context};
use super::diagnostic::{Source, spv_diagnostic, spv_result_t};
use super::host::call_back;
use super::operand_type::{operand_type, spv_operand_type_t};
use crate::binary::{Definitions, Header, Inst, Module};
use crate::grammar::{ExtSet, FPEncoding, Kind, MAGIC, OPS, Op};
use crate::text::NumberType;

/// The byte order that a module was stored in.
#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum spv_endianness_t {
    SPV_ENDIANNESS_LITTLE,
    SPV_ENDIANNESS_BIG,
    SPV_FORCE_32BIT_spv_endianness_t = 0x7fff_ffff,
}

/// An extended instruction set.
#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum spv_ext_inst_type_t {
    SPV_EXT_INST_TYPE_NONE,
    SPV_EXT_INST_TYPE_GLSL_STD_450,
    SPV_EXT_INST_TYPE_OPENCL_STD,
    SPV_EXT_INST_TYPE_SPV_AMD_SHADER_EXPLICIT_VERTEX_PARAMETER,
    SPV_EXT_INST_TYPE_SPV_AMD_SHADER_TRINARY_MINMAX,
    SPV_EXT_INST_TYPE_SPV_AMD_GCN_SHADER,
    SPV_EXT_INST_TYPE_SPV_AMD_SHADER_BALLOT,
    SPV_EXT_INST_TYPE_DEBUGINFO,
    SPV_EXT_INST_TYPE_OPENCL_DEBUGINFO_100,
    SPV_EXT_INST_TYPE_NONSEMANTIC_CLSPVREFLECTION,
    SPV_EXT_INST_TYPE_NONSEMANTIC_GRAPH_DEBUGINFO,
    SPV_EXT_INST_TYPE_NONSEMANTIC_SHADER_DEBUGINFO_100,
    SPV_EXT_INST_TYPE_NONSEMANTIC_VKSPREFLECTION,
    SPV_EXT_INST_TYPE_TOSA_001000_1,
    SPV_EXT_INST_TYPE_ARM_MOTION_ENGINE_100,
    SPV_EXT_INST_TYPE_ARM_EXPERIMENTAL_ML_OPERATIONS,
    SPV_EXT_INST_TYPE_NONSEMANTIC_DEBUGPRINTF,
    SPV_EXT_INST_TYPE_NONSEMANTIC_UNKNOWN,
    SPV_FORCE_32BIT_spv_ext_inst_type_t = 0x7fff_ffff,
}

/// How to read a literal number.
#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum spv_number_kind_t {
    SPV_NUMBER_NONE,
    SPV_NUMBER_UNSIGNED_INT,
    SPV_NUMBER_SIGNED_INT,
    SPV_NUMBER_FLOATING,
}

/// The format of a floating-point literal.
#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum spv_fp_encoding_t {
    SPV_FP_ENCODING_UNKNOWN,
    SPV_FP_ENCODING_IEEE754_BINARY16,
    SPV_FP_ENCODING_IEEE754_BINARY32,
    SPV_FP_ENCODING_IEEE754_BINARY64,
    SPV_FP_ENCODING_BFLOAT16,
    SPV_FP_ENCODING_FLOAT8_E4M3,
    SPV_FP_ENCODING_FLOAT8_E5M2,
    SPV_FP_ENCODING_FLOAT6_E2M3,
    SPV_FP_ENCODING_FLOAT6_E3M2,
    SPV_FP_ENCODING_FLOAT4_E2M1,
    SPV_FP_ENCODING_FLOAT8_UNSIGNED_E8M0,
    SPV_FP_ENCODING_MXINT8,
}

/// One operand of an instruction. The result type and the result count as operands.
#[repr(C)]
pub struct spv_parsed_operand_t {
    /// Its first word, counted from the instruction's.
    pub offset: u16,
    pub num_words: u16,
    pub r#type: spv_operand_type_t,
    /// `SPV_NUMBER_NONE` unless it is a literal number.
    pub number_kind: spv_number_kind_t,
    /// 0 unless it is a literal number.
    pub number_bit_width: u32,
    /// `SPV_FP_ENCODING_UNKNOWN` unless its floating-point type names an encoding.
    pub fp_encoding: spv_fp_encoding_t,
}

/// One instruction. Its pointers last until the callback returns.
#[repr(C)]
pub struct spv_parsed_instruction_t {
    /// In the host's byte order.
    pub words: *const u32,
    pub num_words: u16,
    pub opcode: u16,
    /// `SPV_EXT_INST_TYPE_NONE` unless it is an extended instruction.
    pub ext_inst_type: spv_ext_inst_type_t,
    /// 0 if it has none.
    pub type_id: u32,
    /// 0 if it has none.
    pub result_id: u32,
    pub operands: *const spv_parsed_operand_t,
    pub num_operands: u16,
}

/// The five words that start a module, in the host's byte order.
#[repr(C)]
pub struct spv_parsed_header_t {
    pub magic: u32,
    pub version: u32,
    pub generator: u32,
    pub bound: u32,
    pub reserved: u32,
}

/// Receives the header. Any result but `SPV_SUCCESS` stops the parse.
pub type spv_parsed_header_fn_t = Option<
    unsafe extern "C" fn(
        user_data: *mut c_void,
        endian: spv_endianness_t,
        magic: u32,
        version: u32,
        generator: u32,
        id_bound: u32,
        reserved: u32,
    ) -> MaybeUninit<spv_result_t>,
>;

/// Receives an instruction. Any result but `SPV_SUCCESS` stops the parse.
pub type spv_parsed_instruction_fn_t = Option<
    unsafe extern "C" fn(
        user_data: *mut c_void,
        parsed_instruction: *const spv_parsed_instruction_t,
    ) -> MaybeUninit<spv_result_t>,
>;

/// Passes a module's header and then each instruction to the callbacks, either of which may be null.
///
/// If a callback stops the parse, its result is returned, with no diagnostic.
/// If an instruction is malformed, those before it are passed on before the error is returned.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvBinaryParse(
    context: spv_const_context,
    user_data: *mut c_void,
    words: *const u32,
    num_words: usize,
    parse_header: spv_parsed_header_fn_t,
    parse_instruction: spv_parsed_instruction_fn_t,
    diagnostic: *mut spv_diagnostic,
) -> MaybeUninit<spv_result_t> {
    let mut stop = None;
    let mut stops = |result| {
        stop = (unsafe { enum_value(result) } != 0).then_some(result);
        stop.is_some()
    };
    let parse = |_| {
        let words = unsafe { module(words, num_words) }?;
        let mut module = Module::read_header(&words)?;
        let Header { version, generator, bound, schema } = module.header;
        let endian = match module.swapped == cfg!(target_endian = "little") {
            true => spv_endianness_t::SPV_ENDIANNESS_BIG,
            false => spv_endianness_t::SPV_ENDIANNESS_LITTLE,
        };
        if parse_header.is_some_and(|f| {
            stops(call_back(|| unsafe { f(user_data, endian, MAGIC, version, generator, bound, schema) }))
        }) {
            return Ok(());
        }
        let outcome = module.read_instructions();
        let Some(parse_instruction) = parse_instruction else { return outcome };
        let mut operands = Vec::new();
        let stopped = module.insts.iter().any(|inst| {
            let parsed = parsed(&module, inst, &mut operands);
            stops(call_back(|| unsafe { parse_instruction(user_data, &parsed) }))
        });
        if stopped { Ok(()) } else { outcome }
    };
    let result = unsafe { call(context, diagnostic, Source::Binary, parse) };
    stop.unwrap_or(MaybeUninit::new(result))
}

/// The result points into `module` and `operands`.
fn parsed(module: &Module, inst: &Inst, operands: &mut Vec<spv_parsed_operand_t>) -> spv_parsed_instruction_t {
    let range = inst.offset()..inst.arg_range().end;
    operands.clear();
    for (offset, &kind) in module.kinds[range.clone()].iter().enumerate().skip(1) {
        if let (Kind::Continued, Some(last)) = (kind, operands.last_mut()) {
            last.num_words += 1;
            continue;
        }
        let (number_kind, number_bit_width, fp_encoding) = number(module, inst, kind);
        let r#type = operand_type(kind).unwrap_or(spv_operand_type_t::SPV_OPERAND_TYPE_LITERAL_INTEGER);
        operands.push(spv_parsed_operand_t {
            offset: offset as u16,
            num_words: 1,
            r#type,
            number_kind,
            number_bit_width,
            fp_encoding,
        });
    }
    let set = inst.op.is_ext_inst().then(|| module.ext_set(module.args(inst)[0])).flatten();
    spv_parsed_instruction_t {
        num_words: range.len() as u16,
        words: module.words[range].as_ptr(),
        opcode: inst.op.info().code,
        ext_inst_type: set.map_or(spv_ext_inst_type_t::SPV_EXT_INST_TYPE_NONE, set_type),
        type_id: inst.ty,
        result_id: inst.result,
        operands: operands.as_ptr(),
        num_operands: operands.len() as u16,
    }
}

fn number(module: &Module, inst: &Inst, kind: Kind) -> (spv_number_kind_t, u32, spv_fp_encoding_t) {
    use {spv_fp_encoding_t::*, spv_number_kind_t::*};
    let ty = match kind {
        Kind::LiteralInteger => Some(NumberType::U32),
        Kind::LiteralFloat => Some(NumberType::F32),
        Kind::LiteralContextDependentNumber => NumberType::of_literals(module, inst),
        _ => None,
    };
    match ty {
        Some(NumberType::Int { width, signed: false }) => (SPV_NUMBER_UNSIGNED_INT, width, SPV_FP_ENCODING_UNKNOWN),
        Some(NumberType::Int { width, signed: true }) => (SPV_NUMBER_SIGNED_INT, width, SPV_FP_ENCODING_UNKNOWN),
        Some(NumberType::Float { width, encoding }) => {
            (SPV_NUMBER_FLOATING, width, encoding.map_or(SPV_FP_ENCODING_UNKNOWN, fp_encoding))
        }
        None => (SPV_NUMBER_NONE, 0, SPV_FP_ENCODING_UNKNOWN),
    }
}

fn fp_encoding(encoding: u32) -> spv_fp_encoding_t {
    use spv_fp_encoding_t::*;
    match encoding {
        FPEncoding::BFloat16KHR => SPV_FP_ENCODING_BFLOAT16,
        FPEncoding::Float8E4M3EXT => SPV_FP_ENCODING_FLOAT8_E4M3,
        FPEncoding::Float8E5M2EXT => SPV_FP_ENCODING_FLOAT8_E5M2,
        FPEncoding::Float6E2M3EXT => SPV_FP_ENCODING_FLOAT6_E2M3,
        FPEncoding::Float6E3M2EXT => SPV_FP_ENCODING_FLOAT6_E3M2,
        FPEncoding::Float4E2M1EXT => SPV_FP_ENCODING_FLOAT4_E2M1,
        FPEncoding::Float8UnsignedE8M0EXT => SPV_FP_ENCODING_FLOAT8_UNSIGNED_E8M0,
        FPEncoding::MXInt8EXT => SPV_FP_ENCODING_MXINT8,
        _ => SPV_FP_ENCODING_UNKNOWN,
    }
}

fn set_type(set: ExtSet) -> spv_ext_inst_type_t {
    use spv_ext_inst_type_t::*;
    match set {
        ExtSet::Glsl => SPV_EXT_INST_TYPE_GLSL_STD_450,
        ExtSet::OpenClStd => SPV_EXT_INST_TYPE_OPENCL_STD,
        ExtSet::AmdExplicitVertexParameter => SPV_EXT_INST_TYPE_SPV_AMD_SHADER_EXPLICIT_VERTEX_PARAMETER,
        ExtSet::AmdTrinaryMinMax => SPV_EXT_INST_TYPE_SPV_AMD_SHADER_TRINARY_MINMAX,
        ExtSet::AmdGcnShader => SPV_EXT_INST_TYPE_SPV_AMD_GCN_SHADER,
        ExtSet::AmdShaderBallot => SPV_EXT_INST_TYPE_SPV_AMD_SHADER_BALLOT,
        ExtSet::DebugInfo => SPV_EXT_INST_TYPE_DEBUGINFO,
        ExtSet::ClDebugInfo => SPV_EXT_INST_TYPE_OPENCL_DEBUGINFO_100,
        ExtSet::ClspvReflection => SPV_EXT_INST_TYPE_NONSEMANTIC_CLSPVREFLECTION,
        ExtSet::GraphDebugInfo => SPV_EXT_INST_TYPE_NONSEMANTIC_GRAPH_DEBUGINFO,
        ExtSet::ShaderDebugInfo => SPV_EXT_INST_TYPE_NONSEMANTIC_SHADER_DEBUGINFO_100,
        ExtSet::VkspReflection => SPV_EXT_INST_TYPE_NONSEMANTIC_VKSPREFLECTION,
        ExtSet::Tosa => SPV_EXT_INST_TYPE_TOSA_001000_1,
        ExtSet::ArmMotionEngine => SPV_EXT_INST_TYPE_ARM_MOTION_ENGINE_100,
        ExtSet::ArmExperimentalMl => SPV_EXT_INST_TYPE_ARM_EXPERIMENTAL_ML_OPERATIONS,
        ExtSet::DebugPrintf => SPV_EXT_INST_TYPE_NONSEMANTIC_DEBUGPRINTF,
        _ if set.is_non_semantic() => SPV_EXT_INST_TYPE_NONSEMANTIC_UNKNOWN,
        _ => SPV_EXT_INST_TYPE_NONE,
    }
}

/// An opcode's name without its "Op", or "unknown". The string is never freed.
#[unsafe(no_mangle)]
pub extern "C" fn spvOpcodeString(opcode: u32) -> *const c_char {
    static NAMES: LazyLock<Vec<CString>> = LazyLock::new(|| OPS.iter().map(|info| c_string(&info.name[2..])).collect());
    Op::from_code(opcode).map_or(c"unknown".as_ptr(), |op| NAMES[op as usize].as_ptr())
}
