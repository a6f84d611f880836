#include "report/header.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "problem/contest.hpp"
#include "problem/error.hpp"
#include "problem/keys.hpp"
#include "problem/sizes.hpp"
#include "problem/text.hpp"
#include "report/templates.hpp"

namespace fmha {
namespace {

void require_namespace(const std::string& name) {
  const auto is_identifier = [](std::string_view word) {
    return !word.empty() && std::isdigit(static_cast<unsigned char>(word.front())) == 0 &&
           std::all_of(word.begin(), word.end(),
                       [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
  };
  const std::vector<std::string_view> parts = split(name, ':');
  bool is_valid = parts.size() % 2 == 1;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    is_valid = is_valid && (i % 2 == 0 ? is_identifier(parts[i]) : parts[i].empty());
  }
  if (!is_valid) throw InputError("'" + name + "' is not a namespace; write it as app::tuned");
}

/// A string literal in ASCII. Octal escapes end after three digits, as hex ones do not.
std::string literal(std::string_view text) {
  std::string quoted = "\"";
  for (const unsigned char c : text) {
    const bool is_plain = c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != '?';
    quoted += is_plain ? std::string(1, static_cast<char>(c)) : fmt::format("\\{:03o}", c);
  }
  return quoted + "\"";
}

/// The members of the header's Shape, which are in the order of the keys.
std::string kind_members(const Problem& problem) {
  const Problem kind = without_sizes(problem);
  std::vector<std::string> members;
  for (const Key& key : shape_keys()) {
    const Value value = key.get(kind);
    const bool is_none = std::holds_alternative<std::monostate>(value);
    if (key.type == KeyType::lengths) {
      members.emplace_back(is_none ? "nullptr" : "lengths");
    } else if (key.type == KeyType::real && !is_none) {
      members.push_back(fmt::format("{:#}", std::get<double>(value)));
    } else if (key.type == KeyType::choice) {
      members.push_back(literal(to_text(value)));
    } else {
      members.push_back(is_none ? "0" : to_text(value));
    }
  }
  return fmt::format("{}", fmt::join(members, ", "));
}

std::string member_declarations() {
  constexpr std::array types_by_key_type{"bool", "std::int64_t", "double", "std::string_view",
                                         "const std::int64_t*"};
  std::string text;
  for (const Key& key : shape_keys()) {
    text +=
        fmt::format("  {} {} = {};\n", types_by_key_type.at(static_cast<std::size_t>(key.type)),
                    key.name, key.type == KeyType::choice ? literal(to_text(key.get({}))) : "{}");
  }
  return text;
}

/// The condition under which the kind `a` may answer the shape `b`.
std::string kind_condition(bool as_fallback) {
  std::string text = "true";
  for (const Key& key : shape_keys()) {
    if (key.leeway == Leeway::size || (as_fallback && key.leeway == Leeway::any_choice)) continue;
    text += fmt::format(" &&\n    ({0}a.{1} == {0}b.{1}", key.type == KeyType::lengths ? "!" : "",
                        key.name);
    text += as_fallback && key.leeway == Leeway::or_default
                ? fmt::format(" || a.{0} == Shape{{}}.{0})", key.name)
                : ")";
  }
  return text;
}

std::string nearness_rule() {
  constexpr std::string_view opening = "namespace fmha::nearness {\n";
  const std::string_view text = report::template_file("nearness.hpp").value_or("");
  const std::size_t begin = text.find(opening) + opening.size();
  return std::string(text.substr(begin, text.rfind('}') - begin));
}

struct Tables {
  std::string lengths;
  std::string parameters;
  std::string entries;
  std::size_t length_count = 0;
  std::size_t parameter_count = 0;
  std::size_t entry_count = 0;

  void add(const Result& winner, std::size_t kind) {
    const Problem& problem = winner.shape.problem;
    const nearness::Sizes sizes = sizes_of(problem);
    const std::string limits =
        winner.size_limits.empty()
            ? ""
            : fmt::format("{}", fmt::join(limits_of(winner.size_limits), ", "));
    entries += fmt::format(
        "    {{{}, {{{}}}, {{{}}}, {{{}}}, {}, {{{}, {}}}, {}, {}, {}, {}}},\n", kind,
        fmt::join(sizes, ", "), limits, fmt::join(nearness::position_of(sizes), ", "), length_count,
        !problem.seqlens_q.empty(), !problem.seqlens_k.empty(), parameter_count,
        winner.config.size(), literal(winner.kernel), literal(problem_key(problem)));
    ++entry_count;

    for (const auto* list : {&problem.seqlens_q, &problem.seqlens_k}) {
      if (!list->empty()) lengths += fmt::format("{}, ", fmt::join(*list, ", "));
      length_count += list->size();
    }
    parameters += "   ";
    for (const auto& [name, value] : winner.config) {
      parameters += fmt::format(" {{{}, {}}},", literal(name), value);
    }
    parameters += "\n";
    parameter_count += winner.config.size();
  }
};

}  // namespace

std::string format_header(std::span<const Result> winners, const std::string& name_space) {
  require_namespace(name_space);
  // Of entries that are equally near, the lookup takes the first.
  std::map<std::pair<bool, std::string>, std::vector<const Result*>> contests;
  bool has_cold = false;
  for (const Result& winner : winners) {
    auto& contest = contests[{winner.cache == CacheMode::warm, problem_key(winner.shape.problem)}];
    // Another family's winner is reached only beyond the limits of those before it.
    if (contest.empty() || !contest.back()->size_limits.empty()) contest.push_back(&winner);
    has_cold = has_cold || winner.cache == CacheMode::cold;
  }

  Tables tables;
  std::string kind_lines;
  std::map<std::string, std::size_t> kinds;
  for (const auto& [order, contest] : contests) {
    const auto [kind, is_new] =
        kinds.emplace(kind_members(contest.front()->shape.problem), kinds.size());
    if (is_new) kind_lines += "    {" + kind->first + "},\n";
    for (const Result* winner : contest) tables.add(*winner, kind->second);
  }
  const Result any = winners.empty() ? Result{} : winners.front();
  return report::fill_template(
      "header_template.hpp.in",
      {{"DEVICE", literal(describe_device(any.device))},
       {"MODES", fmt::format("{} cache, {} load", has_cold ? "cold" : "warm", name_of(any.load))},
       {"NAMESPACE", name_space},
       {"MEMBERS", member_declarations()},
       {"SAME_KIND", kind_condition(false)},
       {"FALLBACK", kind_condition(true)},
       {"NEARNESS", nearness_rule()},
       {"LENGTHS", tables.lengths},
       {"PARAMETERS", tables.parameters},
       {"ENTRY_COUNT", std::to_string(tables.entry_count)},
       {"ENTRIES", tables.entries},
       {"KIND_COUNT", std::to_string(kinds.size())},
       {"KINDS", kind_lines}});
}

}  // namespace fmha
