#pragma once

#include <string>
#include <vector>

namespace fmha {

struct SourceFile {
  std::string name;
  std::string text;
};

/// Everything that a run-time compiler needs. The first file is compiled and may include the rest.
struct Program {
  std::vector<SourceFile> files;
  std::vector<std::string> options;  ///< The parameters, as -D definitions.
  std::string target;                ///< "sm_90a"
};

struct Binary {
  std::string image;     ///< What the driver loads.
  std::string assembly;  ///< PTX.
  std::string log;
};

}  // namespace fmha
