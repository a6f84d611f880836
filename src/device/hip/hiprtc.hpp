#pragma once

#include <string>

#include "device/program.hpp"
#include "problem/result.hpp"

namespace fmha::hip {

// hipRTC is looked for at $FMHA_HIPRTC, else as library_candidates() says. Without it, these throw
// MissingLibrary. A program's target is a DeviceId's arch.

/// Differs between any two releases.
[[nodiscard]] std::string compiler_version();

/// The binary's assembly is its code, disassembled. Throws CompileError.
[[nodiscard]] Binary compile(const Program& program);

/// The same, through the compile cache in its default folder.
[[nodiscard]] Binary compile_cached(const Program& program);

/// Vector registers, static LDS, scratch memory and occupancy, from the log of compile().
[[nodiscard]] Resources resources_in(std::string log, const std::string& symbol = "");

}  // namespace fmha::hip
