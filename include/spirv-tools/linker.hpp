// spirv-hone's C++ API for linking.
// It is compatible in source and in binary with SPIRV-Tools' header of the same name.

#ifndef INCLUDE_SPIRV_TOOLS_LINKER_HPP_
#define INCLUDE_SPIRV_TOOLS_LINKER_HPP_

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "libspirv.hpp"

namespace spvtools {

// The default makes a complete program from modules of one SPIR-V version.
class SPIRV_TOOLS_EXPORT LinkerOptions {
 public:
  // Keeps exports, so that the result can be linked again.
  bool GetCreateLibrary() const { return library_; }
  void SetCreateLibrary(bool on) { library_ = on; }

  // Checks that no id of the result is defined twice.
  bool GetVerifyIds() const { return verify_; }
  void SetVerifyIds(bool on) { verify_ = on; }

  // Leaves an import that nothing exports as it is, rather than failing.
  bool GetAllowPartialLinkage() const { return partial_; }
  void SetAllowPartialLinkage(bool on) { partial_ = on; }

  // Accepts inputs of different versions, and gives the result the highest.
  bool GetUseHighestVersion() const { return highest_version_; }
  void SetUseHighestVersion(bool on) { highest_version_ = on; }

  // Lets an imported function's pointer parameters differ in pointee type from the export's.
  bool GetAllowPtrTypeMismatch() const { return pointer_mismatch_; }
  void SetAllowPtrTypeMismatch(bool on) { pointer_mismatch_ = on; }

  // For SPV_INTEL_function_variants: CSV text that gives each input's target and features.
  std::string GetFnVarTargetsCsv() const { return targets_; }
  void SetFnVarTargetsCsv(std::string csv) { targets_ = std::move(csv); }

  // For SPV_INTEL_function_variants: CSV text that gives each input's architecture.
  std::string GetFnVarArchitecturesCsv() const { return architectures_; }
  void SetFnVarArchitecturesCsv(std::string csv) { architectures_ = std::move(csv); }

  // For SPV_INTEL_function_variants: each variant also depends on the capabilities that it declares.
  bool GetHasFnVarCapabilities() const { return capabilities_; }
  void SetHasFnVarCapabilities(bool on) { capabilities_ = on; }

  // The name of each input, by which the CSV texts refer to it.
  std::vector<std::string> GetInFiles() const { return names_; }
  void SetInFiles(std::vector<std::string> names) { names_ = std::move(names); }

 private:
  // Clients compiled against SPIRV-Tools depend on this order.
  bool library_ = false;
  bool verify_ = false;
  bool partial_ = false;
  bool highest_version_ = false;
  bool pointer_mismatch_ = false;
  std::string targets_;
  std::string architectures_;
  bool capabilities_ = false;
  std::vector<std::string> names_;
};

// Makes one module of several, with each import bound to an export. Messages go to the context's consumer.
// On failure `linked_binary` is left alone.
SPIRV_TOOLS_EXPORT spv_result_t Link(const Context& context, const std::vector<std::vector<uint32_t>>& binaries,
                                     std::vector<uint32_t>* linked_binary,
                                     const LinkerOptions& options = LinkerOptions());
SPIRV_TOOLS_EXPORT spv_result_t Link(const Context& context, const uint32_t* const* binaries,
                                     const size_t* binary_sizes, size_t num_binaries,
                                     std::vector<uint32_t>* linked_binary,
                                     const LinkerOptions& options = LinkerOptions());

}  // namespace spvtools

#endif  // INCLUDE_SPIRV_TOOLS_LINKER_HPP_
