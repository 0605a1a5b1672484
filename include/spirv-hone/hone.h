// What spirv-hone offers to C beyond SPIRV-Tools' API.
// @generated from src/ffi/hone by tests/headers.rs.

#ifndef INCLUDE_SPIRV_HONE_HONE_H_
#define INCLUDE_SPIRV_HONE_HONE_H_

#include "../spirv-tools/libspirv.h"

// As a `member`: the result itself, and no member of it.
#define SPV_HONE_NO_MEMBER 4294967295

// A flag of `spvHoneOptimizePipeline`: also move the varyings that are left into fewer locations.
#define SPV_HONE_PIPELINE_PACK_VARYINGS 1

// The module, during one call of a pass and on its thread. At any other time, functions that take it do nothing.
//
// A function that is misused returns 0, null or false, and the run fails with the reason once the pass has returned.
// All later calls do nothing, so a pass need not check each.
typedef struct spv_hone_editor_t spv_hone_editor_t;

// Where a pass on words puts its result, during one call of the pass and on its thread.
typedef struct spv_hone_output_t spv_hone_output_t;

// A module that is ready to be specialized. Specializing does not change it, so threads can share it.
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

// A pass that edits the module. The optimizer that is given one owns it from then on.
typedef struct spv_hone_pass_t {
  // Passed to both functions.
  void *user_data;
  // Called once in each run, on the thread of that run. It must return, and not jump out or throw.
  void (*run)(void *user_data, struct spv_hone_editor_t *editor);
  // Called once, when the optimizer is done with the pass. May be null.
  void (*release)(void *user_data);
} spv_hone_pass_t;

// As `spv_hone_pass_t`, for a pass that takes words and gives words.
typedef struct spv_hone_words_pass_t {
  void *user_data;
  // `words` last until it returns. If it sets no output, the module stays as it is.
  void (*run)(void *user_data, const uint32_t *words, size_t num_words, struct spv_hone_output_t *output);
  void (*release)(void *user_data);
} spv_hone_words_pass_t;

// A handle to an instruction, which also stands for its result: a value, a type, a block or a function. 0 is none.
// It is good until the instruction is removed or the pass returns. Handles can be compared, and mean nothing else.
typedef uint64_t spv_hone_instruction_t;

// An operand after the result type and the result: `id` unless that is 0, else `text` unless that is null, else
// `literal`. A 64-bit number is two literals, the low one first.
typedef struct spv_hone_operand_t {
  spv_hone_instruction_t id;
  // One that the editor gives lasts until the pass returns.
  const char *text;
  uint32_t literal;
} spv_hone_operand_t;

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

// Adds a pass that edits the module. `name` is copied, for reports and messages. Bad arguments make every run fail.
SPIRV_TOOLS_EXPORT
void spvHoneOptimizerAddEditorPass(spv_optimizer_t *optimizer,
                                   const char *name,
                                   struct spv_hone_pass_t pass);

// As `spvHoneOptimizerAddEditorPass`, for a pass that takes words and gives words.
SPIRV_TOOLS_EXPORT
void spvHoneOptimizerAddWordsPass(spv_optimizer_t *optimizer,
                                  const char *name,
                                  struct spv_hone_words_pass_t pass);

// Copies the module that the pass has made.
SPIRV_TOOLS_EXPORT
void spvHoneOutputSetWords(struct spv_hone_output_t *output,
                           const uint32_t *words,
                           size_t num_words);

// Makes the run fail with this reason, once the pass has returned.
SPIRV_TOOLS_EXPORT void spvHoneOutputFail(struct spv_hone_output_t *output, const char *reason);

// Makes the run fail with this reason, once the pass has returned.
SPIRV_TOOLS_EXPORT void spvHoneEditorFail(struct spv_hone_editor_t *editor, const char *reason);

// Whether the pass has failed, so that the editor does nothing more.
SPIRV_TOOLS_EXPORT bool spvHoneEditorHasFailed(struct spv_hone_editor_t *editor);

// Every instruction that has this opcode, in the order of the module.
//
// Each function that gives a list copies up to `capacity` items, and returns how many there are in all.
SPIRV_TOOLS_EXPORT
size_t spvHoneEditorFind(struct spv_hone_editor_t *editor,
                         uint32_t opcode,
                         spv_hone_instruction_t *found,
                         size_t capacity);

// The `OpFunction` of each function.
SPIRV_TOOLS_EXPORT
size_t spvHoneEditorFunctions(struct spv_hone_editor_t *editor,
                              spv_hone_instruction_t *found,
                              size_t capacity);

