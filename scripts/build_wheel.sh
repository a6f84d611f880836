#!/usr/bin/env bash
# Builds a wheel that holds the shared libraries that it needs, for this system's glibc and later.
#
#   build_wheel.sh FOLDER [SOURCE]      SOURCE is what pip takes; by default this checkout
set -euo pipefail

folder=${1:?usage: $0 FOLDER [SOURCE]}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

python3 -m venv "$work/tools"
PATH=$work/tools/bin:$PATH
pip install --quiet --disable-pip-version-check auditwheel patchelf
pip wheel --disable-pip-version-check --no-deps --wheel-dir "$work" "${2:-$(dirname "$0")/..}"
auditwheel repair --wheel-dir "$folder" "$work"/*.whl
