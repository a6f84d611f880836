#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "device/program.hpp"

namespace fmha {

/// Compiled programs on disk, keyed by source, options, target and compiler version. Any number of
/// processes may share the folder; a damaged entry counts as absent.
class CompileCache {
 public:
  /// $FMHA_CACHE_DIR, else $XDG_CACHE_HOME/fmha, else ~/.cache/fmha, else a temporary folder.
  [[nodiscard]] static std::filesystem::path default_folder();

  explicit CompileCache(std::filesystem::path folder) : folder_(std::move(folder)) {}

  [[nodiscard]] static std::string key(const Program& program, const std::string& compiler);
  [[nodiscard]] std::optional<Binary> find(const std::string& key) const;
  /// Returns false if the folder cannot be written, which costs only time on the next run.
  bool store(const std::string& key, const Binary& binary) const;

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

 private:
  std::filesystem::path folder_;
};

}  // namespace fmha