// A function's parameters.
SPIRV_TOOLS_EXPORT
size_t spvHoneEditorParameters(struct spv_hone_editor_t *editor,
                               spv_hone_instruction_t function,
                               spv_hone_instruction_t *found,
                               size_t capacity);

// The `OpLabel` of each of a function's blocks. The entry is first. After this pass has changed control flow, the
// rest are in any order.
SPIRV_TOOLS_EXPORT
size_t spvHoneEditorBlocks(struct spv_hone_editor_t *editor,
                           spv_hone_instruction_t function,
                           spv_hone_instruction_t *found,
                           size_t capacity);

// A block's instructions, from after its label to its terminator.
SPIRV_TOOLS_EXPORT
size_t spvHoneEditorInstructions(struct spv_hone_editor_t *editor,
                                 spv_hone_instruction_t block,
                                 spv_hone_instruction_t *found,
                                 size_t capacity);

// The instructions that have this one's result as an operand or as their type, each once.
SPIRV_TOOLS_EXPORT
size_t spvHoneEditorUsers(struct spv_hone_editor_t *editor,
                          spv_hone_instruction_t instruction,
                          spv_hone_instruction_t *found,
                          size_t capacity);

// The block that holds an instruction, or 0.
SPIRV_TOOLS_EXPORT
spv_hone_instruction_t spvHoneEditorBlockOf(struct spv_hone_editor_t *editor,
                                            spv_hone_instruction_t instruction);

// The function that holds an instruction, or 0.
SPIRV_TOOLS_EXPORT
spv_hone_instruction_t spvHoneEditorFunctionOf(struct spv_hone_editor_t *editor,
                                               spv_hone_instruction_t instruction);

// The instruction whose result has this number, or 0.
SPIRV_TOOLS_EXPORT spv_hone_instruction_t spvHoneEditorDefinition(struct spv_hone_editor_t *editor, uint32_t id);

// An instruction's opcode.
SPIRV_TOOLS_EXPORT uint32_t spvHoneEditorOpcode(struct spv_hone_editor_t *editor, spv_hone_instruction_t instruction);

// The number of an instruction's result, or 0.
SPIRV_TOOLS_EXPORT uint32_t spvHoneEditorId(struct spv_hone_editor_t *editor, spv_hone_instruction_t instruction);

// An instruction's result type, or 0.
SPIRV_TOOLS_EXPORT
spv_hone_instruction_t spvHoneEditorTypeOf(struct spv_hone_editor_t *editor,
                                           spv_hone_instruction_t instruction);

// The list of the operands after the result type and the result.
SPIRV_TOOLS_EXPORT
size_t spvHoneEditorOperands(struct spv_hone_editor_t *editor,
                             spv_hone_instruction_t instruction,
                             struct spv_hone_operand_t *found,
                             size_t capacity);

// One of the operands.
SPIRV_TOOLS_EXPORT
struct spv_hone_operand_t spvHoneEditorOperandAt(struct spv_hone_editor_t *editor,
                                                 spv_hone_instruction_t instruction,
                                                 size_t index);

// Whether the instruction is a scalar constant, and no specialization constant. If so, `bits` is set, unless null.
SPIRV_TOOLS_EXPORT
bool spvHoneEditorConstantBits(struct spv_hone_editor_t *editor,
                               spv_hone_instruction_t instruction,
                               uint64_t *bits);

// The name of a result or of a member, or null. It lasts until the pass returns.
SPIRV_TOOLS_EXPORT
const char *spvHoneEditorName(struct spv_hone_editor_t *editor,
                              spv_hone_instruction_t target,
                              uint32_t member);

// Whether a result or a member has the decoration. If so, up to `capacity` of its operands are copied, and
// `num_operands`, unless null, is set to how many there are in all.
SPIRV_TOOLS_EXPORT
bool spvHoneEditorDecoration(struct spv_hone_editor_t *editor,
                             spv_hone_instruction_t target,
                             uint32_t member,
                             uint32_t decoration,
                             struct spv_hone_operand_t *found,
                             size_t capacity,
                             size_t *num_operands);

// The undecorated type that has this opcode and these operands, made if it is missing.
SPIRV_TOOLS_EXPORT
spv_hone_instruction_t spvHoneEditorGetType(struct spv_hone_editor_t *editor,
                                            uint32_t opcode,
                                            const struct spv_hone_operand_t *operands,
                                            size_t num_operands);

// The integer, float or boolean constant that has these bits, made if it is missing.
SPIRV_TOOLS_EXPORT
spv_hone_instruction_t spvHoneEditorGetConstant(struct spv_hone_editor_t *editor,
                                                spv_hone_instruction_t ty,
                                                uint64_t bits);

