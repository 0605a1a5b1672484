// A pass that counts a fragment shader's texture samples, in a buffer at set 7, binding 0.
//
//   count_samples IN.spv OUT.spv

#include <cstring>
#include <fstream>
#include <iostream>
#include <iterator>

#include "spirv-hone/passes.hpp"

using spvtools::hone::Editor;
using spvtools::hone::Instruction;

// The specification's numbers. The enums of SPIRV-Headers work as they are.
enum Op { Extension = 10, TypeInt = 21, TypeStruct = 30, TypePointer = 32, Variable = 59, AccessChain = 65,
          FirstSample = 87, LastSample = 94, AtomicIAdd = 234 };
enum Decoration { Block = 2, Binding = 33, DescriptorSet = 34, Offset = 35 };
constexpr uint32_t kStorageBuffer = 12, kDeviceScope = 1, kRelaxed = 0;

static void CountSamples(Editor& editor) {
  Editor::List samples;
  for (Instruction function : editor.Functions()) {
    for (Instruction block : editor.Blocks(function)) {
      for (Instruction instruction : editor.Instructions(block)) {
        const uint32_t opcode = editor.Opcode(instruction).value;
        if (opcode >= FirstSample && opcode <= LastSample) samples.push_back(instruction);
      }
    }
  }
  if (samples.empty()) return;

  // buffer { uint count; } counter. The entry point's interface follows by itself.
  editor.AddGlobal(Extension, {}, {"SPV_KHR_storage_buffer_storage_class"});
  const Instruction u32 = editor.GetType(TypeInt, {32, 0});
  const Instruction block = editor.AddGlobal(TypeStruct, {}, {u32});
  editor.SetDecoration(block, Block);
  editor.SetDecoration(block, Offset, {0}, /*member=*/0);
  const Instruction to_block = editor.GetType(TypePointer, {kStorageBuffer, block});
  const Instruction to_u32 = editor.GetType(TypePointer, {kStorageBuffer, u32});
  const Instruction counter = editor.AddGlobal(Variable, to_block, {kStorageBuffer});
  editor.SetName(counter, "counter");
  editor.SetDecoration(counter, DescriptorSet, {7});
  editor.SetDecoration(counter, Binding, {0});

  const auto number = [&](uint32_t value) { return editor.GetConstant(u32, value); };
  for (Instruction sample : samples) {
    const Instruction count = editor.InsertBefore(sample, AccessChain, to_u32, {counter, number(0)});
    editor.InsertBefore(sample, AtomicIAdd, u32, {count, number(kDeviceScope), number(kRelaxed), number(1)});
  }
}

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: count_samples IN.spv OUT.spv\n";
    return 2;
  }
  std::ifstream in(argv[1], std::ios::binary);
  const std::string bytes(std::istreambuf_iterator<char>(in), {});
  std::vector<uint32_t> words(bytes.size() / 4);
  if (!words.empty()) std::memcpy(words.data(), bytes.data(), 4 * words.size());

  spvtools::Optimizer optimizer(SPV_ENV_VULKAN_1_3);
  optimizer.SetMessageConsumer([](auto, auto, auto&, const char* message) { std::cerr << message << '\n'; });
  optimizer.RegisterPerformancePasses().RegisterPass(spvtools::hone::CreateEditorPass("count-samples", CountSamples));
  if (!optimizer.Run(words.data(), words.size(), &words)) return 1;

  std::ofstream out(argv[2], std::ios::binary);
  out.write(reinterpret_cast<const char*>(words.data()), static_cast<std::streamsize>(4 * words.size()));
  return out.flush() ? 0 : 1;
}
