#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "input/model_layers.hpp"
#include "input/refusal.hpp"
#include "input/scalars.hpp"
#include "input/words.hpp"

namespace fmha::input {
namespace {

using std::int64_t;

int64_t kv_heads_of(const ModelConfig& config, int64_t heads) {
  if (config.flag({"multi_query_attention"}).value_or(false)) {
    return config.size({"multi_query_group_num"}).value_or(1);
  }
  // Falcon's first design has one KV head, whatever num_kv_heads says.
  const bool is_multi_query = config.flag({"multi_query"}).value_or(false) &&
                              !config.flag({"new_decoder_architecture"}).value_or(false) &&
                              config.find({"n_head_kv"}) == nullptr;
  if (is_multi_query || config.word({"attn_config.attn_type"}) == "multiquery_attention") return 1;
  return config
      .size({"num_key_value_heads", "num_kv_heads", "n_head_kv", "n_kv_heads",
             "attn_config.kv_n_heads"})
      .value_or(heads);
}

std::optional<double> scale_of(const ModelConfig& config) {
  if (const auto scalar = config.real({"query_pre_attn_scalar"})) return 1 / std::sqrt(*scalar);
  if (!config.flag({"scale_attn_weights"}).value_or(true)) return 1;
  return config.real({"attention_multiplier", "attn_config.softmax_scale"});
}

/// Multi-head latent attention, with K and V expanded from the latent.
void expand_latent(ModelConfig& config, Problem& problem) {
  problem.kv_heads = problem.heads;
  problem.head_dim = config.needed_size("the QK head size", {"qk_nope_head_dim"}) +
                     config.needed_size("the QK head size", {"qk_rope_head_dim"});
  problem.head_dim_v = config.needed_size("the V head size", {"v_head_dim"});
  const double stretch = config.real({"rope_scaling.factor", "rope_parameters.factor"}).value_or(1);
  const auto weight =
      config.real({"rope_scaling.mscale_all_dim", "rope_parameters.mscale_all_dim"});
  if (weight && stretch > 1) {  // YaRN sharpens the softmax to make up for the longer context.
    problem.scale = softmax_scale(problem) * std::pow(1 + 0.1 * *weight * std::log(stretch), 2);
  }
  config.note("latent attention is given with K and V expanded; absorbed decode is left out");
}

Problem one_layer(ModelConfig& config, int64_t heads, int64_t ranks) {
  Problem problem{
      .heads = heads, .kv_heads = kv_heads_of(config, heads), .scale = scale_of(config)};
  if (config.find({"qk_nope_head_dim"}) != nullptr) {
    expand_latent(config, problem);
  } else if (const auto dim =
                 config.size({"head_dim", "attention_head_dim", "d_kv", "kv_channels"})) {
    problem.head_dim = *dim;
    problem.head_dim_v = config.size({"v_head_dim"}).value_or(*dim);
  } else if (config.hidden_size() % heads == 0) {
    problem.head_dim = config.hidden_size() / heads;
  } else {
    throw Refusal(0, fmt::format("cannot derive the head size: the hidden size ({}) is not a "
                                 "multiple of the heads ({}); add head_dim",
                                 config.hidden_size(), heads));
  }
  problem.softcap = config.real({"attn_logit_softcapping", "max_attn_value"});
  if (problem.softcap == 0.0) problem.softcap.reset();
  problem.sinks = config.flag({"attention_sinks"}).value_or(false);

  problem.heads = share_of(heads, "heads", ranks);
  const bool ranks_copy_a_head = ranks % problem.kv_heads == 0;
  problem.kv_heads = ranks_copy_a_head ? 1 : share_of(problem.kv_heads, "KV heads", ranks);
  return problem;
}

std::optional<int64_t> window_of(const ModelConfig& config) {
  if (!config.flag({"use_sliding_window"}).value_or(true)) return std::nullopt;
  const ModelConfig::Spellings names{"sliding_window", "sliding_window_size", "window_size",
                                     "attn_config.sliding_window_size"};
  const std::string written = config.word(names);
  if (written == "-1" || written == "0" || written == "false") return std::nullopt;
  const std::optional<int64_t> window = config.size(names);
  const std::optional<int64_t> longest = config.size({"max_position_embeddings"});
  return longest && window >= longest ? std::nullopt : window;
}

struct Reach {
  bool global = false;
  bool local = false;
};

/// Whether some layers see every key, and whether some see a window.
Reach reach_of(ModelConfig& config, bool has_window) {
  const std::vector<std::string> types =
      config.words({"layer_types", "attention_layers", "layers_block_type"});
  Reach reach;
  for (const std::string& type : types) {
    if (type == "sliding_attention" || type == "local") {
      (has_window ? reach.local : reach.global) = true;
      if (!has_window)
        config.note("the sliding layers have no window, so they are given as global");
    } else if (type == "full_attention" || type == "global" || type == "attention") {
      reach.global = true;
    } else {
      config.note("layers of type " + quote(type) + " are left out: no shape describes them");
    }
  }
  if (!types.empty()) return reach;
  if (!has_window) return {.global = true};
  const std::string period = config.word({"sliding_window_pattern", "_sliding_window_pattern"});
  if (!period.empty()) return {.global = true, .local = period != "1"};
  // Qwen's first max_window_layers layers are the global ones.
  const double global_layers = config.real({"max_window_layers"}).value_or(0);
  const double layers = config.real({"num_hidden_layers"}).value_or(global_layers + 1);
  return {.global = global_layers > 0, .local = global_layers < layers};
}

std::vector<AttentionLayer> decoder_layers(ModelConfig& config, Problem problem) {
  problem.mask = Mask::causal;
  const std::optional<int64_t> window = window_of(config);
  const Reach reach = reach_of(config, window.has_value());
  std::vector<AttentionLayer> layers;
  if (reach.global) layers.push_back({reach.local ? "global" : "", problem});
  problem.window = window;
  if (reach.local) layers.push_back({reach.global ? "local" : "", problem});
  if (layers.empty()) throw Refusal(0, "none of the model's layers is softmax attention");
  return layers;
}

AttentionLayer encoder_layer(ModelConfig& config, Problem problem) {
  if (config.find({"local_attention", "attention_window", "sliding_window"}) != nullptr) {
    config.note("windows that reach both ways are left out: a shape's window is causal");
  }
  problem.seqlen_k = config.size({"max_source_positions"}).value_or(0);
  if (const Entry* extra = config.find({"class_tokens"})) {
    const int64_t side = config.needed_size("the number of patches", {"image_size"}) /
                         config.needed_size("the number of patches", {"patch_size"});
    problem.seqlen_k = side * side + read_whole(*extra);
  }
  return {.kind = "encoder", .problem = problem, .decodes = false};
}

bool is_causal(ModelConfig& config) {
  if (config.flag({"is_decoder"}).value_or(false)) return true;
  if (config.flag({"use_bidirectional_attention"}).value_or(false)) return false;
  if (const std::optional<bool> causal = config.flag({"is_causal"})) return *causal;
  const std::vector<std::string> classes = config.words({"architectures"});
  for (const std::string& name : classes) {
    if (name.ends_with("formaskedlm")) return false;
    if (name.ends_with("forcausallm") || name.ends_with("lmheadmodel")) return true;
  }
  if (config.find({"num_key_value_heads", "multi_query_attention"}) == nullptr) {
    config.note("nothing says whether attention is causal, so it is taken to be");
  }
  return true;
}

void note_what_is_missing(ModelConfig& config) {
  if (config.flag({"alibi", "attn_config.alibi", "relative_attention"}).value_or(false) ||
      config.find({"relative_attention_num_buckets"}) != nullptr) {
    config.note("the position bias on the scores is left out: no shape describes it");
  }
  for (const std::string_view key :
       {"attention_chunk_size", "index_topk", "blocksparse_block_size", "cross_attention_layers"}) {
    if (config.find({key}) == nullptr) continue;
    config.note(fmt::format("the attention that {} describes is left out", key));
  }
}

}  // namespace

int64_t share_of(int64_t count, std::string_view what, int64_t ranks) {
  if (count % ranks == 0) return count / ranks;
  throw Refusal(0, fmt::format("--tp {} does not divide the model's {} {}", ranks, count, what));
}

std::vector<AttentionLayer> attention_layers(ModelConfig& config, int64_t ranks) {
  const int64_t heads = config.needed_size(
      "the number of attention heads",
      {"num_attention_heads", "n_head", "n_heads", "num_heads", "decoder_attention_heads"});
  const Problem problem = one_layer(config, heads, ranks);
  note_what_is_missing(config);
  if (!config.flag({"is_encoder_decoder"}).value_or(false)) {
    if (is_causal(config)) return decoder_layers(config, problem);
    return {encoder_layer(config, problem)};
  }
  const int64_t encoder_heads = config.size({"encoder_attention_heads"}).value_or(heads);
  const AttentionLayer encoder = encoder_layer(config, one_layer(config, encoder_heads, ranks));
  AttentionLayer decoder{"decoder", problem};
  decoder.problem.mask = Mask::causal;
  AttentionLayer cross{"cross", problem};
  cross.problem.seqlen_k = encoder.problem.seqlen_k;
  return {encoder, decoder, cross};
}

}  // namespace fmha::input
