#pragma once

#include <stdexcept>

namespace fmha {

/// Bad usage or input: the user can mend it, and the programs exit with status 2.
/// The message says where, what, and what to do.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace fmha
