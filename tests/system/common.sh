# shellcheck shell=bash
# Sourced by each test here. Its arguments are the source folder and the build folder; it then works
# in a scratch folder of its own.
set -euo pipefail

# shellcheck disable=SC2034
source_folder=$1 build_folder=$2
unset FMHA_DB LD_LIBRARY_PATH

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

skip() {
  echo "SKIPPED: $*"
  exit 77
}

need() {
  local tool
  for tool in "$@"; do command -v "$tool" >/dev/null || skip "$tool is not installed"; done
}

# expect WHAT EXPECTED ACTUAL
expect() { [[ $2 == "$3" ]] || fail "$1: expected '$2', got '$3'"; }

# Tunes a shape with the programs in a folder, and looks its winner up.
run_main_job() {
  local shape=heads=2,seqlen=96,head_dim=64
  rm -f fmha.db
  "$1/fmha-tune" --shapes survey --list-shapes | grep 4096 >/dev/null || fail "no shipped table"
  "$1/fmha-tune" --device cpu --shape $shape
  "$1/fmha-bench" --device cpu --shape $shape
  "$1/fmha-db" query --shape $shape | grep exact || fail "no winner"
  "$1/fmha-db" report | grep '</html>' >/dev/null || fail "no report"
}

stop_servers() { :; }

scratch=$(mktemp -d "${TMPDIR:-/tmp}/fmha-test.XXXXXX")
trap 'stop_servers; rm -rf "$scratch"' EXIT
trap 'exit 143' TERM INT
cd "$scratch"
export FMHA_CACHE_DIR=$scratch/cache
