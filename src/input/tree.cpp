#include "input/tree.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "input/limits.hpp"
#include "input/refusal.hpp"
#include "input/words.hpp"
#include "problem/text.hpp"

namespace fmha::input {
namespace {

void append_words(std::vector<Entry>& scalars, const Entry& entry, std::string text, int line) {
  const auto separates = [](char c) { return c == ',' || c == '\t' || c == '\n'; };
  std::replace_if(text.begin(), text.end(), separates, ' ');
  for (const std::string_view word : split(text, ' ')) {
    if (word.empty()) continue;
    scalars.push_back({entry.key, entry.line, {.line = line, .text = std::string(word)}});
    limit_values(std::ssize(scalars), line);
  }
}

/// The offset of the first comma outside brackets, or the size.
std::size_t end_of_pair(std::string_view text) {
  bool in_list = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '[' || text[i] == ']') in_list = text[i] == '[';
    if (text[i] == ',' && !in_list) return i;
  }
  if (in_list) throw Refusal(0, quote(text) + " opens a list; close it with ]");
  return text.size();
}

}  // namespace

Tree take(Tree& map, std::string_view key) {
  const std::string wanted = fold(key);
  const auto matches = [&](const Entry& entry) { return fold(entry.key) == wanted; };
  const auto end = map.entries.end();
  const auto first = std::find_if(map.entries.begin(), end, matches);
  if (first == end) return {.line = map.line};
  const auto second = std::find_if(first + 1, end, matches);
  if (second != end) refuse_duplicate(first->key, *second);
  Tree value = std::move(first->value);
  map.entries.erase(first);
  return value;
}

void refuse_duplicate(std::string_view first, const Entry& second) {
  const std::string spelling = first == second.key ? "" : ", once as " + quote(first);
  throw Refusal(second.line,
                fmt::format("{} is given twice{}; remove one", quote(second.key), spelling));
}

void limit_values(std::int64_t count, int line) {
  if (count <= limits::values) return;
  throw Refusal(line,
                fmt::format("more values than the limit of {}; split the file", limits::values));
}

bool holds_maps(const Tree& node) {
  return (node.items.empty() ? node : node.items[0]).kind == Tree::Kind::map;
}

std::vector<Tree> maps_of(Tree list, std::string_view what, std::string_view example) {
  std::vector<Tree> maps = std::move(list.items);
  if (list.kind != Tree::Kind::list) maps.push_back(std::move(list));
  std::erase_if(maps, [](const Tree& item) { return item.is_null(); });
  for (const Tree& item : maps) {
    if (item.kind == Tree::Kind::map) continue;
    const std::string found = item.kind == Tree::Kind::list ? "a list" : quote(item.text);
    throw Refusal(item.line, fmt::format("found {} in place of {}; write keys and values, as in {}",
                                         found, what, example));
  }
  return maps;
}

std::vector<Entry> scalars_of(const Entry& entry) {
  const auto require_scalar = [&](const Tree& node) {
    if (node.kind == Tree::Kind::scalar) return;
    throw Refusal(node.line, entry.key + " takes a value or a flat list of values; check the " +
                                 "brackets and the indentation");
  };
  std::vector<Entry> scalars;
  if (entry.value.kind == Tree::Kind::list) {
    for (const Tree& item : entry.value.items) {
      require_scalar(item);
      // YAML reads [3 5 7] as one item. An item with a comma was quoted, and so is one value.
      if (item.is_null() || item.text.find(',') != std::string::npos) {
        scalars.push_back({entry.key, entry.line, item});
      } else {
        append_words(scalars, entry, item.text, item.line);
      }
    }
    return scalars;
  }
  require_scalar(entry.value);
  const std::string_view text = trim(entry.value.text);
  if (!text.starts_with('[') || !text.ends_with(']')) return {entry};
  append_words(scalars, entry, std::string(text.substr(1, text.size() - 2)), entry.value.line);
  return scalars;
}

Tree parse_pairs(std::string_view text) {
  Tree map{.kind = Tree::Kind::map};
  while (!text.empty()) {
    const std::size_t end = end_of_pair(text);
    const std::string_view pair = trim(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
    if (pair.empty()) continue;
    const std::size_t equals = pair.find('=');
    if (equals == std::string_view::npos || equals + 1 == pair.size()) {
      throw Refusal(
          0, quote(pair) + " is not key=value; write key=1,other=2, and a list as " + "key=[1,2]");
    }
    map.entries.push_back({.key = std::string(trim(pair.substr(0, equals))),
                           .value = {.text = std::string(trim(pair.substr(equals + 1)))}});
  }
  return map;
}

}  // namespace fmha::input
