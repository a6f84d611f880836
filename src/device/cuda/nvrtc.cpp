#include "device/cuda/nvrtc.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>
#include <memory>

#include "device/compile_cache.hpp"
#include "device/shared_library.hpp"
#include "problem/text.hpp"

namespace fmha::cuda {
namespace {

std::vector<std::string> candidates() {
  if (const char* chosen = std::getenv("FMHA_NVRTC")) return {chosen};
  std::vector<std::string> folders{"", "/usr/local/cuda/lib64/", "$ORIGIN/../lib/"};
  if (const char* home = std::getenv("CUDA_HOME")) {
    folders.insert(folders.begin(), std::string(home) + "/lib64/");
  }
  std::vector<std::string> files;
  for (const std::string& folder : folders) {
    for (const char* name : {"libnvrtc.so.13", "libnvrtc.so.12"}) files.push_back(folder + name);
  }
  return files;
}

struct Nvrtc {
  using GetSize = int (*)(void*, std::size_t*);
  using GetText = int (*)(void*, char*);

  SharedLibrary library{candidates(),
                        "CUDA kernels need NVRTC 12 or later: install it, or set FMHA_NVRTC to it"};
  int (*version)(int*, int*) = library["nvrtcVersion"];
  const char* (*error_string)(int) = library["nvrtcGetErrorString"];
  int (*create)(void**, const char*, const char*, int, const char* const*,
                const char* const*) = library["nvrtcCreateProgram"];
  int (*destroy)(void**) = library["nvrtcDestroyProgram"];
  int (*compile)(void*, int, const char* const*) = library["nvrtcCompileProgram"];
  GetSize log_size = library["nvrtcGetProgramLogSize"];
  GetText log = library["nvrtcGetProgramLog"];
  GetSize ptx_size = library["nvrtcGetPTXSize"];
  GetText ptx = library["nvrtcGetPTX"];
  GetSize cubin_size = library["nvrtcGetCUBINSize"];
  GetText cubin = library["nvrtcGetCUBIN"];

  [[nodiscard]] std::pair<int, int> release_numbers() const {
    std::pair<int, int> numbers;
    version(&numbers.first, &numbers.second);
    return numbers;
  }
  [[nodiscard]] std::string release() const {
    const auto [major, minor] = release_numbers();
    return fmt::format("{}.{}", major, minor);
  }
};

const Nvrtc& nvrtc() {
  static const Nvrtc loaded = [] {
    Nvrtc api;
    // NVRTC opens its built-ins by name, which fails off the loader's path unless they are loaded.
    const auto builtins = std::filesystem::path(api.library.path())
                              .replace_filename("libnvrtc-builtins.so." + api.release());
    dlopen(builtins.c_str(), RTLD_NOW);
    return api;
  }();
  return loaded;
}

std::string fetch(void* program, Nvrtc::GetSize get_size, Nvrtc::GetText get) {
  std::size_t size = 0;
  get_size(program, &size);
  std::string bytes(size, '\0');
  if (size > 0) get(program, bytes.data());
  return bytes;
}

std::string fetch_text(void* program, Nvrtc::GetSize get_size, Nvrtc::GetText get) {
  std::string text = fetch(program, get_size, get);
  if (text.ends_with('\0')) text.pop_back();
  return text;
}

/// The number that stands before `words` in the log, or 0.
std::int64_t number_before(const std::string& log, const std::string& words) {
  const std::size_t end = log.find(" " + words);
  if (end == std::string::npos || end == 0) return 0;
  return std::atoll(log.c_str() + (log.find_last_not_of("0123456789", end - 1) + 1));
}

}  // namespace

std::string compiler_version() {
  // NVRTC does not tell its patch level, so the size of its file stands in for that.
  return fmt::format("nvrtc {}+{:x}", nvrtc().release(),
                     std::filesystem::file_size(nvrtc().library.path()));
}

Binary compile(const Program& program) {
  const Nvrtc& api = nvrtc();
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const SourceFile& file : program.files) {
    names.push_back(file.name.c_str());
    texts.push_back(file.text.c_str());
  }
  void* handle = nullptr;
  int error = api.create(&handle, texts[0], names[0], static_cast<int>(names.size()) - 1,
                         texts.data() + 1, names.data() + 1);
  if (error != 0) throw CompileError(api.error_string(error));
  const std::unique_ptr<void*, int (*)(void**)> owner(&handle, api.destroy);

  const std::string target = "--gpu-architecture=" + program.target;
  std::vector<const char*> options{target.c_str(), "--std=c++20", "--ptxas-options=-v"};
  // With a driver present, NVRTC 12.9 and later keep a cache whose hits come without ptxas's log.
  if (api.release_numbers() >= std::pair{12, 9}) options.push_back("--no-cache");
  for (const std::string& option : program.options) options.push_back(option.c_str());
  error = api.compile(handle, static_cast<int>(options.size()), options.data());
  std::string log = fetch_text(handle, api.log_size, api.log);
  if (error != 0) throw CompileError(log.empty() ? api.error_string(error) : log);
  return {fetch(handle, api.cubin_size, api.cubin), fetch_text(handle, api.ptx_size, api.ptx),
          std::move(log)};
}

Binary compile_cached(const Program& program) {
  const CompileCache cache(CompileCache::default_folder());
  const std::string key = CompileCache::key(program, compiler_version());
  if (std::optional<Binary> cached = cache.find(key)) return *std::move(cached);
  Binary binary = compile(program);
  cache.store(key, binary);
  return binary;
}

Resources resources_in(const std::string& log) {
  Resources resources{static_cast<int>(number_before(log, "registers")),
                      number_before(log, "bytes smem"), number_before(log, "bytes spill stores")};
  // ptxas reports serialised wgmma, and an ignored setmaxnreg, as mere information.
  for (const std::string_view line : split(log, '\n')) {
    const std::size_t start = line.find("Potential Performance Loss");
    if (start != std::string_view::npos) resources.warning = line.substr(start);
  }
  return resources;
}

std::string compile_target(const DeviceInfo& device) {
  return fmt::format("sm_{}{}", device.compute_capability,
                     device.compute_capability == 90 ? "a" : "");
}

}  // namespace fmha::cuda
