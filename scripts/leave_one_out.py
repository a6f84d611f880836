#!/usr/bin/env python3
"""Measures how good a nearest match is, from the database of a sweep.

Each tuned shape is left out in turn, and fmha-db is asked for it. The time that the sweep measured
for the answer's config on that shape is set against the time of the shape's own winner.
"""

import argparse
import json
import sqlite3
import statistics
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any

Row = dict[str, Any]

CONDITIONS = ("device", "arch", "units", "cache_mode", "load_mode")


def shape_keys(row: Row) -> list[str]:
    """An exported row starts with the label, and then has the shape's keys up to `flops`."""
    names = list(row)
    return names[1 : names.index("flops")]


def shape_argument(row: Row) -> str:
    def spell(value: object) -> str:
        return value if isinstance(value, str) else json.dumps(value, separators=(" ", ":"))

    return ",".join(f"{key}={spell(row[key])}" for key in shape_keys(row) if row[key] is not None)


def short_shape(row: Row) -> str:
    names = ("batch", "heads", "kv_heads", "seqlen_q", "seqlen_k", "head_dim", "rows", "features")
    sizes = "x".join(str(row[name]) for name in names if name in row)
    return f"{sizes} {row['dtype']} {row.get('mask', row['op'])}"


def run_db(program: str, *arguments: str) -> list[Row]:
    """What fmha-db prints; nothing for a miss."""
    done = subprocess.run(
        [program, *arguments, "--format", "json"], capture_output=True, text=True, check=False
    )
    if done.returncode not in (0, 1):
        sys.exit(done.stderr.strip())
    rows: list[Row] = json.loads(done.stdout or "[]")
    return rows


def nearest_without(program: str, winner: Row, winners: list[Row]) -> Row | None:
    shape = shape_argument(winner)
    others = [
        row
        for row in winners
        if all(row[name] == winner[name] for name in CONDITIONS) and shape_argument(row) != shape
    ]
    flags = ["--flush-cache"] if winner["cache_mode"] == "cold" else []
    flags += ["--sustained"] if winner["load_mode"] == "sustained" else []
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        json.dump(others, file)
        file.flush()
        answers = run_db(program, "query", "--db", file.name, "--shape", shape, *flags)
    return answers[0] if answers else None


def measured(database: sqlite3.Connection, winner: Row, answer: Row) -> float | str:
    """The median of the answer's config on the winner's shape, or why there is none."""
    wanted = {name: winner[name] for name in (*shape_keys(winner), *CONDITIONS)}
    wanted |= {"kernel": answer["kernel"], "config": answer["config"], "origin": "tune", "stale": 0}
    values = [
        json.dumps(value, separators=(",", ":")) if isinstance(value, list | dict) else value
        for value in wanted.values()
    ]
    where = " AND ".join(f'"{name}" IS ?' for name in wanted)
    query = f"SELECT status, median_us FROM measurements WHERE {where}"
    row = database.execute(query, values).fetchone()
    if row is None:
        return "its config is not among this shape's measured points"
    return float(row[1]) if row[0] == "ok" else f"its config is {row[0]} on this shape"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", type=Path)
    built = Path(__file__).resolve().parents[1] / "build/bin/fmha-db"
    parser.add_argument("--fmha-db", default=str(built) if built.exists() else "fmha-db")
    parser.add_argument("--limit", type=float, default=5, help="in percent; above it, exit with 1")
    options = parser.parse_args()

    try:
        winners = run_db(options.fmha_db, "export", "--db", str(options.database))
    except OSError as error:
        sys.exit(f"{error}; name the program with --fmha-db")
    overall: dict[tuple[object, ...], Row] = {}
    for row in winners:
        overall.setdefault((shape_argument(row), *(row[name] for name in CONDITIONS)), row)

    ratios = []
    uri = options.database.resolve().as_uri() + "?mode=ro"
    with closing(sqlite3.connect(uri, uri=True)) as database:
        for winner in overall.values():
            line = f"{short_shape(winner):36}"
            answer = nearest_without(options.fmha_db, winner, winners)
            if answer is None:
                print(f"{line} NOT COUNTED: no other shape of its kind can answer")
                continue
            line += f" from {short_shape(answer):36}"
            median_us = measured(database, winner, answer)
            if isinstance(median_us, str):
                print(f"{line} NOT COUNTED: {median_us}")
                continue
            ratios.append(median_us / winner["median_us"])
            print(f"{line} {ratios[-1]:.3f}")

    if not ratios:
        sys.exit("no shape could be counted")
    loss_pct = 100 * (statistics.geometric_mean(ratios) - 1)
    print(
        f"Time of the nearest shape's config over the winner's: {loss_pct:+.1f}% in geometric mean "
        f"(worst {100 * (max(ratios) - 1):+.1f}%), over {len(ratios)} of {len(overall)} shapes."
    )
    return int(loss_pct > options.limit)


if __name__ == "__main__":
    sys.exit(main())
