// FMHA_RECORD: a table of the shapes that the process has run.
#pragma once

#include <optional>
#include <string>

#include "runtime/runner.hpp"

namespace fmha {

/// The file that $FMHA_RECORD names, if any, ready to be added to. Throws InputError if it cannot
/// be written, or holds something else.
[[nodiscard]] std::optional<std::string> open_record();

/// Adds the call's shape, with its real lengths, unless a shape of about its sizes has been added.
void record_call(const std::string& file, Problem problem, const Arguments& arguments,
                 Runner& runner);

}  // namespace fmha