// The import of an extended instruction set, such as `GLSL.std.450`, made if it is missing.
SPIRV_TOOLS_EXPORT spv_hone_instruction_t spvHoneEditorGetImport(struct spv_hone_editor_t *editor, const char *name);

// Adds a capability, an extension, an entry point, an execution mode, a string, a type, a constant or a variable.
// It is a new one, unless the module has it and may not repeat it. `ty` is 0 for an opcode that has no result type.
SPIRV_TOOLS_EXPORT
spv_hone_instruction_t spvHoneEditorAddGlobal(struct spv_hone_editor_t *editor,
                                              uint32_t opcode,
                                              spv_hone_instruction_t ty,
                                              const struct spv_hone_operand_t *operands,
                                              size_t num_operands);

// Adds an instruction before `anchor`, or at the nearest place that SPIR-V allows, with the anchor's line and scope.
SPIRV_TOOLS_EXPORT
spv_hone_instruction_t spvHoneEditorInsertBefore(struct spv_hone_editor_t *editor,
                                                 spv_hone_instruction_t anchor,
                                                 uint32_t opcode,
                                                 spv_hone_instruction_t ty,
                                                 const struct spv_hone_operand_t *operands,
                                                 size_t num_operands);

// As `spvHoneEditorInsertBefore`, right after `anchor`. If that is a block, at its start.
SPIRV_TOOLS_EXPORT
spv_hone_instruction_t spvHoneEditorInsertAfter(struct spv_hone_editor_t *editor,
                                                spv_hone_instruction_t anchor,
                                                uint32_t opcode,
                                                spv_hone_instruction_t ty,
                                                const struct spv_hone_operand_t *operands,
                                                size_t num_operands);

// Adds `if (condition) {}` before `anchor`, and gives the branch that ends the empty body.
SPIRV_TOOLS_EXPORT
spv_hone_instruction_t spvHoneEditorInsertIf(struct spv_hone_editor_t *editor,
                                             spv_hone_instruction_t anchor,
                                             spv_hone_instruction_t condition);

// Changes one operand.
SPIRV_TOOLS_EXPORT
bool spvHoneEditorSetOperand(struct spv_hone_editor_t *editor,
                             spv_hone_instruction_t instruction,
                             size_t index,
                             struct spv_hone_operand_t operand);

// Changes the opcode and all operands. A branch keeps its targets, but one with no merge instruction can become an
// `OpKill`, a return or the like.
SPIRV_TOOLS_EXPORT
bool spvHoneEditorRewrite(struct spv_hone_editor_t *editor,
                          spv_hone_instruction_t instruction,
                          uint32_t opcode,
                          const struct spv_hone_operand_t *operands,
                          size_t num_operands);

// Changes the result type, of this instruction alone.
SPIRV_TOOLS_EXPORT
bool spvHoneEditorSetType(struct spv_hone_editor_t *editor,
                          spv_hone_instruction_t instruction,
                          spv_hone_instruction_t ty);

// Makes the users of `original` use `replacement`, but for those that `replacement` does not dominate.
SPIRV_TOOLS_EXPORT
bool spvHoneEditorReplaceUses(struct spv_hone_editor_t *editor,
                              spv_hone_instruction_t original,
                              spv_hone_instruction_t replacement);

// Removes an instruction or a function that nothing uses, with its names and decorations.
SPIRV_TOOLS_EXPORT bool spvHoneEditorRemove(struct spv_hone_editor_t *editor, spv_hone_instruction_t instruction);

// Names a result or a member, in place of any name that it had.
SPIRV_TOOLS_EXPORT
bool spvHoneEditorSetName(struct spv_hone_editor_t *editor,
                          spv_hone_instruction_t target,
                          uint32_t member,
                          const char *name);

// Decorates a result or a member, in place of any decoration of that kind that it had.
SPIRV_TOOLS_EXPORT
bool spvHoneEditorSetDecoration(struct spv_hone_editor_t *editor,
                                spv_hone_instruction_t target,
                                uint32_t member,
                                uint32_t decoration,
                                const struct spv_hone_operand_t *operands,
                                size_t num_operands);

// Takes a decoration off a result or a member, if it has that one.
SPIRV_TOOLS_EXPORT
bool spvHoneEditorRemoveDecoration(struct spv_hone_editor_t *editor,
                                   spv_hone_instruction_t target,
                                   uint32_t member,
                                   uint32_t decoration);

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

// Whether each result is validated, by the rules that the module was prepared with. That catches values that make it
// invalid. Off by default. No other thread may be using the specializer.
SPIRV_TOOLS_EXPORT void spvHoneSpecializerSetValidateResults(struct spv_hone_specializer_t *specializer, bool validate);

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
