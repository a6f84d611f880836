#include "bench/dump.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <fstream>

#include "device/backends.hpp"
#include "device/compile_cache.hpp"
#include "problem/error.hpp"
#include "problem/text.hpp"

namespace fmha {
namespace {

namespace fs = std::filesystem;

void write_file(const fs::path& file, std::string_view bytes) {
  std::error_code error;
  fs::create_directories(file.parent_path(), error);
  std::ofstream stream(file, std::ios::binary);
  stream << bytes << std::flush;
  if (stream) return;
  throw InputError(fmt::format("--dump: cannot write {}: {}", file.string(),
                               error ? error.message() : std::strerror(errno)));
}

/// The name without what would lead out of the folder.
fs::path confined(const std::string& name) {
  fs::path path;
  for (const fs::path& part : fs::path(name).relative_path()) {
    if (part != "..") path /= part;
  }
  return path;
}

}  // namespace

std::string dump_kernel(const fs::path& folder, const Candidate& candidate,
                        const Conditions& conditions) {
  const Result& result = candidate.result;
  const std::optional<Program> program =
      candidate.family->program({result.shape.problem, conditions.device}, result.config);
  if (!program) return "--dump: " + result.kernel + " is built ahead of time; nothing to keep";

  std::string name = result.kernel + "-" + content_hash(CompileCache::key(*program, "")).substr(8);
  std::replace(name.begin(), name.end(), '/', '-');
  const fs::path own = folder / name;
  for (const SourceFile& file : program->files) write_file(own / confined(file.name), file.text);
  write_file(own / "options.txt",
             fmt::format("{}\n{}\n", program->target, fmt::join(program->options, "\n")));
  try {
    const Binary binary = compile_for(conditions.device.kind, *program);
    const bool is_amd = conditions.device.kind == DeviceKind::hip;
    write_file(own / (is_amd ? "kernel.s" : "kernel.ptx"), binary.assembly);
    write_file(own / (is_amd ? "kernel.hsaco" : "kernel.cubin"), binary.image);
    write_file(own / "compiler.log", binary.log);
  } catch (const CompileError& error) {
    write_file(own / "compiler.log", error.what());
  }
  return "Kept " + result.kernel + " in " + own.string();
}

}  // namespace fmha
