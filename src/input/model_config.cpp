#include "input/model_config.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "input/refusal.hpp"
#include "input/scalars.hpp"
#include "input/words.hpp"
#include "problem/text.hpp"

namespace fmha::input {
namespace {

/// What the code of some model types does, or takes by default, though their files need not say so.
struct Implied {
  std::string_view types;
  std::string_view settings;
};

/// A config inside another leaves out the sizes that are its type's defaults; others have them all.
constexpr auto nested_defaults = std::to_array<Implied>({
    {"llama mistral mixtral", "num_attention_heads=32,hidden_size=4096,hidden_act=silu"},
    {"llama", "intermediate_size=11008"},
    {"mistral mixtral", "num_key_value_heads=8,intermediate_size=14336"},
    {"llama mistral mixtral gemma gemma2 gemma3_text", "rms_norm_eps=1e-6"},
    {"gemma gemma2 gemma3_text", "head_dim=256"},
    {"gemma2 gemma3_text",
     "num_attention_heads=8,num_key_value_heads=4,query_pre_attn_scalar=256,sliding_window=4096"},
});

constexpr auto implied_by_type = std::to_array<Implied>({
    {"gemma gemma2 gemma3_text", "hidden_activation=gelu_pytorch_tanh"},
    {"gemma2", "sliding_window_pattern=2,attn_logit_softcapping=50"},
    {"gemma3_text", "sliding_window_pattern=6"},
    {"cohere2", "sliding_window_pattern=4"},
    {"qwen2 qwen2_moe qwen2_vl qwen2_5_vl qwen3 qwen3_moe", "use_sliding_window=false"},
    {"gpt_oss", "attention_sinks=true,sliding_window_pattern=2"},
    {"falcon gpt_bigcode", "multi_query=true"},
    {"bloom", "alibi=true"},
    {"chatglm", "hidden_act=silu"},
    {"t5 mt5 umt5 gpt_neo", "scale_attn_weights=false"},
    {"t5 mt5 umt5", "is_encoder_decoder=true,rmsnorm=true"},
    {"bert roberta xlm-roberta camembert distilbert albert electra mpnet deberta deberta-v2 "
     "modernbert nomic_bert esm wav2vec2 hubert vit dinov2 clip_vision_model siglip_vision_model",
     "is_causal=false"},
    {"vit dinov2 clip_vision_model", "class_tokens=1"},
    {"siglip_vision_model", "class_tokens=0"},
});

void add_implied(Tree& map, std::span<const Implied> table, std::string_view type) {
  for (const Implied& implied : table) {
    const std::vector<std::string_view> types = split(implied.types, ' ');
    if (std::find(types.begin(), types.end(), type) == types.end()) continue;
    for (Entry& entry : parse_pairs(implied.settings).entries)
      map.entries.push_back(std::move(entry));
  }
}

const Entry* entry_in(const Tree& map, std::string_view path) {
  const std::size_t dot = path.find('.');
  const Entry* found = nullptr;
  for (const Entry& entry : map.entries) {
    if (entry.key != path.substr(0, dot)) continue;
    if (found != nullptr && found->value.text != entry.value.text) {
      refuse_duplicate(found->key, entry);
    }
    found = &entry;
  }
  if (found == nullptr || dot == std::string_view::npos) return found;
  return entry_in(found->value, path.substr(dot + 1));
}

const Entry* single(const Entry* entry) {
  if (entry == nullptr || entry->value.kind == Tree::Kind::scalar) return entry;
  throw Refusal(entry->line, entry->key + " is not one value; for a model whose layers differ in " +
                                 "it, write the shapes in a table and give it with --shapes");
}

}  // namespace

ModelConfig::ModelConfig(Tree root) : settings_(std::move(root)) {
  if (settings_.kind != Tree::Kind::map) {
    throw Refusal(0, "this is not a model's config.json, which holds keys and values in braces");
  }
  for (const Entry& entry : settings_.entries) {
    if (entry.key != "vision_config" && entry.key != "audio_config") continue;
    if (!entry.value.is_null()) note(entry.key + " is left out: only the language model is read");
  }
  bool is_nested = false;
  while (const Entry* inner =
             find({"text_config", "llm_config", "language_config", "thinker_config"})) {
    if (inner->value.kind != Tree::Kind::map) refuse_value(*inner, "is not a map of settings");
    Tree language = inner->value;
    const Entry* dtype = find({"dtype", "torch_dtype"});
    const std::optional<Entry> outer_dtype = dtype ? std::optional(*dtype) : std::nullopt;
    settings_ = std::move(language);
    is_nested = true;
    if (outer_dtype) implied_.entries = {*outer_dtype};
  }
  const std::string type = word({"model_type"});
  if (is_nested) add_implied(implied_, nested_defaults, type);
  add_implied(implied_, implied_by_type, type);
}

const Entry* ModelConfig::find(Spellings names) const {
  for (const Tree* map : {&settings_, &implied_}) {
    for (const std::string_view name : names) {
      // A null in the file switches off what the model type implies.
      if (map == &implied_ && entry_in(settings_, name) != nullptr) continue;
      const Entry* entry = entry_in(*map, name);
      if (entry != nullptr && !entry->value.is_null()) return entry;
    }
  }
  return nullptr;
}

std::optional<std::int64_t> ModelConfig::size(Spellings names) const {
  constexpr std::int64_t largest = 1 << 30;
  const Entry* entry = single(find(names));
  if (entry == nullptr) return std::nullopt;
  const std::int64_t value = read_whole(*entry);
  if (value < 1 || value > largest) refuse_value(*entry, "must be from 1 to 2^30");
  return value;
}

std::int64_t ModelConfig::needed_size(std::string_view what, Spellings names) const {
  if (const std::optional<std::int64_t> value = size(names)) return *value;
  throw Refusal(0, fmt::format("cannot derive {}: there is none of the keys {}; add one, or give "
                               "the shapes with --shape",
                               what, join(names)));
}

std::optional<double> ModelConfig::real(Spellings names) const {
  const Entry* entry = single(find(names));
  return entry != nullptr ? std::optional(read_real(*entry)) : std::nullopt;
}

std::optional<bool> ModelConfig::flag(Spellings names) const {
  const Entry* entry = single(find(names));
  return entry != nullptr ? std::optional(read_flag(*entry)) : std::nullopt;
}

std::vector<std::string> ModelConfig::words(Spellings names) const {
  std::vector<std::string> all;
  if (const Entry* entry = find(names)) {
    for (const Entry& item : scalars_of(*entry)) all.push_back(lower_case(trim(item.value.text)));
  }
  return all;
}

std::string ModelConfig::word(Spellings names) const {
  const Entry* entry = single(find(names));
  return entry != nullptr ? lower_case(trim(entry->value.text)) : "";
}

std::int64_t ModelConfig::hidden_size() const {
  return needed_size("the hidden size", {"hidden_size", "n_embd", "n_embed", "d_model", "dim"});
}

void ModelConfig::note(std::string text) {
  if (std::find(notes_.begin(), notes_.end(), text) == notes_.end()) {
    notes_.push_back(std::move(text));
  }
}

}  // namespace fmha::input
