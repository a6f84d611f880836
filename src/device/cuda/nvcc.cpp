#include "device/cuda/nvcc.hpp"

#include <fmt/core.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <memory>
#include <sstream>

#include "device/cuda/nvrtc.hpp"
#include "device/gpu/rtc.hpp"
#include "problem/text.hpp"

namespace fmha::cuda {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view note_start = "built by nvcc ";

struct Finished {
  bool is_ok = false;
  std::string output;
};

Finished run_nvcc(const std::string& arguments) {
  const std::string command =
      R"(PATH=${CUDA_HOME:+"$CUDA_HOME/bin:"}"$PATH":/usr/local/cuda/bin nvcc )" + arguments +
      " 2>&1";
  FILE* const pipe = popen(command.c_str(), "re");
  if (pipe == nullptr) return {};
  Finished finished;
  for (int c = 0; (c = std::fgetc(pipe)) != EOF;) finished.output += static_cast<char>(c);
  finished.is_ok = pclose(pipe) == 0;
  return finished;
}

/// Empty if it is not installed.
const std::string& nvcc_version() {
  static const std::string version = [] {
    const Finished finished = run_nvcc("--version");
    const std::size_t start = finished.output.find(", V");
    if (!finished.is_ok || start == std::string::npos) return std::string();
    return finished.output.substr(start + 3, finished.output.find('\n', start) - start - 3);
  }();
  return version;
}

std::string contents_of(const fs::path& file) {
  return (std::ostringstream() << std::ifstream(file, std::ios::binary).rdbuf()).str();
}

Binary compile_with_nvcc(const Program& program) {
  std::string name = fs::temp_directory_path() / "fmha-nvcc-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw CompileError("nvcc needs a temporary folder: " + name);
  const fs::path folder = name;
  const std::shared_ptr<void> remover(nullptr, [&](void*) {
    std::error_code ignored;
    fs::remove_all(folder, ignored);
  });
  for (const SourceFile& file : program.files) {
    if (!file.is_stand_in) std::ofstream(folder / file.name, std::ios::binary) << file.text;
  }
  // This instantiates the entry, and makes the assembly tell its symbol.
  std::ofstream(folder / "kernel.cu")
      << fmt::format("#include \"{}\"\n__device__ auto* fmha_entry = &{};\n",
                     program.files.front().name, program.entry);
  std::string arguments = fmt::format(
      "--cubin --std=c++20 --expt-relaxed-constexpr --ptxas-options=-v --keep --keep-dir {0} "
      "--generate-code=arch=compute_{1},code=sm_{1} -o {0}/kernel.cubin {0}/kernel.cu",
      shell_word(name), program.target.substr(program.target.find('_') + 1));
  for (const std::string& option : program.options) {
    if (option != "--device-as-default-execution-space") arguments += " " + shell_word(option);
  }
  const Finished finished = run_nvcc(arguments);
  if (!finished.is_ok) throw CompileError(finished.output);
  const std::string assembly = contents_of(folder / "kernel.ptx");
  constexpr std::string_view before_symbol = " fmha_entry = ";
  const std::size_t at = assembly.find(before_symbol);
  if (at == std::string::npos) throw CompileError(program.entry + " is not a __global__ function");
  const std::size_t start = at + before_symbol.size();
  return {contents_of(folder / "kernel.cubin") + '\0' +
              assembly.substr(start, assembly.find(';', start) - start),
          assembly, fmt::format("{}{}\n{}", note_start, nvcc_version(), finished.output)};
}

}  // namespace

Binary compile_with_either(const Program& program) try {
  return compile_cached(program);
} catch (const CompileError& refusal) {
  const std::string reason = refusal.what();
  // Any other complaint is likely to be about the kernel, and to be nvcc's too.
  const bool lacks_header = reason.find("open source file") != std::string::npos;
  if (nvcc_version().empty()) {
    throw CompileError(
        reason +
        (lacks_header ? "NVRTC has no host headers, and nvcc, which has, is not installed" : ""));
  }
  try {
    return gpu::compile_cached(program, "nvcc " + nvcc_version(), compile_with_nvcc);
  } catch (const CompileError&) {
    if (lacks_header) throw;
  }
  throw CompileError(reason);
}

std::string nvcc_note_in(const std::string& log) {
  return log.starts_with(note_start)
             ? log.substr(0, log.find('\n')) + ", as NVRTC refuses the source"
             : "";
}

}  // namespace fmha::cuda
