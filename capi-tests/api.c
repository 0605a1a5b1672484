// The parts of the C API that fixtures do not reach: parsing, environments, and the spvHone functions.

#include <stdlib.h>

#include "check.h"

static spv_context context;

static spv_binary assemble(const char* text) {
  spv_binary binary = NULL;
  if (spvTextToBinary(context, text, strlen(text), &binary, NULL) != SPV_SUCCESS) exit(1);
  return binary;
}

typedef struct {
  spv_endianness_t endian;
  uint32_t bound;
  int count, stop_at;
  // The last instruction, and its last operand.
  spv_parsed_instruction_t instruction;
  spv_parsed_operand_t operand;
  uint32_t operand_word;
} Seen;

static spv_result_t on_header(void* data, spv_endianness_t endian, uint32_t magic, uint32_t version,
                              uint32_t generator, uint32_t bound, uint32_t reserved) {
  Seen* seen = data;
  EXPECT(magic == 0x07230203 && version == 0x10300 && generator != 0 && reserved == 0);
  seen->endian = endian;
  seen->bound = bound;
  return SPV_SUCCESS;
}

static spv_result_t on_instruction(void* data, const spv_parsed_instruction_t* instruction) {
  Seen* seen = data;
  seen->instruction = *instruction;
  if (instruction->num_operands) {
    seen->operand = instruction->operands[instruction->num_operands - 1];
    seen->operand_word = instruction->words[seen->operand.offset];
  }
  return ++seen->count == seen->stop_at ? SPV_REQUESTED_TERMINATION : SPV_SUCCESS;
}

static Seen parse(spv_binary binary, size_t cut, int stop_at, spv_result_t expected) {
  Seen seen = {.stop_at = stop_at};
  const size_t count = binary->wordCount - cut;
  EXPECT(spvBinaryParse(context, &seen, binary->code, count, on_header, on_instruction, NULL) == expected);
  return seen;
}

static void parsing(void) {
  spv_binary binary = assemble(
      "%glsl = OpExtInstImport \"GLSL.std.450\"\n"
      "%long = OpTypeInt 64 1\n"
      "%five = OpConstant %long 5\n"
      "%abs = OpExtInst %long %glsl SAbs %five\n"
      "%load = OpLoad %long %abs Volatile\n");

  Seen seen = parse(binary, 0, 1, SPV_REQUESTED_TERMINATION);
  EXPECT(seen.count == 1 && seen.bound == 6 && seen.instruction.result_id == 1);
  EXPECT(seen.operand.type == SPV_OPERAND_TYPE_LITERAL_STRING);
  EXPECT(seen.operand.offset == 2 && seen.operand.num_words == 4);

  seen = parse(binary, 0, 3, SPV_REQUESTED_TERMINATION);
  EXPECT(seen.instruction.type_id == 2 && seen.instruction.num_operands == 3 && seen.instruction.num_words == 5);
  EXPECT(seen.operand.type == SPV_OPERAND_TYPE_TYPED_LITERAL_NUMBER && seen.operand.num_words == 2);
  EXPECT(seen.operand.number_kind == SPV_NUMBER_SIGNED_INT && seen.operand.number_bit_width == 64);

  seen = parse(binary, 1, 0, SPV_ERROR_INVALID_BINARY);
  EXPECT(seen.count == 4 && seen.instruction.ext_inst_type == SPV_EXT_INST_TYPE_GLSL_STD_450);
  EXPECT(strcmp(spvOpcodeString(seen.instruction.opcode), "ExtInst") == 0);

  for (size_t n = 0; n < binary->wordCount; ++n) {
    const uint32_t w = binary->code[n];
    binary->code[n] = w << 24 | (w & 0xFF00) << 8 | (w >> 8 & 0xFF00) | w >> 24;
  }
  const Seen swapped = parse(binary, 0, 0, SPV_SUCCESS);
  EXPECT(swapped.count == 5 && swapped.endian != seen.endian && swapped.operand_word == 1);
  EXPECT(swapped.operand.type == SPV_OPERAND_TYPE_MEMORY_ACCESS && spvOperandIsConcreteMask(swapped.operand.type));
  EXPECT(spvOperandIsConcrete(SPV_OPERAND_TYPE_ID) && !spvOperandIsConcrete(SPV_OPERAND_TYPE_OPTIONAL_ID));
  spvBinaryDestroy(binary);
}

