// Bad input gets an error code and a message that names the cause, and never a crash or a caught panic.

#include <stdlib.h>

#include "check.h"

static spv_diagnostic diagnostic;
static char heard[1024];

static void hear(spv_message_level_t level, const char* source, const spv_position_t* at, const char* message) {
  EXPECT(level == SPV_MSG_ERROR && source && at);
  snprintf(heard, sizeof heard, "%s", message);
}

// Whether the last call's diagnostic, or else its last message, has these words.
static bool says(const char* words) {
  const char* message = diagnostic ? diagnostic->error : heard;
  const bool found = *message && strstr(message, words);
  if (!found) printf("the message was: %s\n", message);
  spvDiagnosticDestroy(diagnostic);
  diagnostic = NULL;
  heard[0] = 0;
  return found;
}

static spv_optimizer_t* make_optimizer(spv_target_env env) {
  spv_optimizer_t* optimizer = spvOptimizerCreate(env);
  spvOptimizerSetMessageConsumer(optimizer, hear);
  spvOptimizerRegisterPerformancePasses(optimizer);
  return optimizer;
}

static void null_pointers(spv_context context, spv_binary good) {
  spv_binary binary = NULL;
  spv_text text = NULL;
  spv_const_binary_t view = {good->code, good->wordCount};
  EXPECT(spvTextToBinary(NULL, "", 0, &binary, &diagnostic) == SPV_ERROR_INVALID_POINTER && says("context"));
  EXPECT(spvTextToBinary(context, NULL, 9, &binary, &diagnostic) == SPV_ERROR_INVALID_TEXT && says("null"));
  EXPECT(spvTextToBinary(context, "OpNop", 5, NULL, &diagnostic) == SPV_ERROR_INVALID_POINTER && says("output"));
  EXPECT(spvBinaryToText(context, NULL, 9, 0, &text, &diagnostic) == SPV_ERROR_INVALID_BINARY && says("null"));
  EXPECT(spvBinaryToText(context, view.code, view.wordCount, 0, NULL, &diagnostic) < 0 && says("output"));
  EXPECT(spvValidate(context, NULL, &diagnostic) == SPV_ERROR_INVALID_POINTER && says("module"));
  EXPECT(spvValidateWithOptions(context, NULL, &view, &diagnostic) == SPV_ERROR_INVALID_POINTER && says("options"));
  EXPECT(spvValidateBinary(context, NULL, 9, NULL) == SPV_ERROR_INVALID_BINARY);
  EXPECT(spvValidateBinary(context, view.code, SIZE_MAX, &diagnostic) < 0 && says("elements"));
  EXPECT(spvBinaryParse(context, NULL, NULL, 9, NULL, NULL, &diagnostic) == SPV_ERROR_INVALID_BINARY && says("null"));
  EXPECT(spvHoneLink(context, NULL, NULL, 2, NULL, &binary, &diagnostic) < 0 && says("list of modules"));
  EXPECT(spvDiagnosticPrint(NULL) == SPV_ERROR_INVALID_DIAGNOSTIC && !spvDiagnosticCreate(NULL, NULL));
  EXPECT(!spvParseTargetEnv(NULL, NULL));

  spv_optimizer_t* optimizer = make_optimizer(SPV_ENV_VULKAN_1_1);
  EXPECT(!spvOptimizerRegisterPassFromFlag(optimizer, NULL) && says("null"));
  EXPECT(!spvOptimizerRegisterPassesFromFlags(optimizer, NULL, 1) && says("null"));
  EXPECT(!spvOptimizerRegisterPassFromFlag(NULL, "-O"));
  EXPECT(spvOptimizerRun(NULL, view.code, view.wordCount, &binary, NULL) == SPV_ERROR_INVALID_POINTER);
  EXPECT(spvOptimizerRun(optimizer, NULL, 9, &binary, NULL) < 0 && says("null"));
  EXPECT(spvOptimizerRun(optimizer, view.code, view.wordCount, NULL, NULL) < 0 && says("output"));
  EXPECT(!binary && !text);
  spvOptimizerDestroy(optimizer);

  spvOptimizerRegisterSizePasses(NULL);
  spvOptimizerOptionsSetValidatorOptions(NULL, NULL);
  spvValidatorOptionsSetUniversalLimit(NULL, spv_validator_limit_max_id_bound, 1);
  spvOptimizerDestroy(NULL);
  spvContextDestroy(NULL);
  spvBinaryDestroy(NULL);
  spvTextDestroy(NULL);
}

