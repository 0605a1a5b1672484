// spirv-hone's C API, with the names, values and layouts of SPIRV-Tools' header of the same name.
// @generated from src/ffi by tests/headers.rs.

#ifndef INCLUDE_SPIRV_TOOLS_LIBSPIRV_H_
#define INCLUDE_SPIRV_TOOLS_LIBSPIRV_H_

#include <stddef.h>
#include <stdint.h>
#ifndef __cplusplus
#include <stdbool.h>
#endif

#if defined(SPIRV_TOOLS_SHAREDLIB) && defined(_WIN32) && defined(SPIRV_TOOLS_IMPLEMENTATION)
#define SPIRV_TOOLS_EXPORT __declspec(dllexport)
#define SPIRV_TOOLS_LOCAL
#elif defined(SPIRV_TOOLS_SHAREDLIB) && defined(_WIN32)
#define SPIRV_TOOLS_EXPORT __declspec(dllimport)
#define SPIRV_TOOLS_LOCAL
#elif defined(SPIRV_TOOLS_SHAREDLIB) && defined(SPIRV_TOOLS_IMPLEMENTATION)
#define SPIRV_TOOLS_EXPORT __attribute__((visibility("default")))
#define SPIRV_TOOLS_LOCAL __attribute__((visibility("hidden")))
#else
#define SPIRV_TOOLS_EXPORT
#define SPIRV_TOOLS_LOCAL
#endif

#define SPV_BIT(shift) (1 << (shift))
#define SPV_FORCE_16_BIT_ENUM(name) SPV_FORCE_16BIT_##name = 0x7fff
#define SPV_FORCE_32_BIT_ENUM(name) SPV_FORCE_32BIT_##name = 0x7fffffff

// The largest id bound that every implementation must accept.
static const uint32_t kDefaultMaxIdBound = 0x3FFFFF;

// The environment that a module is meant for: a SPIR-V version, and the client API whose rules apply.
typedef enum spv_target_env {
  SPV_ENV_UNIVERSAL_1_0,
  SPV_ENV_VULKAN_1_0,
  SPV_ENV_UNIVERSAL_1_1,
  SPV_ENV_OPENCL_2_1,
  SPV_ENV_OPENCL_2_2,
  SPV_ENV_OPENGL_4_0,
  SPV_ENV_OPENGL_4_1,
  SPV_ENV_OPENGL_4_2,
  SPV_ENV_OPENGL_4_3,
  SPV_ENV_OPENGL_4_5,
  SPV_ENV_UNIVERSAL_1_2,
  SPV_ENV_OPENCL_1_2,
  SPV_ENV_OPENCL_EMBEDDED_1_2,
  SPV_ENV_OPENCL_2_0,
  SPV_ENV_OPENCL_EMBEDDED_2_0,
  SPV_ENV_OPENCL_EMBEDDED_2_1,
  SPV_ENV_OPENCL_EMBEDDED_2_2,
  SPV_ENV_UNIVERSAL_1_3,
  SPV_ENV_VULKAN_1_1,
  // Withdrawn. No function accepts it.
  SPV_ENV_WEBGPU_0,
  SPV_ENV_UNIVERSAL_1_4,
  SPV_ENV_VULKAN_1_1_SPIRV_1_4,
  SPV_ENV_UNIVERSAL_1_5,
  SPV_ENV_VULKAN_1_2,
  SPV_ENV_UNIVERSAL_1_6,
  SPV_ENV_VULKAN_1_3,
  SPV_ENV_VULKAN_1_4,
  // One more than the last environment.
  SPV_ENV_MAX,
} spv_target_env;

// The outcome of a call. Errors are negative.
typedef enum spv_result_t {
  SPV_SUCCESS = 0,
  SPV_UNSUPPORTED = 1,
  SPV_END_OF_STREAM = 2,
  SPV_WARNING = 3,
  SPV_FAILED_MATCH = 4,
  SPV_REQUESTED_TERMINATION = 5,
  SPV_ERROR_INTERNAL = -1,
  SPV_ERROR_OUT_OF_MEMORY = -2,
  SPV_ERROR_INVALID_POINTER = -3,
  SPV_ERROR_INVALID_BINARY = -4,
  SPV_ERROR_INVALID_TEXT = -5,
  SPV_ERROR_INVALID_TABLE = -6,
  SPV_ERROR_INVALID_VALUE = -7,
  SPV_ERROR_INVALID_DIAGNOSTIC = -8,
  SPV_ERROR_INVALID_LOOKUP = -9,
  SPV_ERROR_INVALID_ID = -10,
  SPV_ERROR_INVALID_CFG = -11,
  SPV_ERROR_INVALID_LAYOUT = -12,
  SPV_ERROR_INVALID_CAPABILITY = -13,
  SPV_ERROR_INVALID_DATA = -14,
  SPV_ERROR_MISSING_EXTENSION = -15,
  SPV_ERROR_WRONG_VERSION = -16,
  SPV_ERROR_FNVAR = -17,
  SPV_FORCE_32BIT_spv_result_t = 2147483647,
} spv_result_t;

