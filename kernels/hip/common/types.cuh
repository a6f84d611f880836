// Types that the kernels, their instructions and their host code share.
#pragma once

#ifdef __HIP__
#define FMHA_INLINE __device__ inline __attribute__((always_inline))
#define FMHA_UNROLL _Pragma("unroll")
#else
#define FMHA_INLINE inline
#define FMHA_UNROLL
#endif

namespace amd {

using u32 = unsigned int;
using i64 = long long;

using Pair = u32 __attribute__((vector_size(8)));    ///< Four 16-bit elements.
using Chunk = u32 __attribute__((vector_size(16)));  ///< Eight.
using Floats8 = float __attribute__((vector_size(32)));
using Floats16 = float __attribute__((vector_size(64)));

}  // namespace amd
