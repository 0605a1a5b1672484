// An engine's shader step in C: read a module, validate and optimize it, and report what was saved.

#include <spirv-tools/libspirv.h>
#include <stdio.h>
#include <stdlib.h>

static void log_message(spv_message_level_t level, const char* source, const spv_position_t* at, const char* text) {
  fprintf(stderr, "%s: %s, instruction %zu: %s\n", level <= SPV_MSG_ERROR ? "error" : "note", source, at->index, text);
}

// Returns null if the file cannot be read.
static uint32_t* read_words(const char* path, size_t* count) {
  FILE* file = fopen(path, "rb");
  if (!file) return NULL;
  const long bytes = fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
  uint32_t* words = bytes >= 0 ? malloc((size_t)bytes + 1) : NULL;
  rewind(file);
  if (words) *count = fread(words, sizeof *words, (size_t)bytes / sizeof *words, file);
  fclose(file);
  return words;
}

int main(int argc, char** argv) {
  size_t count = 0;
  uint32_t* words = argc == 2 ? read_words(argv[1], &count) : NULL;
  if (!words) {
    fprintf(stderr, "usage: engine SHADER.spv\n");
    return 2;
  }

  spv_optimizer_t* optimizer = spvOptimizerCreate(SPV_ENV_VULKAN_1_3);
  spvOptimizerSetMessageConsumer(optimizer, log_message);
  spvOptimizerRegisterPerformancePasses(optimizer);
  spv_optimizer_options options = spvOptimizerOptionsCreate();
  spvOptimizerOptionsSetPreserveBindings(options, true);

  spv_binary optimized = NULL;
  const spv_result_t result = spvOptimizerRun(optimizer, words, count, &optimized, options);
  if (result == SPV_SUCCESS) {
    // An engine would hand optimized->code to vkCreateShaderModule here.
    printf("%zu -> %zu bytes with %s\n", count * 4, optimized->wordCount * 4, spvSoftwareVersionDetailsString());
  }

  spvBinaryDestroy(optimized);
  spvOptimizerOptionsDestroy(options);
  spvOptimizerDestroy(optimizer);
  free(words);
  return result != SPV_SUCCESS;
}
