// spirv-hone's C++ API for optimizing.
// It is compatible in source and in binary with SPIRV-Tools' header of the same name.

#ifndef INCLUDE_SPIRV_TOOLS_OPTIMIZER_HPP_
#define INCLUDE_SPIRV_TOOLS_OPTIMIZER_HPP_

#include <memory>
#include <ostream>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "libspirv.hpp"

namespace spvtools {

namespace opt {
// Never defined: passes cannot be written in C++.
class Pass;
// To use it, define it as { uint32_t descriptor_set; uint32_t binding; }.
struct DescriptorSetAndBinding;
}  // namespace opt

// A list of passes. It can run any number of times, and separate optimizers can run on separate threads.
class SPIRV_TOOLS_EXPORT Optimizer {
 public:
  // A pass with its arguments, from one of the Create functions below.
  struct SPIRV_TOOLS_EXPORT PassToken {
    struct SPIRV_TOOLS_LOCAL Impl;

    PassToken(std::unique_ptr<Impl>);
    PassToken(const PassToken&) = delete;
    PassToken(PassToken&&);
    PassToken& operator=(const PassToken&) = delete;
    PassToken& operator=(PassToken&&);
    ~PassToken();

    std::unique_ptr<Impl> impl_;
  };

  explicit Optimizer(spv_target_env env);
  Optimizer(const Optimizer&) = delete;
  Optimizer(Optimizer&&) = delete;
  Optimizer& operator=(const Optimizer&) = delete;
  Optimizer& operator=(Optimizer&&) = delete;
  ~Optimizer();

  // With no consumer, messages are dropped.
  void SetMessageConsumer(MessageConsumer consumer);
  const MessageConsumer& consumer() const;

  // A pass whose arguments are bad makes Run fail, with the reason.
  Optimizer& RegisterPass(PassToken&& pass);

  // The recipes -O, -Os and --legalize-hlsl.
  // `preserve_interface` keeps unused variables in the interfaces of entry points. It is false where absent.
  Optimizer& RegisterPerformancePasses();
  Optimizer& RegisterPerformancePasses(bool preserve_interface);
  Optimizer& RegisterSizePasses();
  Optimizer& RegisterSizePasses(bool preserve_interface);
  Optimizer& RegisterLegalizationPasses();
  Optimizer& RegisterLegalizationPasses(bool preserve_interface);

  // These take spirv-opt's flags for passes and recipes. At a bad one they tell the consumer and return false.
  bool RegisterPassesFromFlags(const std::vector<std::string>& flags);
  bool RegisterPassesFromFlags(const std::vector<std::string>& flags, bool preserve_interface);
  bool RegisterPassFromFlag(const std::string& flag);
  bool RegisterPassFromFlag(const std::string& flag, bool preserve_interface);

  // Whether `flag` is -O, -Os, or two dashes and a name, known or not.
  bool FlagHasValidForm(const std::string& flag) const;

  void SetTargetEnv(const spv_target_env env);

  // Validates the input unless told not to, and runs the passes. The input may lie inside `optimized_binary`.
  // On failure the consumer is told why, and `optimized_binary` is left alone.
  bool Run(const uint32_t* original_binary, size_t original_binary_size,
           std::vector<uint32_t>* optimized_binary) const;
  bool Run(const uint32_t* original_binary, const size_t original_binary_size,
           std::vector<uint32_t>* optimized_binary, const ValidatorOptions& options, bool skip_validation) const;
  bool Run(const uint32_t* original_binary, const size_t original_binary_size,
           std::vector<uint32_t>* optimized_binary, const spv_optimizer_options opt_options) const;

  // The strings live as long as the optimizer.
  std::vector<const char*> GetPassNames() const;

  // Run writes the assembly before each pass and after the last to `out`. Null turns this off.
  Optimizer& SetPrintAll(std::ostream* out);
  // Run writes the time that each pass takes to `out`. Null turns this off.
  Optimizer& SetTimeReport(std::ostream* out);
  // Run validates the module after every pass.
  Optimizer& SetValidateAfterAll(bool validate);

