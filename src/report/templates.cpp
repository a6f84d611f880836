#include "report/templates.hpp"

#include "problem/embedded.hpp"
#include "problem/text.hpp"

namespace fmha {

std::span<const EmbeddedFile> template_files();

namespace report {

std::optional<std::string_view> template_file(std::string_view name) {
  for (const EmbeddedFile& file : template_files()) {
    if (split(file.name, '/').back() == name) return file.text;
  }
  return std::nullopt;
}

std::string fill_template(std::string_view name,
                          const std::map<std::string_view, std::string>& values) {
  std::string text;
  bool is_key = false;
  for (const std::string_view part : split(template_file(name).value_or(""), '@')) {
    text += is_key ? std::string_view(values.at(part)) : part;
    is_key = !is_key;
  }
  return text;
}

}  // namespace report
}  // namespace fmha
