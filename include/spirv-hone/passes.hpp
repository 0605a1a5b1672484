// Passes of your own, for spvtools::Optimizer::RegisterPass. Link SPIRV-Tools-opt.
//
// Each method of Editor is the function of hone.h that has its name, and is described there.

#ifndef INCLUDE_SPIRV_HONE_PASSES_HPP_
#define INCLUDE_SPIRV_HONE_PASSES_HPP_

#include <functional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "../spirv-tools/optimizer.hpp"
#include "hone.h"

namespace spvtools {
namespace hone {

// An opcode, an enumerant or a number: an integer, or a value of any enum, such as spv::Op::OpStore.
struct Word {
  template <typename T, typename = typename std::enable_if<std::is_integral<T>::value || std::is_enum<T>::value>::type>
  constexpr Word(T word) : value(static_cast<uint32_t>(word)) {}

  friend constexpr bool operator==(Word a, Word b) { return a.value == b.value; }
  friend constexpr bool operator!=(Word a, Word b) { return a.value != b.value; }

  uint32_t value;
};

// A handle to an instruction, which also stands for its result. The default one is none.
class Instruction {
 public:
  Instruction() = default;
  explicit Instruction(spv_hone_instruction_t handle) : handle_(handle) {}

  spv_hone_instruction_t CHandle() const { return handle_; }
  explicit operator bool() const { return handle_ != 0; }
  friend bool operator==(Instruction a, Instruction b) { return a.handle_ == b.handle_; }
  friend bool operator!=(Instruction a, Instruction b) { return a.handle_ != b.handle_; }
  friend bool operator<(Instruction a, Instruction b) { return a.handle_ < b.handle_; }

 private:
  spv_hone_instruction_t handle_ = 0;
};

// An id, a literal or a string. Asked for another kind, it gives none, 0 or "".
class Operand {
 public:
  Operand(Instruction id) : id_(id) {}
  template <typename T, typename = decltype(Word(std::declval<T>()))>
  Operand(T literal) : literal_(Word(literal).value) {}
  Operand(std::string text) : is_text_(true), text_(std::move(text)) {}
  Operand(const char* text) : is_text_(text != nullptr), text_(text ? text : "") {}

  bool IsText() const { return is_text_; }
  Instruction Id() const { return id_; }
  uint32_t Literal() const { return literal_; }
  const std::string& Text() const { return text_; }

 private:
  Instruction id_;
  uint32_t literal_ = 0;
  bool is_text_ = false;
  std::string text_;
};

// The module, during one call of a pass and on its thread.
//
// A method that is misused throws nothing. It gives none, an empty list or false, all later calls do the same, and
// Optimizer::Run fails with the reason.
class Editor {
 public:
  using List = std::vector<Instruction>;
  using OperandList = std::vector<Operand>;

  explicit Editor(spv_hone_editor_t* editor) : editor_(editor) {}
  spv_hone_editor_t* CEditor() const { return editor_; }

  // ---- Walking
  List Find(Word opcode) const { return ListOf(spvHoneEditorFind, opcode.value); }
  List Functions() const { return ListOf(spvHoneEditorFunctions); }
  List Parameters(Instruction function) const { return ListOf(spvHoneEditorParameters, function.CHandle()); }
  List Blocks(Instruction function) const { return ListOf(spvHoneEditorBlocks, function.CHandle()); }
  List Instructions(Instruction block) const { return ListOf(spvHoneEditorInstructions, block.CHandle()); }
  List Users(Instruction of) const { return ListOf(spvHoneEditorUsers, of.CHandle()); }
  Instruction BlockOf(Instruction of) const { return Instruction(spvHoneEditorBlockOf(editor_, of.CHandle())); }
  Instruction FunctionOf(Instruction of) const { return Instruction(spvHoneEditorFunctionOf(editor_, of.CHandle())); }
  Instruction Definition(uint32_t id) const { return Instruction(spvHoneEditorDefinition(editor_, id)); }

  // ---- Reading
  Word Opcode(Instruction of) const { return spvHoneEditorOpcode(editor_, of.CHandle()); }
  uint32_t Id(Instruction of) const { return spvHoneEditorId(editor_, of.CHandle()); }
  Instruction TypeOf(Instruction of) const { return Instruction(spvHoneEditorTypeOf(editor_, of.CHandle())); }
  OperandList Operands(Instruction of) const {
    return FromC(Collect<spv_hone_operand_t>(spvHoneEditorOperands, of.CHandle()));
  }
  Operand OperandAt(Instruction of, size_t index) const {
    return FromC(spvHoneEditorOperandAt(editor_, of.CHandle(), index));
  }
  bool ConstantBits(Instruction of, uint64_t* bits) const {
    return spvHoneEditorConstantBits(editor_, of.CHandle(), bits);
  }
  // Empty if there is none.
  std::string Name(Instruction target, uint32_t member = SPV_HONE_NO_MEMBER) const {
    const char* const name = spvHoneEditorName(editor_, target.CHandle(), member);
    return name ? name : "";
  }
  bool Decoration(Instruction target, Word decoration, OperandList* operands = nullptr,
                  uint32_t member = SPV_HONE_NO_MEMBER) const {
    bool has = false;
    const auto read = [&](spv_hone_editor_t* editor, spv_hone_operand_t* found, size_t capacity) -> size_t {
      size_t count = 0;
      has = spvHoneEditorDecoration(editor, target.CHandle(), member, decoration.value, found, capacity, &count);
      return count;
    };
    const std::vector<spv_hone_operand_t> found = Collect<spv_hone_operand_t>(read);
    if (has && operands) *operands = FromC(found);
    return has;
  }

