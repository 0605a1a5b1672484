// Runs fixture files through the C API. docs/testing.md has the format.
//
//   fixtures [--wrong] FILE...     with --wrong, every case must fail

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "pattern.h"
#include "spirv-hone/hone.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define MAX_STAGES 6

typedef struct {
  const char *name, *value;
  bool shared;
} Directive;

// One case, and everything that running it allocates.
typedef struct {
  Directive* directives;
  size_t count;
  char* assembly;
  spv_target_env env;
  spv_context context;
  spv_validator_options rules;
  spv_optimizer_options options;
  bool preserve_interface, skip_validation;
  spv_optimizer_t* optimizer;
  spv_binary input, stages[MAX_STAGES], outputs[MAX_STAGES];
  // Of all the outputs, one after another.
  char* text;
  spv_diagnostic diagnostic;
} Case;

// The C API's consumer has no user data.
static char errors[16384], warnings[16384], problem[16384];
static Captures captures;

static void hear(spv_message_level_t level, const char* source, const spv_position_t* at, const char* message) {
  char* log = level == SPV_MSG_WARNING ? warnings : errors;
  const size_t used = strlen(log);
  (void)source, (void)at;
  snprintf(log + used, sizeof errors - used, "%s\n", message);
}

static bool fail(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(problem, sizeof problem, format, arguments);
  va_end(arguments);
  return false;
}

static bool same(const char* a, const char* b) { return strcmp(a, b) == 0; }
static bool says(const char* pattern, const char* message) { return count_matches(pattern, message, &captures) > 0; }

// Whether `name` is one of the words of `list`, which starts and ends with a space.
static bool among(const char* name, const char* list) {
  char word[64];
  snprintf(word, sizeof word, " %s ", name);
  return strstr(list, word) != NULL;
}

static char* copy(const char* text) { return strcpy(malloc(strlen(text) + 1), text); }

static char* trim(char* text) {
  text += strspn(text, " \t");
  size_t length = strlen(text);
  while (length && strchr(" \t", text[length - 1])) text[--length] = 0;
  return text;
}

// Finds the directive that holds: the case's own, or else the shared one.
static bool find_one(const Case* c, const char* names, const Directive** found) {
  *found = NULL;
  for (const Directive* d = c->directives; d < c->directives + c->count; ++d) {
    if (!among(d->name, names)) continue;
    if (*found && (*found)->shared == d->shared) return fail("a second '%s' needs a case of its own", d->name);
    *found = d;
  }
  return true;
}

static char* unescape(char* text) {
  for (char* at = text = trim(text); (at = strstr(at, "\\n"));) {
    *at++ = '\n';
    memmove(at, at + 1, strlen(at));
  }
  return text;
}

static bool replace(Case* c, const char* edit) {
  char *sides = copy(edit), *arrow = strstr(sides, "=>"), *at = NULL;
  if (arrow) {
    *arrow = 0;
    const char *before = unescape(sides), *after = unescape(arrow + 2);
    if ((at = strstr(c->assembly, before))) {
      const size_t size = strlen(c->assembly) + strlen(after) + 1;
      char* edited = malloc(size);
      snprintf(edited, size, "%.*s%s%s", (int)(at - c->assembly), c->assembly, after, at + strlen(before));
      free(c->assembly);
      c->assembly = edited;
      free(sides);
      return true;
    }
  }
  free(sides);
  return fail("cannot apply 'replace: %s'", edit);
}

