#pragma once

#include <filesystem>
#include <memory>
#include <stop_token>

#include "measure/checker.hpp"
#include "worker/process.hpp"

namespace fmha {

/// A problem's inputs and reference outputs, in memory that can be handed to a worker.
class ReferenceData {
 public:
  /// Has a case for each input pattern, or one for the tensors in `inputs`. After a request to stop
  /// it returns soon, unfinished. Throws InputError for a file that does not fit the problem.
  [[nodiscard]] static ReferenceData compute(const Problem& problem,
                                             const std::optional<std::filesystem::path>& inputs,
                                             const std::stop_token& stop = {});

  /// A private view of another process's data, which no stray write can spoil for the next.
  [[nodiscard]] static ReferenceData view(const Problem& problem,
                                          const std::vector<std::string>& names, Descriptor memory);

  [[nodiscard]] static std::vector<std::string> case_names(bool has_inputs);
  [[nodiscard]] static std::int64_t case_bytes(const Problem& problem);

  [[nodiscard]] const Problem& problem() const { return problem_; }
  [[nodiscard]] const std::vector<Case>& cases() const { return cases_; }
  [[nodiscard]] int descriptor() const { return memory_.get(); }

 private:
  ReferenceData(Problem problem, const std::vector<std::string>& names, Descriptor memory,
                int sharing);

  Problem problem_;
  Descriptor memory_;
  std::shared_ptr<std::byte> mapping_;
  std::vector<Case> cases_;
};

}  // namespace fmha
