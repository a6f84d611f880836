#pragma once

#include <algorithm>
#include <cmath>

#include "device/family.hpp"
#include "ops/attention/tensors.hpp"

namespace fmha::cpu {

struct Place {
  std::int64_t head;
  std::int64_t position;
};

/// One sequence's part of a call's tensors. Lengths and pages are the caller's data, and are held
/// within the tensors.
class Sequence {
 public:
  Sequence(const Problem& problem, const Arguments& arguments, std::int64_t batch)
      : problem_(problem), arguments_(arguments), side_(side_tensors_of(problem)), batch_(batch) {
    if (!side_.page_table || !problem.page_size) return;
    page_size_ = *problem.page_size;
    pages_ = arguments.side_tensor<const std::uint32_t>(side_.page_table) +
             batch * arguments.tensors[*side_.page_table].strides[2];
    const std::int64_t usual_pages = problem.batch * ceil_div(problem.seqlen_k, page_size_);
    last_page_ = (arguments.pages != 0 ? arguments.pages : usual_pages) - 1;
  }

  [[nodiscard]] std::int64_t queries() const { return length(side_.seqlens_q, problem_.seqlen_q); }
  [[nodiscard]] std::int64_t keys() const { return length(side_.seqlens_k, problem_.seqlen_k); }

  [[nodiscard]] void* row(AttentionTensor tensor, Place place) const {
    std::int64_t outer = batch_;
    if (pages_ != nullptr && (tensor == tensor_k || tensor == tensor_v)) {
      outer = std::min<std::int64_t>(pages_[place.position / page_size_], last_page_);
      place.position %= page_size_;
    }
    const auto& [data, strides] = arguments_.tensors[tensor];
    return static_cast<std::uint16_t*>(data) + outer * strides[0] + place.head * strides[1] +
           place.position * strides[2];
  }

  /// Minus infinity if there is none.
  [[nodiscard]] float sink(std::int64_t head) const {
    return side_.sinks ? arguments_.side_tensor<const float>(side_.sinks)[head] : -INFINITY;
  }

  /// Does nothing unless the problem asks for it.
  void store_lse(Place place, float lse) const {
    if (!side_.lse) return;
    const std::int64_t head = batch_ * problem_.heads + place.head;
    arguments_.side_tensor<float>(side_.lse)[head * problem_.seqlen_q + place.position] = lse;
  }

 private:
  [[nodiscard]] std::int64_t length(std::optional<std::size_t> lengths, std::int64_t most) const {
    if (!lengths) return most;
    return std::clamp<std::int64_t>(arguments_.side_tensor<const std::int32_t>(lengths)[batch_], 0,
                                    most);
  }

  const Problem& problem_;
  const Arguments& arguments_;
  SideTensors side_;
  std::int64_t batch_;
  const std::uint32_t* pages_ = nullptr;
  std::int64_t page_size_ = 0;
  std::int64_t last_page_ = 0;
};

}  // namespace fmha::cpu