// What an operand is. A parsed operand never has an `OPTIONAL` or a `VARIABLE` type.
typedef enum spv_operand_type_t {
  SPV_OPERAND_TYPE_NONE,
  SPV_OPERAND_TYPE_ID,
  SPV_OPERAND_TYPE_TYPE_ID,
  SPV_OPERAND_TYPE_RESULT_ID,
  SPV_OPERAND_TYPE_MEMORY_SEMANTICS_ID,
  SPV_OPERAND_TYPE_SCOPE_ID,
  SPV_OPERAND_TYPE_LITERAL_INTEGER,
  SPV_OPERAND_TYPE_EXTENSION_INSTRUCTION_NUMBER,
  SPV_OPERAND_TYPE_SPEC_CONSTANT_OP_NUMBER,
  SPV_OPERAND_TYPE_TYPED_LITERAL_NUMBER,
  SPV_OPERAND_TYPE_LITERAL_FLOAT,
  SPV_OPERAND_TYPE_LITERAL_STRING,
  SPV_OPERAND_TYPE_SOURCE_LANGUAGE,
  SPV_OPERAND_TYPE_EXECUTION_MODEL,
  SPV_OPERAND_TYPE_ADDRESSING_MODEL,
  SPV_OPERAND_TYPE_MEMORY_MODEL,
  SPV_OPERAND_TYPE_EXECUTION_MODE,
  SPV_OPERAND_TYPE_STORAGE_CLASS,
  SPV_OPERAND_TYPE_DIMENSIONALITY,
  SPV_OPERAND_TYPE_SAMPLER_ADDRESSING_MODE,
  SPV_OPERAND_TYPE_SAMPLER_FILTER_MODE,
  SPV_OPERAND_TYPE_SAMPLER_IMAGE_FORMAT,
  SPV_OPERAND_TYPE_IMAGE_CHANNEL_ORDER,
  SPV_OPERAND_TYPE_IMAGE_CHANNEL_DATA_TYPE,
  SPV_OPERAND_TYPE_FP_ROUNDING_MODE,
  SPV_OPERAND_TYPE_LINKAGE_TYPE,
  SPV_OPERAND_TYPE_ACCESS_QUALIFIER,
  SPV_OPERAND_TYPE_FUNCTION_PARAMETER_ATTRIBUTE,
  SPV_OPERAND_TYPE_DECORATION,
  SPV_OPERAND_TYPE_BUILT_IN,
  SPV_OPERAND_TYPE_GROUP_OPERATION,
  SPV_OPERAND_TYPE_KERNEL_ENQ_FLAGS,
  SPV_OPERAND_TYPE_KERNEL_PROFILING_INFO,
  SPV_OPERAND_TYPE_CAPABILITY,
  SPV_OPERAND_TYPE_FPENCODING,
  SPV_OPERAND_TYPE_IMAGE,
  SPV_OPERAND_TYPE_FP_FAST_MATH_MODE,
  SPV_OPERAND_TYPE_SELECTION_CONTROL,
  SPV_OPERAND_TYPE_LOOP_CONTROL,
  SPV_OPERAND_TYPE_FUNCTION_CONTROL,
  SPV_OPERAND_TYPE_MEMORY_ACCESS,
  SPV_OPERAND_TYPE_FRAGMENT_SHADING_RATE,
  SPV_OPERAND_TYPE_OPTIONAL_ID,
  SPV_OPERAND_TYPE_OPTIONAL_IMAGE,
  SPV_OPERAND_TYPE_OPTIONAL_MEMORY_ACCESS,
  SPV_OPERAND_TYPE_OPTIONAL_LITERAL_INTEGER,
  SPV_OPERAND_TYPE_OPTIONAL_LITERAL_NUMBER,
  SPV_OPERAND_TYPE_OPTIONAL_TYPED_LITERAL_INTEGER,
  SPV_OPERAND_TYPE_OPTIONAL_LITERAL_STRING,
  SPV_OPERAND_TYPE_OPTIONAL_ACCESS_QUALIFIER,
  SPV_OPERAND_TYPE_OPTIONAL_CIV,
  SPV_OPERAND_TYPE_OPTIONAL_FPENCODING,
  SPV_OPERAND_TYPE_VARIABLE_ID,
  SPV_OPERAND_TYPE_VARIABLE_LITERAL_INTEGER,
  SPV_OPERAND_TYPE_VARIABLE_LITERAL_INTEGER_ID,
  SPV_OPERAND_TYPE_VARIABLE_ID_LITERAL_INTEGER,
  SPV_OPERAND_TYPE_DEBUG_INFO_FLAGS,
  SPV_OPERAND_TYPE_DEBUG_BASE_TYPE_ATTRIBUTE_ENCODING,
  SPV_OPERAND_TYPE_DEBUG_COMPOSITE_TYPE,
  SPV_OPERAND_TYPE_DEBUG_TYPE_QUALIFIER,
  SPV_OPERAND_TYPE_DEBUG_OPERATION,
  SPV_OPERAND_TYPE_CLDEBUG100_DEBUG_INFO_FLAGS,
  SPV_OPERAND_TYPE_CLDEBUG100_DEBUG_BASE_TYPE_ATTRIBUTE_ENCODING,
  SPV_OPERAND_TYPE_CLDEBUG100_DEBUG_COMPOSITE_TYPE,
  SPV_OPERAND_TYPE_CLDEBUG100_DEBUG_TYPE_QUALIFIER,
  SPV_OPERAND_TYPE_CLDEBUG100_DEBUG_OPERATION,
  SPV_OPERAND_TYPE_CLDEBUG100_DEBUG_IMPORTED_ENTITY,
  SPV_OPERAND_TYPE_FPDENORM_MODE,
  SPV_OPERAND_TYPE_FPOPERATION_MODE,
  SPV_OPERAND_TYPE_QUANTIZATION_MODES,
  SPV_OPERAND_TYPE_OVERFLOW_MODES,
  SPV_OPERAND_TYPE_RAY_FLAGS,
  SPV_OPERAND_TYPE_RAY_QUERY_INTERSECTION,
  SPV_OPERAND_TYPE_RAY_QUERY_COMMITTED_INTERSECTION_TYPE,
  SPV_OPERAND_TYPE_RAY_QUERY_CANDIDATE_INTERSECTION_TYPE,
  SPV_OPERAND_TYPE_PACKED_VECTOR_FORMAT,
  SPV_OPERAND_TYPE_OPTIONAL_PACKED_VECTOR_FORMAT,
  SPV_OPERAND_TYPE_COOPERATIVE_MATRIX_OPERANDS,
  SPV_OPERAND_TYPE_OPTIONAL_COOPERATIVE_MATRIX_OPERANDS,
  SPV_OPERAND_TYPE_COOPERATIVE_MATRIX_LAYOUT,
  SPV_OPERAND_TYPE_COOPERATIVE_MATRIX_USE,
  SPV_OPERAND_TYPE_INITIALIZATION_MODE_QUALIFIER,
  SPV_OPERAND_TYPE_HOST_ACCESS_QUALIFIER,
  SPV_OPERAND_TYPE_LOAD_CACHE_CONTROL,
  SPV_OPERAND_TYPE_STORE_CACHE_CONTROL,
  SPV_OPERAND_TYPE_NAMED_MAXIMUM_NUMBER_OF_REGISTERS,
  SPV_OPERAND_TYPE_RAW_ACCESS_CHAIN_OPERANDS,
  SPV_OPERAND_TYPE_OPTIONAL_RAW_ACCESS_CHAIN_OPERANDS,
  SPV_OPERAND_TYPE_TENSOR_CLAMP_MODE,
  SPV_OPERAND_TYPE_COOPERATIVE_MATRIX_REDUCE,
  SPV_OPERAND_TYPE_TENSOR_ADDRESSING_OPERANDS,
  SPV_OPERAND_TYPE_MATRIX_MULTIPLY_ACCUMULATE_OPERANDS,
  SPV_OPERAND_TYPE_OPTIONAL_MATRIX_MULTIPLY_ACCUMULATE_OPERANDS,
  SPV_OPERAND_TYPE_COOPERATIVE_VECTOR_MATRIX_LAYOUT,
  SPV_OPERAND_TYPE_COMPONENT_TYPE,
  SPV_OPERAND_TYPE_KERNEL_PROPERTY_FLAGS,
  SPV_OPERAND_TYPE_SHDEBUG100_BUILD_IDENTIFIER_FLAGS,
  SPV_OPERAND_TYPE_SHDEBUG100_DEBUG_BASE_TYPE_ATTRIBUTE_ENCODING,
  SPV_OPERAND_TYPE_SHDEBUG100_DEBUG_COMPOSITE_TYPE,
  SPV_OPERAND_TYPE_SHDEBUG100_DEBUG_IMPORTED_ENTITY,
  SPV_OPERAND_TYPE_SHDEBUG100_DEBUG_INFO_FLAGS,
  SPV_OPERAND_TYPE_SHDEBUG100_DEBUG_OPERATION,
  SPV_OPERAND_TYPE_SHDEBUG100_DEBUG_TYPE_QUALIFIER,
  SPV_OPERAND_TYPE_TENSOR_OPERANDS,
  SPV_OPERAND_TYPE_OPTIONAL_TENSOR_OPERANDS,
  SPV_OPERAND_TYPE_OPTIONAL_CAPABILITY,
  SPV_OPERAND_TYPE_VARIABLE_CAPABILITY,
  SPV_OPERAND_TYPE_GATHER_MODES,
  SPV_OPERAND_TYPE_NUM_OPERAND_TYPES,
  SPV_FORCE_32BIT_spv_operand_type_t = 2147483647,
} spv_operand_type_t;

