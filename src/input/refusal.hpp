#pragma once

#include <string>
#include <string_view>

#include "problem/error.hpp"

namespace fmha::input {

/// A fault in an input, found by code that knows the line but not the input's name.
class Refusal : public InputError {
 public:
  /// Lines count from 1; 0 stands for the input as a whole.
  Refusal(int line, const std::string& message) : InputError(message), line_(line) {}

  [[nodiscard]] int line() const { return line_; }

 private:
  int line_;
};

/// Returns `read()`, and turns its Refusal into an InputError that starts with "name:line: ".
template <typename Read>
auto reading(std::string_view name, const Read& read) {
  try {
    return read();
  } catch (const Refusal& refusal) {
    const std::string line = refusal.line() > 0 ? ":" + std::to_string(refusal.line()) : "";
    throw InputError(std::string(name) + line + ": " + refusal.what());
  }
}

}  // namespace fmha::input
