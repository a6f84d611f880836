// A test double of libamdhip64, with two tiny GPUs: a gfx1151 and a gfx942. A module's image is the
// path that compile_for_host() returned, and a launch runs at once under the lane emulator.
//
// Its clock is no measurement: each launch advances it by 625 us. The call that $FMHA_HIP_FAILS
// names returns an error.

#include "device/hip/runtime.hpp"

#include <dlfcn.h>

#include <cstdio>
#include <cstring>
#include <list>
#include <map>
#include <utility>

#include "tests/emulator/entry.hpp"
#include "tests/emulator/lanes.hpp"

namespace emulator = fmha::emulator;
using fmha::hip::Error;
using fmha::hip::Handle;

namespace {

constexpr Error invalid_value = 1;
constexpr Error invalid_image = 200;
constexpr Error not_found = 500;
constexpr Error launch_failure = 719;
constexpr Error unknown = 999;

struct Function {
  std::string name;
  const emulator::Entry& entry;
  int lds_bytes;
};

struct Module {
  void* library;
  std::list<Function> functions;
};

/// HIP's interface has no other place for any of this.
struct State {
  int device = 0;
  std::string message;
  std::map<void*, emulator::Mapping> allocations;
  double clock_ms = 0;
  const int* gate = nullptr;  ///< The flag that a `hold` kernel is waiting for.
};

State& state() {
  static State state;
  return state;
}

Error fail(Error error, std::string message) {
  state().message = std::move(message);
  return error;
}

/// Does a call's work, unless it is the one that must fail.
template <typename Work>
Error serve(const char* call, Work work) {
  const char* failing = std::getenv("FMHA_HIP_FAILS");
  if (failing != nullptr && std::strcmp(failing, call) == 0) return fail(unknown, "told to fail");
  if constexpr (std::is_void_v<decltype(work())>) {
    work();
    return 0;
  } else {
    return work();
  }
}

Error run(const Function& function, unsigned blocks, unsigned threads, unsigned lds_bytes,
          const void* const* parameters) {
  state().clock_ms += 0.625;
  // One would never end here, and the other would take minutes.
  if (function.name == "hold") state().gate = *static_cast<const int* const*>(parameters[0]);
  if (function.name == "hold" || function.name == "multiply") return 0;
  lds_bytes += function.lds_bytes;
  if (blocks == 0 || static_cast<int>(threads) > function.entry.most_threads || lds_bytes > 65536) {
    return fail(invalid_value, "the launch is beyond the kernel's or the GPU's limits");
  }
  try {
    emulator::run({.blocks = blocks,
                   .threads = static_cast<int>(threads),
                   .warp_lanes = state().device == 0 ? 32 : 64,
                   .shared_bytes = lds_bytes},
                  [&] { function.entry.call(parameters); });
  } catch (const emulator::Fault& fault) {
    return fail(launch_failure, fault.what());
  }
  return 0;
}

}  // namespace

#define FMHA_SERVE(work)                   \
  {                                        \
    return serve(__func__, [&] { work; }); \
  }

