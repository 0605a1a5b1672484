// What the three parts of the C++ shim share. The shim only converts types: every decision is made in Rust.

#ifndef SPIRV_HONE_SHIM_HPP_
#define SPIRV_HONE_SHIM_HPP_

#include <exception>
#include <utility>

#include "spirv-hone/hone.h"
#include "spirv-tools/libspirv.hpp"

namespace spvtools {
namespace shim {

// An exception must not unwind through Rust, so a callback's waits here, on its thread, until Rust has returned.
// It is exported because the callback may belong to one library and the call to another.
SPIRV_TOOLS_EXPORT std::exception_ptr& PendingException();

// Runs a client's code from a callback. After one exception, no more of it runs during the same call.
template <typename Body>
void Catching(Body body) noexcept {
#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
  if (PendingException()) return;
  try {
    body();
  } catch (...) {
    PendingException() = std::current_exception();
  }
#else
  body();
#endif
}

// Calls into Rust, and then throws what a callback threw.
template <typename Body>
auto Rethrowing(Body body) -> decltype(body()) {
  PendingException() = nullptr;
  auto result = body();
  if (std::exception_ptr thrown = PendingException()) {
    PendingException() = nullptr;
    std::rethrow_exception(thrown);
  }
  return result;
}

// Rust owns `consumer` from here on.
inline spv_hone_consumer_t Adopt(MessageConsumer* consumer) {
  return {consumer,
          [](void* self, spv_message_level_t level, const char* source, const spv_position_t* at, const char* text) {
            const MessageConsumer& consume = *static_cast<MessageConsumer*>(self);
            if (consume) Catching([&] { consume(level, source, *at, text); });
          },
          [](void* self) { delete static_cast<MessageConsumer*>(self); }};
}

// The result points into `strings`.
inline std::vector<const char*> CStrings(const std::vector<std::string>& strings) {
  std::vector<const char*> pointers;
  for (const std::string& string : strings) pointers.push_back(string.c_str());
  return pointers;
}

// Calls `make` with a place for a module, and on success copies that to `words`, which may have been the input.
template <typename Make>
spv_result_t Receive(std::vector<uint32_t>* words, Make make) {
  spv_binary_t* binary = nullptr;
  std::unique_ptr<spv_binary_t, decltype(&spvBinaryDestroy)> owner(nullptr, spvBinaryDestroy);
  const spv_result_t result = Rethrowing([&] {
    const spv_result_t made = make(words ? &binary : nullptr);
    owner.reset(binary);
    return made;
  });
  if (binary) words->assign(binary->code, binary->code + binary->wordCount);
  return result;
}

}  // namespace shim
}  // namespace spvtools

#endif  // SPIRV_HONE_SHIM_HPP_
