// The device's side of checking outputs and measuring its peak rate.

using u32 = unsigned int;
using u64 = unsigned long long;
using i64 = long long;

__device__ i64 first_item() { return i64{blockIdx.x} * blockDim.x + threadIdx.x; }
__device__ i64 item_stride() { return i64{gridDim.x} * blockDim.x; }

extern "C" __global__ void checksum(const u64* words, i64 count, u64* total) {
  u64 sum = 0;
#pragma unroll 4
  for (i64 i = first_item(); i < count; i += item_stride()) {
    // Each step can be undone, so a change to one word always changes the sum.
    const u64 mixed = (words[i] ^ i * 0x9e3779b97f4a7c15) * 0xbf58476d1ce4e5b9;
    sum += mixed ^ mixed >> 32;
  }
  for (int lanes = 16; lanes > 0; lanes /= 2) sum += __shfl_xor_sync(~0U, sum, lanes);
  if (threadIdx.x % 32 == 0) atomicAdd(total, sum);
}

/// `dtype` counts fp16, bf16, fp32.
__device__ float element(const void* data, int dtype, i64 index) {
  if (dtype == 2) return static_cast<const float*>(data)[index];
  const unsigned short bits = static_cast<const unsigned short*>(data)[index];
  if (dtype == 1) return __uint_as_float(u32{bits} << 16);
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

__device__ bool is_finite(float value) { return fabsf(value) < __uint_as_float(0x7f800000); }

/// A warp takes a row. Both findings start at 0 and only grow: the complement of the first wrong
/// offset, and the bits of the largest error.
extern "C" __global__ void compare(const void* actual, int dtype, const float* expected,
                                   const float* tolerance, i64 rows, i64 row_length,
                                   u64* findings) {
  u64 wrong = 0;
  float largest = 0;
  for (i64 row = first_item() / 32; row < rows; row += item_stride() / 32) {
    const float allowed = tolerance[row];
#pragma unroll 4
    for (i64 column = threadIdx.x % 32; column < row_length; column += 32) {
      const i64 index = row * row_length + column;
      const float error = fabsf(element(actual, dtype, index) - expected[index]);
      if (!(is_finite(error) && error <= allowed)) wrong = max(wrong, ~static_cast<u64>(index));
      if (is_finite(error) && is_finite(allowed)) largest = fmaxf(largest, error);
    }
  }
  if (wrong != 0) atomicMax(&findings[0], wrong);
  const u32 bits = __reduce_max_sync(~0U, __float_as_uint(largest));
  if (threadIdx.x % 32 == 0) atomicMax(&findings[1], u64{bits});
}

/// Each warp does `steps` times 16 × 64 × 16 multiply-adds, with the GPU's fastest instruction
/// that these kernels use. `sink` is null; it keeps the work from being optimised away.
extern "C" __global__ void multiply(int steps, float* sink) {
  float d[32] = {};
  const u32 a = threadIdx.x;
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  __shared__ __align__(1024) char b[64 * 128];
  const u64 descriptor = __cvta_generic_to_shared(b) >> 4 | u64{1024 >> 4} << 32 | u64{1} << 62;
#define FOUR(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
  for (int step = 0; step < steps; step += 16) {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      asm volatile(
          "wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 {%0, %1, %2, %3, %4, %5, %6, %7, %8,"
          "%9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26,"
          "%27, %28, %29, %30, %31}, {%32, %32, %32, %32}, %33, 1, 1, 1, 0;"
          : FOUR(0), FOUR(4), FOUR(8), FOUR(12), FOUR(16), FOUR(20), FOUR(24), FOUR(28)
          : "r"(a), "l"(descriptor));
    }
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory");
  }
#else
  for (int step = 0; step < steps; ++step) {
#pragma unroll
    for (int i = 0; i < 32; i += 4) {
      asm volatile(
          "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %4, %4, %4},"
          "{%4, %4}, {%0, %1, %2, %3};"
          : "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
          : "r"(a));
    }
  }
#endif
  if (sink == nullptr) return;
#pragma unroll
  for (int i = 0; i < 32; ++i) sink[i] = d[i];
}
