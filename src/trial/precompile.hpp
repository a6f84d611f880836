#pragma once

#include "trial/progress.hpp"
#include "trial/requests.hpp"

namespace fmha {

/// Python kernels compile on their first call. This makes that call for many at once, in processes
/// of their own, so that the worker finds the code in the compilers' caches on disk. Those calls
/// use the device, so all are over before anything is timed.
class Precompiler {
 public:
  /// The conditions outlive this.
  explicit Precompiler(const Conditions& conditions) : conditions_(conditions) {}

  /// Passes over those that are not Python's or not pending.
  void add(const Candidates& candidates);
  /// Stops at the deadline. A call that fails is left to fail again, where it is recorded.
  void run(Progress& progress) const;

 private:
  [[nodiscard]] int processes() const;

  const Conditions& conditions_;
  std::vector<request::Load> jobs_;
  std::int64_t largest_bytes_ = 0;
};

}  // namespace fmha
