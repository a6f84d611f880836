#include "problem/config.hpp"

namespace fmha {

std::string config_text(const Config& config) {
  std::string text;
  for (const auto& [name, value] : config) {
    text.append(text.empty() ? "" : ",").append(name).append("=").append(std::to_string(value));
  }
  return text;
}

}  // namespace fmha
