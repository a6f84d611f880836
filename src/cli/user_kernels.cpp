#include "cli/user_kernels.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "cli/values.hpp"
#include "input/words.hpp"
#include "problem/error.hpp"
#include "user/manifest_family.hpp"
#include "worker/library_family.hpp"

namespace fmha::cli {
namespace {

/// Throws InputError for a file of another kind.
bool names_manifest(const std::string& word) {
  const std::string extension = input::lower_case(std::filesystem::path(word).extension().string());
  const auto refusal = [&](std::string_view fault) {
    return InputError(fmt::format("--kernel {}: {}", word, fault));
  };
  if (extension == ".so") throw refusal("give a library with --lib");
  if (extension == ".cu" || extension == ".cuh" || extension == ".hip") {
    throw refusal("give a manifest that names this source; see docs/your-kernel.md");
  }
  if (extension != ".yaml" && extension != ".yml" && extension != ".json") return false;
  if (std::error_code unreadable; std::filesystem::is_regular_file(word, unreadable)) return true;
  throw refusal("there is no such file");
}

void add(Kernels& kernels, const std::shared_ptr<const Family>& family) {
  const auto path_of = [](const Family& one) { return one.user_file().value_or(UserFile{}).path; };
  for (const auto& other : kernels.known) {
    if (other->name() != family->name()) continue;
    if (other->source_hash() == family->source_hash()) return;
    throw InputError(fmt::format("{} and {} are both {}; give one of them another name",
                                 path_of(*other), path_of(*family), family->name()));
  }
  kernels.known.push_back(family);
  kernels.named.push_back(family->name());
}

}  // namespace

Kernels open_kernels(const CommonOptions& options, const Families& shipped) {
  Kernels kernels{shipped};
  for (const std::string& word : options.kernels) {
    if (names_manifest(word)) {
      add(kernels, user::open_manifest(word));
    } else if (word.starts_with(user_prefix)) {
      throw InputError("--kernel " + word + ": give its manifest, or its library with --lib");
    } else {
      kernels.named.push_back(word);
    }
  }
  const Seconds timeout = parse_duration("--timeout", options.timeout.value_or("30s"));
  for (const std::string& path : options.libraries) add(kernels, open_library(path, timeout));
  return kernels;
}

}  // namespace fmha::cli
