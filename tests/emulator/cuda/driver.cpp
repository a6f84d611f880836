// A test double of libcuda.so.1, so that the families' own host code loads and launches their
// kernels. A module's image is the path that compile_for_host() returned. It has no events, so
// nothing can be timed on it. streams.cpp has its context, memory, streams and graphs.

#include "device/cuda/driver.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <cstring>
#include <list>

#include "tests/emulator/cuda/streams.hpp"
#include "tests/emulator/cuda/tensor_map.hpp"
#include "tests/emulator/entry.hpp"
#include "tests/emulator/lanes.hpp"

namespace emulator = fmha::emulator;
using emulator::cuda::fail;
using fmha::cuda::Error;
using fmha::cuda::Handle;

namespace {

constexpr Error invalid_value = 1;
constexpr Error invalid_image = 200;
constexpr Error not_found = 500;
constexpr Error not_supported = 801;

// A Hopper GPU, but so small that test shapes take several rounds and overflow its L2 cache.
constexpr int multiprocessors = 3;
constexpr int l2_bytes = 256 << 10;
constexpr int shared_bytes = 228 << 10;
constexpr int reserved_shared_bytes = 1024;

struct Function {
  const emulator::Entry& entry;
  unsigned most_shared_bytes = 48 << 10;
};

struct Module {
  std::unique_ptr<void, int (*)(void*)> library;
  std::list<Function> functions;
};

/// The driver's interface has no other place for the words of a fault.
std::string& last_message() {
  thread_local std::string message;
  return message;
}

/// A launch's parameters, copied as the driver copies them.
class Parameters {
 public:
  Parameters(const emulator::Entry& entry, const void* const* given) {
    for (int i = 0; entry.parameter_bytes(i) > 0; ++i) {
      const unsigned bytes = entry.parameter_bytes(i);
      std::vector<Line>& copy = copies_.emplace_back((bytes + sizeof(Line) - 1) / sizeof(Line));
      addresses_.push_back(std::memcpy(copy.data(), given[i], bytes));
    }
  }

  [[nodiscard]] const void* const* addresses() const { return addresses_.data(); }

  /// Whatever could be a pointer.
  [[nodiscard]] std::vector<const void*> words() const {
    std::vector<const void*> all;
    for (const std::vector<Line>& copy : copies_) {
      for (const Line& line : copy) all.insert(all.end(), line.words.begin(), line.words.end());
    }
    return all;
  }

 private:
  struct alignas(64) Line {
    std::array<const void*, 8> words;
  };

  std::list<std::vector<Line>> copies_;
  std::vector<const void*> addresses_;
};

template <typename Value>
Error answer(Value* to, Value value) {
  *to = value;
  return 0;
}

/// Tests of what the programs make of other machines name those in the environment.
int setting(const char* name, int usual) {
  const char* const value = std::getenv(name);
  return value != nullptr ? std::atoi(value) : usual;
}

}  // namespace

Error emulator::cuda::fail(Error error, std::string message) {
  last_message() = std::move(message);
  return error;
}