static void environments(void) {
  spv_target_env env = SPV_ENV_MAX;
  EXPECT(spvParseTargetEnv("vulkan1.1spv1.4", &env) && env == SPV_ENV_VULKAN_1_1_SPIRV_1_4);
  EXPECT(!spvParseTargetEnv("metal", &env) && env == SPV_ENV_UNIVERSAL_1_0);
  EXPECT(spvParseVulkanEnv(1 << 22, 0x10400, &env) && env == SPV_ENV_VULKAN_1_1_SPIRV_1_4);
  EXPECT(spvParseVulkanEnv(1 << 22 | 3 << 12, 0x10000, &env) && env == SPV_ENV_VULKAN_1_3);
  EXPECT(!spvParseVulkanEnv(1 << 22, 0x10700, &env) && env == SPV_ENV_VULKAN_1_3);
  EXPECT(strcmp(spvTargetEnvDescription(SPV_ENV_VULKAN_1_2), "SPIR-V 1.5 (under Vulkan 1.2 semantics)") == 0);
  EXPECT(strstr(spvSoftwareVersionDetailsString(), "spirv-hone"));
}

static void unaligned_words(void) {
  spv_binary binary = assemble(kShader);
  char* bytes = malloc(binary->wordCount * 4 + 1);
  memcpy(bytes + 1, binary->code, binary->wordCount * 4);
  EXPECT(spvValidateBinary(context, (const uint32_t*)(void*)(bytes + 1), binary->wordCount, NULL) == SPV_SUCCESS);
  free(bytes);
  spvBinaryDestroy(binary);
}

// Adds the faulty instruction's number as two more digits.
static void on_error(void* data, spv_result_t code, const spv_position_t* at, const char* message) {
  size_t* places = data;
  EXPECT(code == SPV_ERROR_INVALID_DATA && *message);
  *places = *places * 100 + at->index;
}

static void all_errors(void) {
  char text[sizeof kShader];
  memcpy(text, kShader, sizeof text);
  strstr(text, "OpIMul")[2] = 'F';
  strstr(text, "OpIAdd %int %seven")[2] = 'F';
  spv_binary binary = assemble(text);
  spv_diagnostic first = NULL;
  size_t places = 0;
  EXPECT(spvHoneValidateAll(context, NULL, binary->code, binary->wordCount, &places, on_error, &first) ==
         SPV_ERROR_INVALID_DATA);
  EXPECT(places == 1517 && first && first->position.index == 15);
  spvDiagnosticDestroy(first);
  spvBinaryDestroy(binary);
}

static void count_message(void* data, spv_message_level_t level, const char* source, const spv_position_t* at,
                          const char* message) {
  *(int*)data += level == SPV_MSG_ERROR && source && at && *message;
}

static void count_release(void* data) { *(int*)data += 100; }

static void consumers(void) {
  int count = 0;
  spv_diagnostic diagnostic = NULL;
  spvHoneContextSetConsumer(context, (spv_hone_consumer_t){&count, count_message, count_release});
  EXPECT(spvValidateBinary(context, NULL, 0, NULL) < 0 && count == 1);
  EXPECT(spvValidateBinary(context, NULL, 0, &diagnostic) < 0 && count == 1 && diagnostic);
  spvHoneContextSetConsumer(context, (spv_hone_consumer_t){NULL, NULL, NULL});
  EXPECT(spvValidateBinary(context, NULL, 0, NULL) < 0 && count == 101);
  spvDiagnosticDestroy(diagnostic);
}

static void specialization(void) {
  char text[sizeof kShader + 64];
  const char* types = strstr(kShader, "%void = ");
  sprintf(text, "%.*sOpDecorate %%seven SpecId 5\n%s", (int)(types - kShader), kShader, types);
  memcpy(strstr(text, "OpStore %out %sum") + 13, "%seven\nOpReturn\nOpFunctionEnd\n", 31);
  spv_binary binary = assemble(text), result = NULL;
  spv_hone_specializer_t* specializer = NULL;
  EXPECT(spvHoneSpecializerCreate(context, NULL, binary->code, binary->wordCount, &specializer, NULL) == SPV_SUCCESS);

  const int32_t value = 1234;
  spv_hone_map_entry_t entry = {5, 0, sizeof value};
  const spv_hone_specialization_info_t info = {1, &entry, sizeof value, &value};
  spv_text listing = NULL;
  EXPECT(spvHoneSpecialize(context, specializer, &info, &result, NULL) == SPV_SUCCESS);
  EXPECT(spvBinaryToText(context, result->code, result->wordCount, 0, &listing, NULL) == SPV_SUCCESS);
  EXPECT(strstr(listing->str, " 1234\n") && !strstr(listing->str, "Spec"));

  spv_diagnostic diagnostic = NULL;
  entry.size = 2;
  EXPECT(spvHoneSpecialize(context, specializer, &info, &result, &diagnostic) == SPV_ERROR_INVALID_VALUE);
  EXPECT(strstr(diagnostic->error, "constant 5"));
  EXPECT(spvHoneSpecialize(context, NULL, &info, &result, NULL) == SPV_ERROR_INVALID_POINTER);
  spvDiagnosticDestroy(diagnostic);
  spvTextDestroy(listing);
  spvBinaryDestroy(result);
  spvBinaryDestroy(binary);
  spvHoneSpecializerDestroy(specializer);
}

