#include "device/gpu/runtime.hpp"

namespace fmha::gpu {

Owned Runtime::make_stream() const {
  constexpr unsigned non_blocking = 1;
  Handle stream = nullptr;
  check(stream_create(&stream, non_blocking), "creating a stream");
  return {stream, stream_destroy};
}

Owned Runtime::make_event(unsigned flags) const {
  Handle event = nullptr;
  check(event_create(&event, flags), "creating an event");
  return {event, event_destroy};
}

double Runtime::elapsed_us(Handle stream, Handle start, Handle stop) const {
  check(stream_wait(stream), "running the kernel");
  float milliseconds = 0;
  check(event_elapsed_ms(&milliseconds, start, stop), "reading the time");
  return 1e3 * milliseconds;
}

}  // namespace fmha::gpu
