#!/usr/bin/env bash
# The main job runs from the .deb and from the tarball.
# shellcheck source=tests/system/common.sh
source "$(dirname "$0")/common.sh"
need cpack dpkg-deb dpkg-shlibdeps file

cpack --config "$build_folder/CPackConfig.cmake" -B packages

depends=$(dpkg-deb --field packages/*.deb Depends)
[[ $depends == *libsqlite3* && $depends != *cuda* && $depends != *nvidia* ]] ||
  fail "the .deb depends on: $depends"
dpkg-deb --extract packages/*.deb deb
mkdir tarball
tar -x -f packages/*.tar.gz -C tarball --strip-components 1

for prefix in deb/usr tarball; do
  for name in db.h db.hpp attention.h libfmha_db.so.0 libfmha.so.0 fmha-config.cmake fmha.pc slurm_sweep.sh; do
    [[ -n $(find $prefix -name $name) ]] || fail "$prefix lacks $name"
  done
  run_main_job "$scratch/$prefix/bin"
done