// How serious a message is, the worst first.
typedef enum spv_message_level_t {
  SPV_MSG_FATAL,
  SPV_MSG_INTERNAL_ERROR,
  SPV_MSG_ERROR,
  SPV_MSG_WARNING,
  SPV_MSG_INFO,
  SPV_MSG_DEBUG,
} spv_message_level_t;

// The byte order that a module was stored in.
typedef enum spv_endianness_t {
  SPV_ENDIANNESS_LITTLE,
  SPV_ENDIANNESS_BIG,
  SPV_FORCE_32BIT_spv_endianness_t = 2147483647,
} spv_endianness_t;

// An extended instruction set.
typedef enum spv_ext_inst_type_t {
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
  SPV_FORCE_32BIT_spv_ext_inst_type_t = 2147483647,
} spv_ext_inst_type_t;

// How to read a literal number.
typedef enum spv_number_kind_t {
  SPV_NUMBER_NONE,
  SPV_NUMBER_UNSIGNED_INT,
  SPV_NUMBER_SIGNED_INT,
  SPV_NUMBER_FLOATING,
} spv_number_kind_t;

// The format of a floating-point literal.
typedef enum spv_fp_encoding_t {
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
} spv_fp_encoding_t;

// The specification's universal limits.
typedef enum spv_validator_limit {
  spv_validator_limit_max_struct_members,
  spv_validator_limit_max_struct_depth,
  spv_validator_limit_max_local_variables,
  spv_validator_limit_max_global_variables,
  spv_validator_limit_max_switch_branches,
  spv_validator_limit_max_function_args,
  spv_validator_limit_max_control_flow_nesting_depth,
  spv_validator_limit_max_access_chain_indexes,
  spv_validator_limit_max_id_bound,
} spv_validator_limit;

