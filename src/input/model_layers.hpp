// The kinds of layer in a model. Each problem lacks its dtype, batch and lengths, or rows.
#pragma once

#include <vector>

#include "input/model_config.hpp"
#include "problem/problem.hpp"

namespace fmha::input {

struct AttentionLayer {
  std::string kind;  ///< "local", "encoder", …; empty if the model has only one.
  Problem problem;   ///< `seqlen_k` is set if the model fixes it.
  bool decodes = true;
};

/// Both are for one of `ranks` tensor-parallel ranks, and throw Refusal.
[[nodiscard]] std::vector<AttentionLayer> attention_layers(ModelConfig& config, std::int64_t ranks);

struct FusedLayer {
  std::string kind;
  Problem problem;
  std::int64_t rows_per_token = 1;
};

[[nodiscard]] std::vector<FusedLayer> fused_layers(ModelConfig& config, std::int64_t ranks);

/// One rank's part of `count`. Throws Refusal unless the ranks share it evenly.
[[nodiscard]] std::int64_t share_of(std::int64_t count, std::string_view what, std::int64_t ranks);

}  // namespace fmha::input
