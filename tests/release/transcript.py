"""Transcripts: shell commands, each with what a release printed. See docs/testing.md.

transcript.py BUILD_FOLDER FILE...    records the answers of that build in the files
"""

import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
PROJECT = HERE.parents[1]
PRELUDE = """
set -o pipefail
rows() { "$PYTHON" "$PROJECT/tests/release/rows.py" "$@"; }
flags() { "$@" --help | grep -o -E -e '--[a-z-]+' | sort -u; }
"""


@dataclass
class Step:
    command: str
    lines: list[str] = field(default_factory=list)
    status: int = 0

    def __str__(self):
        status = [f"? {self.status}"] if self.status else []
        return "\n".join(["$ " + self.command.replace("\n", "\n> "), *self.lines, *status])


def read(file):
    """The steps under each title."""
    cases = {}
    for paragraph in file.read_text().split("\n\n"):
        title, *lines = paragraph.splitlines()
        steps = cases[title.removeprefix("# ")] = []
        for line in lines:
            if line.startswith("$ "):
                steps.append(Step(line[2:]))
            elif line.startswith("> "):
                steps[-1].command += "\n" + line[2:]
            elif line.startswith("? "):
                steps[-1].status = int(line[2:])
            else:
                steps[-1].lines.append(line)
    return cases


class Shell:
    """Runs a build's programs in a copy of a release's folder, beside its released.db."""

    def __init__(self, build, release, scratch):
        self.folder = shutil.copytree(release, scratch / "work")
        self.database = self.folder / "released.db"
        with closing(sqlite3.connect(self.database)) as database:
            database.executescript((release / "database.sql").read_text())
        self.errors = ""
        self.environment = os.environ | {
            "PATH": f"{build}/bin:{os.environ['PATH']}",
            "LC_ALL": "C",
            "FMHA_CACHE_DIR": str(scratch / "cache"),
            "HEADERS": "include",
            "LIB": f"{build}/lib",
            "PROJECT": str(PROJECT),
            "PYTHON": sys.executable,
        }
        self.environment.pop("FMHA_DB", None)

    def run(self, command):
        done = subprocess.run(
            ["bash", "-c", PRELUDE + command],
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
        )
        self.errors = done.stderr
        return Step(command, [line for line in done.stdout.splitlines() if line], done.returncode)


def record(build, file):
    paragraphs = []
    for title, steps in read(file).items():
        with tempfile.TemporaryDirectory() as scratch:
            shell = Shell(build, file.parent, Path(scratch))
            answers = [str(shell.run(step.command)) for step in steps]
        paragraphs.append("\n".join([f"# {title}", *answers]))
    file.write_text("\n\n".join(paragraphs) + "\n")


if __name__ == "__main__":
    for name in sys.argv[2:]:
        record(Path(sys.argv[1]).resolve(), Path(name))
