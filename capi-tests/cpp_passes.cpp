// Passes of a client's, in C++. It needs the CMake build, so .ci/packages runs it rather than `cargo test`.

#include <stdexcept>

#include "check.h"
#include "spirv-hone/passes.hpp"

namespace {

using namespace spvtools::hone;
using Words = std::vector<uint32_t>;
constexpr spv_target_env kEnv = SPV_ENV_VULKAN_1_1;

enum class Op : unsigned {
  ExtInst = 12, EntryPoint = 15, TypeBool = 20, TypeStruct = 30, TypePointer = 32, Variable = 59, Store = 62,
  IAdd = 128, ISub = 130, IMul = 132, Return = 253,
};
enum { kPrivate = 6, kLocation = 30 };

// The output's text, or the message.
std::string Run(spvtools::Optimizer::PassToken pass) {
  std::string text;
  Words words;
  const spvtools::SpirvTools tools(kEnv);
  EXPECT(tools.Assemble(kShader, &words));
  spvtools::Optimizer optimizer(kEnv);
  optimizer.SetMessageConsumer([&](spv_message_level_t, const char*, const spv_position_t&, const char* s) { text = s; });
  if (optimizer.RegisterPass(std::move(pass)).Run(words.data(), words.size(), &words)) tools.Disassemble(words, &text);
  return text;
}

bool Has(const std::string& text, const char* part) { return text.find(part) != std::string::npos; }

void Read(Editor& e) {
  const Instruction function = e.Functions().at(0), block = e.Blocks(function).at(0);
  const Editor::List code = e.Instructions(block);
  EXPECT(code.size() == 5 && e.Opcode(code[0]) == Op::IMul && e.Parameters(function).empty());
  EXPECT(e.BlockOf(code[0]) == block && e.FunctionOf(code[0]) == function && !e.TypeOf(block));
  EXPECT(e.Definition(e.Id(code[0])) == code[0] && e.Users(code[0]) == Editor::List{code[1]});
  uint64_t bits = 0;
  EXPECT(e.ConstantBits(e.OperandAt(code[0], 0).Id(), &bits) && bits == 6);
  Editor::OperandList operands = e.Operands(e.Find(Op::EntryPoint).at(0));
  const Instruction out = operands.at(3).Id();
  EXPECT(operands[2].Text() == "main" && e.Name(out) == "out" && !e.Decoration(block, kLocation));
  EXPECT(e.Decoration(out, kLocation, &operands) && operands.size() == 1 && operands[0].Literal() == 3);
}

void Change(Editor& e) {
  const Instruction square = e.Find(Op::IMul).at(0), out = e.Find(Op::Variable).at(0), type = e.TypeOf(square);
  const Instruction sum = e.Find(Op::IAdd).at(0), nine = e.GetConstant(type, 9);
  e.Remove(e.Find(Op::IAdd).at(1));
  e.SetOperand(square, 1, nine);
  e.Rewrite(sum, Op::ISub, {square, nine});
  const Instruction size = e.InsertAfter(sum, Op::ExtInst, type, {e.GetImport("GLSL.std.450"), 5, sum});
  e.ReplaceUses(sum, size);
  e.SetName(size, "size");
  e.RemoveDecoration(out, kLocation);
  e.SetDecoration(out, kLocation, {0});
  const Instruction global = e.AddGlobal(Op::Variable, e.TypeOf(out), {kPrivate});
  e.SetType(global, e.GetType(Op::TypePointer, {kPrivate, type}));
  const Instruction end = e.InsertIf(e.Find(Op::Return).at(0), e.GetConstant(e.GetType(Op::TypeBool), 1));
  e.InsertBefore(end, Op::Store, {}, {global, nine});
  const Editor::OperandList many = e.Operands(e.AddGlobal(Op::TypeStruct, {}, Editor::OperandList(40, type)));
  EXPECT(many.size() == 40 && many[39].Id() == type && !e.HasFailed());
}

bool Throws(spvtools::Optimizer::PassToken pass) {
  try {
    Run(std::move(pass));
  } catch (const std::range_error&) {
    return true;
  }
  return false;
}

}  // namespace

int main() {
  EXPECT(Has(Run(CreateEditorPass("read", Read)), "OpIAdd"));
  const std::string text = Run(CreateEditorPass("change", Change));
  EXPECT(Has(text, "OpIMul %int %int_6 %int_9") && Has(text, "OpStore %out %size") && Has(text, "Location 0"));
  EXPECT(Has(Run(CreateEditorPass("bad", [](Editor& e) { e.Remove({}); })), "bad: spvHoneEditorRemove: "));
  EXPECT(Run(CreateEditorPass("sad", [](Editor& e) { e.Fail("no luck"); })) == "sad: no luck");
  EXPECT(Has(Run(CreateEditorPass("none", nullptr)), "null pointer"));
  EXPECT(Throws(CreateEditorPass("throw", [](Editor&) { throw std::range_error("oh"); })));

  const auto never_return = [](Words words) {
    words[words.size() - 2] = 1 << 16 | 255;
    return words;
  };
  EXPECT(Has(Run(CreateWordsPass("never", never_return)), "OpUnreachable"));
  EXPECT(Run(CreateWordsPass("empty", [](const Words&) { return Words(); })) == "empty: it returned no module");
  EXPECT(Throws(CreateWordsPass("throw", [](const Words&) -> Words { throw std::range_error("oh"); })));
  return finish();
}
