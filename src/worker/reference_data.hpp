#pragma once

#include <filesystem>
#include <memory>
#include <set>
#include <stop_token>

#include "measure/checker.hpp"
#include "worker/process.hpp"

namespace fmha {

/// What kernels are verified on.
struct InputSource {
  std::optional<std::filesystem::path> file;  ///< The user's tensors, in place of generated ones.
  std::uint64_t seed = 0;
  std::set<InputRange> ranges{InputRange::wide};  ///< Those of the kernels that will run.
};

/// The host cannot hold a problem's inputs and reference outputs.
class NoMemory : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A problem's inputs and reference outputs, in memory that can be handed to a worker.
class ReferenceData {
 public:
  /// Has the cases of case_names(). After a request to stop it returns soon, unfinished. Throws
  /// NoMemory, or InputError for a file that does not fit the problem.
  [[nodiscard]] static ReferenceData compute(const Problem& problem, const InputSource& source,
                                             const std::stop_token& stop = {});

  /// A private view of another process's data, which no stray write can spoil for the next.
  [[nodiscard]] static ReferenceData view(const Problem& problem,
                                          const std::vector<std::string>& names, Descriptor memory);

  /// The same values, for a problem that differs in its layout alone.
  [[nodiscard]] ReferenceData laid_out_as(const Problem& problem) const;

  [[nodiscard]] static std::vector<std::string> case_names(const Problem& problem,
                                                           const InputSource& source);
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
