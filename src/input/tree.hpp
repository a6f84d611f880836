#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace fmha::input {

struct Entry;

/// What every format is read into, so that they all mean the same. Scalars stay text until a key
/// says what they are; a null or an empty cell is a scalar with no text.
struct Tree {
  enum class Kind { scalar, list, map };

  Kind kind = Kind::scalar;
  int line = 0;
  std::string text;
  std::vector<Tree> items;
  std::vector<Entry> entries;  ///< In the order written, repeated keys included.

  [[nodiscard]] bool is_null() const { return kind == Kind::scalar && text.empty(); }
};

struct Entry {
  std::string key;
  int line = 0;  ///< The key's, which in CSV is not the value's.
  Tree value;
};

/// Takes the entry with this key, in any letter case, out of a map. Gives a null node if there is
/// none, and throws Refusal if there are two.
[[nodiscard]] Tree take(Tree& map, std::string_view key);

/// Throws Refusal for `second`, which sets what the key `first` of the same map has set.
[[noreturn]] void refuse_duplicate(std::string_view first, const Entry& second);

/// Throws Refusal if the values counted up to this line are above the limit.
void limit_values(std::int64_t count, int line);

/// Whether the node is a map, or a list that starts with one.
[[nodiscard]] bool holds_maps(const Tree& node);

/// The maps of a list, without its empty items; a lone map counts as a list of one. `what` names
/// such a map, and `example` shows one, for the Refusal of anything else.
[[nodiscard]] std::vector<Tree> maps_of(Tree list, std::string_view what, std::string_view example);

/// The scalars that an entry's value stands for: itself, a list's items, or the parts of text
/// such as "[3 5 7]" or "[3, 5, 7]". Throws Refusal for anything deeper.
[[nodiscard]] std::vector<Entry> scalars_of(const Entry& entry);

/// Reads "k=v,k=v" as a map. Commas in brackets belong to the value. Throws Refusal.
[[nodiscard]] Tree parse_pairs(std::string_view text);

}  // namespace fmha::input
