#pragma once

#include <map>

#include "user/parameters.hpp"

namespace fmha::user {

/// What a library or a Python module says of itself.
struct FileFacts {
  std::string name;
  DeviceKind device = DeviceKind::cpu;  ///< A library's.
  std::vector<Parameter> parameters;
  std::string hash;  ///< Of its file, and of those that it brings in.
  InputRange input_range = InputRange::wide;
  std::string compiler = "prebuilt";
  /// The shape keys that it lists, each with its values or with none for any.
  std::map<std::string, std::vector<std::string>> features;
  std::string version;    ///< For UserFile.
  bool compiles = false;  ///< Whether a config's first call compiles it.
};

/// A user's code, loaded into this process for the rest of its life. Each member throws
/// std::runtime_error.
class KernelFile {
 public:
  virtual ~KernelFile() = default;

  /// Reads all the files, for the hash.
  [[nodiscard]] virtual FileFacts facts() const = 0;
  [[nodiscard]] virtual std::optional<std::string> unsupported(const Task& task) const = 0;
  [[nodiscard]] virtual std::optional<std::string> infeasible(const Task& task,
                                                              const Config& config) const = 0;
  [[nodiscard]] virtual std::unique_ptr<Kernel> load(const Task& task,
                                                     const Config& config) const = 0;
};

}  // namespace fmha::user
