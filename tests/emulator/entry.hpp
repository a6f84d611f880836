#pragma once

// How a kernel compiled for the host is found and called. Whatever kernels include is free of
// standard headers, which would make each compilation five times as long.

namespace fmha::emulator {

/// Exported as `emulated_<kernel>`.
struct Entry {
  void (*call)(const void* const* parameters);
  int most_threads;  ///< From the launch bounds.
  int least_blocks;
  unsigned (*parameter_bytes)(int index);  ///< 0 after the last.
};

template <typename... Parameters>
unsigned bytes_of(void (*)(Parameters...), int index) {
  constexpr unsigned sizes[]{sizeof(Parameters)..., 0};
  return sizes[index];
}

template <typename... Parameters>
void call_with(void (*kernel)(Parameters...), const void* const* addresses) {
  // The elements of a braced list, unlike a call's arguments, are evaluated in order.
  struct Call {
    Call(void (*function)(Parameters...), const Parameters&... values) { function(values...); }
  };
  Call{kernel, *static_cast<const Parameters*>(*addresses++)...};
}

}  // namespace fmha::emulator

#define FMHA_KERNEL(threads, blocks) extern "C" void
#define FMHA_PARAMS const

#define FMHA_EXPORT_KERNEL(name, threads, blocks)                                                  \
  extern "C" __attribute__((visibility("default"))) const fmha::emulator::Entry emulated_##name{   \
      [](const void* const* parameters) { fmha::emulator::call_with(name, parameters); }, threads, \
      blocks, [](int index) { return fmha::emulator::bytes_of(name, index); }};
