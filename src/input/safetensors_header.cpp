#include "input/safetensors_header.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <tuple>

#include "input/limits.hpp"
#include "input/refusal.hpp"
#include "input/words.hpp"

namespace fmha::input {
namespace {

using Json = nlohmann::json;

[[noreturn]] void refuse_header(const std::string& fault) {
  throw Refusal(0, "the header is damaged: " + fault + "; save the file again");
}

/// The library alone would keep the last of two tensors with one name, and take any nesting.
Json parse_json(const std::string& text) {
  std::set<std::string> names;
  std::int64_t objects = 0;
  const auto check = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth > limits::nesting) refuse_header("it is nested too deeply");
    if (event == Json::parse_event_t::object_start && depth > 0 && ++objects > limits::tensors) {
      throw Refusal(0, fmt::format("it has more tensors than the limit of {}; save only the inputs",
                                   limits::tensors));
    }
    if (event == Json::parse_event_t::key && depth == 1 && !names.insert(parsed).second) {
      refuse_header("it has two tensors named " + quote(parsed.get<std::string>()));
    }
    return true;
  };
  Json header = Json::parse(text, check, /*allow_exceptions=*/false);
  if (!header.is_object()) refuse_header("it is not a JSON object");
  return header;
}

StoredTensor read_tensor(const std::string& name, const Json& entry) {
  const auto counts = [&](const char* field) {
    const auto is_count = [](const Json& item) {
      return item.is_number_unsigned() && item.get<std::int64_t>() >= 0;
    };
    const auto list = entry.find(field);
    if (list == entry.end() || !list->is_array() ||
        !std::all_of(list->begin(), list->end(), is_count)) {
      refuse_header(fmt::format("tensor {} has no valid {}", quote(name), field));
    }
    return list->get<std::vector<std::int64_t>>();
  };
  const auto dtype = entry.find("dtype");
  if (dtype == entry.end() || !dtype->is_string()) {
    refuse_header("tensor " + quote(name) + " has no valid dtype");
  }
  const std::vector<std::int64_t> offsets = counts("data_offsets");
  if (offsets.size() != 2 || offsets[0] > offsets[1]) {
    refuse_header("tensor " + quote(name) + " has no valid data_offsets");
  }
  return {dtype->get<std::string>(), counts("shape"), offsets[0], offsets[1]};
}

void require_exact_cover(const StoredTensors& tensors, std::int64_t data_bytes) {
  std::vector<std::tuple<std::int64_t, std::int64_t, std::string_view>> ranges;
  for (const auto& [name, tensor] : tensors) ranges.emplace_back(tensor.begin, tensor.end, name);
  std::sort(ranges.begin(), ranges.end());
  std::int64_t covered = 0;
  std::string_view previous;
  for (const auto& [begin, end, name] : ranges) {
    if (end > data_bytes) {
      throw Refusal(0, fmt::format("the file is truncated: tensor {} ends at byte {} of the data, "
                                   "which has {}; copy or save it again",
                                   quote(name), end, data_bytes));
    }
    if (begin < covered) {
      refuse_header(fmt::format("tensors {} and {} overlap", quote(previous), quote(name)));
    }
    if (begin > covered) refuse_header("it leaves a gap before tensor " + quote(name));
    covered = end;
    previous = name;
  }
  if (covered != data_bytes) {
    refuse_header(fmt::format("{} bytes at the end belong to no tensor", data_bytes - covered));
  }
}

}  // namespace

StoredTensors parse_safetensors_header(const std::string& json, std::int64_t data_bytes) {
  const Json header = parse_json(json);
  StoredTensors tensors;
  for (const auto& item : header.items()) {
    if (item.key() != "__metadata__") tensors[item.key()] = read_tensor(item.key(), item.value());
  }
  require_exact_cover(tensors, data_bytes);
  return tensors;
}

std::string format_safetensors_header(const StoredTensors& tensors) {
  Json header = Json::object();
  for (const auto& [name, tensor] : tensors) {
    header[name] = {{"dtype", tensor.dtype},
                    {"shape", tensor.shape},
                    {"data_offsets", {tensor.begin, tensor.end}}};
  }
  std::string text = header.dump();
  text.resize((text.size() + 7) / 8 * 8, ' ');
  return text;
}

}  // namespace fmha::input