// clang-format off
extern "C" {

const char* hipGetErrorString(Error) { return state().message.c_str(); }
Error hipInit(unsigned) FMHA_SERVE()
Error hipRuntimeGetVersion(int* version) FMHA_SERVE(*version = 70'051'831)
Error hipGetDeviceCount(int* count) FMHA_SERVE(*count = 2)
Error hipGetDevice(int* device) FMHA_SERVE(*device = state().device)
Error hipSetDevice(int device) FMHA_SERVE(state().device = device)
Error hipDeviceGetPCIBusId(char* id, int size, int) FMHA_SERVE(std::snprintf(id, size, "none"))

Error hipHostMalloc(void** data, std::size_t bytes, unsigned) FMHA_SERVE(*data = std::malloc(bytes))
Error hipHostFree(void* data) FMHA_SERVE(std::free(data))
Error hipFree(void* data) FMHA_SERVE(state().allocations.erase(data); std::free(data))
Error hipMemcpyAsync(void* to, const void* from, std::size_t bytes, int, Handle) FMHA_SERVE(std::memcpy(to, from, bytes))
Error hipMemsetD8Async(void* to, unsigned char byte, std::size_t bytes, Handle) FMHA_SERVE(std::memset(to, byte, bytes))

Error hipStreamCreateWithFlags(Handle* stream, unsigned) FMHA_SERVE(*stream = &state())
Error hipStreamDestroy(Handle) FMHA_SERVE()
Error hipEventCreateWithFlags(Handle* event, unsigned) FMHA_SERVE(*event = new double)
Error hipEventDestroy(Handle event) FMHA_SERVE(delete static_cast<double*>(event))
Error hipEventElapsedTime(float* ms, Handle start, Handle stop) FMHA_SERVE(*ms = *static_cast<double*>(stop) - *static_cast<double*>(start))
Error hipModuleUnload(Handle module) FMHA_SERVE(delete static_cast<Module*>(module))
    // clang-format on

    Error hipGetDevicePropertiesR0600(fmha::hip::Properties* properties, int device) {
  return serve(__func__, [&] {
    *properties = {.name = {"lane emulator"},
                   .memory_bytes = 1 << 30,
                   .lds_bytes_per_block = 64 << 10,
                   .multiprocessors = 1,
                   .l2_bytes = 2 << 20};
    std::snprintf(properties->target.data(), properties->target.size(), "%s",
                  device == 0 ? "gfx1151" : "gfx942:sramecc+:xnack-");
  });
}

Error hipMalloc(void** data, std::size_t bytes) {
  return serve(__func__, [&] {
    *data = std::aligned_alloc(256, (bytes + 255) / 256 * 256);
    state().allocations[*data] = emulator::map_global(*data, bytes, emulator::Access::write);
  });
}

Error hipEventRecord(Handle event, Handle /*stream*/) {
  return serve(__func__, [&] {
    *static_cast<double*>(event) = state().clock_ms;
    const bool is_held = state().gate != nullptr && *state().gate == 0;
    return is_held ? 0 : fail(unknown, "the stream is not held, so the host's delays are timed");
  });
}

Error hipStreamSynchronize(Handle /*stream*/) {
  return serve(__func__, [&] {
    const int* const gate = std::exchange(state().gate, nullptr);
    return gate == nullptr || *gate != 0 ? 0 : fail(unknown, "the stream is still held");
  });
}

Error hipModuleLoadData(Handle* module, const void* image) {
  return serve(__func__, [&] {
    // Kernels call the instructions in this library, which its users open for themselves alone.
    dlopen(FMHA_OWN_NAME, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
    void* library = dlopen(static_cast<const char*>(image), RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) return fail(invalid_image, dlerror());
    *module = new Module{library};
    return 0;
  });
}

Error hipModuleGetFunction(Handle* function, Handle handle, const char* name) {
  return serve(__func__, [&] {
    auto& [library, functions] = *static_cast<Module*>(handle);
    const void* entry = dlsym(library, (std::string("emulated_") + name).c_str());
    if (entry == nullptr) return fail(not_found, dlerror());
    const auto* lds_bytes = static_cast<const int*>(dlsym(library, "emulated_lds_bytes"));
    functions.push_back(
        {name, *static_cast<const emulator::Entry*>(entry), lds_bytes != nullptr ? *lds_bytes : 0});
    *function = &functions.back();
    return 0;
  });
}

Error hipModuleLaunchKernel(Handle function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                            unsigned block_x, unsigned block_y, unsigned block_z,
                            unsigned lds_bytes, Handle /*stream*/, const void* const* parameters,
                            void** /*extra*/) {
  return serve(__func__, [&] {
    if (grid_y != 1 || grid_z != 1 || block_y != 1 || block_z != 1) {
      return fail(invalid_value, "only launches of one dimension are emulated");
    }
    return run(*static_cast<const Function*>(function), grid_x, block_x, lds_bytes, parameters);
  });
}

}  // extern "C"
