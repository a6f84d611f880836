#include "device/hip/held_batch.hpp"

#include <atomic>

#include "device/hip/runtime.hpp"

namespace fmha::hip {
namespace {

/// Otherwise each event writes back and empties the GPU's caches.
constexpr unsigned no_system_fence = 0x2000'0000;

gpu::Owned make_flag() {
  constexpr unsigned coherent = 0x4000'0000;
  void* flag = nullptr;
  runtime().check(runtime().host_allocate(&flag, sizeof(int), coherent), "pinning host memory");
  return {flag, runtime().host_free};
}

/// Keeps the flag at 0 while it lives, so that a failed launch lets the stream go too.
class Closed {
 public:
  explicit Closed(void* flag) : is_open_(*static_cast<int*>(flag)) { is_open_ = 0; }
  Closed(const Closed&) = delete;
  Closed& operator=(const Closed&) = delete;
  ~Closed() { is_open_ = 1; }

 private:
  std::atomic_ref<int> is_open_;
};

}  // namespace

HeldBatch::HeldBatch(Handle stream, const gpu::Function& hold, std::function<void(int)> launch,
                     int calls)
    : stream_(stream),
      hold_(hold),
      launch_(std::move(launch)),
      calls_(calls),
      start_(runtime().make_event(no_system_fence)),
      stop_(runtime().make_event(no_system_fence)),
      is_open_(make_flag()) {}

double HeldBatch::run_us() {
  const Runtime& api = runtime();
  {
    const Closed closed(is_open_.get());
    hold_.launch({}, stream_, is_open_.get());
    launch_(-1);
    api.check(api.event_record(start_.get(), stream_), "recording an event");
    for (int call = 0; call < calls_; ++call) launch_(call);
    api.check(api.event_record(stop_.get(), stream_), "recording an event");
  }
  return api.elapsed_us(stream_, start_.get(), stop_.get());
}

}  // namespace fmha::hip