static void validated_specialization(void) {
  spv_binary result = NULL, binary = assemble(
      "OpCapability Shader OpMemoryModel Logical GLSL450 OpEntryPoint GLCompute %main \"main\"\n"
      "OpDecorate %width SpecId 0 OpDecorate %size BuiltIn WorkgroupSize\n"
      "%void = OpTypeVoid %fn = OpTypeFunction %void %uint = OpTypeInt 32 0 %uvec3 = OpTypeVector %uint 3\n"
      "%width = OpSpecConstant %uint 0 %size = OpSpecConstantComposite %uvec3 %width %width %width\n"
      "%main = OpFunction %void None %fn %entry = OpLabel OpReturn OpFunctionEnd");
  spv_hone_specializer_t* specializer = NULL;
  EXPECT(spvHoneSpecializerCreate(context, NULL, binary->code, binary->wordCount, &specializer, NULL) == SPV_SUCCESS);
  EXPECT(spvHoneSpecialize(context, specializer, NULL, &result, NULL) == SPV_SUCCESS);
  spvBinaryDestroy(result);
  spvHoneSpecializerSetValidateResults(specializer, true);
  EXPECT(spvHoneSpecialize(context, specializer, NULL, &result, NULL) == SPV_ERROR_INVALID_DATA);
  spvBinaryDestroy(binary);
  spvHoneSpecializerDestroy(specializer);
}

static void pipelines(void) {
  spv_binary vertex = NULL, fragment = NULL, results[2];
  spv_hone_specializer_t* prepared = NULL;
  EXPECT(spvTextToBinary(context, kShader, strlen(kShader), &vertex, NULL) == SPV_SUCCESS);
  EXPECT(spvTextToBinary(context, kNextStage, strlen(kNextStage), &fragment, NULL) == SPV_SUCCESS);
  EXPECT(spvHoneSpecializerCreate(context, NULL, vertex->code, vertex->wordCount, &prepared, NULL) == SPV_SUCCESS);

  spv_hone_stage_t stages[2] = {{fragment->code, fragment->wordCount, NULL, NULL}, {NULL, 0, prepared, NULL}};
  spv_text listing = NULL;
  EXPECT(spvHoneOptimizePipeline(context, NULL, stages, 2, 0, results, NULL) == SPV_SUCCESS);
  EXPECT(spvBinaryToText(context, results[0]->code, results[0]->wordCount, 0, &listing, NULL) == SPV_SUCCESS);
  EXPECT(strstr(listing->str, "Fragment") && strstr(listing->str, " 42\n") && !strstr(listing->str, "Input"));
  spvBinaryDestroy(results[0]);
  spvBinaryDestroy(results[1]);

  spv_diagnostic diagnostic = NULL;
  EXPECT(spvHoneOptimizePipeline(context, NULL, stages, 2, 2, results, NULL) == SPV_ERROR_INVALID_VALUE);
  EXPECT(!results[0] && !results[1]);
  EXPECT(spvHoneOptimizePipeline(context, NULL, stages, 2, 0, NULL, NULL) == SPV_ERROR_INVALID_POINTER);
  EXPECT(spvHoneOptimizePipeline(context, NULL, NULL, 2, 0, results, NULL) == SPV_ERROR_INVALID_POINTER);
  stages[1].words = vertex->code;
  EXPECT(spvHoneOptimizePipeline(context, NULL, stages, 2, 0, results, &diagnostic) == SPV_ERROR_INVALID_VALUE);
  EXPECT(strstr(diagnostic->error, "stages[1]: "));
  spvDiagnosticDestroy(diagnostic);
  spvTextDestroy(listing);
  spvHoneSpecializerDestroy(prepared);
  spvBinaryDestroy(fragment);
  spvBinaryDestroy(vertex);
}

int main(void) {
  context = spvContextCreate(SPV_ENV_VULKAN_1_1);
  parsing();
  environments();
  unaligned_words();
  all_errors();
  consumers();
  specialization();
  validated_specialization();
  pipelines();
  spvContextDestroy(context);
  return finish();
}
