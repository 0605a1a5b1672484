// Optimizes the stages of one graphics pipeline together. It is all inline, over the C API.

#ifndef INCLUDE_SPIRV_HONE_PIPELINE_HPP_
#define INCLUDE_SPIRV_HONE_PIPELINE_HPP_

#include <memory>
#include <string>
#include <vector>

#include "hone.h"

namespace spvtools {
namespace hone {

// The stages, in any order. It keeps pointers to what it is given, which must last until `Optimize` returns.
class Pipeline {
 public:
  explicit Pipeline(spv_target_env env) : env_(env) {}

  Pipeline& AddStage(const uint32_t* words, size_t num_words) { return Add({words, num_words, nullptr, nullptr}); }
  Pipeline& AddStage(const std::vector<uint32_t>& words) { return AddStage(words.data(), words.size()); }
  Pipeline& AddStage(std::vector<uint32_t>&&) = delete;

  // A prepared module, with values as for `spvHoneSpecialize`.
  Pipeline& AddStage(const spv_hone_specializer_t* specializer, const spv_hone_specialization_info_t* info) {
    return Add({nullptr, 0, specializer, info});
  }

  // Whether to also move the varyings that are left into fewer locations. Off by default.
  Pipeline& SetPackVaryings(bool pack) {
    flags_ = pack ? SPV_HONE_PIPELINE_PACK_VARYINGS : 0;
    return *this;
  }

  // An `OptimizerOptions` converts to this.
  Pipeline& SetOptions(spv_const_optimizer_options options) {
    options_ = options;
    return *this;
  }

  // Gives a module for each stage, in the order in which they were added. `optimized` may hold the inputs. On failure it
  // stays as it was, and `error` gets the reason.
  bool Optimize(std::vector<std::vector<uint32_t>>* optimized, std::string* error = nullptr) const {
    const std::unique_ptr<spv_context_t, decltype(&spvContextDestroy)> context(spvContextCreate(env_),
                                                                               spvContextDestroy);
    Results results(stages_.size());
    if (spvHoneOptimizePipeline(context.get(), options_, stages_.data(), stages_.size(), flags_,
                                optimized ? results.binaries.data() : nullptr, &results.diagnostic) != SPV_SUCCESS) {
      if (error) *error = results.diagnostic->error;
      return false;
    }
    std::vector<std::vector<uint32_t>> modules;
    for (spv_binary binary : results.binaries) modules.emplace_back(binary->code, binary->code + binary->wordCount);
    optimized->swap(modules);
    return true;
  }

 private:
  struct Results {
    explicit Results(size_t count) : binaries(count) {}
    ~Results() {
      for (spv_binary binary : binaries) spvBinaryDestroy(binary);
      spvDiagnosticDestroy(diagnostic);
    }
    std::vector<spv_binary> binaries;
    spv_diagnostic diagnostic = nullptr;
  };

  Pipeline& Add(spv_hone_stage_t stage) {
    stages_.push_back(stage);
    return *this;
  }

  spv_target_env env_;
  std::vector<spv_hone_stage_t> stages_;
  uint32_t flags_ = 0;
  spv_const_optimizer_options options_ = nullptr;
};

}  // namespace hone
}  // namespace spvtools

#endif  // INCLUDE_SPIRV_HONE_PIPELINE_HPP_
