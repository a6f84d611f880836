#pragma once

#include <iostream>
#include <string>

#include "problem/error.hpp"

namespace fmha::cli {

// Exit statuses.
constexpr int no_result = 1;
constexpr int bad_input = 2;

inline void print(const std::string& text) {
  if (!(std::cout << text << std::flush)) {
    throw InputError("cannot write to standard output; is the disk full?");
  }
}

}  // namespace fmha::cli
