#include "input/space.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "input/limits.hpp"
#include "input/product.hpp"
#include "input/refusal.hpp"
#include "input/scalars.hpp"
#include "input/settings.hpp"
#include "input/source.hpp"
#include "input/words.hpp"
#include "input/yaml.hpp"

namespace fmha {
namespace {

using namespace input;
using Families = std::vector<FamilyParameters>;

struct Parameter {
  std::string name;
  std::vector<std::int64_t> values;
};

struct Block {
  std::vector<std::string> families;  ///< Empty: every family that has one of the parameters.
  Settings conditions;
  std::vector<Parameter> parameters;
};

template <typename Range, typename Item>
bool contains(const Range& range, const Item& item) {
  return std::find(range.begin(), range.end(), item) != range.end();
}

/// The index of the name that `word` spells. `what` says what the names are.
std::size_t look_up(std::string_view word, int line, const std::vector<std::string_view>& names,
                    std::string_view what) {
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (fold(names[i]) == fold(word)) return i;
  }
  throw Refusal(line, fmt::format("unknown {} {}; {}", what, quote(word),
                                  names.empty() ? "remove it" : suggest(word, names)));
}

Families read_families(const Tree& kernel, const Families& known) {
  if (kernel.is_null()) return {};
  std::vector<std::string_view> names;
  for (const FamilyParameters& family : known) names.emplace_back(family.name);
  Families named;
  for (const Entry& one : scalars_of({"kernel", kernel.line, kernel})) {
    named.push_back(known[look_up(one.value.text, one.value.line, names, "kernel")]);
  }
  if (named.empty()) throw Refusal(kernel.line, "kernel is an empty list; name a family");
  return named;
}

Settings read_conditions(const Tree& when) {
  if (when.kind != Tree::Kind::map && !when.is_null()) {
    throw Refusal(when.line, "when takes shape keys and values, as in {head_dim: [64, 128]}");
  }
  Settings conditions = read_settings(when);
  if (auto seqlen_k = implied_seqlen_k(conditions)) conditions.push_back(std::move(*seqlen_k));
  // `mask: none` must equal what a problem without a mask holds, which is a choice and not none.
  for (Setting& condition : conditions) {
    std::replace(condition.values.begin(), condition.values.end(), Value(),
                 condition.key->get(Problem()));
  }
  return conditions;
}

std::vector<Parameter> read_parameters(const Tree& map, const Families& families) {
  std::vector<std::string_view> names;
  for (const FamilyParameters& family : families) {
    for (const std::string& name : family.parameters) {
      if (!contains(names, name)) names.emplace_back(name);
    }
  }
  std::vector<Parameter> parameters;
  for (const Entry& entry : map.entries) {
    Parameter parameter{std::string(names[look_up(entry.key, entry.line, names, "parameter")])};
    for (const Parameter& earlier : parameters) {
      if (earlier.name == parameter.name) refuse_duplicate(earlier.name, entry);
    }
    for (const Entry& one : scalars_of(entry)) parameter.values.push_back(read_whole(one));
    if (parameter.values.empty()) {
      throw Refusal(entry.line, entry.key + " is an empty list; give a value");
    }
    parameters.push_back(std::move(parameter));
  }
  return parameters;
}

Block read_block(Tree map, const Families& known) {
  const Families named = read_families(take(map, "kernel"), known);
  Block block{.conditions = read_conditions(take(map, "when"))};
  for (const FamilyParameters& family : named) block.families.push_back(family.name);
  block.parameters = read_parameters(map, named.empty() ? known : named);
  if (named.empty() && block.parameters.empty()) {
    throw Refusal(map.line, "this block has neither a kernel nor a parameter; give it one");
  }
  return block;
}

/// The list under `spaces`, or else the top level itself.
Tree list_of_blocks(Tree root) {
  Tree spaces = take(root, "spaces");
  for (const Entry& entry : root.entries) {
    if (!spaces.is_null()) {
      throw Refusal(entry.line, quote(entry.key) + " is outside spaces; move it into a block");
    }
    if (holds_maps(entry.value) && fold(entry.key) != "when") {
      throw Refusal(entry.line, "unknown section " + quote(entry.key) + "; did you mean 'spaces'?");
    }
  }
  if (root.kind == Tree::Kind::map && root.entries.empty()) return spaces;
  return root;
}

std::vector<Block> read_blocks(Tree root, const Families& known) {
  std::vector<Block> blocks;
  std::int64_t configs = 0;
  for (Tree& map : maps_of(list_of_blocks(std::move(root)), "a block", "{tile_m: [64, 128]}")) {
    const int line = map.line;
    blocks.push_back(read_block(std::move(map), known));
    configs += count_combinations(blocks.back().parameters);
    if (configs > limits::configs) {
      throw Refusal(line, fmt::format("this takes the configs above the limit of {}; shorten the "
                                      "lists",
                                      limits::configs));
    }
  }
  if (blocks.empty()) throw Refusal(0, "the space is empty; add a line such as tile_m: [64, 128]");
  return blocks;
}

bool matches(const Settings& conditions, const Problem& problem) {
  return std::all_of(conditions.begin(), conditions.end(), [&](const Setting& condition) {
    return condition.key->applies_to(problem.op) &&
           contains(condition.values, condition.key->get(problem));
  });
}

}  // namespace

struct Space::Blocks {
  std::vector<Block> all;
};

Space Space::read(const std::string& name, const std::vector<FamilyParameters>& known) {
  Space space;
  space.blocks_ = reading(name, [&] {
    const std::string text = load_text(name, shipped_spaces());
    return std::make_shared<const Blocks>(Blocks{read_blocks(parse_yaml(text), known)});
  });
  return space;
}

std::vector<Config> Space::points(const FamilyParameters& family, const Problem& problem) const {
  if (!blocks_) return {};
  std::vector<Config> points;
  std::set<Config> seen;
  for (const Block& block : blocks_->all) {
    std::vector<Parameter> own = block.parameters;
    std::erase_if(own,
                  [&](const Parameter& one) { return !contains(family.parameters, one.name); });
    const bool for_family =
        block.families.empty() ? !own.empty() : contains(block.families, family.name);
    if (!for_family || !matches(block.conditions, problem)) continue;
    for (std::int64_t index = 0, count = count_combinations(own); index < count; ++index) {
      Config config;
      visit_combination(
          own, index, [&](const Parameter& one, std::int64_t value) { config[one.name] = value; });
      if (seen.insert(config).second) points.push_back(std::move(config));
    }
  }
  return points;
}

Config parse_config_argument(std::string_view text) {
  return reading("--config " + quote(text), [&] {
    Config config;
    for (const Entry& entry : parse_pairs(text).entries) {
      std::string name = lower_case(entry.key);
      std::replace(name.begin(), name.end(), '-', '_');
      if (name.empty()) throw Refusal(0, "a value has no name; write tile_m=128,tile_n=64");
      if (entry.value.text.starts_with('[')) {
        refuse_value(entry, "is a list; give one value, or search with fmha-tune --search");
      }
      if (!config.emplace(name, read_whole(entry)).second) refuse_duplicate(name, entry);
    }
    return config;
  });
}

}  // namespace fmha
