// What spirv-hone offers to C beyond SPIRV-Tools' API.
// @generated from src/ffi/hone by tests/headers.rs.

#ifndef INCLUDE_SPIRV_HONE_HONE_H_
#define INCLUDE_SPIRV_HONE_HONE_H_

#include "../spirv-tools/libspirv.h"

// A flag of `spvHoneOptimizePipeline`: also move the varyings that are left into fewer locations.
#define SPV_HONE_PIPELINE_PACK_VARYINGS 1

// A module that is ready to be specialized. It never changes, so threads can share it.
typedef struct spv_hone_specializer_t spv_hone_specializer_t;

// A message callback with state of its own. The object that is given one owns it from then on.
typedef struct spv_hone_consumer_t {
  // Passed to both functions.
  void *user_data;
  // Receives each message, whose pointers last until it returns. May be null.
  void (*consume)(void *user_data,
                  spv_message_level_t level,
                  const char *source,
                  const spv_position_t *position,
                  const char *message);
  // Called once, when the consumer is replaced or its owner is destroyed. May be null.
  void (*release)(void *user_data);
} spv_hone_consumer_t;

// How `spvHoneLink` treats its inputs. All zeros make a complete program from modules of one version.
typedef struct spv_hone_link_options_t {
  // Keeps exports, so that the result can be linked again.
  bool create_library;
  // Checks that no id of the result is defined twice.
  bool verify_ids;
  // Leaves an import that nothing exports as it is, rather than failing.
  bool allow_partial_linkage;
  // Accepts inputs of different SPIR-V versions, and gives the result the highest.
  bool use_highest_version;
  // Lets an imported function's pointer parameters differ in pointee type from the export's.
  bool allow_pointer_mismatch;
  // For `SPV_INTEL_function_variants`: each variant also depends on the capabilities that it declares.
  bool variant_capabilities;
  // For `SPV_INTEL_function_variants`: CSV text that gives each input's target and features, or null.
  const char *variant_targets_csv;
  // For `SPV_INTEL_function_variants`: CSV text that gives each input's architecture, or null.
  const char *variant_architectures_csv;
  // The name of each input, by which the CSV texts refer to it.
  const char *const *input_names;
  size_t num_input_names;
} spv_hone_link_options_t;

// A set of numbers of the client's. It must outlive every run of the optimizer that is given it.
typedef struct spv_hone_set_t {
  void *user_data;
  // Adds a member. If this is null, the set takes none.
  void (*insert)(void *user_data, uint32_t member);
  // Copies up to `capacity` members, and returns the size of the set. If this is null, the set is empty.
  size_t (*copy)(void *user_data, uint32_t *members, size_t capacity);
} spv_hone_set_t;

// A text stream of the client's.
typedef struct spv_hone_writer_t {
  void *user_data;
  // Receives `length` bytes, with no closing zero. If this is null, there is no stream.
  void (*write)(void *user_data, const char *text, size_t length);
} spv_hone_writer_t;

// The same layout as `VkSpecializationMapEntry`.
typedef struct spv_hone_map_entry_t {
  uint32_t constant_id;
  uint32_t offset;
  size_t size;
} spv_hone_map_entry_t;

// The same layout as `VkSpecializationInfo`.
typedef struct spv_hone_specialization_info_t {
  uint32_t num_entries;
  const struct spv_hone_map_entry_t *entries;
  size_t data_size;
  const void *data;
} spv_hone_specialization_info_t;

// One stage of a pipeline: either `words`, or a `specializer` with its `info`. The other fields are null.
typedef struct spv_hone_stage_t {
  const uint32_t *words;
  size_t num_words;
  const struct spv_hone_specializer_t *specializer;
  // As for `spvHoneSpecialize`, it may be null.
  const struct spv_hone_specialization_info_t *info;
} spv_hone_stage_t;

// Receives one validation error. The pointers last until it returns.
typedef void (*spv_hone_error_fn_t)(void *user_data,
                                    spv_result_t code,
                                    const spv_position_t *position,
                                    const char *message);

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Sets where warnings go, and the errors of calls that are given no `diagnostic` to fill.
SPIRV_TOOLS_EXPORT void spvHoneContextSetConsumer(spv_context context, struct spv_hone_consumer_t consumer);

// Links `num_modules` modules into `*linked`. Null `options` are all zeros. Warnings go to the context's consumer.
SPIRV_TOOLS_EXPORT
spv_result_t spvHoneLink(spv_const_context context,
                         const uint32_t *const *modules,
                         const size_t *word_counts,
                         size_t num_modules,
                         const struct spv_hone_link_options_t *options,
                         spv_binary *linked,
                         spv_diagnostic *diagnostic);

