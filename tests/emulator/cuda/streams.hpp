#pragma once

// The emulated driver's context, memory, streams and graphs. A test calls the C functions as an
// application would.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace fmha::emulator::cuda {

constexpr std::size_t memory_bytes = std::size_t{1} << 30;

/// Keeps the message for cuGetErrorString(), and returns the error.
int fail(int error, std::string message);

/// For calls that need the primary context, once anyone has retained it, and that break a capture
/// unless the thread's capture mode is relaxed.
[[nodiscard]] int check_resource_call(const std::string& what);

/// The null stream runs the work at once, and any other when it is waited for. Of `addresses`,
/// those in memory from cuMemAlloc() must not be in use by work that waits on another stream.
[[nodiscard]] int enqueue(void* stream, std::function<void()> work,
                          const std::vector<const void*>& addresses);

}  // namespace fmha::emulator::cuda

extern "C" {

int cuGetErrorString(int error, const char** text);
int cuDevicePrimaryCtxGetState(int device, unsigned* flags, int* is_active);
int cuCtxSetCurrent(void* context);
int cuCtxGetCurrent(void** context);
int cuMemGetInfo_v2(std::size_t* free_bytes, std::size_t* total_bytes);
int cuStreamCreate(void** stream, unsigned flags);
int cuStreamDestroy_v2(void* stream);
int cuStreamSynchronize(void* stream);
int cuThreadExchangeStreamCaptureMode(int* mode);
int cuStreamBeginCapture_v2(void* stream, int mode);
int cuStreamEndCapture(void* stream, void** graph);
int cuGraphInstantiateWithFlags(void** executable, void* graph, unsigned long long flags);
int cuGraphLaunch(void* executable, void* stream);
int cuGraphDestroy(void* graph);
int cuGraphExecDestroy(void* executable);
}
