#pragma once

#include <string>

#include "problem/error.hpp"

namespace fmha::test {

/// The message of the InputError that `read()` throws, or "accepted".
template <typename Read>
std::string refusal_of(const Read& read) {
  try {
    static_cast<void>(read());
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

/// An input, and part of the message with which it must be refused.
struct Fault {
  std::string text;
  std::string message;
};

inline std::string repeat(const std::string& text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) all += text;
  return all;
}

}  // namespace fmha::test
