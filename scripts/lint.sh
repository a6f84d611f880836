#!/usr/bin/env bash
# Runs the linters and the type checker. Needs `scripts/setup.sh ci`, and a build with the tests.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PWD/build/venv/bin:$PATH

git ls-files -z '*.[ch]' '*.[ch]pp' '*.cu' '*.cuh' '*.hip' | xargs -0 clang-format --dry-run -Werror
git ls-files -z '*.sh' .ci/run | xargs -0 shellcheck
ruff check
ruff format --check
git ls-files -z 'python/*.py' 'scripts/*.py' 'kernels/*.py' 'examples/*.py' |
  xargs -0 mypy --strict --cache-dir "${XDG_CACHE_HOME:-$HOME/.cache}/fmha-tests/mypy"
tests/lint/tidy.py build
echo "The linters found nothing."
