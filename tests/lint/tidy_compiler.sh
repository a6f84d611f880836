#!/usr/bin/env bash
# clang-tidy with the command line of a compiler, for ccache. It writes an output only on a pass.
set -euo pipefail

options=()
while (($#)); do
  case $1 in
    -c | -MD) ;;
    -MF) headers=$2 && shift ;;
    -o) output=$2 && shift ;;
    *.c | *.cpp) source=$1 ;;
    *) options+=("$1") ;;
  esac
  shift
done

# The clang of clang-tidy's own release reads the same headers as it does.
clang=$(dirname "$(realpath "$(command -v clang-tidy)")")/clang
clang-tidy --quiet "$source" -- "${options[@]}" >&2
"$clang" "${options[@]}" -D__clang_analyzer__ -w -M -MT passed -MF "$headers" "$source"
echo passed >"$output"
