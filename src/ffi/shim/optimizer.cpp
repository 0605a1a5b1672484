// The members of Optimizer, and the factories, each of which spells a flag for the Rust optimizer.

#include "spirv-tools/optimizer.hpp"

#include <algorithm>
#include <climits>
#include <locale>
#include <map>
#include <sstream>

#include "shim.hpp"
#include "spirv-hone/passes.hpp"

namespace spvtools {

struct opt::DescriptorSetAndBinding {
  uint32_t descriptor_set;
  uint32_t binding;
};

using Token = Optimizer::PassToken;

struct Optimizer::PassToken::Impl {
  std::function<void(spv_optimizer_t*)> add_to;
};

Optimizer::PassToken::PassToken(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Optimizer::PassToken::PassToken(PassToken&&) = default;
Optimizer::PassToken& Optimizer::PassToken::operator=(PassToken&&) = default;
Optimizer::PassToken::~PassToken() = default;

namespace {

using Set = std::unordered_set<uint32_t>;

// The value of `preserve_interface` in the overloads that lack it.
constexpr bool kMayShrinkInterface = false;

Token MakeToken(std::function<void(spv_optimizer_t*)> add_to) {
  return std::unique_ptr<Token::Impl>(new Token::Impl{std::move(add_to)});
}

Token Flag(const std::string& flag, bool preserve_interface = false) {
  return MakeToken([=](spv_optimizer_t* core) { spvHoneOptimizerAddPass(core, flag.c_str(), preserve_interface); });
}

// Each of `items` follows a space. No flag takes an empty list, which makes the pass do nothing, as `--null` does.
Token ListFlag(const char* name, const std::string& items) {
  return Flag(items.empty() ? "--null" : name + items.substr(1));
}

// The flags take counts from 1 to INT_MAX. A count outside that range acts like the nearest one inside.
std::string Count(size_t count) { return std::to_string(std::min<size_t>(std::max<size_t>(count, 1), INT_MAX)); }

// Sorted, so that messages do not depend on a hash.
template <typename Value>
std::map<uint32_t, Value> Sorted(const std::unordered_map<uint32_t, Value>& values) {
  return {values.begin(), values.end()};
}

spv_hone_set_t Lend(Set* set) {
  if (!set) return {};
  return {set, [](void* self, uint32_t member) { shim::Catching([&] { static_cast<Set*>(self)->insert(member); }); },
          [](void* self, uint32_t* members, size_t capacity) {
            const Set& all = *static_cast<Set*>(self);
            std::copy_n(all.begin(), std::min(capacity, all.size()), members);
            return all.size();
          }};
}

spv_hone_writer_t Lend(std::ostream* out) {
  if (!out) return {};
  return {out, [](void* self, const char* text, size_t length) {
            std::ostream& stream = *static_cast<std::ostream*>(self);
            shim::Catching([&] { stream.write(text, static_cast<std::streamsize>(length)); });
          }};
}

}  // namespace

struct Optimizer::Impl {
  spv_optimizer_t* core;
  const MessageConsumer* consumer;  // Owned by `core`.
};

Optimizer::Optimizer(spv_target_env env) : impl_(new Impl{spvOptimizerCreate(env), nullptr}) {
  SetMessageConsumer([](spv_message_level_t, const char*, const spv_position_t&, const char*) {});
}

Optimizer::~Optimizer() { spvOptimizerDestroy(impl_->core); }

void Optimizer::SetMessageConsumer(MessageConsumer consumer) {
  MessageConsumer* const owned = new MessageConsumer(std::move(consumer));
  spvHoneOptimizerSetConsumer(impl_->core, shim::Adopt(owned));
  impl_->consumer = owned;
}

const MessageConsumer& Optimizer::consumer() const { return *impl_->consumer; }
void Optimizer::SetTargetEnv(const spv_target_env env) { spvHoneOptimizerSetTargetEnv(impl_->core, env); }

Optimizer& Optimizer::RegisterPass(PassToken&& pass) {
  if (pass.impl_) pass.impl_->add_to(impl_->core);
  return *this;
}

Optimizer& Optimizer::RegisterPerformancePasses() { return RegisterPerformancePasses(kMayShrinkInterface); }
Optimizer& Optimizer::RegisterPerformancePasses(bool preserve) { return RegisterPass(Flag("-O", preserve)); }
Optimizer& Optimizer::RegisterSizePasses() { return RegisterSizePasses(kMayShrinkInterface); }
Optimizer& Optimizer::RegisterSizePasses(bool preserve) { return RegisterPass(Flag("-Os", preserve)); }
Optimizer& Optimizer::RegisterLegalizationPasses() { return RegisterLegalizationPasses(kMayShrinkInterface); }
Optimizer& Optimizer::RegisterLegalizationPasses(bool preserve) {
  return RegisterPass(Flag("--legalize-hlsl", preserve));
}

bool Optimizer::RegisterPassFromFlag(const std::string& flag) { return RegisterPassFromFlag(flag, kMayShrinkInterface); }
bool Optimizer::RegisterPassFromFlag(const std::string& flag, bool preserve_interface) {
  return RegisterPassesFromFlags({flag}, preserve_interface);
}

bool Optimizer::RegisterPassesFromFlags(const std::vector<std::string>& flags) {
  return RegisterPassesFromFlags(flags, kMayShrinkInterface);
}

bool Optimizer::RegisterPassesFromFlags(const std::vector<std::string>& flags, bool preserve_interface) {
  const auto add = preserve_interface ? spvOptimizerRegisterPassesFromFlagsWhilePreservingTheInterface
                                      : spvOptimizerRegisterPassesFromFlags;
  return shim::Rethrowing([&] { return add(impl_->core, shim::CStrings(flags).data(), flags.size()); });
}

bool Optimizer::FlagHasValidForm(const std::string& flag) const {
  return shim::Rethrowing([&] { return spvHoneOptimizerFlagHasValidForm(impl_->core, flag.c_str()); });
}

bool Optimizer::Run(const uint32_t* words, size_t count, std::vector<uint32_t>* optimized) const {
  return Run(words, count, optimized, nullptr);
}

bool Optimizer::Run(const uint32_t* words, const size_t count, std::vector<uint32_t>* optimized,
                    const ValidatorOptions& rules, bool skip_validation) const {
  OptimizerOptions options;
  options.set_run_validator(!skip_validation);
  options.set_validator_options(rules);
  return Run(words, count, optimized, options);
}

bool Optimizer::Run(const uint32_t* words, const size_t count, std::vector<uint32_t>* optimized,
                    const spv_optimizer_options options) const {
  const auto run = [&](spv_binary* out) { return spvOptimizerRun(impl_->core, words, count, out, options); };
  return shim::Receive(optimized, run) == SPV_SUCCESS;
}

std::vector<const char*> Optimizer::GetPassNames() const {
  std::vector<const char*> names;
  while (const char* name = spvHoneOptimizerPassName(impl_->core, names.size())) names.push_back(name);
  return names;
}

Optimizer& Optimizer::SetPrintAll(std::ostream* out) {
  spvHoneOptimizerSetPrintAll(impl_->core, Lend(out));
  return *this;
}

Optimizer& Optimizer::SetTimeReport(std::ostream* out) {
  spvHoneOptimizerSetTimeReport(impl_->core, Lend(out));
  return *this;
}

Optimizer& Optimizer::SetValidateAfterAll(bool validate) {
  spvHoneOptimizerSetValidateAfterAll(impl_->core, validate);
  return *this;
}

#define FACTORY(name, flag) \
  Token name() { return Flag(flag); }
#include "factories.inc"
#undef FACTORY

Token CreateSetSpecConstantDefaultValuePass(const std::unordered_map<uint32_t, std::string>& values) {
  std::string items;
  for (const auto& value : Sorted(values)) items += " " + std::to_string(value.first) + ":" + value.second;
  return ListFlag("--set-spec-const-default-value=", items);
}

Token CreateSetSpecConstantDefaultValuePass(const std::unordered_map<uint32_t, std::vector<uint32_t>>& values) {
  std::string items;
  for (const auto& value : Sorted(values)) {
    items += " " + std::to_string(value.first) + ":";
    for (size_t n = 0; n < value.second.size(); ++n) items += (n ? "," : "") + std::to_string(value.second[n]);
  }
  return ListFlag("--set-spec-const-default-bits=", items);
}

Token CreateConvertToSampledImagePass(const std::vector<opt::DescriptorSetAndBinding>& bindings) {
  std::string items;
  for (const auto& at : bindings) items += " " + std::to_string(at.descriptor_set) + ":" + std::to_string(at.binding);
  return ListFlag("--convert-to-sampled-image=", items);
}

Token CreateAggressiveDCEPass(bool preserve_interface) {
  return CreateAggressiveDCEPass(preserve_interface, /*remove_outputs=*/false);
}

Token CreateAggressiveDCEPass(bool preserve_interface, bool remove_outputs) {
  const std::string flag = "--eliminate-dead-code-aggressive";
  return Flag(remove_outputs ? flag + "=remove-outputs" : flag, preserve_interface);
}

Token CreateScalarReplacementPass(uint32_t limit) { return Flag("--scalar-replacement=" + std::to_string(limit)); }
Token CreateLoopFissionPass(size_t registers) { return Flag("--loop-fission=" + Count(registers)); }
Token CreateLoopFusionPass(size_t registers) { return Flag("--loop-fusion=" + Count(registers)); }

Token CreateLoopUnrollPass(bool fully_unroll, int factor) {
  return Flag(fully_unroll ? "--loop-unroll" : "--loop-unroll-partial=" + std::to_string(std::max(factor, 1)));
}

Token CreateReduceLoadSizePass(double threshold) {
  std::ostringstream flag;
  flag.imbue(std::locale::classic());
  flag.precision(40);  // 17 digits read back as the same double only if the host rounds to nearest.
  flag << "--reduce-load-size=" << threshold;
  return Flag(flag.str());
}

Token CreateStructPackingPass(const char* name, const char* rule) {
  return Flag(std::string("--struct-packing=") + (name ? name : "") + ":" + (rule ? rule : ""));
}

Token CreateSwitchDescriptorSetPass(uint32_t from, uint32_t to) {
  return Flag("--switch-descriptorset=" + std::to_string(from) + ":" + std::to_string(to));
}

Token CreateModifyMaximalReconvergencePass(bool add) {
  return Flag(add ? "--modify-maximal-reconvergence=add" : "--modify-maximal-reconvergence=remove");
}

Token CreateAnalyzeLiveInputPass(Set* locations, Set* builtins) {
  return MakeToken(
      [=](spv_optimizer_t* core) { spvHoneOptimizerAddAnalyzeLiveInput(core, Lend(locations), Lend(builtins)); });
}

Token CreateEliminateDeadOutputStoresPass(Set* locations, Set* builtins) {
  return MakeToken([=](spv_optimizer_t* core) {
    spvHoneOptimizerAddEliminateDeadOutputStores(core, Lend(locations), Lend(builtins));
  });
}

// ---- Passes of the client's. Rust owns a copy of each function.

namespace {

constexpr char kThrew[] = "it threw an exception";

template <typename Pass>
void Release(void* self) {
  delete static_cast<Pass*>(self);
}

void RunEditorPass(void* self, spv_hone_editor_t* core) {
  hone::Editor editor(core);
  shim::Catching([&] { (*static_cast<hone::EditorPass*>(self))(editor); });
  if (shim::PendingException()) spvHoneEditorFail(core, kThrew);
}

void RunWordsPass(void* self, const uint32_t* words, size_t count, spv_hone_output_t* output) {
  shim::Catching([&] {
    const std::vector<uint32_t> made = (*static_cast<hone::WordsPass*>(self))({words, words + count});
    if (made.empty()) return spvHoneOutputFail(output, "it returned no module");
    spvHoneOutputSetWords(output, made.data(), made.size());
  });
  if (shim::PendingException()) spvHoneOutputFail(output, kThrew);
}

}  // namespace

Token hone::CreateEditorPass(const std::string& name, EditorPass pass) {
  return MakeToken([=](spv_optimizer_t* core) {
    const auto run = pass ? RunEditorPass : nullptr;
    spvHoneOptimizerAddEditorPass(core, name.c_str(), {new EditorPass(pass), run, Release<EditorPass>});
  });
}

Token hone::CreateWordsPass(const std::string& name, WordsPass pass) {
  return MakeToken([=](spv_optimizer_t* core) {
    const auto run = pass ? RunWordsPass : nullptr;
    spvHoneOptimizerAddWordsPass(core, name.c_str(), {new WordsPass(pass), run, Release<WordsPass>});
  });
}

}  // namespace spvtools
