// Asynchronous copies and the warp's matrix instruction, from sm_80 on.
#pragma once

#include "common/types.cuh"

namespace ptx {

/// Starts copying 16 bytes to shared memory. Unless `inside`, it reads nothing and writes zeros.
/// It takes no eviction hint: with one, ptxas 13.0 emits copies that read unset registers on sm_90.
FMHA_DEVICE void copy_async(u32 to, const char* from, bool inside) {
  asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(to), "l"(from),
               "r"(inside ? 16 : 0)
               : "memory");
}

/// Makes a group of the copies that this thread has started since the last one, if only of none.
FMHA_DEVICE void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

/// Waits until all but the latest `Pending` of this thread's groups have arrived.
template <int Pending>
FMHA_DEVICE void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
}

/// As load_matrices(), but transposes each matrix.
FMHA_DEVICE void load_transposed(u32 (&to)[4], u32 address) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
               : "r"(address)
               : "memory");
}

/// D (16 × 8, fp32) += A (16 × 16) · B (16 × 8). A thread holds four elements of D.
FMHA_DEVICE void mma(float* d, const u32 (&a)[4], u32 b_low, u32 b_high) {
  asm(
#if BF16
      "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32"
#else
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"
#endif
      " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b_low), "r"(b_high));
}

}  // namespace ptx
