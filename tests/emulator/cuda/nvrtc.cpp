// A test double of NVRTC, which compiles the attention kernels for the lane emulator.

#include "tests/emulator/host_compiler.hpp"

namespace {

struct Compilation {
  fmha::Program program;
  std::string image;
  std::string assembly;
  std::string log;
};

Compilation& compilation(void* handle) { return *static_cast<Compilation*>(handle); }

}  // namespace

extern "C" {

int nvrtcVersion(int* major, int* minor) {
  *major = 13;
  *minor = 0;
  return 0;
}

const char* nvrtcGetErrorString(int /*error*/) { return "NVRTC_ERROR_COMPILATION"; }

int nvrtcCreateProgram(void** handle, const char* text, const char* name, int headers,
                       const char* const* texts, const char* const* names) {
  fmha::Program program{{{name, text}}};
  for (int i = 0; i < headers; ++i) program.files.push_back({names[i], texts[i]});
  *handle = new Compilation{program};
  return 0;
}

int nvrtcDestroyProgram(void** handle) {
  delete &compilation(*handle);
  return 0;
}

int nvrtcCompileProgram(void* handle, int count, const char* const* options) {
  auto& [program, image, assembly, log] = compilation(handle);
  for (int i = 0; i < count; ++i) {
    if (std::string_view(options[i]).starts_with("-D")) program.options.emplace_back(options[i]);
  }
  try {
    image = fmha::emulator::compile_for_host(program, {"ptx/", "tests/emulator/cuda/ptx.hpp"});
    return 0;
  } catch (const fmha::CompileError& error) {
    log = error.what();
    return 6;
  }
}

#define FMHA_OUTPUT(name, member)                             \
  int nvrtcGet##name##Size(void* handle, std::size_t* size) { \
    *size = compilation(handle).member.size();                \
    return 0;                                                 \
  }                                                           \
  int nvrtcGet##name(void* handle, char* to) {                \
    compilation(handle).member.copy(to, std::string::npos);   \
    return 0;                                                 \
  }
FMHA_OUTPUT(CUBIN, image)
FMHA_OUTPUT(PTX, assembly)
FMHA_OUTPUT(ProgramLog, log)

}  // extern "C"
