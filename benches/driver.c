// Times two libraries with SPIRV-Tools' C API on the same modules, in one process and by turns.
//
//   driver OURS THEIRS MODULE [FLAG...]
//
// The flags are the list of passes to time, in place of the usual one.
// For each task it prints a line: the task, then each library's best time in seconds and output size in bytes.
// A size of -1 is a failure. It prints nothing for a module that THEIRS finds invalid.

#define _POSIX_C_SOURCE 200809L

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "spirv-hone/hone.h"

#define FUNCTIONS(X)                                                                                             \
  X(spvContextCreate) X(spvContextDestroy) X(spvValidateBinary) X(spvTextToBinary) X(spvBinaryToText)            \
  X(spvBinaryDestroy) X(spvTextDestroy) X(spvOptimizerCreate) X(spvOptimizerDestroy) X(spvOptimizerRun)          \
  X(spvOptimizerRegisterPassesFromFlags) X(spvOptimizerOptionsCreate) X(spvOptimizerOptionsDestroy)              \
  X(spvOptimizerOptionsSetRunValidator)
#define DECLARE(name) __typeof__(name)* name;
#define BIND(name) \
  if (!(*(void**)&library.name = dlsym(handle, #name))) die(dlerror());

typedef struct {
  FUNCTIONS(DECLARE)
  // Null in SPIRV-Tools.
  DECLARE(spvHoneSpecializerCreate) DECLARE(spvHoneSpecialize)
} Library;

typedef struct {
  uint32_t* words;
  size_t count;
  spv_target_env env;
  spv_text text;
  bool validates;
  const char** list;
  size_t list_length;
  // The same choice of features for each library, and the module as ours has prepared it.
  spv_hone_specialization_info_t features;
  char* features_flag;
  spv_hone_specializer_t* specializer;
} Module;

enum { kRounds = 5, kLayout = SPV_BINARY_TO_TEXT_OPTION_FRIENDLY_NAMES | SPV_BINARY_TO_TEXT_OPTION_INDENT };

static void die(const char* message) {
  fprintf(stderr, "%s\n", message);
  exit(1);
}

static Library load(const char* path) {
  Library library;
  void* handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!handle) die(dlerror());
  FUNCTIONS(BIND)
  *(void**)&library.spvHoneSpecializerCreate = dlsym(handle, "spvHoneSpecializerCreate");
  *(void**)&library.spvHoneSpecialize = dlsym(handle, "spvHoneSpecialize");
  return library;
}

static long take(const Library* l, spv_binary binary) {
  const long size = binary ? (long)binary->wordCount * 4 : -1;
  l->spvBinaryDestroy(binary);
  return size;
}

// As an engine does it: a new optimizer for each shader.
static long optimize(const Library* l, const Module* m, const char** flags, size_t count) {
  spv_binary binary = NULL;
  spv_optimizer_t* optimizer = l->spvOptimizerCreate(m->env);
  spv_optimizer_options options = l->spvOptimizerOptionsCreate();
  l->spvOptimizerOptionsSetRunValidator(options, m->validates);
  if (l->spvOptimizerRegisterPassesFromFlags(optimizer, flags, count)) {
    l->spvOptimizerRun(optimizer, m->words, m->count, &binary, options);
  }
  l->spvOptimizerOptionsDestroy(options);
  l->spvOptimizerDestroy(optimizer);
  return take(l, binary);
}

static long for_speed(const Library* l, const Module* m) { return optimize(l, m, (const char*[]){"-O"}, 1); }
static long for_size(const Library* l, const Module* m) { return optimize(l, m, (const char*[]){"-Os"}, 1); }

// The kind of list that engines and shader compilers put together themselves.
static long pass_list(const Library* l, const Module* m) {
  const char* flags[] = {
      "--wrap-opkill",                    "--eliminate-dead-branches",        "--merge-return",
      "--inline-entry-points-exhaustive", "--eliminate-dead-functions",       "--private-to-local",
      "--scalar-replacement=100",         "--convert-local-access-chains",    "--eliminate-local-single-block",
      "--eliminate-local-single-store",   "--eliminate-dead-code-aggressive", "--ssa-rewrite",
      "--ccp",                            "--simplify-instructions",          "--redundancy-elimination",
      "--combine-access-chains",          "--vector-dce",                     "--eliminate-dead-inserts",
      "--eliminate-dead-branches",        "--if-conversion",                  "--copy-propagate-arrays",
      "--reduce-load-size",               "--merge-blocks",                   "--simplify-instructions",
      "--eliminate-dead-code-aggressive",
  };
  if (m->list_length) return optimize(l, m, m->list, m->list_length);
  return optimize(l, m, flags, sizeof flags / sizeof *flags);
}

static long specialize(const Library* l, const Module* m) {
  if (!l->spvHoneSpecialize) return optimize(l, m, (const char*[]){m->features_flag, "--freeze-spec-const", "-O"}, 3);
  spv_binary binary = NULL;
  spv_context context = l->spvContextCreate(m->env);
  l->spvHoneSpecialize(context, m->specializer, &m->features, &binary, NULL);
  l->spvContextDestroy(context);
  return take(l, binary);
}

// Gives the boolean specialization constants these two values by turns. Says whether there are any.
static bool choose_features(Module* m, bool even, bool odd) {
  enum { kOpSpecConstantTrue = 48, kOpSpecConstantFalse = 49, kOpDecorate = 71, kSpecId = 1 };
  static const uint32_t values[] = {0, 1};
  uint32_t *spec_ids = calloc(m->words[3], sizeof *spec_ids), count = 0;
  spv_hone_map_entry_t* entries = calloc(m->count, sizeof *entries);
  char* end = m->features_flag = malloc(8 * m->count + 64);
  end += sprintf(end, "--set-spec-const-default-value=");
  for (const uint32_t* at = m->words + 5; at < m->words + m->count; at += *at >> 16) {
    const uint32_t op = *at & 0xFFFF;
    if (op == kOpDecorate && at[2] == kSpecId) spec_ids[at[1]] = at[3] + 1;
    if ((op == kOpSpecConstantTrue || op == kOpSpecConstantFalse) && spec_ids[at[2]]) {
      const bool is_on = count % 2 ? odd : even;
      entries[count] = (spv_hone_map_entry_t){spec_ids[at[2]] - 1, 4 * is_on, 4};
      end += sprintf(end, "%u:%s ", entries[count++].constant_id, is_on ? "true" : "false");
    }
  }
  m->features = (spv_hone_specialization_info_t){count, entries, sizeof values, values};
  return count;
}

static long validate(const Library* l, const Module* m) {
  spv_context context = l->spvContextCreate(m->env);
  const spv_result_t result = l->spvValidateBinary(context, m->words, m->count, NULL);
  l->spvContextDestroy(context);
  return result == SPV_SUCCESS ? 0 : -1;
}

static long assemble(const Library* l, const Module* m) {
  spv_binary binary = NULL;
  spv_context context = l->spvContextCreate(m->env);
  l->spvTextToBinary(context, m->text->str, m->text->length, &binary, NULL);
  l->spvContextDestroy(context);
  return take(l, binary);
}

static spv_text to_text(const Library* l, const Module* m) {
  spv_text text = NULL;
  spv_context context = l->spvContextCreate(m->env);
  l->spvBinaryToText(context, m->words, m->count, kLayout, &text, NULL);
  l->spvContextDestroy(context);
  return text;
}

static long disassemble(const Library* l, const Module* m) {
  spv_text text = to_text(l, m);
  const long size = text ? (long)text->length : -1;
  l->spvTextDestroy(text);
  return size;
}

// Time on the processor, which other programs disturb less than time on the clock.
static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void measure(const char* name, long (*task)(const Library*, const Module*), const Library* l, const Module* m) {
  double best[2] = {1e9, 1e9};
  long size[2] = {0, 0};
  for (int turn = 0; turn < 2 * kRounds; ++turn) {
    const double start = now();
    size[turn % 2] = task(&l[turn % 2], m);
    const double seconds = now() - start;
    if (seconds < best[turn % 2]) best[turn % 2] = seconds;
  }
  printf("%s %.9f %ld %.9f %ld\n", name, best[0], size[0], best[1], size[1]);
}

static void measure_specializing(const Library* l, Module* m) {
  if (m->words[0] != 0x07230203 || !choose_features(m, false, false)) return;
  if (l->spvHoneSpecializerCreate(l->spvContextCreate(m->env), NULL, m->words, m->count, &m->specializer, NULL)) return;
  measure("spec-none", specialize, l, m);
  choose_features(m, true, false);
  measure("spec-half", specialize, l, m);
  choose_features(m, true, true);
  measure("spec-all", specialize, l, m);
}

static Module read_module(const char* path) {
  FILE* file = fopen(path, "rb");
  if (!file || fseek(file, 0, SEEK_END)) die("cannot read the module");
  Module module = {.count = (size_t)ftell(file) / 4, .env = SPV_ENV_VULKAN_1_3};
  module.words = malloc(module.count * 4 + 1);
  rewind(file);
  if (fread(module.words, 4, module.count, file) != module.count) die("cannot read the module");
  fclose(file);
  return module;
}

int main(int argc, char** argv) {
  if (argc < 4) die("usage: driver OURS THEIRS MODULE [FLAG...]");
  const Library libraries[] = {load(argv[1]), load(argv[2])}, *theirs = &libraries[1];
  Module module = read_module(argv[3]);
  module.list = (const char**)argv + 4;
  module.list_length = (size_t)argc - 4;
  if (validate(theirs, &module) < 0) module.env = SPV_ENV_UNIVERSAL_1_6;
  if (validate(theirs, &module) < 0 || !(module.text = to_text(theirs, &module))) return 0;
  measure("-O", for_speed, libraries, &module);
  measure("-Os", for_size, libraries, &module);
  module.validates = true;
  measure("val-and-O", for_speed, libraries, &module);
  module.validates = false;
  measure("list", pass_list, libraries, &module);
  measure("val", validate, libraries, &module);
  measure("as", assemble, libraries, &module);
  measure("dis", disassemble, libraries, &module);
  measure_specializing(libraries, &module);
  return 0;
}
