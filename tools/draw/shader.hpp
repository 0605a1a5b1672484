// What drawing needs to know of a module: its stage, its variables, and how to fill a buffer for one.

#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <map>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <tuple>
#include <vector>

using Words = std::vector<uint32_t>;

namespace spv {
enum Op : uint32_t {
  EntryPoint = 15, ExecutionMode = 16, Capability = 17, Int = 21, Float = 22, Vector = 23, Matrix = 24, Image = 25, Sampler = 26,
  SampledImage = 27, Array = 28, RuntimeArray = 29, Struct = 30, Pointer = 32, Constant = 43, SpecConstant = 50,
  Variable = 59, Load = 61, CopyMemory = 63, AccessChain = 65, InBoundsAccessChain = 66, ExtInst = 12, Decorate = 71,
  MemberDecorate = 72, AccelerationStructure = 5341,
};
enum Decoration : uint32_t {
  BufferBlock = 3, ArrayStride = 6, MatrixStride = 7, Location = 30, Binding = 33, DescriptorSet = 34, Offset = 35,
};
enum Class : uint32_t { Input = 1, Uniform = 2, Output = 3, PushConstant = 9 };
enum Model : uint32_t { Vertex = 0, Control = 1, Evaluation = 2, Geometry = 3, Fragment = 4, Task = 5364, Mesh = 5365 };
enum Mode : uint32_t { InputPoints = 19, InputLines = 20, OutputVertices = 26 };
enum Capabilities : uint32_t { SparseResidency = 41 };
}  // namespace spv

// The same numbers for the same seed.
class Numbers {
 public:
  explicit Numbers(uint32_t seed) : engine_(seed) {}
  float Between(float low, float high) { return low + (high - low) * float(engine_() % 4096) / 4096; }
  uint32_t Small() { return 1 + engine_() % 2; }

 private:
  std::minstd_rand engine_;
};

struct Type {
  uint32_t op = 0;
  Words operands;
};

struct Variable {
  uint32_t id, storage, type;
};

class Shader {
 public:
  // The length that a runtime array is taken to have.
  static constexpr uint32_t kOpenLength = 8;

  Words words;
  uint32_t model = 0;
  std::string entry;
  std::set<uint32_t> capabilities;
  std::map<uint32_t, uint32_t> modes;
  std::vector<Variable> variables;
  // The ids that code loads from, directly or through a chain.
  std::set<uint32_t> read;

  // The module must be valid.
  explicit Shader(Words module) : words(std::move(module)) {
    for (size_t at = 5; at < words.size(); at += words[at] >> 16) {
      const uint32_t op = words[at] & 0xFFFF, count = (words[at] >> 16) - 1, *w = &words[at + 1];
      if (op == spv::EntryPoint) model = w[0], entry = reinterpret_cast<const char*>(w + 2);
      if (op == spv::Capability) capabilities.insert(w[0]);
      if (op == spv::ExecutionMode) modes[w[1]] = count > 2 ? w[2] : 0;
      if (op == spv::Decorate) decorations_[{w[0], kWhole, w[1]}] = count > 2 ? w[2] : 0;
      if (op == spv::MemberDecorate) decorations_[{w[0], w[1], w[2]}] = count > 3 ? w[3] : 0;
      if ((op >= spv::Int && op <= spv::Pointer) || op == spv::AccelerationStructure) {
        types_[w[0]] = {op, Words(w + 1, w + count)};
      }
      if (op == spv::Constant || op == spv::SpecConstant) constants_[w[1]] = w[2];
      if (op == spv::Variable) variables.push_back({w[1], w[2], TypeOf(w[0]).operands[1]});
      if (op == spv::Load || op == spv::AccessChain || op == spv::InBoundsAccessChain) read.insert(w[2]);
      if (op == spv::CopyMemory) read.insert(w[1]);
      if (op == spv::ExtInst && count > 4) read.insert(w[4]);
    }
  }

  bool operator==(const Shader& other) const { return words == other.words; }

  const Type& TypeOf(uint32_t id) const {
    static const Type kOther;
    const auto found = types_.find(id);
    return found == types_.end() ? kOther : found->second;
  }

  std::optional<uint32_t> Decoration(uint32_t id, uint32_t kind, uint32_t member = kWhole) const {
    const auto found = decorations_.find({id, member, kind});
    return found == decorations_.end() ? std::nullopt : std::optional(found->second);
  }

