#pragma once

#include "user/parameters.hpp"

struct fmha_plugin;

namespace fmha::user {

/// What a library says of itself.
struct LibraryFacts {
  std::string name;
  DeviceKind device = DeviceKind::cpu;
  std::vector<Parameter> parameters;
  std::string hash;  ///< Of its file, and of the libraries that it brings in.
  InputRange input_range = InputRange::wide;
};

/// The library as it is on disk now. Throws InputError if there is no such file.
[[nodiscard]] UserFile library_file(const std::string& path);

/// A user's library, loaded into this process for the rest of its life.
class Library {
 public:
  /// Throws std::runtime_error, also if the file has changed since library_file() saw it.
  explicit Library(const UserFile& file);

  /// Reads all the files, for the hash.
  [[nodiscard]] LibraryFacts facts() const;
  [[nodiscard]] std::optional<std::string> unsupported(const Task& task) const;
  [[nodiscard]] std::optional<std::string> infeasible(const Task& task, const Config& config) const;
  [[nodiscard]] std::unique_ptr<Kernel> load(const Task& task, const Config& config) const;

 private:
  [[nodiscard]] std::vector<std::int64_t> values_of(const Config& config) const;

  const fmha_plugin* plugin_ = nullptr;
  LibraryFacts facts_;
  std::vector<std::string> files_;
};

}  // namespace fmha::user
