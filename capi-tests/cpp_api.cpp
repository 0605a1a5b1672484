// The C++ shim. It needs the CMake build, so .ci/packages runs it rather than `cargo test`.

#include <sstream>
#include <stdexcept>
#include <thread>

#include "check.h"
#include "spirv-hone/pipeline.hpp"
#include "spirv-tools/linker.hpp"
#include "spirv-tools/optimizer.hpp"

struct spvtools::opt::DescriptorSetAndBinding {
  uint32_t descriptor_set, binding;
};

namespace {

using namespace spvtools;
using Words = std::vector<uint32_t>;
constexpr spv_target_env kEnv = SPV_ENV_VULKAN_1_1;

Words Assemble(const std::string& text) {
  Words words;
  EXPECT(SpirvTools(kEnv).Assemble(text, &words));
  return words;
}

bool Has(const std::string& text, const char* part) { return text.find(part) != std::string::npos; }

bool Has(const Words& words, const char* part) {
  std::string text;
  return SpirvTools(kEnv).Disassemble(words, &text) && Has(text, part);
}

// Empty on failure.
Words Run(const Optimizer& optimizer, const Words& input) {
  Words output;
  optimizer.Run(input.data(), input.size(), &output);
  return output;
}

MessageConsumer Into(std::string& log) {
  return [&log](spv_message_level_t, const char*, const spv_position_t&, const char* text) { log += text; };
}

void Throw(spv_message_level_t, const char*, const spv_position_t&, const char* text) { throw std::range_error(text); }

template <typename Body>
bool Throws(Body body) {
  try {
    body();
  } catch (const std::range_error&) {
    return true;
  }
  return false;
}

// A pass has a name only if its flag was accepted.
bool Accepted(Optimizer::PassToken pass) {
  return Optimizer(kEnv).RegisterPass(std::move(pass)).GetPassNames().size() == 1;
}

void Factories() {
#define FACTORY(name, flag) EXPECT(Accepted(name()));
#include "../src/ffi/shim/factories.inc"
  using Texts = std::unordered_map<uint32_t, std::string>;
  using Patterns = std::unordered_map<uint32_t, Words>;
  std::unordered_set<uint32_t> none, some{3, 1};
  EXPECT(Accepted(CreateSetSpecConstantDefaultValuePass(Texts{})));
  EXPECT(Accepted(CreateSetSpecConstantDefaultValuePass(Texts{{1, "true"}, {2, "-1.5"}})));
  EXPECT(Accepted(CreateSetSpecConstantDefaultValuePass(Patterns{{1, {0}}, {2, {~0u, 1}}})));
  EXPECT(Accepted(CreateConvertToSampledImagePass({{0, 1}, {2, 3}})));
  EXPECT(Accepted(CreateAggressiveDCEPass(true)) && Accepted(CreateAggressiveDCEPass(false, true)));
  EXPECT(Accepted(CreateScalarReplacementPass()) && Accepted(CreateReduceLoadSizePass(1e-5)));
  EXPECT(Accepted(CreateLoopUnrollPass(true)) && Accepted(CreateLoopUnrollPass(false)));
  EXPECT(Accepted(CreateLoopFissionPass(0)) && Accepted(CreateLoopFusionPass(SIZE_MAX)));
  EXPECT(Accepted(CreateAnalyzeLiveInputPass(&none, &some)));
  EXPECT(Accepted(CreateEliminateDeadOutputStoresPass(&some, &none)));
  EXPECT(Accepted(CreateStructPackingPass("ns::Light", "std430")) && Accepted(CreateSwitchDescriptorSetPass(0, 1)));
  EXPECT(Accepted(CreateModifyMaximalReconvergencePass(true)) && Accepted(CreateModifyMaximalReconvergencePass(false)));
}

void Runs(const Words& shader) {
  Optimizer optimizer(kEnv);
  const Words first = Run(optimizer.RegisterPerformancePasses(), shader);
  EXPECT(Has(first, "OpStore %out %int_42") && Run(optimizer, shader) == first);

  Words in_place = shader;
  EXPECT(optimizer.Run(in_place.data(), in_place.size(), &in_place) && in_place == first);

  std::vector<Words> results(4);
  std::vector<std::thread> threads;
  for (Words& result : results) {
    threads.emplace_back([&] { result = Run(Optimizer(kEnv).RegisterPerformancePasses(), shader); });
  }
  for (std::thread& thread : threads) thread.join();
  for (const Words& result : results) EXPECT(result == first);
}

void SetsAreReadAtEachRun(const Words& shader) {
  std::unordered_set<uint32_t> locations, builtins;
  Optimizer optimizer(kEnv);
  optimizer.RegisterPass(CreateEliminateDeadOutputStoresPass(&locations, &builtins));
  locations = {3};
  EXPECT(Has(Run(optimizer, shader), "OpStore"));
  locations = {2};
  const Words trimmed = Run(optimizer, shader);
  EXPECT(!trimmed.empty() && !Has(trimmed, "OpStore"));
}

void Reports(const Words& shader) {
  std::ostringstream modules, times;
  Optimizer optimizer(kEnv);
  optimizer.RegisterPass(CreateStripDebugInfoPass()).SetPrintAll(&modules).SetTimeReport(&times);
  EXPECT(!Run(optimizer, shader).empty() && optimizer.GetPassNames().at(0) == std::string("strip-debug"));
  const std::string text = modules.str();
  const size_t last = text.find("; IR after last pass");
  EXPECT(text.find("; IR before pass strip-debug") == 0 && text.find("OpName") < last && text.rfind("OpName") < last);
  EXPECT(last != std::string::npos && Has(times.str(), "strip-debug"));
  EXPECT(!Run(optimizer.SetPrintAll(nullptr), shader).empty() && modules.str() == text);
}

void Failures(const Words& shader) {
  std::string log, text = kShader;
  Words invalid = Assemble(text.replace(text.find("OpIMul"), 6, "OpFMul")), output{1};
  Optimizer optimizer(kEnv);
  optimizer.RegisterPass(CreateNullPass()).SetMessageConsumer(Into(log));
  EXPECT(!optimizer.Run(invalid.data(), invalid.size(), &output) && output == Words{1} && Has(log, "FMul"));
  EXPECT(optimizer.Run(invalid.data(), invalid.size(), &output, ValidatorOptions(), true));
  EXPECT(!optimizer.SetValidateAfterAll(true).Run(invalid.data(), invalid.size(), &output, ValidatorOptions(), true));
  EXPECT(optimizer.FlagHasValidForm("--anything") && !optimizer.FlagHasValidForm("-x") && Has(log, "'-x'"));
  optimizer.SetTargetEnv(SPV_ENV_VULKAN_1_0);
  EXPECT(Run(optimizer, shader).empty());
  optimizer.SetTargetEnv(kEnv);
  EXPECT(Run(optimizer.RegisterPass(CreateStructPackingPass("Light", "tight")), shader).empty() && Has(log, "tight"));
  EXPECT(SpirvTools(kEnv).IsValid() && !SpirvTools(SPV_ENV_MAX).IsValid());
}

void Exceptions(const Words& shader) {
  const Words cut(shader.begin(), shader.begin() + 6);
  Words output;
  Optimizer optimizer(kEnv);
  SpirvTools tools(kEnv);
  Context context(kEnv);
  optimizer.SetMessageConsumer(Throw);
  tools.SetMessageConsumer(Throw);
  context.SetMessageConsumer(Throw);
  Context moved(std::move(context));
  EXPECT(Throws([&] { Run(optimizer, cut); }) && Throws([&] { optimizer.RegisterPassFromFlag("--no-such-pass"); }));
  EXPECT(Throws([&] { tools.Validate(cut); }) && Throws([&] { Link(moved, {cut}, &output); }));

  int count = 0;
  const auto stop_at_third = [&](const spv_parsed_instruction_t&) {
    if (++count == 3) throw std::range_error("stop");
    return SPV_SUCCESS;
  };
  EXPECT(Throws([&] { tools.Parse(shader, nullptr, stop_at_third); }) && count == 3);
  EXPECT(tools.Parse(shader, nullptr, stop_at_third) && count == 23 && tools.Validate(shader));
}

void Linking() {
  const std::string start = "OpCapability Linkage OpCapability Shader OpMemoryModel Logical GLSL450 ";
  const std::string variable = " %f = OpTypeFloat 32 %p = OpTypePointer Private %f %v = OpVariable %p Private";
  const Words user = Assemble(start + "OpDecorate %v LinkageAttributes \"gain\" Import" + variable);
  const Words library = Assemble(start + "OpDecorate %v LinkageAttributes \"gain\" Export" + variable);
  std::string log;
  Words linked;
  Context context(SPV_ENV_UNIVERSAL_1_3);
  context.SetMessageConsumer(Into(log));
  EXPECT(Link(context, {user}, &linked) != SPV_SUCCESS && linked.empty() && Has(log, "gain"));
  LinkerOptions options;
  options.SetAllowPartialLinkage(true);
  EXPECT(Link(context, {user}, &linked, options) == SPV_SUCCESS && Has(linked, "Import"));
  EXPECT(Link(context, {user, library}, &linked) == SPV_SUCCESS && !Has(linked, "LinkageAttributes"));
  options.SetCreateLibrary(true);
  EXPECT(Link(context, {user, library}, &linked, options) == SPV_SUCCESS && Has(linked, "Export"));
}

void Pipelines(const Words& shader) {
  std::vector<Words> stages = {Assemble(kNextStage), shader};
  std::string error;
  EXPECT(!hone::Pipeline(kEnv).AddStage(stages[0]).Optimize(&stages, &error) && stages.size() == 2);
  EXPECT(Has(error, "cannot start with a Fragment stage"));
  OptimizerOptions options;
  EXPECT(hone::Pipeline(kEnv).SetOptions(options).AddStage(stages[0]).AddStage(stages[1]).Optimize(&stages));
  EXPECT(Has(stages[0], "OpConstant %int 42") && !Has(stages[1], "Location"));
}

}  // namespace

int main() {
  const Words shader = Assemble(kShader);
  Factories();
  Runs(shader);
  SetsAreReadAtEachRun(shader);
  Reports(shader);
  Failures(shader);
  Exceptions(shader);
  Linking();
  Pipelines(shader);
  return finish();
}