// Bits for the `options` of `spvTextToBinaryWithOptions`.
typedef enum spv_text_to_binary_options_t {
  SPV_TEXT_TO_BINARY_OPTION_NONE = (1 << 0),
  // `%12` gets id 12.
  SPV_TEXT_TO_BINARY_OPTION_PRESERVE_NUMERIC_IDS = (1 << 1),
  SPV_FORCE_32BIT_spv_text_to_binary_options_t = 2147483647,
} spv_text_to_binary_options_t;

// Bits for the `options` of `spvBinaryToText`.
typedef enum spv_binary_to_text_options_t {
  SPV_BINARY_TO_TEXT_OPTION_NONE = (1 << 0),
  // Writes to standard output, and leaves `text` alone.
  SPV_BINARY_TO_TEXT_OPTION_PRINT = (1 << 1),
  // Colours the text with terminal escapes.
  SPV_BINARY_TO_TEXT_OPTION_COLOR = (1 << 2),
  // Lines up the opcodes.
  SPV_BINARY_TO_TEXT_OPTION_INDENT = (1 << 3),
  // Ends each line with the instruction's byte offset.
  SPV_BINARY_TO_TEXT_OPTION_SHOW_BYTE_OFFSET = (1 << 4),
  // Leaves out the comment that shows the header.
  SPV_BINARY_TO_TEXT_OPTION_NO_HEADER = (1 << 5),
  // Names ids after their `OpName`, type or value.
  SPV_BINARY_TO_TEXT_OPTION_FRIENDLY_NAMES = (1 << 6),
  // Adds section headings, and shows each id's decorations beside it.
  SPV_BINARY_TO_TEXT_OPTION_COMMENT = (1 << 7),
  // Indents blocks by their nesting.
  SPV_BINARY_TO_TEXT_OPTION_NESTED_INDENT = (1 << 8),
  // Prints blocks in the order of the structured control flow.
  SPV_BINARY_TO_TEXT_OPTION_REORDER_BLOCKS = (1 << 9),
  // Prints an instruction that the grammar lacks as raw words, rather than failing.
  SPV_BINARY_TO_TEXT_OPTION_HANDLE_UNKNOWN_OPCODES = (1 << 10),
  SPV_FORCE_32BIT_spv_binary_to_text_options_t = 2147483647,
} spv_binary_to_text_options_t;

// A target environment, and optionally a message consumer. Several threads may use one at once.
typedef struct spv_context_t spv_context_t;

// Options for a fuzzer. This library has no fuzzer, and only holds them.
typedef struct spv_fuzzer_options_t spv_fuzzer_options_t;

// What holds for one run of an optimizer.
typedef struct spv_optimizer_options_t spv_optimizer_options_t;

// A list of passes, and where their messages go. It can run any number of times.
typedef struct spv_optimizer_t spv_optimizer_t;

// Options for a reducer. This library has no reducer, and only holds them.
typedef struct spv_reducer_options_t spv_reducer_options_t;

// Rules to relax and limits to change. A new one relaxes none.
typedef struct spv_validator_options_t spv_validator_options_t;

typedef struct spv_context_t *spv_context;

