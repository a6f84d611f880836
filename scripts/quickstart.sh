#!/usr/bin/env bash
# Installs what is missing, builds the programs, and tunes a small table on the GPU if there is one,
# else on the CPU. Arguments go to fmha-tune.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/setup.sh
[[ -f build/CMakeCache.txt ]] || cmake -S . -B build -G Ninja -DFMHA_BUILD_TESTS=OFF
cmake --build build --parallel "$(nproc)" --target fmha-tune fmha-bench fmha-db fmha_attention
build/bin/fmha-tune --shapes ladder "$@"
