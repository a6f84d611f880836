#pragma once

#include <stdexcept>
#include <string>
#include <vector>

namespace fmha {

struct SourceFile {
  std::string name;
  std::string text;
  bool is_stand_in = false;  ///< For a host header, which only a run-time compiler lacks.
};

/// Everything that a run-time compiler needs. The first file is compiled and may include the rest.
struct Program {
  std::vector<SourceFile> files;
  std::vector<std::string> options;  ///< The parameters, as -D definitions.
  std::string target;                ///< "sm_90a", "gfx942"
  /// A kernel as C++ names it, "attend<64>", or empty. It is instantiated, and the image tells its
  /// symbol: see gpu::entry_symbol().
  std::string entry;
};

struct Binary {
  std::string image;     ///< What the driver loads.
  std::string assembly;  ///< PTX, or AMD's instructions.
  std::string log;
};

/// The compiler refused a program. The message is its own.
class CompileError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace fmha
