#pragma once

#include "device/program.hpp"

namespace fmha::cuda {

/// Compiles a program with an entry by NVRTC; or, if that refuses it, by nvcc where that is
/// installed: under $CUDA_HOME, on the path, or under /usr/local/cuda. Both go through the compile
/// cache. Throws CompileError.
[[nodiscard]] Binary compile_with_either(const Program& program);

/// What the log of a binary says of having been built by nvcc; empty if it was not.
[[nodiscard]] std::string nvcc_note_in(const std::string& log);

}  // namespace fmha::cuda