static bool set_option(Case* c, const char* option) {
  static const struct {
    const char* name;
    void (*set)(spv_validator_options, bool);
  } switches[] = {
      {"relax-struct-store", spvValidatorOptionsSetRelaxStoreStruct},
      {"relax-logical-pointer", spvValidatorOptionsSetRelaxLogicalPointer},
      {"before-hlsl-legalization", spvValidatorOptionsSetBeforeHlslLegalization},
      {"relax-block-layout", spvValidatorOptionsSetRelaxBlockLayout},
      {"uniform-buffer-standard-layout", spvValidatorOptionsSetUniformBufferStandardLayout},
      {"scalar-block-layout", spvValidatorOptionsSetScalarBlockLayout},
      {"workgroup-scalar-block-layout", spvValidatorOptionsSetWorkgroupScalarBlockLayout},
      {"skip-block-layout", spvValidatorOptionsSetSkipBlockLayout},
      {"allow-localsizeid", spvValidatorOptionsSetAllowLocalSizeId},
      {"allow-offset-texture-operand", spvValidatorOptionsSetAllowOffsetTextureOperand},
      {"allow-vulkan-32-bit-bitwise", spvValidatorOptionsSetAllowVulkan32BitBitwise},
  };
  static const struct {
    const char* name;
    void (*set)(spv_validator_options, uint32_t, uint32_t);
  } layouts[] = {
      {"buffer-descriptor-layout", spvValidatorOptionsSetBufferDescriptorLayout},
      {"image-descriptor-layout", spvValidatorOptionsSetImageDescriptorLayout},
      {"sampler-descriptor-layout", spvValidatorOptionsSetSamplerDescriptorLayout},
      {"tensor-descriptor-layout", spvValidatorOptionsSetTensorDescriptorLayout},
  };
  // In the order of spv_validator_limit.
  static const char* const limits[] = {
      "max-struct-members",  "max-struct-depth",  "max-local-variables",            "max-global-variables",
      "max-switch-branches", "max-function-args", "max-control-flow-nesting-depth", "max-access-chain-indexes",
      "max-id-bound",
  };
  char name[64] = "";
  unsigned a = 0, b = 0;
  const int numbers = sscanf(option, "%63s %u %u", name, &a, &b) - 1;
  for (size_t n = 0; numbers == 0 && n < COUNT(switches); ++n) {
    if (same(name, switches[n].name)) return switches[n].set(c->rules, true), true;
  }
  for (size_t n = 0; numbers == 2 && n < COUNT(layouts); ++n) {
    if (same(name, layouts[n].name)) return layouts[n].set(c->rules, a, b), true;
  }
  if (same(name, "max-id-bound")) spvOptimizerOptionsSetMaxIdBound(c->options, a);
  for (size_t n = 0; numbers == 1 && n < COUNT(limits); ++n) {
    if (same(name, limits[n])) return spvValidatorOptionsSetUniversalLimit(c->rules, (spv_validator_limit)n, a), true;
  }
  if (same(option, "preserve-bindings")) return spvOptimizerOptionsSetPreserveBindings(c->options, true), true;
  if (same(option, "preserve-spec-constants")) {
    return spvOptimizerOptionsSetPreserveSpecConstants(c->options, true), true;
  }
  if (same(option, "preserve-interface")) return c->preserve_interface = true;
  if (same(option, "skip-validation")) return c->skip_validation = true;
  return fail("unknown option '%s'", option);
}

static spv_result_t validate(Case* c, spv_binary binary) {
  spv_const_binary_t view = {binary->code, binary->wordCount};
  spvDiagnosticDestroy(c->diagnostic);
  return spvValidateWithOptions(c->context, c->rules, &view, &c->diagnostic);
}

static bool check_verdict(Case* c, const Directive* verdict) {
  // By the negated spv_result_t.
  static const char* const codes[] = {
      "", "INTERNAL", "OUT_OF_MEMORY", "INVALID_POINTER", "INVALID_BINARY", "INVALID_TEXT", "INVALID_TABLE",
      "INVALID_VALUE", "INVALID_DIAGNOSTIC", "INVALID_LOOKUP", "INVALID_ID", "INVALID_CFG", "INVALID_LAYOUT",
      "INVALID_CAPABILITY", "INVALID_DATA", "MISSING_EXTENSION", "WRONG_VERSION", "FNVAR",
  };
  const spv_result_t result = validate(c, c->input);
  if (result == SPV_SUCCESS) return same(verdict->name, "valid") || fail("valid, not %s", verdict->value);
  const char* code = result == SPV_WARNING ? "WARNING" : codes[-result];
  const char* text = verdict->value + strcspn(verdict->value, " ");
  if (text == verdict->value + strlen(code) && starts_with(verdict->value, code) &&
      says(text + strspn(text, " "), c->diagnostic->error)) {
    return true;
  }
  return fail("expected %s %s, but got %s %s", verdict->name, verdict->value, code, c->diagnostic->error);
}

static bool check_text(const Case* c) {
  const char* next = c->text;
  for (const Directive* d = c->directives; d < c->directives + c->count; ++d) {
    if (!starts_with(d->name, "check")) continue;
    bool holds = names_are_known(d->value, &captures);
    if (same(d->name, "check-not")) {
      holds = holds && !says(d->value, c->text);
    } else if (same(d->name, "check-count")) {
      char* pattern;
      const unsigned long wanted = strtoul(d->value, &pattern, 10);
      holds = holds && *pattern == ' ' && count_matches(pattern + 1, c->text, &captures) == wanted;
    } else {
      while (*next && !(holds = matches(d->value, next, &captures)) && same(d->name, "check")) next = next_line(next);
      holds = holds && *next;
      next = next_line(next);
    }
    if (!holds) return fail("'%s: %s' does not hold\n\n%s", d->name, d->value, c->text);
  }
  return true;
}