static void unknown_names(spv_context context, spv_binary good) {
  spv_binary binary = NULL;
  EXPECT(!spvContextCreate(SPV_ENV_WEBGPU_0) && !spvContextCreate(SPV_ENV_MAX));
  EXPECT(!spvContextCreate((spv_target_env)-1));
  EXPECT(!*spvTargetEnvDescription((spv_target_env)99));

  spv_optimizer_t* optimizer = make_optimizer((spv_target_env)99);
  EXPECT(spvOptimizerRun(optimizer, good->code, good->wordCount, &binary, NULL) < 0 && says("environment 99"));
  EXPECT(!spvOptimizerRegisterPassFromFlag(optimizer, "--no-such-pass") && says("no-such-pass"));
  EXPECT(!spvOptimizerRegisterPassFromFlag(optimizer, "--scalar-replacement=many") && says("many"));
  EXPECT(!spvOptimizerRegisterPassFromFlag(optimizer, "--\xff") && says("UTF-8"));
  spvHoneOptimizerSetTargetEnv(optimizer, SPV_ENV_VULKAN_1_1);
  spvHoneOptimizerAddPass(optimizer, "--late-news", false);
  EXPECT(spvOptimizerRun(optimizer, good->code, good->wordCount, &binary, NULL) < 0 && says("late-news"));
  spvOptimizerDestroy(optimizer);

  EXPECT(spvTextToBinary(context, "\n  OpBogus", 10, &binary, &diagnostic) == SPV_ERROR_INVALID_LOOKUP);
  EXPECT(diagnostic->isTextSource && diagnostic->position.line == 1 && says("OpBogus"));

  const uint32_t unknown[] = {good->code[0], good->code[1], 0, 1, 0, 1 << 16 | 65000};
  EXPECT(spvValidateBinary(context, unknown, 6, &diagnostic) == SPV_ERROR_INVALID_BINARY && says("65000"));
  EXPECT(spvValidateBinary(context, unknown + 1, 5, &diagnostic) == SPV_ERROR_INVALID_BINARY && says("magic"));
}

// Every reader gets the words, in a buffer of their exact size. Returns whether they were valid.
static bool read_all_ways(spv_context context, const uint32_t* source, size_t count) {
  uint32_t* words = malloc(count * sizeof *words + 1);
  memcpy(words, source, count * sizeof *words);
  const bool valid = spvValidateBinary(context, words, count, &diagnostic) == SPV_SUCCESS;
  EXPECT(valid || says(""));

  spv_text text = NULL;
  const uint32_t layout = SPV_BINARY_TO_TEXT_OPTION_FRIENDLY_NAMES | SPV_BINARY_TO_TEXT_OPTION_NESTED_INDENT;
  EXPECT(spvBinaryToText(context, words, count, layout, &text, &diagnostic) == SPV_SUCCESS || (!valid && says("")));
  spvTextDestroy(text);

  spv_optimizer_t* optimizer = make_optimizer(SPV_ENV_VULKAN_1_1);
  spv_optimizer_options options = spvOptimizerOptionsCreate();
  for (int validate = 0; validate < 2; ++validate) {
    spv_binary binary = NULL;
    spvOptimizerOptionsSetRunValidator(options, validate);
    const bool optimized = spvOptimizerRun(optimizer, words, count, &binary, options) == SPV_SUCCESS;
    EXPECT(optimized ? valid || !validate : !valid && !binary && says(""));
    spvBinaryDestroy(binary);
  }
  spvOptimizerOptionsDestroy(options);
  spvOptimizerDestroy(optimizer);
  free(words);
  return valid;
}

static void damaged_words(spv_context context, spv_binary good) {
  EXPECT(read_all_ways(context, good->code, good->wordCount));
  for (size_t count = 0; count < good->wordCount; ++count) EXPECT(!read_all_ways(context, good->code, count));

  const uint32_t garbage[] = {0, 1, 7, 0xFFFF, 0x10000, 0xFFFFFFFF};
  for (size_t at = 0; at < good->wordCount; ++at) {
    const uint32_t word = good->code[at];
    for (size_t n = 0; n < sizeof garbage / sizeof *garbage; ++n) {
      good->code[at] = garbage[n];
      read_all_ways(context, good->code, good->wordCount);
    }
    good->code[at] = word;
  }
}

int main(void) {
  spv_context context = spvContextCreate(SPV_ENV_VULKAN_1_1);
  spv_binary good = NULL;
  if (spvTextToBinary(context, kShader, strlen(kShader), &good, NULL) != SPV_SUCCESS) return 1;
  null_pointers(context, good);
  unknown_names(context, good);
  damaged_words(context, good);
  spvBinaryDestroy(good);
  spvContextDestroy(context);
  return finish();
}
