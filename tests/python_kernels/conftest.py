import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("FMHA_BUILD_DIR", ROOT / "build")) / "bin"


class Programs:
    """Runs them in an empty folder, with this Python."""

    def __init__(self, folder):
        self.folder = folder
        self.out = self.err = ""

    def text(self, command, status=0, **variables):
        environment = os.environ | {"FMHA_PYTHON": sys.executable, "FMHA_DB": "fmha.db"}
        environment |= {"PATH": f"{BIN}:{os.environ['PATH']}", "ROOT": str(ROOT)} | variables
        done = subprocess.run(
            command, shell=True, cwd=self.folder, env=environment, capture_output=True, text=True
        )
        self.out, self.err = done.stdout, done.stderr
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    def rows(self, command, status=0, **variables):
        return json.loads(self.text(f"{command} --format json", status, **variables))

    def tricks(self, names, flags, status=0):
        """The rows of tricks.py, by the tricks' names."""
        command = f"fmha-tune --all --kernel $ROOT/tests/python_kernels/tricks.py {flags}"
        rows = self.rows(command, status, TRICKS=" ".join(names))
        by_name = {["honest", *names][row["config"]["trick"]]: row for row in rows}
        assert by_name.pop("honest")["status"] == "ok", self.err
        assert list(by_name) == list(names)
        return by_name

    def measurements(self):
        with closing(sqlite3.connect(self.folder / "fmha.db")) as db:
            db.row_factory = sqlite3.Row
            return db.execute("SELECT * FROM measurements ORDER BY baseline, kernel").fetchall()

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)


@pytest.fixture
def programs(tmp_path):
    return Programs(tmp_path)
