#include "report/json.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace fmha::report {
namespace {

using nlohmann::json;

struct ToJson {
  json operator()(std::monostate) const { return nullptr; }
  json operator()(const auto& value) const { return value; }
};

}  // namespace

std::string json_object(const Fields& fields) {
  std::string text = "{";
  for (const Field& field : fields) {
    text += &field == fields.data() ? "\"" : ", \"";
    text.append(field.name).append("\": ").append(json_text(field.value));
  }
  return text + "}";
}

std::string json_array(std::span<const Fields> rows) {
  std::vector<std::string> objects(rows.size());
  std::ranges::transform(rows, objects.begin(), json_object);
  return json_lines(objects);
}

std::string json_lines(std::span<const std::string> objects) {
  std::string text = "[";
  for (const std::string& object : objects) {
    text.append(&object == objects.data() ? "\n  " : ",\n  ").append(object);
  }
  return text + (objects.empty() ? "]\n" : "\n]\n");
}

std::string json_text(const Cell& cell) {
  return std::visit(ToJson{}, cell).dump(-1, ' ', true, json::error_handler_t::replace);
}

std::string valid_utf8(std::string_view text) {
  if (std::all_of(text.begin(), text.end(), [](unsigned char c) { return c < 0x80; })) {
    return std::string(text);
  }
  return json::parse(json_text(std::string(text))).get<std::string>();
}

}  // namespace fmha::report