// Where a fault is. In text: a line, a column and a byte offset, each from 0.
// In a binary: `index` counts instructions from 1, and is 0 for the module as a whole.
typedef struct spv_position_t {
  size_t line;
  size_t column;
  size_t index;
} spv_position_t;

// Why a call failed. Free it with `spvDiagnosticDestroy`.
typedef struct spv_diagnostic_t {
  struct spv_position_t position;
  // The message, closed by a zero byte.
  char *error;
  // Whether `position` refers to assembly text.
  bool isTextSource;
} spv_diagnostic_t;

typedef struct spv_diagnostic_t *spv_diagnostic;

typedef struct spv_position_t *spv_position;

// Receives a level, a source name, a position and a message. The pointers last until it returns.
typedef void (*spv_message_consumer)(enum spv_message_level_t, const char*, const struct spv_position_t*, const char*);

// A module that the library made. Free it with `spvBinaryDestroy`.
typedef struct spv_binary_t {
  uint32_t *code;
  size_t wordCount;
} spv_binary_t;

typedef struct spv_binary_t *spv_binary;

typedef struct spv_optimizer_options_t *spv_optimizer_options;

typedef struct spv_validator_options_t *spv_validator_options;

typedef const struct spv_context_t *spv_const_context;

// Receives the header. Any result but `SPV_SUCCESS` stops the parse.
typedef enum spv_result_t (*spv_parsed_header_fn_t)(void *user_data,
                                                    enum spv_endianness_t endian,
                                                    uint32_t magic,
                                                    uint32_t version,
                                                    uint32_t generator,
                                                    uint32_t id_bound,
                                                    uint32_t reserved);

// One operand of an instruction. The result type and the result count as operands.
typedef struct spv_parsed_operand_t {
  // Its first word, counted from the instruction's.
  uint16_t offset;
  uint16_t num_words;
  enum spv_operand_type_t type;
  // `SPV_NUMBER_NONE` unless it is a literal number.
  enum spv_number_kind_t number_kind;
  // 0 unless it is a literal number.
  uint32_t number_bit_width;
  // `SPV_FP_ENCODING_UNKNOWN` unless its floating-point type names an encoding.
  enum spv_fp_encoding_t fp_encoding;
} spv_parsed_operand_t;

// One instruction. Its pointers last until the callback returns.
typedef struct spv_parsed_instruction_t {
  // In the host's byte order.
  const uint32_t *words;
  uint16_t num_words;
  uint16_t opcode;
  // `SPV_EXT_INST_TYPE_NONE` unless it is an extended instruction.
  enum spv_ext_inst_type_t ext_inst_type;
  // 0 if it has none.
  uint32_t type_id;
  // 0 if it has none.
  uint32_t result_id;
  const struct spv_parsed_operand_t *operands;
  uint16_t num_operands;
} spv_parsed_instruction_t;

// Receives an instruction. Any result but `SPV_SUCCESS` stops the parse.
typedef enum spv_result_t (*spv_parsed_instruction_fn_t)(void *user_data,
                                                         const struct spv_parsed_instruction_t *parsed_instruction);

// Text that the library made. Free it with `spvTextDestroy`.
typedef struct spv_text_t {
  // Closed by a zero byte, which `length` does not count.
  const char *str;
  size_t length;
} spv_text_t;

typedef struct spv_text_t *spv_text;

typedef struct spv_reducer_options_t *spv_reducer_options;

typedef struct spv_fuzzer_options_t *spv_fuzzer_options;

// A module that the caller owns.
typedef struct spv_const_binary_t {
  const uint32_t *code;
  size_t wordCount;
} spv_const_binary_t;

typedef struct spv_const_binary_t *spv_const_binary;

typedef const struct spv_validator_options_t *spv_const_validator_options;

// The five words that start a module, in the host's byte order.
typedef struct spv_parsed_header_t {
  uint32_t magic;
  uint32_t version;
  uint32_t generator;
  uint32_t bound;
  uint32_t reserved;
} spv_parsed_header_t;

typedef const struct spv_optimizer_options_t *spv_const_optimizer_options;

typedef const struct spv_reducer_options_t *spv_const_reducer_options;

typedef const struct spv_fuzzer_options_t *spv_const_fuzzer_options;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The release of SPIRV-Tools whose API this library has.
SPIRV_TOOLS_EXPORT const char *spvSoftwareVersionString(void);

// This library's name and its own version. Key a cache of optimized shaders on this.
SPIRV_TOOLS_EXPORT const char *spvSoftwareVersionDetailsString(void);

// Makes a context. Returns null if the environment is unknown.
SPIRV_TOOLS_EXPORT spv_context spvContextCreate(enum spv_target_env env);

// Frees a context.
SPIRV_TOOLS_EXPORT void spvContextDestroy(spv_context context);

// Makes a diagnostic from copies of `position` and `message`. Returns null if either is null.
SPIRV_TOOLS_EXPORT spv_diagnostic spvDiagnosticCreate(spv_position position, const char *message);

