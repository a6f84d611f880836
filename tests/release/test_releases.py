"""Whatever a release offered is still there, and means the same. More may have been added."""

import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import transcript
from transcript import HERE, PROJECT, Shell

BUILD = Path(os.environ.get("FMHA_BUILD_DIR", PROJECT / "build")).resolve()
RELEASES = sorted(file.parent for file in HERE.glob("*/database.sql"))
VIEWS = ("measurements", "best_configs", "family_winners", "runs")
SKIP = 77
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def cases():
    """What uses the headers or the database runs twice: as released, and with both up to date."""
    for file in sorted(HERE.glob("*/*.transcript")):
        for title, steps in transcript.read(file).items():
            name = f"{file.parent.name}: {title}"
            yield pytest.param(file.parent, steps, False, id=name)
            if any("$HEADERS" in step.command or "released.db" in step.command for step in steps):
                yield pytest.param(file.parent, steps, True, id=f"{name}, upgraded")


def keeps(today, released):
    """Whether a line is the released one. A row may have gained fields."""
    if not (today.startswith("{") and released.startswith("{")):
        return today == released
    row = json.loads(today)
    return all(
        name in row and row[name] == (pytest.approx(value) if type(value) is float else value)
        for name, value in json.loads(released).items()
    )


def succeed(shell, command):
    assert shell.run(command).status == 0, shell.errors


@pytest.mark.parametrize(("release", "steps", "upgraded"), list(cases()))
def test_commands_answer_as_released(release, steps, upgraded, tmp_path):
    shell = Shell(BUILD, release, tmp_path)
    if upgraded:
        shell.environment["HEADERS"] = str(PROJECT / "src/api")
        succeed(shell, "echo [] >nothing.json && fmha-db merge --db released.db nothing.json")
    database = shell.database.read_bytes()
    for released in steps:
        today = shell.run(released.command)
        if today.status == SKIP:
            pytest.skip(shell.errors)
        both = f"released:\n{released}\n\ntoday:\n{today}\n{shell.errors}"
        assert today.status == released.status, both
        rest = iter(today.lines)
        for line in released.lines:
            assert any(keeps(found, line) for found in rest), f"lost: {line}\n\n{both}"
    assert shell.database.read_bytes() == database, "a reader changed the database"


def views_of(file):
    """The columns and rows of each."""
    with closing(sqlite3.connect(file)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert database.execute("PRAGMA foreign_key_check").fetchall() == []
        cursors = {view: database.execute(f"SELECT * FROM {view}") for view in VIEWS}
        return {
            view: ([column[0] for column in cursor.description], cursor.fetchall())
            for view, cursor in cursors.items()
        }


NEW_SHAPE = "--device cpu --shape heads=1,seqlen=24,head_dim=8 --peak-tflops 1 --repeat 2"
WRITERS = {
    "tune": f"cp released.db fmha.db && fmha-tune {NEW_SHAPE}",
    "bench": f"cp released.db fmha.db && fmha-bench {NEW_SHAPE}",
    "merge into it": f"cp released.db fmha.db && fmha-bench {NEW_SHAPE} --db new.db && "
    "fmha-db merge new.db",
    "merge from it": "fmha-db merge released.db",
}


@each_release
@pytest.mark.parametrize("writer", WRITERS)
def test_a_writer_keeps_every_column_and_row(release, writer, tmp_path):
    shell = Shell(BUILD, release, tmp_path)
    released = views_of(shell.database)
    succeed(shell, WRITERS[writer])
    today = views_of(shell.folder / "fmha.db")
    for view, (columns, rows) in released.items():
        columns_today, rows_today = today[view]
        assert columns_today[: len(columns)] == columns, view
        kept = {row[: len(columns)] for row in rows_today}
        assert rows, view
        assert [row for row in rows if row not in kept] == [], view
    has_added = len(today["measurements"][1]) > len(released["measurements"][1])
    assert has_added == (writer != "merge from it")
