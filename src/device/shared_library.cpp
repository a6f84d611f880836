#include "device/shared_library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>

#include <filesystem>

namespace fmha {

SharedLibrary::SharedLibrary(const std::vector<std::string>& candidates,
                             const std::string& advice) {
  std::string first_error;
  bool has_cause = false;
  for (const std::string& candidate : candidates) {
    handle_ = dlopen(candidate.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle_ != nullptr) break;
    // A file that is there but does not load says more than the absence of the others.
    const std::string error = dlerror();
    const std::string name = std::filesystem::path(candidate).filename();
    const bool is_absent = error.find(name + ": cannot open") != std::string::npos;
    if (first_error.empty() || (!is_absent && !has_cause)) first_error = error;
    has_cause = has_cause || !is_absent;
  }
  if (handle_ == nullptr) throw MissingLibrary(fmt::format("{}; {}", first_error, advice));
  const link_map* map = nullptr;
  dlinfo(handle_, RTLD_DI_LINKMAP, &map);
  path_ = std::filesystem::weakly_canonical(map->l_name);
}

SharedLibrary::Symbol SharedLibrary::operator[](const char* name) const {
  void* address = dlsym(handle_, name);
  if (address == nullptr) {
    throw MissingLibrary(fmt::format("{} lacks {}; install a newer version", path_, name));
  }
  return {address};
}

}  // namespace fmha
