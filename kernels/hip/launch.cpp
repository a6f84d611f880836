#include "kernels/hip/launch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numbers>

#include "device/gpu/function.hpp"
#include "device/hip/runtime.hpp"
#include "ops/attention/tensors.hpp"
#include "problem/error.hpp"

namespace fmha {
namespace {

amd::Tensor tensor_of(const TensorView& view, std::string_view name) {
  const std::int64_t batch = 2 * view.strides[0];
  const std::int64_t head = 2 * view.strides[1];
  const std::int64_t row = 2 * view.strides[2];
  if ((reinterpret_cast<std::intptr_t>(view.data) | batch | head | row) % 16 != 0) {
    throw InputError(fmt::format("{}: every row must start on a multiple of 16 bytes", name));
  }
  if (row < 0 || row > amd::largest_row_stride) {
    throw InputError(fmt::format("{}: the position stride ({}) must be from 0 to {} on an AMD GPU",
                                 name, view.strides[2], amd::largest_row_stride / 2));
  }
  return {static_cast<char*>(view.data), batch, head, static_cast<amd::u32>(row)};
}

amd::Params params_of(const Problem& p) {
  const std::int64_t diagonal = p.mask == Mask::none     ? p.seqlen_k
                                : p.mask == Mask::causal ? p.seqlen_k - p.seqlen_q
                                                         : 0;
  const std::int64_t widest = p.seqlen_q + p.seqlen_k;
  return {.scale_log2 = static_cast<float>(std::numbers::log2e * softmax_scale(p)),
          .heads = static_cast<int>(p.heads),
          .group = static_cast<int>(p.heads / p.kv_heads),
          .seqlen_q = static_cast<int>(p.seqlen_q),
          .seqlen_k = static_cast<int>(p.seqlen_k),
          .diagonal = static_cast<int>(diagonal),
          .window = static_cast<int>(std::min(p.window.value_or(widest), widest))};
}

class HipKernel : public Kernel {
 public:
  HipKernel(const Problem& p, const amd::Plan& plan, std::string_view image)
      : function_(hip::runtime(), image, "attention"),
        grid_{p.batch * p.heads * ceil_div(p.seqlen_q, plan.tile_m), plan.threads()},
        params_(params_of(p)) {}

  void launch(const Arguments& arguments) override {
    params_.q = tensor_of(arguments.tensors[tensor_q], "q");
    params_.k = tensor_of(arguments.tensors[tensor_k], "k");
    params_.v = tensor_of(arguments.tensors[tensor_v], "v");
    params_.o = tensor_of(arguments.tensors[tensor_o], "o");
    function_.launch(grid_, arguments.stream, params_);
  }

 private:
  gpu::Function function_;
  gpu::Grid grid_;
  amd::Params params_;
};

}  // namespace

std::optional<std::string> too_large_for_hip(const Problem& p) {
  if (std::max(p.seqlen_q, p.seqlen_k) > 1 << 29) return "a seqlen above 2^29 is not supported";
  // A launch has under 2^32 threads, two at most to a row of a tile of up to 256 rows.
  if (p.batch * p.heads * (p.seqlen_q + 255) >= std::int64_t{1} << 31) {
    return "batch × heads × (seqlen_q + 255) of 2^31 or more is not supported";
  }
  if (p.layout == Layout::bshd && 2 * p.heads * p.head_dim > amd::largest_row_stride) {
    return "heads × head_dim of 2^23 or more is not supported in layout bshd";
  }
  return std::nullopt;
}

std::unique_ptr<Kernel> load_hip_kernel(const Problem& problem, const amd::Plan& plan,
                                        std::string_view image) {
  return std::make_unique<HipKernel>(problem, plan, image);
}

}  // namespace fmha