// As `spvOptimizerSetMessageConsumer`, for a consumer with state.
SPIRV_TOOLS_EXPORT void spvHoneOptimizerSetConsumer(spv_optimizer_t *optimizer, struct spv_hone_consumer_t consumer);

// Changes the environment, and keeps the passes.
SPIRV_TOOLS_EXPORT void spvHoneOptimizerSetTargetEnv(spv_optimizer_t *optimizer, spv_target_env env);

// Adds the pass or recipe that `flag` names. A bad flag makes every run fail, with the reason.
SPIRV_TOOLS_EXPORT void spvHoneOptimizerAddPass(spv_optimizer_t *optimizer, const char *flag, bool preserve_interface);

// Adds a pass that inserts the input locations and built-ins that the shader reads into the two sets.
SPIRV_TOOLS_EXPORT
void spvHoneOptimizerAddAnalyzeLiveInput(spv_optimizer_t *optimizer,
                                         struct spv_hone_set_t locations,
                                         struct spv_hone_set_t builtins);

// Adds a pass that removes stores to outputs that are in neither set. Each run reads the sets anew.
SPIRV_TOOLS_EXPORT
void spvHoneOptimizerAddEliminateDeadOutputStores(spv_optimizer_t *optimizer,
                                                  struct spv_hone_set_t locations,
                                                  struct spv_hone_set_t builtins);

// Whether `flag` is `-O`, `-Os`, or two dashes and a name, known or not. If not, the consumer is told.
SPIRV_TOOLS_EXPORT bool spvHoneOptimizerFlagHasValidForm(const spv_optimizer_t *optimizer, const char *flag);

// The name of the pass at `index`, or null past the last one. The string lives as long as the optimizer.
SPIRV_TOOLS_EXPORT const char *spvHoneOptimizerPassName(const spv_optimizer_t *optimizer, size_t index);

// Sets a stream for the assembly before each pass and after the last.
SPIRV_TOOLS_EXPORT void spvHoneOptimizerSetPrintAll(spv_optimizer_t *optimizer, struct spv_hone_writer_t out);

// Sets a stream for the time that each pass takes.
SPIRV_TOOLS_EXPORT void spvHoneOptimizerSetTimeReport(spv_optimizer_t *optimizer, struct spv_hone_writer_t out);

// Whether to validate the module after every pass. Off by default.
SPIRV_TOOLS_EXPORT void spvHoneOptimizerSetValidateAfterAll(spv_optimizer_t *optimizer, bool validate);

// Optimizes a module as far as its specialization constants allow, into `*specializer`.
// Null `options` are the default ones. Bindings and the interface are kept, whatever they say.
SPIRV_TOOLS_EXPORT
spv_result_t spvHoneSpecializerCreate(spv_const_context context,
                                      spv_const_optimizer_options options,
                                      const uint32_t *words,
                                      size_t num_words,
                                      struct spv_hone_specializer_t **specializer,
                                      spv_diagnostic *diagnostic);

// Frees a specializer.
SPIRV_TOOLS_EXPORT void spvHoneSpecializerDestroy(struct spv_hone_specializer_t *specializer);

// Gives in `*specialized` the module with the values of `info` frozen and folded in, and without the code that they
// turn off. A constant with no entry keeps its default, as all do if `info` is null.
SPIRV_TOOLS_EXPORT
spv_result_t spvHoneSpecialize(spv_const_context context,
                               const struct spv_hone_specializer_t *specializer,
                               const struct spv_hone_specialization_info_t *info,
                               spv_binary *specialized,
                               spv_diagnostic *diagnostic);

// Optimizes all the stages of one graphics pipeline, given in any order, and removes what need not pass between them.
// `optimized` has room for `num_stages` modules, which come in the same order, or are all null after an error.
// Null `options` are the default ones. `flags` is 0, or a sum of `SPV_HONE_PIPELINE_` flags.
SPIRV_TOOLS_EXPORT
spv_result_t spvHoneOptimizePipeline(spv_const_context context,
                                     spv_const_optimizer_options options,
                                     const struct spv_hone_stage_t *stages,
                                     size_t num_stages,
                                     uint32_t flags,
                                     spv_binary *optimized,
                                     spv_diagnostic *diagnostic);

// Validates a module, and passes every independent error to `on_error`. Null `options` are the default ones.
// The result and `diagnostic` are those of the first error.
SPIRV_TOOLS_EXPORT
spv_result_t spvHoneValidateAll(spv_const_context context,
                                spv_const_validator_options options,
                                const uint32_t *words,
                                size_t num_words,
                                void *user_data,
                                spv_hone_error_fn_t on_error,
                                spv_diagnostic *diagnostic);

// How many internal faults the library has caught in this process. Anything but 0 is a bug in it.
SPIRV_TOOLS_EXPORT size_t spvHoneCaughtPanicCount(void);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* INCLUDE_SPIRV_HONE_HONE_H_ */
