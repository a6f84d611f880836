#pragma once

#include <stdexcept>

namespace fmha::emulator {

/// The kernel did something that hangs, traps or is undefined on a GPU.
class Fault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace fmha::emulator