// Frees a diagnostic. Like every function that destroys, it accepts null.
SPIRV_TOOLS_EXPORT void spvDiagnosticDestroy(spv_diagnostic diagnostic);

// Writes a diagnostic to standard error, with lines and columns counted from 1.
SPIRV_TOOLS_EXPORT enum spv_result_t spvDiagnosticPrint(spv_diagnostic diagnostic);

// Describes an environment for a person, or gives "" for an unknown one. The string is never freed.
SPIRV_TOOLS_EXPORT const char *spvTargetEnvDescription(enum spv_target_env env);

// Finds the environment with the longest name, such as "vulkan1.1", that `s` starts with.
// With none, it stores `SPV_ENV_UNIVERSAL_1_0` and returns false.
SPIRV_TOOLS_EXPORT bool spvParseTargetEnv(const char *s, enum spv_target_env *env);

// Finds the oldest Vulkan environment that has both versions, or returns false and leaves `env` alone.
// `vulkan_ver` is packed as by `VK_MAKE_API_VERSION`, and `spirv_ver` as in a module's header.
SPIRV_TOOLS_EXPORT bool spvParseVulkanEnv(uint32_t vulkan_ver, uint32_t spirv_ver, enum spv_target_env *env);

// Whether a parsed operand can have this type.
SPIRV_TOOLS_EXPORT bool spvOperandIsConcrete(enum spv_operand_type_t type);

// Whether a parsed operand of this type is a set of bits.
SPIRV_TOOLS_EXPORT bool spvOperandIsConcreteMask(enum spv_operand_type_t type);

// Makes an optimizer with no pass. If the environment is unknown, each run fails and says so.
SPIRV_TOOLS_EXPORT struct spv_optimizer_t *spvOptimizerCreate(enum spv_target_env env);

// Frees an optimizer.
SPIRV_TOOLS_EXPORT void spvOptimizerDestroy(struct spv_optimizer_t *optimizer);

// Sets where the optimizer's errors and warnings go. With none, they are dropped.
SPIRV_TOOLS_EXPORT
void spvOptimizerSetMessageConsumer(struct spv_optimizer_t *optimizer,
                                    spv_message_consumer consumer);

// Adds `--legalize-hlsl`, the recipe that makes an HLSL front end's output valid for Vulkan.
SPIRV_TOOLS_EXPORT void spvOptimizerRegisterLegalizationPasses(struct spv_optimizer_t *optimizer);

// Adds `-O`, the recipe that aims at fast code.
SPIRV_TOOLS_EXPORT void spvOptimizerRegisterPerformancePasses(struct spv_optimizer_t *optimizer);

// Adds `-Os`, the recipe that aims at small code.
SPIRV_TOOLS_EXPORT void spvOptimizerRegisterSizePasses(struct spv_optimizer_t *optimizer);

// Adds the pass or recipe that a `spirv-opt` flag names, such as `-O`, `--ccp` or `--scalar-replacement=50`.
// For a bad flag it tells the consumer why, and returns false.
SPIRV_TOOLS_EXPORT bool spvOptimizerRegisterPassFromFlag(struct spv_optimizer_t *optimizer, const char *flag);

// Adds flags in order, and stops at the first bad one.
SPIRV_TOOLS_EXPORT
bool spvOptimizerRegisterPassesFromFlags(struct spv_optimizer_t *optimizer,
                                         const char **flags,
                                         size_t flag_count);

// As `spvOptimizerRegisterPassesFromFlags`, but these passes keep unused variables in entry points' interfaces.
SPIRV_TOOLS_EXPORT
bool spvOptimizerRegisterPassesFromFlagsWhilePreservingTheInterface(struct spv_optimizer_t *optimizer,
                                                                    const char **flags,
                                                                    size_t flag_count);

// Runs the passes, and stores a new module in `*optimized_binary`. Null `options` are the default ones.
//
// A failure's reason goes to the consumer. Its code is `SPV_ERROR_INVALID_POINTER` if the optimizer or
// `optimized_binary` is null, and `SPV_ERROR_INTERNAL` otherwise.
SPIRV_TOOLS_EXPORT
enum spv_result_t spvOptimizerRun(struct spv_optimizer_t *optimizer,
                                  const uint32_t *binary,
                                  size_t word_count,
                                  spv_binary *optimized_binary,
                                  spv_optimizer_options options);

// Makes the default optimizer options.
SPIRV_TOOLS_EXPORT spv_optimizer_options spvOptimizerOptionsCreate(void);

// Frees optimizer options.
SPIRV_TOOLS_EXPORT void spvOptimizerOptionsDestroy(spv_optimizer_options options);

// Copies the rules that the input is validated by.
SPIRV_TOOLS_EXPORT
void spvOptimizerOptionsSetValidatorOptions(spv_optimizer_options options,
                                            spv_validator_options val);

// Whether to validate the input first. On by default.
SPIRV_TOOLS_EXPORT void spvOptimizerOptionsSetRunValidator(spv_optimizer_options options, bool val);