extern "C" {

Error cuInit(unsigned /*flags*/) { return 0; }
Error cuGetErrorString(Error /*error*/, const char** text) {
  return answer(text, last_message().c_str());
}
Error cuDriverGetVersion(int* version) {
  return answer(version, setting("FMHA_EMULATED_CUDA", 13000));
}
Error cuDeviceGetCount(int* count) { return answer(count, 1); }
Error cuDeviceTotalMem_v2(std::size_t* bytes, int /*device*/) {
  return answer(bytes, emulator::cuda::memory_bytes);
}

Error cuDeviceGetName(char* name, int size, int /*device*/) {
  std::snprintf(name, size, "lane emulator");
  return 0;
}

Error cuDeviceGetAttribute(int* value, fmha::cuda::DeviceAttribute attribute, int /*device*/) {
  using Attribute = fmha::cuda::DeviceAttribute;
  switch (attribute) {
    case Attribute::multiprocessors:
      return answer(value, multiprocessors);
    case Attribute::l2_bytes:
      return answer(value, l2_bytes);
    case Attribute::capability_major:
      return answer(value, setting("FMHA_EMULATED_SM", 90) / 10);
    case Attribute::capability_minor:
      return answer(value, setting("FMHA_EMULATED_SM", 90) % 10);
    case Attribute::shared_bytes_per_multiprocessor:
      return answer(value, shared_bytes);
    default:
      return fail(not_supported, "this attribute is not emulated");
  }
}

Error cuModuleLoadData(Handle* module, const void* image) {
  if (const Error error = emulator::cuda::check_resource_call("loading a module")) return error;
  void* library = dlopen(static_cast<const char*>(image), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return fail(invalid_image, dlerror());
  return answer<Handle>(module, new Module{{library, dlclose}});
}

Error cuModuleUnload(Handle module) {
  if (const Error error = emulator::cuda::check_resource_call("unloading a module")) return error;
  delete static_cast<Module*>(module);
  return 0;
}

Error cuModuleGetFunction(Handle* function, Handle handle, const char* name) {
  auto& [library, functions] = *static_cast<Module*>(handle);
  const void* entry = dlsym(library.get(), (std::string("emulated_") + name).c_str());
  if (entry == nullptr) return fail(not_found, dlerror());
  functions.push_back({*static_cast<const emulator::Entry*>(entry)});
  return answer<Handle>(function, &functions.back());
}

Error cuFuncSetAttribute(Handle function, int attribute, int value) {
  constexpr int max_dynamic_shared_bytes = 8;
  if (attribute != max_dynamic_shared_bytes) return fail(not_supported, "it is not emulated");
  if (value < 0 || value > shared_bytes - reserved_shared_bytes) {
    return fail(invalid_value, "a block cannot have that much");
  }
  static_cast<Function*>(function)->most_shared_bytes = value;
  return 0;
}

Error cuLaunchKernelEx(const fmha::cuda::LaunchConfig* config, Handle handle,
                       const void* const* parameters, void** /*extra*/) {
  const auto& [entry, most_shared_bytes] = *static_cast<const Function*>(handle);
  const auto& grid = config->grid;
  const auto& block = config->block;
  if (grid[1] != 1 || grid[2] != 1 || block[1] != 1 || block[2] != 1) {
    return fail(not_supported, "only launches of one dimension are emulated");
  }
  unsigned cluster = 1;
  for (const auto& [id, value] : std::span(config->attributes, config->attribute_count)) {
    // A kernel that may start early need not.
    if (id == fmha::cuda::LaunchAttribute::programmatic_serialization) continue;
    if (id != fmha::cuda::LaunchAttribute::cluster_dimension) {
      return fail(not_supported, "that launch attribute is not emulated");
    }
    cluster = value[0];
  }
  if (cluster < 1 || cluster > 8 || grid[0] % cluster != 0) {
    return fail(invalid_value, "the grid is not made of whole clusters of up to 8 blocks");
  }
  if (grid[0] == 0 || grid[0] > INT32_MAX) return fail(invalid_value, "the grid is out of range");
  if (block[0] > std::min<unsigned>(entry.most_threads, 1024)) {
    return fail(invalid_value, "the block is beyond the launch bounds");
  }
  if (config->shared_bytes > most_shared_bytes) {
    return fail(invalid_value, "the kernel has not asked for that much shared memory");
  }
  const auto copy = std::make_shared<const Parameters>(entry, parameters);
  const auto kernel = [call = entry.call, copy, config = *config, cluster] {
    emulator::run({.blocks = config.grid[0],
                   .threads = static_cast<int>(config.block[0]),
                   .shared_base = reserved_shared_bytes,
                   .shared_bytes = config.shared_bytes,
                   .cluster = static_cast<int>(cluster)},
                  [&] { call(copy->addresses()); });
  };
  return emulator::cuda::enqueue(config->stream, kernel, copy->words());
}

Error cuTensorMapEncodeTiled(void* map, int type, unsigned rank, void* data,
                             const std::uint64_t* sizes, const std::uint64_t* stride_bytes,
                             const unsigned* box, const unsigned* element_strides, int interleave,
                             int swizzle, int /*l2_promotion*/, int fill) {
  const bool is_16_bit = type == 1 || type == 6 || type == 9;
  if (!is_16_bit || rank != 4 || box[0] != 64 || box[3] != 1 || sizes[0] % 8 != 0 ||
      interleave != 0 || swizzle != 3 || fill != 0) {
    return fail(not_supported, "only swizzled rows of 64 16-bit elements are emulated");
  }
  emulator::cuda::TensorDescription tensor{.data = static_cast<std::byte*>(data),
                                           .box_rows = static_cast<int>(box[1]),
                                           .box_planes = static_cast<int>(box[2])};
  bool valid = reinterpret_cast<std::uintptr_t>(map) % 64 == 0 &&
               reinterpret_cast<std::uintptr_t>(data) % 16 == 0;
  for (unsigned i = 0; i < rank; ++i) {
    const std::uint64_t stride = i == 0 ? 2 : stride_bytes[i - 1];
    valid &= sizes[i] >= 1 && sizes[i] <= std::uint64_t{1} << 32 && element_strides[i] == 1;
    valid &= box[i] >= 1 && box[i] <= 256;
    valid &= i == 0 || (stride % 16 == 0 && stride < std::uint64_t{1} << 40);
    tensor.sizes[i] = static_cast<std::int64_t>(sizes[i]);
    tensor.stride_bytes[i] = static_cast<std::int64_t>(stride);
  }
  if (!valid) return fail(invalid_value, "invalid argument");
  std::memcpy(map, &tensor, sizeof(tensor));
  return 0;
}

// Callers look these up, and must find them.
#define FMHA_NOT_EMULATED(name) \
  Error name() { return fail(not_supported, #name " is not emulated"); }
FMHA_NOT_EMULATED(cuDeviceGetPCIBusId)
FMHA_NOT_EMULATED(cuMemcpyAsync)
FMHA_NOT_EMULATED(cuEventCreate)
FMHA_NOT_EMULATED(cuEventDestroy_v2)
FMHA_NOT_EMULATED(cuEventRecordWithFlags)
FMHA_NOT_EMULATED(cuEventElapsedTime)
FMHA_NOT_EMULATED(cuGraphUpload)

}  // extern "C"
