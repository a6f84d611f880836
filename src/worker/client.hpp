#pragma once

#include <functional>

#include "worker/process.hpp"
#include "worker/protocol.hpp"

namespace fmha {

/// A worker process, as its parent sees it. One that crashes, hangs or is spoiled is ended, and the
/// next request starts another.
class WorkerClient {
 public:
  /// `role` names the process in reasons: "worker", "compiler". One in Python runs Python kernels
  /// too.
  explicit WorkerClient(std::string role, bool is_in_python = false)
      : role_(std::move(role)), is_in_python_(is_in_python) {}

  /// The worker's reply, or one with the status `crashed` or `timeout` in its place. The timeout
  /// starts anew when the worker tells of progress. To give up counts as a timeout.
  [[nodiscard]] Reply ask(
      const Request& request, Seconds timeout, int attachment = -1,
      const std::function<bool()>& gives_up = [] { return false; });

  /// Whether the process that took the last request is still there.
  [[nodiscard]] bool is_running() const { return child_.has_value(); }

 private:
  [[nodiscard]] Reply await(ChildProcess& child, Seconds timeout,
                            const std::function<bool()>& gives_up);

  std::string role_;
  bool is_in_python_;
  std::optional<ChildProcess> child_;
};

}  // namespace fmha