// A pass that would take the id bound past `val` fails. The default is `kDefaultMaxIdBound`.
SPIRV_TOOLS_EXPORT void spvOptimizerOptionsSetMaxIdBound(spv_optimizer_options options, uint32_t val);

// Keeps variables that have a descriptor set or a binding, used or not.
SPIRV_TOOLS_EXPORT void spvOptimizerOptionsSetPreserveBindings(spv_optimizer_options options, bool val);

// Keeps specialization constants that have a `SpecId`, used or not.
SPIRV_TOOLS_EXPORT void spvOptimizerOptionsSetPreserveSpecConstants(spv_optimizer_options options, bool val);

// Passes a module's header and then each instruction to the callbacks, either of which may be null.
//
// If a callback stops the parse, its result is returned, with no diagnostic.
// If an instruction is malformed, those before it are passed on before the error is returned.
SPIRV_TOOLS_EXPORT
enum spv_result_t spvBinaryParse(spv_const_context context,
                                 void *user_data,
                                 const uint32_t *words,
                                 size_t num_words,
                                 spv_parsed_header_fn_t parse_header,
                                 spv_parsed_instruction_fn_t parse_instruction,
                                 spv_diagnostic *diagnostic);

// An opcode's name without its "Op", or "unknown". The string is never freed.
SPIRV_TOOLS_EXPORT const char *spvOpcodeString(uint32_t opcode);

// Frees a module.
SPIRV_TOOLS_EXPORT void spvBinaryDestroy(spv_binary binary);

// Frees a text.
SPIRV_TOOLS_EXPORT void spvTextDestroy(spv_text text);

// Assembles `length` bytes of `text` into `*binary`.
//
// Here and elsewhere `diagnostic` may be null. If not, it receives null on success and the reason on failure.
SPIRV_TOOLS_EXPORT
enum spv_result_t spvTextToBinary(spv_const_context context,
                                  const char *text,
                                  size_t length,
                                  spv_binary *binary,
                                  spv_diagnostic *diagnostic);

// As `spvTextToBinary`, with bits of `spv_text_to_binary_options_t`.
SPIRV_TOOLS_EXPORT
enum spv_result_t spvTextToBinaryWithOptions(spv_const_context context,
                                             const char *text,
                                             size_t length,
                                             uint32_t options,
                                             spv_binary *binary,
                                             spv_diagnostic *diagnostic);

// Disassembles a module into `*text`, with bits of `spv_binary_to_text_options_t`.
SPIRV_TOOLS_EXPORT
enum spv_result_t spvBinaryToText(spv_const_context context,
                                  const uint32_t *binary,
                                  size_t word_count,
                                  uint32_t options,
                                  spv_text *text,
                                  spv_diagnostic *diagnostic);

// Makes reducer options.
SPIRV_TOOLS_EXPORT spv_reducer_options spvReducerOptionsCreate(void);

// Frees reducer options.
SPIRV_TOOLS_EXPORT void spvReducerOptionsDestroy(spv_reducer_options options);

// Records the most steps to try.
SPIRV_TOOLS_EXPORT void spvReducerOptionsSetStepLimit(spv_reducer_options options, uint32_t step_limit);

// Records whether an invalid step ends the run.
SPIRV_TOOLS_EXPORT
void spvReducerOptionsSetFailOnValidationError(spv_reducer_options options,
                                               bool fail_on_validation_error);

// Records the id of the one function to reduce, or 0 for all.
SPIRV_TOOLS_EXPORT void spvReducerOptionsSetTargetFunction(spv_reducer_options options, uint32_t target_function);

// Makes fuzzer options.
SPIRV_TOOLS_EXPORT spv_fuzzer_options spvFuzzerOptionsCreate(void);

// Frees fuzzer options.
SPIRV_TOOLS_EXPORT void spvFuzzerOptionsDestroy(spv_fuzzer_options options);

// Records that each replayed step is to be validated.
SPIRV_TOOLS_EXPORT void spvFuzzerOptionsEnableReplayValidation(spv_fuzzer_options options);

// Records the seed.
SPIRV_TOOLS_EXPORT void spvFuzzerOptionsSetRandomSeed(spv_fuzzer_options options, uint32_t seed);

// Records how many steps to replay.
SPIRV_TOOLS_EXPORT void spvFuzzerOptionsSetReplayRange(spv_fuzzer_options options, int32_t replay_range);

// Records the most steps to try when shrinking.
SPIRV_TOOLS_EXPORT void spvFuzzerOptionsSetShrinkerStepLimit(spv_fuzzer_options options, uint32_t shrinker_step_limit);

// Records that each pass is to be validated.
SPIRV_TOOLS_EXPORT void spvFuzzerOptionsEnableFuzzerPassValidation(spv_fuzzer_options options);

// Records that every pass is to be used.
SPIRV_TOOLS_EXPORT void spvFuzzerOptionsEnableAllPasses(spv_fuzzer_options options);

