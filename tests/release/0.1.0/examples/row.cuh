// One query row in one warp, with an online softmax. Each lane holds every 32nd feature.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cmath>

template <typename T, int HeadDim>
struct Row {
  static constexpr int each = HeadDim / 32;
  float query[each];
  float output[each] = {};
  float top = -INFINITY;
  float sum = 0;

  __device__ Row(const T* q, float scale) {
    for (int i = 0; i < each; ++i) query[i] = scale * float(q[32 * i + threadIdx.x]);
  }

  __device__ void attend(const T* key, const T* value) {
    float score = 0;
    for (int i = 0; i < each; ++i) score += query[i] * float(key[32 * i + threadIdx.x]);
    for (int lanes = 16; lanes > 0; lanes /= 2) score += __shfl_xor_sync(~0U, score, lanes);
    const float new_top = fmaxf(top, score);
    const float decay = __expf(top - new_top);
    const float weight = __expf(score - new_top);
    top = new_top;
    sum = sum * decay + weight;
    for (int i = 0; i < each; ++i) {
      output[i] = output[i] * decay + weight * float(value[32 * i + threadIdx.x]);
    }
  }

  __device__ void store(T* o) const {
    for (int i = 0; i < each; ++i) o[32 * i + threadIdx.x] = T(sum > 0 ? output[i] / sum : 0.0F);
  }
};
