#pragma once

#include <stdexcept>
#include <string>

#include "problem/result.hpp"

namespace fmha {

/// A kernel has failed in a way that names its own status, such as `infeasible`.
class KernelFailure : public std::runtime_error {
 public:
  KernelFailure(Status its_status, const std::string& reason)
      : std::runtime_error(reason), status(its_status) {}

  Status status;
  bool is_fatal = false;  ///< It has left the process unfit for the next kernel.
};

}  // namespace fmha
