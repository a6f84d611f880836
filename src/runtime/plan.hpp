#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "runtime/runner.hpp"

namespace fmha {

/// The request is sound, but nothing here can meet it.
class Unsupported : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct PlanOptions {
  DeviceKind device = DeviceKind::cpu;
  int device_index = 0;
  /// Absent: the programs' default file, if it exists. Empty: no database.
  std::optional<std::string> database;
  std::optional<std::string> family;
  CacheMode cache = CacheMode::warm;
  LoadMode load = LoadMode::burst;
};

/// The best known kernel for a problem, ready to run on an application's memory. Threads may
/// share it.
class Plan {
 public:
  /// Throws InputError, StoreError, Unsupported, MissingLibrary or std::runtime_error.
  Plan(const Problem& problem, const PlanOptions& options);

  /// `tensors` are in the order of tensors_of(). Throws InputError if no kernel could take them.
  /// The stride of a dimension of size 1 may be anything, and is overwritten. Each size of `call`
  /// is given if the problem has it, and is otherwise 0.
  void run(std::span<TensorView> tensors, const CallSizes& call, void* stream);

  [[nodiscard]] const Problem& problem() const { return problem_; }
  [[nodiscard]] const std::vector<TensorSpec>& specs() const { return specs_; }
  [[nodiscard]] const std::string& description() const { return description_; }

 private:
  Problem problem_;
  std::vector<TensorSpec> specs_;
  DeviceKind device_;
  std::optional<std::string> record_;
  std::string description_;
  std::mutex mutex_;
  std::unique_ptr<Runner> runner_;
};

}  // namespace fmha