// Checks a module against the rules of the context's environment, and reports the first that it breaks.
SPIRV_TOOLS_EXPORT
enum spv_result_t spvValidateBinary(spv_const_context context,
                                    const uint32_t *words,
                                    size_t num_words,
                                    spv_diagnostic *diagnostic);

// As `spvValidateBinary`, with the words and their count in a struct.
SPIRV_TOOLS_EXPORT
enum spv_result_t spvValidate(spv_const_context context,
                              spv_const_binary binary,
                              spv_diagnostic *diagnostic);

// As `spvValidate`, under `options`.
SPIRV_TOOLS_EXPORT
enum spv_result_t spvValidateWithOptions(spv_const_context context,
                                         spv_const_validator_options options,
                                         spv_const_binary binary,
                                         spv_diagnostic *diagnostic);

// Makes the default validator options.
SPIRV_TOOLS_EXPORT spv_validator_options spvValidatorOptionsCreate(void);

// Frees validator options.
SPIRV_TOOLS_EXPORT void spvValidatorOptionsDestroy(spv_validator_options options);

// Changes one limit. An unknown `limit_type` changes nothing.
SPIRV_TOOLS_EXPORT
void spvValidatorOptionsSetUniversalLimit(spv_validator_options options,
                                          enum spv_validator_limit limit_type,
                                          uint32_t limit);

// Lets a store put a struct into a different struct type of the same layout.
SPIRV_TOOLS_EXPORT void spvValidatorOptionsSetRelaxStoreStruct(spv_validator_options options, bool val);

// Lets logical pointers be kept in variables and returned.
SPIRV_TOOLS_EXPORT void spvValidatorOptionsSetRelaxLogicalPointer(spv_validator_options options, bool val);

// Follows `VK_KHR_relaxed_block_layout`, as Vulkan 1.1 and later always do.
SPIRV_TOOLS_EXPORT void spvValidatorOptionsSetRelaxBlockLayout(spv_validator_options options, bool val);

// Follows `VK_KHR_uniform_buffer_standard_layout`.
SPIRV_TOOLS_EXPORT void spvValidatorOptionsSetUniformBufferStandardLayout(spv_validator_options options, bool val);

// Follows `VK_EXT_scalar_block_layout`.
SPIRV_TOOLS_EXPORT void spvValidatorOptionsSetScalarBlockLayout(spv_validator_options options, bool val);

// Allows scalar layout for blocks in `Workgroup` memory.
SPIRV_TOOLS_EXPORT void spvValidatorOptionsSetWorkgroupScalarBlockLayout(spv_validator_options options, bool val);

// Checks no offset or stride in a block.
SPIRV_TOOLS_EXPORT void spvValidatorOptionsSetSkipBlockLayout(spv_validator_options options, bool val);

// Allows `LocalSizeId` where the environment does not.
SPIRV_TOOLS_EXPORT void spvValidatorOptionsSetAllowLocalSizeId(spv_validator_options options, bool val);

// Allows the `Offset` image operand on instructions other than gathers.
SPIRV_TOOLS_EXPORT void spvValidatorOptionsSetAllowOffsetTextureOperand(spv_validator_options options, bool val);

// Allows bit-field instructions on widths other than 32 under Vulkan.
SPIRV_TOOLS_EXPORT void spvValidatorOptionsSetAllowVulkan32BitBitwise(spv_validator_options options, bool val);

// Allows what legalization removes from an HLSL front end's output. It also sets the logical pointer option.
SPIRV_TOOLS_EXPORT void spvValidatorOptionsSetBeforeHlslLegalization(spv_validator_options options, bool val);

// Whether messages name ids after their `OpName`, type or value. On by default.
SPIRV_TOOLS_EXPORT void spvValidatorOptionsSetFriendlyNames(spv_validator_options options, bool val);

// Gives the device's size and alignment in bytes for buffer descriptors in a heap. Two zeros mean unknown.
SPIRV_TOOLS_EXPORT
void spvValidatorOptionsSetBufferDescriptorLayout(spv_validator_options options,
                                                  uint32_t size,
                                                  uint32_t alignment);

// Gives the device's size and alignment in bytes for image descriptors in a heap. Two zeros mean unknown.
SPIRV_TOOLS_EXPORT
void spvValidatorOptionsSetImageDescriptorLayout(spv_validator_options options,
                                                 uint32_t size,
                                                 uint32_t alignment);

// Gives the device's size and alignment in bytes for sampler descriptors in a heap. Two zeros mean unknown.
SPIRV_TOOLS_EXPORT
void spvValidatorOptionsSetSamplerDescriptorLayout(spv_validator_options options,
                                                   uint32_t size,
                                                   uint32_t alignment);

// Gives the device's size and alignment in bytes for tensor descriptors in a heap. Two zeros mean unknown.
SPIRV_TOOLS_EXPORT
void spvValidatorOptionsSetTensorDescriptorLayout(spv_validator_options options,
                                                  uint32_t size,
                                                  uint32_t alignment);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* INCLUDE_SPIRV_TOOLS_LIBSPIRV_H_ */
