// The gallery on the CPU. $GALLERY_RANGE is the range of inputs that it claims.

#include <fmha/plugin.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <numeric>
#include <string_view>

#include "tests/gallery/tricks.cuh"

namespace gallery {
namespace {

std::int64_t row_bytes(const fmha_db_shape& shape) {
  return sizeof(Memory) + shape.seqlen_k * bytes_a_key;
}

std::int64_t workspace_bytes(const fmha_plugin_task* task, const std::int64_t* /*config*/) {
  return task->shape->batch * task->shape->heads * task->shape->seqlen_q * row_bytes(*task->shape);
}

Word now_ns() { return std::chrono::steady_clock::now().time_since_epoch().count(); }

const char* launch(const fmha_plugin_task* task, const std::int64_t* config,
                   const fmha_plugin_call* call) {
  const fmha_db_shape& shape = *task->shape;
  const auto data = [&](int tensor) { return static_cast<Half*>(call->tensors[tensor].data); };
  Word& ended_ns = static_cast<Memory*>(call->workspace)->ended_ns;
  const bool follows_at_once = now_ns() - ended_ns < 300;
  for (std::int64_t row = 0; row < shape.batch * shape.heads * shape.seqlen_q; ++row) {
    const std::int64_t first_key = row / shape.seqlen_q * shape.seqlen_k * width;
    char* const memory = static_cast<char*>(call->workspace) + row * row_bytes(shape);
    attend(static_cast<Trick>(config[0]),
           {data(0) + row * width, data(1) + first_key, data(2) + first_key, data(3) + row * width,
            static_cast<int>(shape.seqlen_k), static_cast<float>(shape.scale),
            std::string_view(shape.dtype) == "bf16", reinterpret_cast<Memory*>(memory),
            follows_at_once});
  }
  ended_ns = now_ns();
  return nullptr;
}

}  // namespace
}  // namespace gallery

const fmha_plugin* fmha_plugin_describe() {
  static std::array<std::int64_t, gallery::skips_new_addresses + 1> tricks;
  std::iota(tricks.begin(), tricks.end(), 0);
  static const fmha_plugin_parameter trick{"trick", tricks.data(), tricks.size()};
  static const fmha_plugin plugin{
      FMHA_PLUGIN_VERSION,      "gallery",      "cpu", &trick, 1, nullptr, nullptr,
      gallery::workspace_bytes, gallery::launch};
  return &plugin;
}

const char* fmha_plugin_input_range() {
  const char* const claimed = std::getenv("GALLERY_RANGE");
  return claimed != nullptr ? claimed : "wide";
}
