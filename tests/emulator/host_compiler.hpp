#pragma once

#include <string>
#include <string_view>

#include "device/program.hpp"

namespace fmha::emulator {

/// What takes the place of a vendor's instructions.
struct InstructionSet {
  std::string_view replaced_folder;  ///< The program's files in here count as empty: "ptx/".
  std::string_view header;           ///< Declares the same wrappers. From the project's root.
};

/// Compiles a GPU program, unchanged, with the compiler that built the tests. Returns the path of a
/// shared library with an Entry for each FMHA_KERNEL in the first file. Libraries are kept in the
/// user's cache and used again. Throws CompileError.
[[nodiscard]] std::string compile_for_host(Program program, const InstructionSet& instructions);

}  // namespace fmha::emulator
