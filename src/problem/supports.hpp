#pragma once

#include <map>

#include "problem/keys.hpp"

namespace fmha {

/// The shape keys that a kernel family implements. Any other key must be at its default, so a
/// family refuses a key or a choice that was added after it was written.
class Supports {
 public:
  /// Each list has keys, with their values unless any will do: "heads dtype=fp16|bf16". A key of
  /// choices needs its values.
  Supports(std::initializer_list<std::string_view> lists);

  /// No values: any.
  void add(const Key& key, std::vector<std::string> values);
  [[nodiscard]] bool allows(const Key& key, const Value& value) const;
  /// Null for a key that is not listed.
  [[nodiscard]] const std::vector<std::string>* values_of(const Key& key) const;

 private:
  std::map<std::string_view, std::vector<std::string>> values_;
};

// Lists that families share. Add nothing to them: each family must ask for a new key itself.
namespace key_lists {
constexpr std::string_view sizes =
    "batch heads kv_heads seqlen_q seqlen_k head_dim head_dim_v scale rows features eps";
constexpr std::string_view dense_attention =
    "op=attention dtype=fp16|bf16 mask=none|causal|causal_top_left layout=bhsd|bshd";
constexpr std::string_view attention_features =
    "window softcap sinks seqlens_q seqlens_k page_size lse";
constexpr std::string_view serving_features = "layout=bhsd|bshd|thd window_right alibi";
constexpr std::string_view fused_ops =
    "op=swiglu|geglu|rmsnorm_residual dtype=fp16|bf16 gelu=tanh|erf write_residual";
}  // namespace key_lists

}  // namespace fmha
