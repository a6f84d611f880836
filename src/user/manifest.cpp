#include "user/manifest.hpp"

#include <fmt/core.h>

#include "input/refusal.hpp"
#include "input/scalars.hpp"
#include "input/settings.hpp"
#include "input/words.hpp"
#include "input/yaml.hpp"
#include "user/manifest_values.hpp"
#include "user/names.hpp"

namespace fmha::user {
namespace {

using namespace input;
namespace fs = std::filesystem;

Tree take_needed(Tree& root, std::string_view key, std::string_view example) {
  Tree value = take(root, key);
  if (!value.is_null()) return value;
  throw Refusal(0, fmt::format("{0} is missing; add a line such as {0}: {1}", key, example));
}

Tree take_map(Tree& root, std::string_view key, std::string_view example) {
  Tree map = take(root, key);
  if (map.kind == Tree::Kind::map || map.is_null()) return map;
  throw Refusal(map.line, fmt::format("{} takes names and values, as in {}", key, example));
}

void read_files(Tree& root, Manifest& manifest) {
  const fs::path folder = fs::path(manifest.path).parent_path();
  const Tree source = take_needed(root, "source", "attention.cu");
  manifest.source = (folder / read_text(source, "source")).lexically_normal();
  manifest.source_line = source.line;
  for (const Tree& item : items_of(take(root, "include"))) {
    manifest.include.push_back((folder / read_text(item, "include")).lexically_normal());
  }
  for (const Tree& item : items_of(take(root, "options"))) {
    const std::string& option = manifest.options.emplace_back(read_text(item, "options"));
    for (const std::string_view reads_files : {"-I", "-include", "--include", "--pre-include"}) {
      if (!option.starts_with(reads_files)) continue;
      throw Refusal(item.line, "edits to what " + quote(option) +
                                   " reads would go unnoticed; list folders under include");
    }
  }

  const Tree name = take(root, "name");
  manifest.name =
      name.is_null() ? fs::path(manifest.path).stem().string() : read_text(name, "name");
  if (const auto fault = fault_in_name(manifest.name)) throw Refusal(name.line, *fault);

  if (manifest.source.extension() == ".hip") manifest.device = DeviceKind::hip;
  if (const Tree device = take(root, "device"); !device.is_null()) {
    manifest.device = from_name<DeviceKind>(fold(device.text)).value_or(DeviceKind::cpu);
    if (manifest.device != DeviceKind::cpu) return;
    throw Refusal(device.line, "device must be cuda or hip; a CPU kernel is given with --lib");
  }
}

void read_supports(Tree map, Manifest& manifest) {
  std::vector<bool> is_any;
  for (Entry& entry : map.entries) {
    is_any.push_back(fold(entry.value.text) == "any");
    if (is_any.back()) entry.value.text = "none";
  }
  auto any = is_any.begin();
  for (const Setting& setting : read_settings(map)) {
    const Key& key = *setting.key;
    std::vector<std::string> values;
    for (const Value& value : setting.values) {
      // "none" stands for what a problem holds by default, which for a mask is a choice.
      values.push_back(to_text(value == Value() ? key.get({}) : value));
    }
    const Supports known = first_release_keys();
    if (*any++) values = known.values_of(key) ? *known.values_of(key) : std::vector<std::string>();
    manifest.supports.add(key, std::move(values));
    manifest.lists_head_dim_v |= key.name == "head_dim_v";
  }
}

InputRange read_input_range(const Tree& node) {
  if (node.is_null()) return InputRange::wide;
  if (const auto range = from_name<InputRange>(fold(node.text))) return *range;
  throw Refusal(node.line, "input_range must be wide or narrow");
}

std::vector<Parameter> read_parameters(const Tree& map, Names& names) {
  std::vector<Parameter> parameters;
  for (const Entry& entry : map.entries) {
    Parameter& parameter = parameters.emplace_back(Parameter{lower_case(entry.key)});
    for (const Entry& one : scalars_of(entry)) parameter.values.push_back(read_whole(one));
    if (const auto fault = fault_in(parameters)) throw Refusal(entry.line, *fault);
    if (is_reserved(parameter.name) || is_function_name(parameter.name)) {
      throw Refusal(entry.line, quote(entry.key) + " has a meaning already; rename the parameter");
    }
    names[parameter.name] = 1;
  }
  return parameters;
}

void read_code(Tree& root, Manifest& manifest, Calculator& calculator) {
  const auto check = [&](const Expression& expression) {
    if (!is_dtype(expression)) calculator.check(expression);
    return "";
  };
  const Tree entry = take_needed(root, "entry", "attention");
  manifest.entry = {read_text(entry, "entry"), entry.line};
  std::ignore = fill_in(manifest.entry, check);
  for (const Entry& define : take_map(root, "defines", "{HEAD_DIM: head_dim}").entries) {
    if (!is_identifier(define.key)) {
      throw Refusal(define.line, quote(define.key) + " cannot name a macro; put a value that " +
                                     "has a comma in quotes");
    }
    const Expression value{read_text(define.value, define.key), define.line};
    check(value);
    manifest.defines.emplace_back(define.key, value);
  }
}

void read_launch(Tree& root, Manifest& manifest, Calculator& calculator) {
  const auto sizes = [&](std::string_view key, std::string_view example) {
    const Tree list = take_needed(root, key, example);
    std::vector<Expression> all = read_expressions(list, key, calculator);
    if (!all.empty() && all.size() <= 3) return all;
    throw Refusal(list.line, fmt::format("{} takes one, two or three sizes", key));
  };
  const auto size = [&](std::string_view key, const char* otherwise) {
    const Tree node = take(root, key);
    return node.is_null() ? Expression{otherwise} : read_expression(node, key, calculator);
  };
  manifest.grid = sizes("grid", "[cdiv(seqlen_q, 64), heads, batch]");
  manifest.block = sizes("block", "128");
  manifest.cluster = size("cluster", "1");
  manifest.shared = size("shared", "0");
  manifest.workspace = size("workspace", "0");
  const Tree arguments = take_needed(root, "arguments", "[q, k, v, o, int seqlen_q]");
  manifest.arguments = read_arguments(arguments, manifest.device, calculator);
  manifest.arguments_line = arguments.line;
}

std::string flatten(const Tree& node) {
  std::string text = node.text;
  for (const Tree& item : node.items) text += "[" + flatten(item) + "]";
  for (const Entry& entry : node.entries)
    text += "{" + entry.key + ":" + flatten(entry.value) + "}";
  return text;
}

}  // namespace

Manifest parse_manifest(const std::string& path, const std::string& text) {
  return reading(path, [&] {
    Tree root = parse_yaml(text);
    check_keys(root, {"name", "source", "entry", "device", "include", "options", "defines",
                      "supports", "parameters", "constraints", "grid", "block", "cluster", "shared",
                      "workspace", "arguments", "input_range"});
    Manifest manifest{path};
    Tree bearing = root;
    for (const char* key : {"name", "source", "include", "supports", "parameters"}) {
      std::ignore = take(bearing, key);
    }
    manifest.fingerprint = flatten(bearing);
    read_files(root, manifest);
    read_supports(take_map(root, "supports", "{head_dim: [64, 128]}"), manifest);
    manifest.input_range = read_input_range(take(root, "input_range"));
    Names names = sample_names();
    manifest.parameters = read_parameters(take_map(root, "parameters", "{tile: [32, 64]}"), names);
    Calculator calculator(names);
    manifest.constraints = read_expressions(take(root, "constraints"), "constraints", calculator);
    read_code(root, manifest, calculator);
    read_launch(root, manifest, calculator);
    return manifest;
  });
}

std::string fill_in(const Expression& entry,
                    const std::function<std::string(const Expression&)>& value_of) {
  std::string text = entry.text;
  std::replace(text.begin(), text.end(), '\n', ' ');
  for (std::size_t open = 0; (open = text.find('{', open)) != std::string::npos;) {
    const std::size_t close = text.find('}', open);
    if (close == std::string::npos) throw Refusal(entry.line, "entry has a { with no }");
    const Expression inner{text.substr(open + 1, close - open - 1), entry.line};
    text.replace(open, close - open + 1, value_of(inner));
  }
  return text;
}

bool is_dtype(const Expression& expression) { return fold(expression.text) == "dtype"; }

}  // namespace fmha::user