  // The parts of a vector, a matrix or an array; 0 for any other type.
  uint32_t Length(const Type& type) const {
    if (type.op == spv::Vector || type.op == spv::Matrix) return type.operands[1];
    if (type.op == spv::Array && constants_.count(type.operands[1])) return constants_.at(type.operands[1]);
    return type.op == spv::Array || type.op == spv::RuntimeArray ? kOpenLength : 0;
  }

  const Type& Innermost(uint32_t id) const {
    return Length(TypeOf(id)) ? Innermost(TypeOf(id).operands[0]) : TypeOf(id);
  }

  // Adds the scalar or vector type at each location that a type takes up from `next` on. Built-ins take up none.
  void Locate(uint32_t id, std::optional<uint32_t>& next, std::map<uint32_t, uint32_t>& located) const {
    const Type& type = TypeOf(id);
    for (uint32_t member = 0; type.op == spv::Struct && member < type.operands.size(); ++member) {
      if (const auto own = Decoration(id, spv::Location, member)) next = own;
      Locate(type.operands[member], next, located);
    }
    if (type.op == spv::Matrix || type.op == spv::Array) {
      for (uint32_t part = 0; part < Length(type); ++part) Locate(type.operands[0], next, located);
    } else if (type.op != spv::Struct && next) {
      located[(*next)++] = id;
    }
  }

  // For a stage whose variables are not arrays over vertices.
  std::map<uint32_t, uint32_t> Locations(const Variable& variable) const {
    std::map<uint32_t, uint32_t> located;
    auto next = Decoration(variable.id, spv::Location);
    Locate(variable.type, next, located);
    return located;
  }

  std::map<uint32_t, uint32_t> Locations(uint32_t storage) const {
    std::map<uint32_t, uint32_t> located;
    for (const Variable& variable : variables) {
      if (variable.storage == storage) located.merge(Locations(variable));
    }
    return located;
  }

  // Writes values that keep triangles in view and loops short: matrices near the identity, and small positive numbers.
  // `point_to` gives the address of a new buffer for a type.
  template <typename PointTo>
  void Fill(uint32_t id, char* at, const char* end, Numbers& numbers, PointTo point_to, uint32_t stride = 16) const {
    const Type& type = TypeOf(id);
    const auto put = [&](char* place, auto value) {
      if (place + sizeof value <= end) memcpy(place, &value, sizeof value);
    };
    const uint32_t length = Length(type), rows = length ? Length(TypeOf(type.operands[0])) : 0;
    // Slang stores a matrix as an array of vectors.
    const bool is_matrix = length <= 4 && rows >= 3 && TypeOf(type.operands[0]).op == spv::Vector;
    if (is_matrix && Innermost(id).op == spv::Float) {
      for (uint32_t cell = 0; cell < length * rows; ++cell) {
        const uint32_t column = cell / rows, row = cell % rows;
        put(at + column * stride + 4 * row, float(column == row) + numbers.Between(-0.1f, 0.1f));
      }
    } else if (length) {
      const uint32_t step = type.op == spv::Vector ? 4 : Decoration(id, spv::ArrayStride).value_or(stride);
      for (uint32_t part = 0; part < length; ++part) {
        Fill(type.operands[0], at + part * step, end, numbers, point_to, stride);
      }
    } else if (type.op == spv::Struct) {
      for (uint32_t member = 0; member < type.operands.size(); ++member) {
        Fill(type.operands[member], at + Decoration(id, spv::Offset, member).value_or(0), end, numbers, point_to,
             Decoration(id, spv::MatrixStride, member).value_or(16));
      }
    } else if (type.op == spv::Pointer) {
      put(at, point_to(type.operands[1]));
    } else if (type.op == spv::Float) {
      put(at, numbers.Between(0.2f, 0.9f));
    } else {
      put(at, numbers.Small());
    }
  }

 private:
  static constexpr uint32_t kWhole = ~0u;

  std::map<uint32_t, Type> types_;
  std::map<uint32_t, uint32_t> constants_;
  std::map<std::tuple<uint32_t, uint32_t, uint32_t>, uint32_t> decorations_;
};

// In the order in which they run.
using Shaders = std::vector<Shader>;
