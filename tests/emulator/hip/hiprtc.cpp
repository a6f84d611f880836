// A test double of hipRTC and comgr, which compiles for the lane emulator. It aborts, as a compiler
// that crashes does, if $FMHA_HIP_FAILS is hiprtcCompileProgram.

#include <cstdlib>
#include <cstring>

#include "problem/text.hpp"
#include "tests/emulator/host_compiler.hpp"

namespace {

using fmha::Program;

struct Compilation {
  Program program;
  std::string image;
  std::string log;
};

Compilation& compilation(void* handle) { return *static_cast<Compilation*>(handle); }

/// Exports the kernels that are declared in HIP's own way.
void export_kernels(fmha::SourceFile& file) {
  constexpr std::string_view start = "extern \"C\" __global__ void ";
  std::string exports;
  for (std::string_view line : fmha::split(file.text, '\n')) {
    if (!line.starts_with(start)) continue;
    line.remove_prefix(start.size());
    exports.append("FMHA_EXPORT_KERNEL(").append(line, 0, line.find('(')).append(", 1024, 1)\n");
  }
  file.text += exports;
}

int tell_size(const std::string& bytes, std::size_t* size) {
  *size = bytes.size();
  return 0;
}

int hand_over(const std::string& bytes, char* to) {
  bytes.copy(to, bytes.size());
  return 0;
}

}  // namespace

extern "C" {

const char* hiprtcGetErrorString(int /*error*/) { return "HIPRTC_ERROR_COMPILATION"; }

int hiprtcCreateProgram(void** handle, const char* text, const char* name, int headers,
                        const char* const* texts, const char* const* names) {
  Program program{{{name, text}}};
  for (int i = 0; i < headers; ++i) program.files.push_back({names[i], texts[i]});
  *handle = new Compilation{program};
  return 0;
}

int hiprtcDestroyProgram(void** handle) {
  delete &compilation(*handle);
  return 0;
}

int hiprtcCompileProgram(void* handle, int count, const char* const* options) {
  const char* failing = std::getenv("FMHA_HIP_FAILS");
  if (failing != nullptr && std::strcmp(failing, __func__) == 0) std::abort();
  auto& [program, image, log] = compilation(handle);
  for (int i = 0; i < count; ++i) {
    if (std::string_view(options[i]).starts_with("-D")) program.options.emplace_back(options[i]);
  }
  const bool is_utility = program.files.front().name == "utilities.cu";
  for (fmha::SourceFile& file : program.files) export_kernels(file);
  try {
    image = fmha::emulator::compile_for_host(
        program, {"amd/", is_utility ? "tests/emulator/hip/builtins.hpp"
                                     : "tests/emulator/hip/instructions.hpp"});
    return 0;
  } catch (const fmha::CompileError& error) {
    log = error.what();
    return 6;
  }
}

int hiprtcGetCodeSize(void* handle, std::size_t* size) {
  return tell_size(compilation(handle).image, size);
}
int hiprtcGetCode(void* handle, char* to) { return hand_over(compilation(handle).image, to); }
int hiprtcGetProgramLogSize(void* handle, std::size_t* size) {
  return tell_size(compilation(handle).log, size);
}
int hiprtcGetProgramLog(void* handle, char* to) { return hand_over(compilation(handle).log, to); }

int amd_comgr_get_isa_count(std::size_t* count) {
  *count = 2;
  return 0;
}

int amd_comgr_get_isa_name(std::size_t index, const char** name) {
  *name = index == 0 ? "amdgcn-amd-amdhsa--gfx1151" : "amdgcn-amd-amdhsa--gfx942";
  return 0;
}

// There is no code to disassemble.
int amd_comgr_create_disassembly_info() { return 1; }
int amd_comgr_destroy_disassembly_info() { return 1; }
int amd_comgr_disassemble_instruction() { return 1; }

}  // extern "C"