// A word that does not start with a dash continues the flag before it. Double quotes are dropped.
static bool add_flags(Case* c, const char* run) {
  char *flags = copy(run), *end = flags;
  for (; *run; ++run) {
    if (*run != '"' && !(*run == ' ' && run[1] == ' ')) *end++ = *run;
  }
  *end = 0;
  bool added = true;
  for (const char* flag = flags; added && flag && *flag; flag = end) {
    if ((end = strstr(flag, " -"))) *end++ = 0;
    added = c->preserve_interface
                ? spvOptimizerRegisterPassesFromFlagsWhilePreservingTheInterface(c->optimizer, &flag, 1)
                : spvOptimizerRegisterPassFromFlag(c->optimizer, flag);
  }
  free(flags);
  return added;
}

static bool check_result(Case* c, bool ran) {
  const Directive* fails;
  if (!find_one(c, " fails ", &fails)) return false;
  if (ran && fails) return fail("the run did not fail with '%s'", fails->value);
  if (!ran && !(fails && says(fails->value, errors))) return fail("the run failed: %s", errors);
  for (const Directive* d = c->directives; d < c->directives + c->count; ++d) {
    if (same(d->name, "warns") && !says(d->value, warnings)) return fail("no warning matches '%s'", d->value);
  }
  if (!ran) return true;

  const uint32_t layout = SPV_BINARY_TO_TEXT_OPTION_FRIENDLY_NAMES;
  for (size_t n = 0, length = 0; n < MAX_STAGES && c->outputs[n]; ++n) {
    spv_text text;
    if (spvBinaryToText(c->context, c->outputs[n]->code, c->outputs[n]->wordCount, layout, &text, NULL)) {
      return fail("the output does not disassemble");
    }
    c->text = realloc(c->text, length + text->length + 1);
    length += strlen(strcpy(c->text + length, text->str));
    spvTextDestroy(text);
    if (!c->skip_validation && validate(c, c->outputs[n]) != SPV_SUCCESS) {
      return fail("the output is invalid: %s\n\n%s", c->diagnostic->error, c->text);
    }
  }
  return check_text(c);
}

static bool check_run(Case* c, const char* run) {
  c->optimizer = spvOptimizerCreate(c->env);
  spvOptimizerSetMessageConsumer(c->optimizer, hear);
  const bool ran = add_flags(c, run) && SPV_SUCCESS == spvOptimizerRun(c->optimizer, c->input->code,
                                                                       c->input->wordCount, c->outputs, c->options);
  return check_result(c, ran);
}

static bool check_pipeline(Case* c, const char* run) {
  static const char start[] = "OpCapability Shader\n";
  const bool packs = same(run, "pipeline --pack-varyings");
  if (!packs && !same(run, "pipeline")) return fail("unknown flag in '%s'", run);
  spv_hone_stage_t stages[MAX_STAGES];
  size_t count = 0;
  for (const char *text = strstr(c->assembly, start), *next; text; text = next, ++count) {
    next = strstr(text + 1, start);
    const size_t length = next ? (size_t)(next - text) : strlen(text);
    if (count == MAX_STAGES || spvTextToBinary(c->context, text, length, &c->stages[count], NULL)) {
      return fail("stage %zu does not assemble", count);
    }
    stages[count] = (spv_hone_stage_t){c->stages[count]->code, c->stages[count]->wordCount, NULL, NULL};
  }
  const uint32_t flags = packs ? SPV_HONE_PIPELINE_PACK_VARYINGS : 0;
  const bool ran = !spvHoneOptimizePipeline(c->context, c->options, stages, count, flags, c->outputs, &c->diagnostic);
  if (!ran) hear(SPV_MSG_ERROR, "", NULL, c->diagnostic->error);
  return check_result(c, ran);
}

