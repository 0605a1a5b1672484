// An engine's pipeline step in C++: specialize a fragment shader, trim the vertex shader to what that still reads,
// and link the two into one module.

#include <cstring>
#include <fstream>
#include <iostream>
#include <iterator>
#include <spirv-tools/linker.hpp>
#include <spirv-tools/optimizer.hpp>

namespace {

using Words = std::vector<uint32_t>;
constexpr spv_target_env kEnv = SPV_ENV_VULKAN_1_3;

void Log(spv_message_level_t level, const char*, const spv_position_t&, const char* message) {
  std::cerr << (level <= SPV_MSG_ERROR ? "error: " : "note: ") << message << '\n';
}

Words Read(const char* path) {
  std::ifstream file(path, std::ios::binary);
  const std::string bytes(std::istreambuf_iterator<char>(file), {});
  Words words(bytes.size() / 4);
  if (!words.empty()) std::memcpy(words.data(), bytes.data(), words.size() * 4);
  return words;
}

bool RunInPlace(spvtools::Optimizer& optimizer, Words& words) {
  optimizer.SetMessageConsumer(Log);
  return optimizer.Run(words.data(), words.size(), &words);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: engine VERTEX.spv FRAGMENT.spv\n";
    return 2;
  }
  Words vertex = Read(argv[1]), fragment = Read(argv[2]), linked;
  const size_t before = vertex.size() + fragment.size();

  // This material has no normal map, so it reads no tangent.
  const std::unordered_map<uint32_t, std::string> material{{0, "false"}};
  std::unordered_set<uint32_t> locations, builtins;
  spvtools::Optimizer specialize(kEnv), trim(kEnv);
  specialize.RegisterPass(spvtools::CreateSetSpecConstantDefaultValuePass(material))
      .RegisterPass(spvtools::CreateFreezeSpecConstantValuePass())
      .RegisterPass(spvtools::CreateFoldSpecConstantOpAndCompositePass())
      .RegisterPerformancePasses()
      .RegisterPass(spvtools::CreateAnalyzeLiveInputPass(&locations, &builtins));
  trim.RegisterPass(spvtools::CreateEliminateDeadOutputStoresPass(&locations, &builtins)).RegisterPerformancePasses();
  if (!RunInPlace(specialize, fragment) || !RunInPlace(trim, vertex)) return 1;

  spvtools::Context context(kEnv);
  context.SetMessageConsumer(Log);
  if (spvtools::Link(context, {vertex, fragment}, &linked) != SPV_SUCCESS) return 1;

  spvtools::SpirvTools tools(kEnv);
  tools.SetMessageConsumer(Log);
  if (!tools.Validate(linked)) return 1;
  std::cout << before * 4 << " -> " << linked.size() * 4 << " bytes, " << locations.size() << " varyings in use\n";
}
