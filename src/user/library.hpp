#pragma once

#include "user/kernel_file.hpp"

struct fmha_plugin;

namespace fmha::user {

/// The library as it is on disk now. Throws InputError if there is no such file.
[[nodiscard]] UserFile library_file(const std::string& path);

class Library final : public KernelFile {
 public:
  /// Throws std::runtime_error, also if the file has changed since library_file() saw it.
  explicit Library(const UserFile& file);

  [[nodiscard]] FileFacts facts() const override;
  [[nodiscard]] std::optional<std::string> unsupported(const Task& task) const override;
  [[nodiscard]] std::optional<std::string> infeasible(const Task& task,
                                                      const Config& config) const override;
  [[nodiscard]] std::unique_ptr<Kernel> load(const Task& task, const Config& config) const override;

 private:
  [[nodiscard]] std::vector<std::int64_t> values_of(const Config& config) const;

  const fmha_plugin* plugin_ = nullptr;
  FileFacts facts_;
  std::vector<std::string> files_;
};

}  // namespace fmha::user
