// AMD's part of gpu/utilities.cu. A "warp" there is 32 lanes, whatever the width of a wave.

__device__ u64 warp_sum(u64 value) {
  for (int lanes = 16; lanes > 0; lanes /= 2) value += __shfl_xor(value, lanes, 32);
  return value;
}

__device__ u32 warp_max(u32 value) {
  for (int lanes = 16; lanes > 0; lanes /= 2) value = max(value, __shfl_xor(value, lanes, 32));
  return value;
}

__device__ float from_fp16(unsigned short bits) { return __builtin_bit_cast(_Float16, bits); }

/// Keeps the stream waiting until the host sets the flag. It gives up after a second or so, in case
/// the host is itself waiting for the stream.
extern "C" __global__ void hold(const volatile int* is_open) {
  for (int naps = 0; naps < 500'000 && *is_open == 0; ++naps) __builtin_amdgcn_s_sleep(32);
}

template <typename Element, int N>
using Vector [[gnu::vector_size(sizeof(Element) * N)]] = Element;

/// Every 32 lanes do `steps` times 16 × 64 × 16 multiply-adds. `sink` is null; it keeps the work
/// from being optimised away.
extern "C" __global__ void multiply(int steps, float* sink) {
  const auto x = static_cast<_Float16>(threadIdx.x);
#if defined(__GFX11__)
  const auto a = Vector<_Float16, 16>{} + x;
  Vector<float, 8> d[4];
  const auto step = [&](auto c) { return __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(a, a, c); };
#elif defined(__GFX12__) && __has_builtin(__builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12)
  const auto a = Vector<_Float16, 8>{} + x;
  Vector<float, 8> d[4];
  const auto step = [&](auto c) {
    return __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(a, a, c);
  };
#elif defined(__GFX9__) && __has_builtin(__builtin_amdgcn_mfma_f32_16x16x16f16)
  const auto a = Vector<_Float16, 4>{} + x;
  Vector<float, 4> d[8];
  const auto step = [&](auto c) { return __builtin_amdgcn_mfma_f32_16x16x16f16(a, a, c, 0, 0, 0); };
#else
  Vector<_Float16, 16> d[4];
  const auto step = [&](auto c) {
    for (int i = 0; i < 8; ++i) c = c * x + x;
    return c;
  };
#endif
  // Chains that started alike would be merged into one.
  _Float16 start = x;
  for (auto& chain : d) {
    start += x;
    for (unsigned i = 0; i < sizeof(chain) / sizeof(chain[0]); ++i) chain[i] = start + i;
  }
  for (int i = 0; i < steps; ++i) {
    for (auto& chain : d) chain = step(chain);
  }
  if (sink != nullptr) __builtin_memcpy(sink, d, sizeof(d));
}
