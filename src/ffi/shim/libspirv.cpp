// The out-of-line members of libspirv.hpp.

#include "shim.hpp"

// Rust's standard library needs these. Naming them here serves those who repack our objects, as shaderc does.
#ifdef _MSC_VER
#pragma comment(lib, "ntdll")
#pragma comment(lib, "userenv")
#pragma comment(lib, "ws2_32")
#endif

namespace spvtools {

std::exception_ptr& shim::PendingException() {
  static thread_local std::exception_ptr pending;
  return pending;
}

Context::Context(spv_target_env env) : context_(spvContextCreate(env)) {}
Context::Context(Context&& other) : context_(other.context_) { other.context_ = nullptr; }
Context::~Context() { spvContextDestroy(context_); }
spv_context& Context::CContext() { return context_; }
const spv_context& Context::CContext() const { return context_; }

Context& Context::operator=(Context&& other) {
  Context taken(std::move(other));
  std::swap(context_, taken.context_);
  return *this;
}

void Context::SetMessageConsumer(MessageConsumer consumer) {
  spvHoneContextSetConsumer(context_, shim::Adopt(new MessageConsumer(std::move(consumer))));
}

struct SpirvTools::Impl {
  Context context;
};

SpirvTools::SpirvTools(spv_target_env env) : impl_(new Impl{Context(env)}) {}
SpirvTools::~SpirvTools() = default;
bool SpirvTools::IsValid() const { return impl_->context.CContext() != nullptr; }

void SpirvTools::SetMessageConsumer(MessageConsumer consumer) {
  impl_->context.SetMessageConsumer(std::move(consumer));
}

bool SpirvTools::Assemble(const std::string& text, std::vector<uint32_t>* binary, uint32_t options) const {
  return Assemble(text.data(), text.size(), binary, options);
}

bool SpirvTools::Assemble(const char* text, size_t text_size, std::vector<uint32_t>* binary, uint32_t options) const {
  return SPV_SUCCESS == shim::Receive(binary, [&](spv_binary* out) {
           return spvTextToBinaryWithOptions(impl_->context.CContext(), text, text_size, options, out, nullptr);
         });
}

bool SpirvTools::Disassemble(const std::vector<uint32_t>& binary, std::string* text, uint32_t options) const {
  return Disassemble(binary.data(), binary.size(), text, options);
}

bool SpirvTools::Disassemble(const uint32_t* binary, size_t binary_size, std::string* text, uint32_t options) const {
  spv_text made = nullptr;
  const spv_result_t result = shim::Rethrowing([&] {
    return spvBinaryToText(impl_->context.CContext(), binary, binary_size, options, text ? &made : nullptr, nullptr);
  });
  const std::unique_ptr<spv_text_t, decltype(&spvTextDestroy)> owner(made, spvTextDestroy);
  if (made) text->assign(made->str, made->length);
  return result == SPV_SUCCESS;
}

namespace {

struct Parsers {
  const HeaderParser& header;
  const InstructionParser& instruction;
};

// An exception stops the parse.
template <typename Parser, typename... Arguments>
spv_result_t Invoke(const Parser& parser, const Arguments&... arguments) {
  spv_result_t result = SPV_REQUESTED_TERMINATION;
  shim::Catching([&] { result = parser(arguments...); });
  return result;
}

spv_result_t OnHeader(void* parsers, spv_endianness_t endian, uint32_t magic, uint32_t version, uint32_t generator,
                      uint32_t bound, uint32_t reserved) {
  const spv_parsed_header_t header{magic, version, generator, bound, reserved};
  return Invoke(static_cast<Parsers*>(parsers)->header, endian, header);
}

spv_result_t OnInstruction(void* parsers, const spv_parsed_instruction_t* instruction) {
  return Invoke(static_cast<Parsers*>(parsers)->instruction, *instruction);
}

}  // namespace

bool SpirvTools::Parse(const std::vector<uint32_t>& binary, const HeaderParser& header_parser,
                       const InstructionParser& instruction_parser, spv_diagnostic* diagnostic) {
  Parsers parsers{header_parser, instruction_parser};
  return SPV_SUCCESS == shim::Rethrowing([&] {
           return spvBinaryParse(impl_->context.CContext(), &parsers, binary.data(), binary.size(),
                                 header_parser ? OnHeader : nullptr, instruction_parser ? OnInstruction : nullptr,
                                 diagnostic);
         });
}

bool SpirvTools::Validate(const std::vector<uint32_t>& binary) const { return Validate(binary.data(), binary.size()); }

bool SpirvTools::Validate(const uint32_t* binary, size_t binary_size) const {
  return Validate(binary, binary_size, ValidatorOptions());
}

bool SpirvTools::Validate(const uint32_t* binary, size_t binary_size, spv_validator_options options) const {
  spv_const_binary_t module{binary, binary_size};
  return SPV_SUCCESS ==
         shim::Rethrowing([&] { return spvValidateWithOptions(impl_->context.CContext(), options, &module, nullptr); });
}

}  // namespace spvtools
