#!/usr/bin/env bash
# What is committed builds and installs, and the main job runs once the clone is gone.
# shellcheck source=tests/system/common.sh
source "$(dirname "$0")/common.sh"
need git
[[ -e $source_folder/.git ]] || skip "$source_folder is not a git checkout"

git clone --quiet --depth 1 "file://$source_folder" clone
cmake -S clone -B clone/build -DFMHA_BUILD_TESTS=OFF
cmake --build clone/build --parallel "$(nproc)"
cmake --install clone/build --prefix prefix
rm -rf clone
run_main_job "$scratch/prefix/bin"