 private:
  struct SPIRV_TOOLS_LOCAL Impl;
  std::unique_ptr<Impl> impl_;
};

#define SPIRV_HONE_FACTORY SPIRV_TOOLS_EXPORT Optimizer::PassToken

// ---- Debug information and ids

// Does nothing.
SPIRV_HONE_FACTORY CreateNullPass();
// Does nothing: lines always travel with their instructions.
SPIRV_HONE_FACTORY CreatePropagateLineInfoPass();
// Does nothing.
SPIRV_HONE_FACTORY CreateRedundantLineInfoElimPass();
// Removes names, source text and lines.
SPIRV_HONE_FACTORY CreateStripDebugInfoPass();
// The older name of CreateStripNonSemanticInfoPass.
SPIRV_HONE_FACTORY CreateStripReflectInfoPass();
// Removes non-semantic instructions and reflection decorations.
SPIRV_HONE_FACTORY CreateStripNonSemanticInfoPass();
// Gives each extended instruction the opcode that its forward references, or lack of them, call for.
SPIRV_HONE_FACTORY CreateOpExtInstWithForwardReferenceFixupPass();
// Replaces decoration groups with plain decorations.
SPIRV_HONE_FACTORY CreateFlattenDecorationPass();
// Removes repeated capabilities, imports, types and decorations.
SPIRV_HONE_FACTORY CreateRemoveDuplicatesPass();
// Renumbers ids from 1, with no gaps.
SPIRV_HONE_FACTORY CreateCompactIdsPass();
// Renumbers ids by content, so that similar modules compress well together.
SPIRV_HONE_FACTORY CreateCanonicalizeIdsPass();

// ---- Constants

// Turns specialization constants into constants with their default values.
SPIRV_HONE_FACTORY CreateFreezeSpecConstantValuePass();
// Computes specialization operations and composites whose operands are constants.
SPIRV_HONE_FACTORY CreateFoldSpecConstantOpAndCompositePass();
// Merges equal constants.
SPIRV_HONE_FACTORY CreateUnifyConstantPass();
// Propagates constants along the branches that can be taken.
SPIRV_HONE_FACTORY CreateCCPPass();

// ---- Dead code

// Removes everything that cannot affect the shader's results.
SPIRV_HONE_FACTORY CreateAggressiveDCEPass();
// Removes functions that no entry point or export reaches.
SPIRV_HONE_FACTORY CreateEliminateDeadFunctionsPass();
// Removes unused struct members. The rest keep their offsets.
SPIRV_HONE_FACTORY CreateEliminateDeadMembersPass();
// Removes unused constants.
SPIRV_HONE_FACTORY CreateEliminateDeadConstantPass();
// Removes unused global variables.
SPIRV_HONE_FACTORY CreateDeadVariableEliminationPass();
// Removes inserts whose part of the composite is never read.
SPIRV_HONE_FACTORY CreateDeadInsertElimPass();
// Removes work on vector components that are never read.
SPIRV_HONE_FACTORY CreateVectorDCEPass();
// Removes capabilities and extensions that nothing needs.
SPIRV_HONE_FACTORY CreateTrimCapabilitiesPass();

// ---- Functions and control flow

// Inlines every call that an entry point reaches.
SPIRV_HONE_FACTORY CreateInlineExhaustivePass();
// Inlines calls that pass or return images and samplers.
SPIRV_HONE_FACTORY CreateInlineOpaquePass();
// Clears DontInline from every function.
SPIRV_HONE_FACTORY CreateRemoveDontInlinePass();
// Moves OpKill into a function of its own, so that its callers can be inlined into a continue construct.
SPIRV_HONE_FACTORY CreateWrapOpKillPass();
// Leaves each function with one return.
SPIRV_HONE_FACTORY CreateMergeReturnPass();
// Joins a block to its only successor, if that has no other predecessor.
SPIRV_HONE_FACTORY CreateBlockMergePass();
// Resolves branches on constants, and removes what they never reach.
SPIRV_HONE_FACTORY CreateDeadBranchElimPass();
// Removes unreachable blocks.
SPIRV_HONE_FACTORY CreateCFGCleanupPass();
// Replaces the phis of simple selections with OpSelect.
SPIRV_HONE_FACTORY CreateIfConversionPass();
// Moves loads and access chains into the branches that use them.
SPIRV_HONE_FACTORY CreateCodeSinkingPass();

// ---- Variables and memory

// Replaces loads and stores of local variables with values and phis.
SPIRV_HONE_FACTORY CreateSSARewritePass();
// The older name of CreateSSARewritePass.
SPIRV_HONE_FACTORY CreateLocalMultiStoreElimPass();
// Replaces loads of a local variable that is stored once.
SPIRV_HONE_FACTORY CreateLocalSingleStoreElimPass();
// Forwards stores to loads of local variables inside each block.
SPIRV_HONE_FACTORY CreateLocalSingleBlockLoadStoreElimPass();
// Rewrites constant access chains into local variables as extracts and inserts.
SPIRV_HONE_FACTORY CreateLocalAccessChainConvertPass();
// Makes a Private variable local to the one function that uses it.
SPIRV_HONE_FACTORY CreatePrivateToLocalPass();
// Reads from an array's original rather than from a local copy.
SPIRV_HONE_FACTORY CreateCopyPropagateArraysPass();
// Joins an access chain to the one that it starts from.
SPIRV_HONE_FACTORY CreateCombineAccessChainsPass();

// ---- Values

// Folds constants and applies algebraic identities.
SPIRV_HONE_FACTORY CreateSimplificationPass();
// The older name of CreateSimplificationPass.
SPIRV_HONE_FACTORY CreateInsertExtractElimPass();
// Reuses a value that a dominating instruction has computed.
SPIRV_HONE_FACTORY CreateRedundancyEliminationPass();
// Reuses a value that the same block has computed.
SPIRV_HONE_FACTORY CreateLocalRedundancyEliminationPass();
// Replaces integer multiplication by a power of two with a shift.
SPIRV_HONE_FACTORY CreateStrengthReductionPass();
// Marks 32-bit float operations RelaxedPrecision.
SPIRV_HONE_FACTORY CreateRelaxFloatOpsPass();
// Computes RelaxedPrecision operations in 16-bit floats.
SPIRV_HONE_FACTORY CreateConvertRelaxedToHalfPass();

// ---- Loops

// Hoists out of a loop what every iteration computes alike.
SPIRV_HONE_FACTORY CreateLoopInvariantCodeMotionPass();
// Splits off first or last iterations, so that a condition in the rest is constant.
SPIRV_HONE_FACTORY CreateLoopPeelingPass();
// Moves an invariant branch outside its loop, with a copy of the loop on each side.
SPIRV_HONE_FACTORY CreateLoopUnswitchPass();

// ---- Interfaces between stages

// Drops unused variables from each entry point's list.
SPIRV_HONE_FACTORY CreateRemoveUnusedInterfaceVariablesPass();
// Drops the unused tails of a vertex shader's input arrays and structs.
SPIRV_HONE_FACTORY CreateEliminateDeadInputComponentsSafePass();
// The same for any stage. The stage before it must then be trimmed to match.
SPIRV_HONE_FACTORY CreateEliminateDeadInputComponentsPass();
// Drops the unused tails of outputs. The stage after it must have been trimmed to match.
SPIRV_HONE_FACTORY CreateEliminateDeadOutputComponentsPass();
// Splits input and output arrays and matrices into scalars and vectors.
SPIRV_HONE_FACTORY CreateInterfaceVariableScalarReplacementPass();

// ---- Descriptors

// Splits arrays and structs of descriptors into variables with bindings of their own.
SPIRV_HONE_FACTORY CreateDescriptorScalarReplacementPass();
// The same, for structs alone.
SPIRV_HONE_FACTORY CreateDescriptorCompositeScalarReplacementPass();
// The same, for arrays alone.
SPIRV_HONE_FACTORY CreateDescriptorArrayScalarReplacementPass();
// Turns a variable index into an array of descriptors into a switch over constant ones.
SPIRV_HONE_FACTORY CreateReplaceDescArrayAccessUsingVarIndexPass();
// Flattens arrays of arrays of descriptors.
SPIRV_HONE_FACTORY CreateLegalizeMultidimArrayPass();
// Splits each combined image sampler into an image and a sampler at the same binding.
SPIRV_HONE_FACTORY CreateSplitCombinedImageSamplerPass();
// Renumbers bindings that one entry point uses twice.
SPIRV_HONE_FACTORY CreateResolveBindingConflictsPass();

// ---- Legalization and portability

// Gives derived pointers the storage class of their variable.
SPIRV_HONE_FACTORY CreateFixStorageClassPass();
// Passes a temporary variable where a call had an access chain.
SPIRV_HONE_FACTORY CreateFixFuncCallArgumentsPass();
// Gives InterpolateAt* the pointer that its loaded operand came from.
SPIRV_HONE_FACTORY CreateInterpolateFixupPass();
// Replaces with constants the instructions that the stage does not allow.
SPIRV_HONE_FACTORY CreateReplaceInvalidOpcodePass();
// Marks as Volatile the built-ins that Vulkan requires to be.
SPIRV_HONE_FACTORY CreateSpreadVolatileSemanticsPass();
// Makes every path begin and end the fragment interlock exactly once.
SPIRV_HONE_FACTORY CreateInvocationInterlockPlacementPass();
// Moves a module from the GLSL450 memory model to Vulkan's.
SPIRV_HONE_FACTORY CreateUpgradeMemoryModelPass();
// Clamps indexes, so that no access leaves its object.
SPIRV_HONE_FACTORY CreateGraphicsRobustAccessPass();
// Rewrites the instructions of AMD's extensions in standard ones.
SPIRV_HONE_FACTORY CreateAmdExtToKhrPass();
// Rewrites buffer access with untyped pointers.
SPIRV_HONE_FACTORY CreateConvertToUntypedPass();
// Replaces OpUnreachable inside loops, which some drivers mishandle.
SPIRV_HONE_FACTORY CreateWorkaround1209Pass();

// ---- Passes with arguments

// Sets the defaults of specialization constants, by SpecId: as in assembly text, or as words with the lowest first.
SPIRV_HONE_FACTORY CreateSetSpecConstantDefaultValuePass(const std::unordered_map<uint32_t, std::string>& values);
SPIRV_HONE_FACTORY CreateSetSpecConstantDefaultValuePass(
    const std::unordered_map<uint32_t, std::vector<uint32_t>>& values);
// `remove_outputs` also removes outputs that are never written. The next stage must not declare them.
SPIRV_HONE_FACTORY CreateAggressiveDCEPass(bool preserve_interface);
SPIRV_HONE_FACTORY CreateAggressiveDCEPass(bool preserve_interface, bool remove_outputs);
// Splits local structs and arrays of up to `size_limit` elements into variables. 0 is no limit.
SPIRV_HONE_FACTORY CreateScalarReplacementPass(uint32_t size_limit = 0);
// Loads single members of a composite if the share that is used is under the threshold.
SPIRV_HONE_FACTORY CreateReduceLoadSizePass(double load_replacement_threshold = 0.9);
// Unrolls loops that are marked Unroll: wholly, or else by `factor`.
SPIRV_HONE_FACTORY CreateLoopUnrollPass(bool fully_unroll, int factor = 0);
// Splits loops that need more than `threshold` registers.
SPIRV_HONE_FACTORY CreateLoopFissionPass(size_t threshold);
// Joins neighbouring loops, as long as the result stays within the given registers.
SPIRV_HONE_FACTORY CreateLoopFusionPass(size_t max_registers_per_loop);
// Adds the input locations and built-ins that the shader reads to the sets. Remove dead code first.
SPIRV_HONE_FACTORY CreateAnalyzeLiveInputPass(std::unordered_set<uint32_t>* live_locs,
                                              std::unordered_set<uint32_t>* live_builtins);
// Removes stores to outputs that are in neither set. The sets are read at each Run.
SPIRV_HONE_FACTORY CreateEliminateDeadOutputStoresPass(std::unordered_set<uint32_t>* live_locs,
                                                       std::unordered_set<uint32_t>* live_builtins);
// Turns the images at these bindings into combined image samplers.
SPIRV_HONE_FACTORY CreateConvertToSampledImagePass(const std::vector<opt::DescriptorSetAndBinding>& bindings);
// Recomputes the offsets in the struct with this OpName, by a rule of spirv-opt's --struct-packing.
SPIRV_HONE_FACTORY CreateStructPackingPass(const char* name, const char* rule);
// Moves every variable of one descriptor set to another.
SPIRV_HONE_FACTORY CreateSwitchDescriptorSetPass(uint32_t from, uint32_t to);
// Adds MaximallyReconvergesKHR to every entry point, or removes it.
SPIRV_HONE_FACTORY CreateModifyMaximalReconvergencePass(bool add);

#undef SPIRV_HONE_FACTORY

}  // namespace spvtools

#endif  // INCLUDE_SPIRV_TOOLS_OPTIMIZER_HPP_
