#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "input/tree.hpp"
#include "problem/keys.hpp"

namespace fmha::input {

/// A shape key, however it was spelled, with the values written under it.
struct Setting {
  const Key* key = nullptr;
  std::vector<Value> values;  ///< At least one.
  /// Written as `seqlen`: it sets seqlen_q, and stands for seqlen_k too unless that is given.
  bool both_lengths = false;
  int line = 0;
};

using Settings = std::vector<Setting>;

/// Reads a map of shape keys, in the order written. Throws Refusal for an unknown key, a key that
/// is given twice, or a value that its key cannot take.
[[nodiscard]] Settings read_settings(const Tree& map);

/// The setting of the key with this canonical name, or null.
[[nodiscard]] const Setting* find_setting(const Settings& settings, std::string_view name);

/// What `seqlen` among these settings says of seqlen_k, if anything.
[[nodiscard]] std::optional<Setting> implied_seqlen_k(const Settings& settings);

/// Whether the text is `label` or a spelling of a shape key.
[[nodiscard]] bool is_row_key(std::string_view text);

}  // namespace fmha::input
