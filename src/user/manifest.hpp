// A manifest describes a user's CUDA or HIP kernel; docs/your-kernel.md gives the format.
#pragma once

#include <filesystem>
#include <functional>

#include "problem/keys.hpp"
#include "user/expression.hpp"
#include "user/parameters.hpp"

namespace fmha::user {

struct Argument {
  enum class Kind { pointer, int32, int64, float32, float64, tensor_map, structure };

  Kind kind = Kind::pointer;
  std::string tensor;  ///< Of a pointer or a tensor map; a pointer may also be "workspace".
  /// A number's value; a tensor map's positions and features in a box, and its swizzle.
  std::vector<Expression> values;
  std::vector<Argument> members;
};

struct Manifest {
  std::string path;
  std::string name;
  DeviceKind device = DeviceKind::cuda;
  std::filesystem::path source;
  int source_line = 0;
  std::vector<std::filesystem::path> include;
  std::vector<std::string> options;
  Expression entry;  ///< C++, with expressions in braces.
  std::vector<std::pair<std::string, Expression>> defines;

  Supports supports{key_lists::sizes};
  bool lists_head_dim_v = false;  ///< If not, it must equal head_dim.
  InputRange input_range = InputRange::wide;
  std::vector<Parameter> parameters;
  std::vector<Expression> constraints;

  std::vector<Expression> grid;
  std::vector<Expression> block;
  Expression cluster;
  Expression shared;
  Expression workspace;
  std::vector<Argument> arguments;
  int arguments_line = 0;

  /// Of all that bears on a measurement, so that a comment or a further value of a parameter does
  /// not make results stale.
  std::string fingerprint;
};

/// Reads no other file. Throws InputError.
[[nodiscard]] Manifest parse_manifest(const std::string& path, const std::string& text);

/// The entry point, with each expression in braces replaced by `value_of` it. Throws Refusal.
[[nodiscard]] std::string fill_in(const Expression& entry,
                                  const std::function<std::string(const Expression&)>& value_of);

/// Whether it is the word that stands for the C++ type of the tensors.
[[nodiscard]] bool is_dtype(const Expression& expression);

}  // namespace fmha::user
