#include "user/manifest_values.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "input/refusal.hpp"
#include "input/words.hpp"
#include "user/names.hpp"

namespace fmha::user {
namespace {

using namespace input;
using Kind = Argument::Kind;

struct NumberType {
  std::string_view name;
  Kind kind;
};

constexpr auto number_types = std::to_array<NumberType>({{"int", Kind::int32},
                                                         {"int32", Kind::int32},
                                                         {"int32_t", Kind::int32},
                                                         {"unsigned", Kind::int32},
                                                         {"int64", Kind::int64},
                                                         {"int64_t", Kind::int64},
                                                         {"long", Kind::int64},
                                                         {"size_t", Kind::int64},
                                                         {"float", Kind::float32},
                                                         {"double", Kind::float64}});

bool is_unclosed(const std::string& text) {
  return std::count(text.begin(), text.end(), '(') > std::count(text.begin(), text.end(), ')');
}

Argument read_tensor_map(Tree map, DeviceKind device, Calculator& calculator) {
  const Tree tensor = take(map, "tma");
  if (tensor.is_null()) {
    throw Refusal(map.line,
                  "an argument with a colon is read as a map; write int heads with no "
                  "colon, and put an expression with ? and : in quotes");
  }
  check_keys(map, {"tma", "box", "swizzle"});
  if (device != DeviceKind::cuda) throw Refusal(map.line, "TMA maps are for CUDA kernels only");
  Argument argument{Kind::tensor_map, lower_case(read_text(tensor, "tma")),
                    read_expressions(take(map, "box"), "box", calculator)};
  if (argument.values.size() != 2) {
    throw Refusal(map.line, "a TMA map needs box: [positions, features]");
  }
  const Tree swizzle = take(map, "swizzle");
  argument.values.push_back(swizzle.is_null() ? Expression{"0", map.line}
                                              : read_expression(swizzle, "swizzle", calculator));
  std::vector<std::string_view> names;
  for (const TensorSpec& spec : every_tensor()) {
    if (element_bytes(spec.dtype) == 2) names.push_back(spec.name);
  }
  if (std::find(names.begin(), names.end(), argument.tensor) != names.end()) return argument;
  throw Refusal(map.line, fmt::format("{} is no 16-bit tensor; {}", quote(argument.tensor),
                                      suggest(argument.tensor, names)));
}

Argument read_argument(const Tree& node, DeviceKind device, Calculator& calculator) {
  if (node.kind == Tree::Kind::map) return read_tensor_map(node, device, calculator);
  if (node.kind == Tree::Kind::list) {
    if (node.items.empty()) throw Refusal(node.line, "this struct has no members; give it one");
    return {.kind = Kind::structure, .members = read_arguments(node, device, calculator)};
  }
  const std::string text = lower_case(read_text(node, "an argument"));
  const std::size_t space = text.find_first_of(" (");
  for (const auto& [name, kind] : number_types) {
    if (space == std::string::npos || text.substr(0, space) != name) continue;
    const Tree value{.line = node.line, .text = text.substr(space)};
    return {.kind = kind, .values = {read_expression(value, "an argument", calculator)}};
  }
  const std::vector<TensorSpec> tensors = every_tensor();
  const auto is_named = [&](const TensorSpec& spec) { return spec.name == text; };
  if (text == "workspace" || text == "nullptr" ||
      std::any_of(tensors.begin(), tensors.end(), is_named)) {
    return {Kind::pointer, text};
  }
  throw Refusal(node.line, fmt::format("the argument {} is no tensor; a number needs its type in "
                                       "front: int, int64, float or double",
                                       quote(text)));
}

}  // namespace

std::string read_text(const Tree& node, std::string_view key) {
  if (node.kind == Tree::Kind::scalar && !trim(node.text).empty()) {
    return std::string(trim(node.text));
  }
  throw Refusal(node.line,
                fmt::format("{} takes one value; put it in quotes if it has a colon", key));
}

std::vector<Tree> items_of(const Tree& node) {
  if (node.is_null()) return {};
  if (node.kind != Tree::Kind::list) return {node};
  std::vector<Tree> items;
  for (const Tree& item : node.items) {
    if (!items.empty() && is_unclosed(items.back().text) && item.kind == Tree::Kind::scalar) {
      items.back().text += ", " + item.text;
    } else {
      items.push_back(item);
    }
  }
  return items;
}

Expression read_expression(const Tree& node, std::string_view key, Calculator& calculator) {
  Expression expression{read_text(node, key), node.line};
  calculator.check(expression);
  return expression;
}

std::vector<Expression> read_expressions(const Tree& node, std::string_view key,
                                         Calculator& calculator) {
  std::vector<Expression> all;
  for (const Tree& item : items_of(node)) {
    all.push_back(read_expression(item, fmt::format("an item of {}", key), calculator));
  }
  return all;
}

std::vector<Argument> read_arguments(const Tree& list, DeviceKind device, Calculator& calculator) {
  std::vector<Argument> all;
  for (const Tree& item : items_of(list)) all.push_back(read_argument(item, device, calculator));
  return all;
}

void check_keys(const Tree& map, std::initializer_list<std::string_view> known) {
  for (const Entry& entry : map.entries) {
    if (std::ranges::find(known, fold(entry.key), fold) != known.end()) continue;
    throw Refusal(entry.line,
                  fmt::format("unknown key {}; {}", quote(entry.key), suggest(entry.key, known)));
  }
}

}  // namespace fmha::user
