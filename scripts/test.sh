#!/usr/bin/env bash
# Installs what is missing, builds everything, and runs the tests. Arguments go to ctest in place of
# the default, which leaves out the slow tests labelled `system`.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/setup.sh test
generator=(-G Ninja)
[[ ! -f build/CMakeCache.txt ]] || generator=()
cmake -S . -B build "${generator[@]}" -DFMHA_BUILD_TESTS=ON
cmake --build build --parallel "$(nproc)"

# The emulator's compiled kernels; ccache trims its own.
find "${XDG_CACHE_HOME:-$HOME/.cache}/fmha-tests/kernels" -type f -atime +14 -delete 2>/dev/null || true

(($#)) || set -- --label-exclude system
# Some tests run tuners side by side; OpenMP threads that spin would starve each other.
export OMP_WAIT_POLICY=passive
ctest --test-dir build --parallel "$(nproc)" --output-on-failure --no-tests=error "$@"
