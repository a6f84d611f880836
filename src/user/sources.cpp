#include "user/sources.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <deque>
#include <map>

#include "input/refusal.hpp"
#include "input/source.hpp"
#include "input/words.hpp"
#include "problem/text.hpp"

namespace fmha {
std::span<const EmbeddedFile> user_header_files();
}

namespace fmha::user {
namespace {

namespace fs = std::filesystem;

bool is_file(const fs::path& path) {
  std::error_code unreadable;
  return fs::is_regular_file(path, unreadable);
}

/// The name in an #include line, with its quotes or brackets; empty for any other line.
std::string_view included_name(std::string_view line) {
  for (const std::string_view word : {"#", "include"}) {
    line = input::trim(line);
    if (!line.starts_with(word)) return {};
    line.remove_prefix(word.size());
  }
  line = input::trim(line);
  if (!line.starts_with('"') && !line.starts_with('<')) return {};
  const std::size_t end = line.find(line[0] == '<' ? '>' : '"', 1);
  return end == std::string_view::npos ? std::string_view() : line.substr(0, end + 1);
}

/// Gives each file one flat name, so that the compiler needs no folders to find it.
class Gatherer {
 public:
  explicit Gatherer(const Manifest& manifest) : folders_(manifest.include) {
    folders_.push_back(manifest.source.parent_path());
    name_of(manifest.source);
  }

  Sources gather() {
    Sources sources;
    for (; !waiting_.empty(); waiting_.pop_front()) {
      const fs::path& file = waiting_.front();
      const std::string text =
          input::reading(file.string(), [&] { return input::load_text(file, {}); });
      sources.hash = content_hash(sources.hash + text);
      sources.files.push_back({name_of(file), line_directive(1, file) + redirect(text, file)});
    }
    return sources;
  }

 private:
  std::string name_of(const fs::path& file) {
    const std::string name = fmt::format("{}-{}", names_.size(), file.filename().string());
    const auto [place, is_new] = names_.try_emplace(fs::canonical(file), name);
    if (is_new) waiting_.push_back(file);
    return place->second;
  }

  [[nodiscard]] std::optional<fs::path> find(std::string_view name, const fs::path& from) const {
    std::vector<fs::path> folders = folders_;
    if (name[0] == '"') folders.insert(folders.begin(), from.parent_path());
    for (const fs::path& folder : folders) {
      const fs::path file = folder / name.substr(1, name.size() - 2);
      if (is_file(file)) return file;
    }
    return std::nullopt;
  }

  std::string redirect(const std::string& text, const fs::path& file) {
    std::string redirected;
    for (const std::string_view line : split(text, '\n')) {
      std::string own(line);
      const std::string_view name = included_name(line);
      if (const auto header = name.empty() ? std::nullopt : find(name, file)) {
        own.replace(name.data() - line.data(), name.size(), '"' + name_of(*header) + '"');
      }
      redirected += own + '\n';
    }
    return redirected;
  }

  std::vector<fs::path> folders_;
  std::map<fs::path, std::string> names_;
  std::deque<fs::path> waiting_;
};

/// A run-time compiler has no host headers, and has built in what kernels want from most of these.
void add_stand_ins(std::vector<SourceFile>& files, DeviceKind device) {
  files.push_back({"fmha_stand_in.cuh", std::string(user_header_files()[0].text), true});
  constexpr std::string_view headers =
      "assert.h cassert cfloat climits cmath cstddef cstdint cstdio cstdlib float.h limits.h "
      "math.h stddef.h stdint.h stdio.h stdlib.h hip/hip_fp16.h hip/hip_runtime.h";
  for (const std::string_view name : split(headers, ' ')) {
    files.push_back({std::string(name), "#include \"fmha_stand_in.cuh\"\n", true});
  }
  if (device != DeviceKind::cuda) return;
  constexpr std::string_view in_libcudacxx =
      "algorithm array bit concepts functional limits numbers numeric optional span tuple "
      "type_traits utility";
  for (const std::string_view name : split(in_libcudacxx, ' ')) {
    // Before CUDA 13.1, the algorithms have only an internal header.
    files.push_back(
        {std::string(name),
         fmt::format("#if __has_include(<cuda/std/__{0}_>) && !__has_include(<cuda/std/{0}>)\n"
                     "#include <cuda/std/__{0}_>\n#else\n#include <cuda/std/{0}>\n#endif\n"
                     "namespace std {{ using namespace ::cuda::std; }}\n",
                     name),
         true});
  }
}

}  // namespace

Sources read_sources(const Manifest& manifest) {
  if (!is_file(manifest.source)) {
    throw InputError(fmt::format("{}:{}: there is no file {}; paths start at the manifest's folder",
                                 manifest.path, manifest.source_line, manifest.source.string()));
  }
  for (const fs::path& folder : manifest.include) {
    if (std::error_code unreadable; fs::is_directory(folder, unreadable)) continue;
    throw InputError(
        fmt::format("{}: include: there is no folder {}", manifest.path, folder.string()));
  }
  Sources sources = Gatherer(manifest).gather();
  add_stand_ins(sources.files, manifest.device);
  return sources;
}

std::vector<std::string> toolkit_options(DeviceKind device) {
  const bool is_hip = device == DeviceKind::hip;
  const char* const chosen = std::getenv(is_hip ? "ROCM_PATH" : "CUDA_HOME");
  for (const char* root : {chosen, is_hip ? "/opt/rocm" : "/usr/local/cuda", "/usr"}) {
    if (root == nullptr) continue;
    const fs::path folder = fs::path(root) / "include";
    if (!is_file(folder / (is_hip ? "hip/hip_bf16.h" : "cuda_fp16.h"))) continue;
    return {"-I" + folder.string(), "-I" + (folder / "cccl").string()};
  }
  return {};
}

std::string line_directive(int line, const fs::path& file) {
  std::string name;
  for (const char c : file.string()) {
    if (c == '"' || c == '\\') name += '\\';
    name += c == '\n' ? ' ' : c;
  }
  return fmt::format("#line {} \"{}\"\n", line, name);
}

}  // namespace fmha::user
