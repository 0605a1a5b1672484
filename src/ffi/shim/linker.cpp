// The functions of linker.hpp.

#include "spirv-tools/linker.hpp"

#include "shim.hpp"

namespace spvtools {

spv_result_t Link(const Context& context, const std::vector<std::vector<uint32_t>>& binaries,
                  std::vector<uint32_t>* linked_binary, const LinkerOptions& options) {
  std::vector<const uint32_t*> words;
  std::vector<size_t> sizes;
  for (const std::vector<uint32_t>& binary : binaries) {
    words.push_back(binary.data());
    sizes.push_back(binary.size());
  }
  return Link(context, words.data(), sizes.data(), binaries.size(), linked_binary, options);
}

spv_result_t Link(const Context& context, const uint32_t* const* binaries, const size_t* binary_sizes,
                  size_t num_binaries, std::vector<uint32_t>* linked_binary, const LinkerOptions& options) {
  const std::string targets = options.GetFnVarTargetsCsv(), architectures = options.GetFnVarArchitecturesCsv();
  const std::vector<std::string> names = options.GetInFiles();
  const std::vector<const char*> c_names = shim::CStrings(names);

  spv_hone_link_options_t converted{};
  converted.create_library = options.GetCreateLibrary();
  converted.verify_ids = options.GetVerifyIds();
  converted.allow_partial_linkage = options.GetAllowPartialLinkage();
  converted.use_highest_version = options.GetUseHighestVersion();
  converted.allow_pointer_mismatch = options.GetAllowPtrTypeMismatch();
  converted.variant_capabilities = options.GetHasFnVarCapabilities();
  converted.variant_targets_csv = targets.c_str();
  converted.variant_architectures_csv = architectures.c_str();
  converted.input_names = c_names.data();
  converted.num_input_names = c_names.size();
  return shim::Receive(linked_binary, [&](spv_binary* out) {
    return spvHoneLink(context.CContext(), binaries, binary_sizes, num_binaries, &converted, out, nullptr);
  });
}

}  // namespace spvtools
