#!/usr/bin/env bash
# What is committed builds and installs, and the main job runs once the clone is gone.
# shellcheck source=tests/system/common.sh
source "$(dirname "$0")/common.sh"
need git ninja
[[ -e $source_folder/.git ]] || skip "$source_folder is not a git checkout"

git clone --quiet --depth 1 "file://$source_folder" clone
# Laid out as the scripts lay out a build, so that the compiler cache has its objects.
cmake -S clone -B clone/build -G Ninja -DFMHA_BUILD_TESTS=OFF
cmake --build clone/build --parallel "$(nproc)"
cmake --install clone/build --prefix prefix
rm -rf clone
run_main_job "$scratch/prefix/bin"
