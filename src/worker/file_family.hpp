// Families of users' code, which only worker processes load. Each function throws InputError.
#pragma once

#include "device/family.hpp"
#include "measure/clock.hpp"

namespace fmha {

/// `timeout` is for each question about what the library supports.
[[nodiscard]] std::shared_ptr<const Family> open_library(const std::string& path, Seconds timeout);

class Inquirer;

/// Opens Python modules, which share one process for those questions.
class PythonFamilies {
 public:
  explicit PythonFamilies(Seconds timeout);

  [[nodiscard]] std::shared_ptr<const Family> open_kernel(const std::string& path) const;
  /// A baseline with that name.
  [[nodiscard]] std::shared_ptr<const Family> open_peer(const std::string& name,
                                                        const std::string& path) const;

 private:
  std::shared_ptr<Inquirer> inquirer_;
};

}  // namespace fmha
