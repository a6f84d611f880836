#!/usr/bin/env python3
"""Runs clang-tidy on the sources of a build, except those that have passed before.

    tidy.py BUILD_FOLDER [PATTERN]    the pattern limits it to the paths that match

ccache remembers the passes. It takes tidy_compiler.sh for a compiler, and so keys each on the text
of the source and of every header, the options, the configuration and clang-tidy's own file.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
PROJECT = HERE.parents[1]
FOLDERS = [PROJECT / name for name in ("src", "kernels", "tests", "examples")]


def environment():
    configs = [config for folder in FOLDERS for config in sorted(folder.rglob(".clang-tidy"))]
    tool = Path(shutil.which("clang-tidy") or sys.exit("clang-tidy is not installed")).resolve()
    return os.environ | {
        "CCACHE_BASEDIR": str(PROJECT),
        "CCACHE_COMPILERCHECK": "content",
        "CCACHE_COMPILERTYPE": "clang",
        # Whole files are hashed, not the preprocessor's output, which lacks comments and macros.
        "CCACHE_DEPEND": "1",
        "CCACHE_EXTRAFILES": ":".join(map(str, [tool, PROJECT / ".clang-tidy", *configs])),
    }


def passes(entry, environment):
    words = shlex.split(entry["command"])
    # Some macros name the checkout, which must not set one checkout's results apart from another's.
    options = [
        word.replace(str(PROJECT), "/project") if word.startswith("-D") else word
        for word in words[1 : words.index("-o")]
    ]
    with tempfile.TemporaryDirectory() as scratch:
        outputs = ["-MD", "-MF", f"{scratch}/headers", "-o", f"{scratch}/passed"]
        done = subprocess.run(
            ["ccache", HERE / "tidy_compiler.sh", *options, *outputs, "-c", entry["file"]],
            cwd=entry["directory"],
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
    if done.returncode != 0:
        print(done.stdout, flush=True)
    return done.returncode == 0


def main(build, pattern=""):
    entries = [
        entry
        for entry in json.loads((Path(build) / "compile_commands.json").read_text())
        if any(Path(entry["file"]).resolve().is_relative_to(folder) for folder in FOLDERS)
        and re.search(pattern, entry["file"])
    ]
    settings = environment()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda entry: passes(entry, settings), entries))
    print(f"clang-tidy: {sum(results)} of {len(results)} sources pass.")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
