#!/usr/bin/env bash
# A separate project builds against an installed prefix that has been moved.
# shellcheck source=tests/system/common.sh
source "$(dirname "$0")/common.sh"

cmake --install "$build_folder" --prefix first >/dev/null
mv first "the prefix"
prefix="$scratch/the prefix"
if grep -r -l -F -e "$source_folder" -e "$scratch/first" "$prefix" --include '*.cmake' --include '*.pc'; then
  fail "those files name a folder that an installation does not have"
fi
others=$(readelf -d "$(find "$prefix" -name libfmha_db.so)" | grep NEEDED |
  grep -v -E '\[(libsqlite3|libstdc\+\+|libgcc_s|libm|libc|ld-linux.*)\.so' || true)
expect "what the lookup library links beside SQLite" "" "$others"

# name_winner TILE_M SECOND [ORIGIN]
name_winner() {
  cat >winner.json <<JSON
[{"op": "attention", "dtype": "fp16", "batch": 4, "heads": 8, "seqlen_q": 1024, "head_dim": 128,
  "device": "Sample GPU", "arch": "sm_90", "units": 132, "cache_mode": "warm", "load_mode": "burst",
  "kernel": "cuda/hopper", "config": {"tile_m": $1, "tile_n": 32}, "origin": "${3:-tune}",
  "status": "ok", "measured_at": "2026-01-31T12:00:0$2Z"}]
JSON
  "$prefix/bin/fmha-db" merge --db "my results.db" winner.json
}
build_and_run() { cmake --build build >&2 && build/consumer "my results.db"; }

name_winner 64 1
cmake -S "$source_folder/tests/system/consumer" -B build -DCMAKE_PREFIX_PATH="$prefix" \
  -DDATABASE="$scratch/my results.db"
expect "the first build" "64x32 64" "$(build_and_run)"
name_winner 128 2
expect "the build with a new winner" "128x32 128" "$(build_and_run)"
built=$(stat -c %y build/consumer)
name_winner 256 3 bench
expect "the build with the same winners" "128x32 128" "$(build_and_run)"
expect "the time of the program" "$built" "$(stat -c %y build/consumer)"

need pkg-config
mv "$prefix" moved
PKG_CONFIG_PATH=$(dirname "$(find "$scratch/moved" -name fmha.pc)")
export PKG_CONFIG_PATH
read -r -a flags < <(pkg-config --cflags --libs fmha)
cc -std=c99 -Wall -Wextra -pedantic -Werror "$source_folder/tests/system/consumer/main.c" \
  "${flags[@]}" -Wl,-rpath,"$(pkg-config --variable libdir fmha)" -o in_c
expect "the C program" 128 "$(./in_c "my results.db")"
