#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "input/tree.hpp"

namespace fmha::input {

/// The settings of the language model in a Hugging Face config.json, over what its `model_type`
/// implies. Each getter takes the spellings of one setting and reads the first that has a value;
/// "a.b" is the key b in the map a. All throw Refusal.
class ModelConfig {
 public:
  using Spellings = std::initializer_list<std::string_view>;

  explicit ModelConfig(Tree root);

  [[nodiscard]] const Entry* find(Spellings names) const;
  [[nodiscard]] std::optional<std::int64_t> size(Spellings names) const;
  /// For a size that must be there; `what` says what it is.
  [[nodiscard]] std::int64_t needed_size(std::string_view what, Spellings names) const;
  [[nodiscard]] std::optional<double> real(Spellings names) const;
  [[nodiscard]] std::optional<bool> flag(Spellings names) const;
  /// In lower case; a single value is a list of one.
  [[nodiscard]] std::vector<std::string> words(Spellings names) const;
  [[nodiscard]] std::string word(Spellings names) const;

  [[nodiscard]] std::int64_t hidden_size() const;

  /// Tells the user what was assumed or left out.
  void note(std::string text);
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

 private:
  Tree settings_;
  Tree implied_;
  std::vector<std::string> notes_;
};

}  // namespace fmha::input
