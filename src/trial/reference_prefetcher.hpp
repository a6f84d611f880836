#pragma once

#include <future>
#include <thread>

#include "trial/conditions.hpp"
#include "worker/reference_data.hpp"

namespace fmha {

/// Computes references in the background, so that waiting for one can end with the budget, and so
/// that the next one can be under way while a GPU works.
class ReferencePrefetcher {
 public:
  explicit ReferencePrefetcher(const Conditions& conditions) : conditions_(conditions) {}

  /// Throws OutOfTime or NoMemory.
  [[nodiscard]] std::shared_ptr<const ReferenceData> take(const Problem& problem);

  /// Starts on the problem that will be taken next, unless that would disturb a measurement on the
  /// CPU or crowd the memory.
  void prepare(const Problem& problem);

 private:
  void start(const Problem& problem);

  const Conditions& conditions_;
  Problem problem_;
  std::future<ReferenceData> reference_;
  std::jthread thread_;
};

}  // namespace fmha
