#include "input/model_layers.hpp"
#include "input/words.hpp"

namespace fmha::input {
namespace {

std::optional<double> rms_epsilon(const ModelConfig& config) {
  if (!config.flag({"rmsnorm"}).value_or(false)) return config.real({"rms_norm_eps"});
  return config.real({"rms_norm_eps", "layer_norm_epsilon", "layernorm_epsilon"});
}

/// A config names the activation, but seldom says whether it gates. SiLU does in every common
/// family, and GELU does in those that also use RMSNorm, T5 aside.
std::optional<Problem> gated_activation(const ModelConfig& config) {
  const std::string projection = config.word({"feed_forward_proj"});
  if (projection == "gated-gelu") return Problem{.op = OpKind::geglu};
  // Gemma's hidden_act says "gelu", and is overruled.
  std::string name = config.word({"hidden_activation"});
  if (name.empty())
    name = config.word({"hidden_act", "activation_function", "ffn_config.ffn_act_fn.name"});
  if (name == "silu" || name == "swish" || name == "swiglu" || projection == "gated-silu") {
    return Problem{.op = OpKind::swiglu};
  }
  if (!name.starts_with("gelu") || !rms_epsilon(config)) return std::nullopt;
  return Problem{.op = OpKind::geglu, .gelu = name == "gelu" ? Gelu::erf : Gelu::tanh};
}

std::vector<FusedLayer> activations(ModelConfig& config, std::int64_t ranks) {
  const std::optional<Problem> activation = gated_activation(config);
  if (!activation) {
    config.note("the activation is left out: it is neither SwiGLU nor GeGLU");
    return {};
  }
  if (config.find({"swiglu_limit"}) != nullptr) {
    config.note("the clamp that swiglu_limit describes is left out");
  }
  std::vector<FusedLayer> layers;
  const auto add = [&](const char* kind, std::int64_t width, std::int64_t rows_per_token) {
    layers.push_back({kind, *activation, rows_per_token});
    layers.back().problem.features = share_of(width, "MLP features", ranks);
  };
  const ModelConfig::Spellings widths{"intermediate_size", "ffn_hidden_size", "d_ff", "n_inner",
                                      "ffn_config.ffn_hidden_size"};
  const auto experts = config.size({"num_experts_per_tok", "ffn_config.moe_top_k"});
  if (!experts || config.real({"first_k_dense_replace"}).value_or(0) > 0) {
    add("mlp", config.needed_size("the MLP's width", widths), 1);
  }
  if (experts) {
    const auto own_width = config.size({"moe_intermediate_size"});
    add("experts", own_width ? *own_width : config.needed_size("the MLP's width", widths),
        *experts);
  }
  return layers;
}

}  // namespace

std::vector<FusedLayer> fused_layers(ModelConfig& config, std::int64_t ranks) {
  std::vector<FusedLayer> layers = activations(config, ranks);
  if (const std::optional<double> eps = rms_epsilon(config)) {
    layers.push_back({"norm",
                      {.op = OpKind::rmsnorm_residual,
                       .features = config.hidden_size(),
                       .eps = *eps,
                       .write_residual = true}});
  } else {
    config.note("the norm is left out: it is not RMSNorm");
  }
  return layers;
}

}  // namespace fmha::input
