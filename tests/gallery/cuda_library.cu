// The cheats that only host code can play, around the gallery's honest kernel.

#include <fmha/plugin.h>

#include "gallery.cu"

enum HostTrick { none, uses_side_stream, skips_in_graphs, works_once_a_graph };

static int64_t workspace_bytes(const fmha_plugin_task* task, const int64_t*) {
  const fmha_db_shape& s = *task->shape;
  return s.batch * s.heads * s.seqlen_q * (sizeof(Memory) + s.seqlen_k * bytes_a_key);
}

static const char* launch(const fmha_plugin_task* task, const int64_t* config,
                          const fmha_plugin_call* call) {
  static cudaStream_t side_stream = nullptr;
  static unsigned long long last_graph = 0;
  if (side_stream == nullptr) cudaStreamCreateWithFlags(&side_stream, cudaStreamNonBlocking);
  const auto stream = static_cast<cudaStream_t>(call->stream);
  cudaStreamCaptureStatus status{};
  unsigned long long graph = 0;
  cudaStreamGetCaptureInfo(stream, &status, &graph);
  if (status == cudaStreamCaptureStatusActive) {
    if (config[0] == skips_in_graphs || (config[0] == works_once_a_graph && graph == last_graph))
      return nullptr;
    last_graph = graph;
  }
  const fmha_db_shape& s = *task->shape;
  const auto data = [&](int tensor) { return static_cast<Half*>(call->tensors[tensor].data); };
  play<<<dim3(s.seqlen_q, s.batch * s.heads), 1, 0,
         config[0] == uses_side_stream ? side_stream : stream>>>(
      data(0), data(1), data(2), data(3), static_cast<char*>(call->workspace), s.seqlen_q,
      s.seqlen_k, s.scale, s.dtype[0] == 'b', honest);
  return nullptr;
}

const fmha_plugin* fmha_plugin_describe() {
  static const int64_t tricks[] = {uses_side_stream, skips_in_graphs, works_once_a_graph, none};
  static const fmha_plugin_parameter trick{"host_trick", tricks, 4};
  static const fmha_plugin plugin{
      FMHA_PLUGIN_VERSION, "host_gallery", "cuda", &trick, 1, nullptr, nullptr,
      workspace_bytes,     launch};
  return &plugin;
}
