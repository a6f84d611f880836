#pragma once

#include "device/family.hpp"

namespace fmha::cli {

// The two programs, for a list of kernel families. Each returns the exit status.

int tune_main(int argc, char** argv, const Families& known);
int bench_main(int argc, char** argv, const Families& known);

}  // namespace fmha::cli