static bool run_case(Case* c) {
  const Directive *verdict, *run, *env;
  if (!find_one(c, " valid invalid ", &verdict) || !find_one(c, " run ", &run)) return false;
  if (!find_one(c, " env ", &env)) return false;
  if (!verdict && !run) return fail("the case expects nothing");
  if (!spvParseTargetEnv(env ? env->value : "spv1.6", &c->env)) return fail("unknown environment");
  for (const Directive* d = c->directives; d < c->directives + c->count; ++d) {
    if (same(d->name, "replace") && !replace(c, d->value)) return false;
    if (same(d->name, "option") && !set_option(c, d->value)) return false;
    if (among(d->name, " replace env option valid invalid run ")) continue;
    if (!among(d->name, " check check-next check-not check-count fails warns ")) return fail("unknown '%s'", d->name);
    if (!run) return fail("'%s' needs a 'run'", d->name);
  }
  c->context = spvContextCreate(c->env);
  spvOptimizerOptionsSetValidatorOptions(c->options, c->rules);
  spvOptimizerOptionsSetRunValidator(c->options, !c->skip_validation);
  if (!verdict && starts_with(run->value, "pipeline")) return check_pipeline(c, run->value);
  const uint32_t keep_ids = SPV_TEXT_TO_BINARY_OPTION_PRESERVE_NUMERIC_IDS;
  if (spvTextToBinaryWithOptions(c->context, c->assembly, strlen(c->assembly), keep_ids, &c->input, &c->diagnostic)) {
    return fail("line %zu does not assemble: %s", c->diagnostic->position.line + 1, c->diagnostic->error);
  }
  return (!verdict || check_verdict(c, verdict)) && (!run || check_run(c, run->value));
}

static bool passes(const char* assembly, Directive* directives, size_t count) {
  Case c = {.directives = directives, .count = count, .assembly = copy(assembly)};
  c.rules = spvValidatorOptionsCreate();
  c.options = spvOptimizerOptionsCreate();
  errors[0] = warnings[0] = problem[0] = 0;
  captures.count = 0;
  const bool passed = run_case(&c);
  spvDiagnosticDestroy(c.diagnostic);
  free(c.text);
  for (size_t n = 0; n < MAX_STAGES; ++n) spvBinaryDestroy(c.stages[n]), spvBinaryDestroy(c.outputs[n]);
  spvBinaryDestroy(c.input);
  spvOptimizerDestroy(c.optimizer);
  spvOptimizerOptionsDestroy(c.options);
  spvValidatorOptionsDestroy(c.rules);
  spvContextDestroy(c.context);
  free(c.assembly);
  return passed;
}

// The file without its carriage returns.
static char* read_file(const char* path) {
  FILE* file = fopen(path, "rb");
  if (!file) perror(path), exit(2);
  fseek(file, 0, SEEK_END);
  char *text = calloc((size_t)ftell(file) + 1, 1), *end = text;
  rewind(file);
  for (int c; (c = getc(file)) != EOF;) {
    if (c != '\r') *end++ = (char)c;
  }
  fclose(file);
  return text;
}

static char* without_comments(const char* file) {
  char *text = copy(file), *end = text;
  for (bool quoted = false, escaped = false, comment = false; *file; ++file) {
    comment = *file != '\n' && (comment || (*file == ';' && !quoted));
    quoted ^= *file == '"' && !comment && !escaped;
    escaped = *file == '\\' && !comment && !escaped;
    if (!comment) *end++ = *file;
  }
  *end = 0;
  return text;
}

static bool parse_directive(char* line, Directive* directive) {
  if (!starts_with(line, "; ")) return false;
  char *name = line + 2, *end = name + strspn(name, "abcdefghijklmnopqrstuvwxyz-");
  if (end == name || (*end != ':' && !same(trim(name), "valid"))) return false;
  directive->name = name;
  directive->value = *end ? trim(end + 1) : "";
  *end = 0;
  return true;
}

// Returns the number of cases whose outcome was not `wanted`.
static int run_file(const char* path, bool wanted) {
  char *file = read_file(path), *assembly = without_comments(file);
  Directive* directives = malloc((strlen(file) / 4 + 1) * sizeof *directives);
  size_t count = 0, shared = 0;
  const char* name = NULL;
  int surprises = 0;
  for (char* line = strtok(file, "\n");; line = strtok(NULL, "\n")) {
    Directive found = {"case", "", !name};
    if (line && !parse_directive(line, &found)) continue;
    if (!same(found.name, "case")) {
      directives[count++] = found;
      shared += found.shared;
      continue;
    }
    if ((name || !line) && passes(assembly, directives, count) != wanted) {
      printf("%s %s [%s]: %s\n", wanted ? "FAILED" : "PASSED", path, name ? name : "", problem);
      ++surprises;
    }
    if (!line) break;
    name = found.value;
    count = shared;
  }
  free(directives);
  free(assembly);
  free(file);
  return surprises;
}

int main(int argc, char** argv) {
  const bool wrong = argc > 1 && same(argv[1], "--wrong");
  int surprises = 0;
  for (int n = 1 + wrong; n < argc; ++n) surprises += run_file(argv[n], !wrong);
  printf("%d unexpected outcomes, %zu caught panics\n", surprises, spvHoneCaughtPanicCount());
  return argc < 2 + wrong || surprises || spvHoneCaughtPanicCount();
}
