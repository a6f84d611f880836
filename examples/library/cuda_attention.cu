// The kernel of ../kernel, built ahead of time behind the interface of fmha-tune --lib.
//
//   nvcc -std=c++20 -arch=native -shared -Xcompiler -fPIC cuda_attention.cu -o cuda_attention.so
#include <fmha/plugin.h>

#include <cstring>

#include "../kernel/attention.cu"

namespace {

constexpr int head_dim = 64;
constexpr int tile_n = 64;

const char* why_unsupported(const fmha_plugin_task* task) {
  const fmha_db_shape& s = *task->shape;
  if (s.head_dim != head_dim || s.head_dim_v != head_dim) return "head_dim must be 64";
  if (strcmp(s.dtype, "fp16") != 0) return "dtype must be fp16";
  if (strcmp(s.layout, "bhsd") != 0) return "layout must be bhsd";
  if (strcmp(s.mask, "none") != 0) return "mask must be none";
  if (s.softcap != 0 || s.sinks || s.lse) return "only plain softmax is supported";
  if (s.seqlens_q || s.seqlens_k || s.page_size) return "only dense batches are supported";
  return s.batch * s.heads > 65535 ? "batch × heads must be under 65536" : nullptr;
}

const char* launch(const fmha_plugin_task* task, const int64_t* config,
                   const fmha_plugin_call* call) {
  const fmha_db_shape& s = *task->shape;
  const auto tensor = [&](int i) { return static_cast<__half*>(call->tensors[i].data); };
  const int warps = config[0];
  const dim3 grid((s.seqlen_q + warps - 1) / warps, s.batch * s.heads);
  const int shared_bytes = 2 * tile_n * head_dim * sizeof(__half);
  const auto stream = static_cast<cudaStream_t>(call->stream);
  attention<__half, head_dim, tile_n><<<grid, dim3(32, warps), shared_bytes, stream>>>(
      tensor(0), tensor(1), tensor(2), tensor(3), s.seqlen_q, s.seqlen_k, s.heads / s.kv_heads,
      s.seqlen_k, s.scale);
  const cudaError_t error = cudaGetLastError();
  return error == cudaSuccess ? nullptr : cudaGetErrorString(error);
}

}  // namespace

const fmha_plugin* fmha_plugin_describe() {
  static const int64_t warps[] = {8, 16};
  static const fmha_plugin_parameter parameters[] = {{"warps", warps, 2}};
  static const fmha_plugin plugin{.version = FMHA_PLUGIN_VERSION,
                                  .name = "cuda_attention",
                                  .device = "cuda",
                                  .parameters = parameters,
                                  .parameter_count = 1,
                                  .why_unsupported = why_unsupported,
                                  .launch = launch};
  return &plugin;
}
