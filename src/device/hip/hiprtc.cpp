#include "device/hip/hiprtc.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>

#include "device/gpu/rtc.hpp"
#include "device/hip/comgr.hpp"
#include "device/hip/runtime.hpp"

namespace fmha::hip {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> candidates() {
  if (const char* chosen = std::getenv("FMHA_HIPRTC")) return {chosen};
  // scripts/setup.sh puts a compiler there, for machines without ROCm.
  return library_candidates("libhiprtc", "$ORIGIN/../rocm/lib/");
}

const gpu::Rtc& hiprtc() {
  static const gpu::Rtc loaded{
      "hiprtc",
      {candidates(), "HIP kernels need the hipRTC of ROCm 6 or 7: install it, or set ROCM_PATH"}};
  return loaded;
}

const Comgr& comgr() {
  static const Comgr loaded(fs::path(hiprtc().library.path()).parent_path());
  return loaded;
}

/// The number that follows `words` in the log, or 0.
std::int64_t number_after(const std::string& log, const std::string& words) {
  const std::size_t start = log.find(" " + words + ": ");
  return start == std::string::npos ? 0 : std::atoll(log.c_str() + start + words.size() + 3);
}

}  // namespace

std::string compiler_version() {
  // hiprtcVersion() says 9.0 in every release. The file's name has the release, and the size of
  // comgr, which holds the compiler, tells builds apart.
  const std::string file = fs::path(hiprtc().library.path()).filename();
  const std::size_t suffix = file.find(".so.");
  return fmt::format("hiprtc {}+{:x}", suffix == std::string::npos ? "" : file.substr(suffix + 4),
                     fs::file_size(comgr().path()));
}

Binary compile(const Program& program) {
  // hipRTC does not refuse an unknown target: it crashes.
  if (!comgr().knows(program.target)) {
    throw CompileError(fmt::format("{} does not know {}; install a ROCm that does",
                                   compiler_version(), program.target));
  }
  const gpu::Compilation compiled(
      hiprtc(), program,
      {"--offload-arch=" + program.target, "-std=c++20", "-Rpass-analysis=kernel-resource-usage"});
  std::string image = compiled.image("Code");
  std::string assembly = comgr().disassemble(image, program.target);
  return {std::move(image), std::move(assembly), compiled.log()};
}

Binary compile_cached(const Program& program) {
  return gpu::compile_cached(program, compiler_version(), compile);
}

Resources resources_in(std::string log, const std::string& symbol) {
  if (const std::size_t own = log.find("Function Name: " + symbol + " "); own != std::string::npos)
    log.erase(0, own);
  // On CDNA, ordinary and accumulation registers come out of one file.
  return {.registers = static_cast<int>(number_after(log, "VGPRs") + number_after(log, "AGPRs")),
          .shared_bytes = number_after(log, "LDS Size [bytes/block]"),
          .spill_bytes = number_after(log, "ScratchSize [bytes/lane]"),
          .waves = static_cast<int>(number_after(log, "Occupancy [waves/SIMD]"))};
}

}  // namespace fmha::hip