  // ---- Making. For an opcode that has no result type, `type` is {}.
  Instruction GetType(Word opcode, const OperandList& operands = {}) {
    return Instruction(With(operands, spvHoneEditorGetType, opcode.value));
  }
  Instruction GetConstant(Instruction type, uint64_t bits) {
    return Instruction(spvHoneEditorGetConstant(editor_, type.CHandle(), bits));
  }
  Instruction GetImport(const std::string& name) { return Instruction(spvHoneEditorGetImport(editor_, name.c_str())); }
  Instruction AddGlobal(Word opcode, Instruction type, const OperandList& operands = {}) {
    return Instruction(With(operands, spvHoneEditorAddGlobal, opcode.value, type.CHandle()));
  }
  Instruction InsertBefore(Instruction anchor, Word opcode, Instruction type, const OperandList& operands = {}) {
    return Instruction(With(operands, spvHoneEditorInsertBefore, anchor.CHandle(), opcode.value, type.CHandle()));
  }
  Instruction InsertAfter(Instruction anchor, Word opcode, Instruction type, const OperandList& operands = {}) {
    return Instruction(With(operands, spvHoneEditorInsertAfter, anchor.CHandle(), opcode.value, type.CHandle()));
  }
  Instruction InsertIf(Instruction anchor, Instruction condition) {
    return Instruction(spvHoneEditorInsertIf(editor_, anchor.CHandle(), condition.CHandle()));
  }

  // ---- Changing
  bool SetOperand(Instruction of, size_t index, const Operand& operand) {
    return spvHoneEditorSetOperand(editor_, of.CHandle(), index, ToC(operand));
  }
  bool Rewrite(Instruction instruction, Word opcode, const OperandList& operands = {}) {
    return With(operands, spvHoneEditorRewrite, instruction.CHandle(), opcode.value) != 0;
  }
  bool SetType(Instruction of, Instruction type) { return spvHoneEditorSetType(editor_, of.CHandle(), type.CHandle()); }
  bool ReplaceUses(Instruction original, Instruction replacement) {
    return spvHoneEditorReplaceUses(editor_, original.CHandle(), replacement.CHandle());
  }
  bool Remove(Instruction instruction) { return spvHoneEditorRemove(editor_, instruction.CHandle()); }
  bool SetName(Instruction target, const std::string& name, uint32_t member = SPV_HONE_NO_MEMBER) {
    return spvHoneEditorSetName(editor_, target.CHandle(), member, name.c_str());
  }
  bool SetDecoration(Instruction target, Word decoration, const OperandList& operands = {},
                     uint32_t member = SPV_HONE_NO_MEMBER) {
    return With(operands, spvHoneEditorSetDecoration, target.CHandle(), member, decoration.value) != 0;
  }
  bool RemoveDecoration(Instruction target, Word decoration, uint32_t member = SPV_HONE_NO_MEMBER) {
    return spvHoneEditorRemoveDecoration(editor_, target.CHandle(), member, decoration.value);
  }

  // ---- Failing
  void Fail(const std::string& reason) { spvHoneEditorFail(editor_, reason.c_str()); }
  bool HasFailed() const { return spvHoneEditorHasFailed(editor_); }

 private:
  template <typename Item, typename Function, typename... Arguments>
  std::vector<Item> Collect(Function function, Arguments... arguments) const {
    std::vector<Item> items(16);
    const size_t capacity = items.size();
    items.resize(function(editor_, arguments..., items.data(), capacity));
    if (items.size() > capacity) function(editor_, arguments..., items.data(), items.size());
    return items;
  }

  template <typename Function, typename... Arguments>
  List ListOf(Function function, Arguments... arguments) const {
    const std::vector<spv_hone_instruction_t> handles = Collect<spv_hone_instruction_t>(function, arguments...);
    return List(handles.begin(), handles.end());
  }

  template <typename Function, typename... Arguments>
  uint64_t With(const OperandList& operands, Function function, Arguments... arguments) {
    std::vector<spv_hone_operand_t> converted;
    for (const Operand& operand : operands) converted.push_back(ToC(operand));
    return function(editor_, arguments..., converted.data(), converted.size());
  }

  static spv_hone_operand_t ToC(const Operand& operand) {
    return {operand.Id().CHandle(), operand.IsText() ? operand.Text().c_str() : nullptr, operand.Literal()};
  }

  static Operand FromC(const spv_hone_operand_t& operand) {
    if (operand.id) return Instruction(operand.id);
    return operand.text ? Operand(operand.text) : Operand(operand.literal);
  }

  static OperandList FromC(const std::vector<spv_hone_operand_t>& found) {
    OperandList operands;
    for (const spv_hone_operand_t& item : found) operands.push_back(FromC(item));
    return operands;
  }

  spv_hone_editor_t* editor_;
};

using EditorPass = std::function<void(Editor&)>;
using WordsPass = std::function<std::vector<uint32_t>(const std::vector<uint32_t>&)>;

// `name` is for reports and messages. If `pass` throws, the run stops, and Optimizer::Run then throws the same.
SPIRV_TOOLS_EXPORT Optimizer::PassToken CreateEditorPass(const std::string& name, EditorPass pass);
// The same, for a pass that takes words and returns words. It can also fail by returning none.
SPIRV_TOOLS_EXPORT Optimizer::PassToken CreateWordsPass(const std::string& name, WordsPass pass);

}  // namespace hone
}  // namespace spvtools

#endif  // INCLUDE_SPIRV_HONE_PASSES_HPP_
