// NVIDIA's part of gpu/utilities.cu.

__device__ u64 warp_sum(u64 value) {
  for (int lanes = 16; lanes > 0; lanes /= 2) value += __shfl_xor_sync(~0U, value, lanes);
  return value;
}

__device__ u32 warp_max(u32 value) { return __reduce_max_sync(~0U, value); }

__device__ float from_fp16(unsigned short bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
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
