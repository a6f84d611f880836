#!/usr/bin/env python3
"""Measures the tuner itself: how long it takes, how well it chooses, and how it scales.

Every run starts from an empty database in a temporary folder. Prints a Markdown table.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Row = dict[str, Any]
Point = tuple[str, str]  # A family, and its config as JSON.

SHAPE_KEYS = ("batch", "heads", "kv_heads", "seqlen_q", "seqlen_k", "head_dim", "dtype", "mask")
SWEEPS = 3
RACE_PASSES = 3
RACE_SAMPLES = 50
CLOSE = 1.05  # A config this near a shape's best in any sweep enters the long race.
STORED_ROWS = 100_000


def shape_of(row: Row) -> str:
    return json.dumps({key: row[key] for key in SHAPE_KEYS})


def point_of(row: Row) -> Point:
    return row["kernel"], json.dumps(row["config"], sort_keys=True)


@dataclass
class Run:
    db: Path
    points: list[Row]
    seconds: float
    peak_mib: float
    log: str

    def seconds_spent(self, phase: str) -> float:
        return float(re.findall(rf"([\d.]+) s {phase}", self.log)[-1])


class Lab:
    def __init__(self, programs: Path, folder: Path, table: str) -> None:
        self.programs, self.folder, self.table = programs, folder, table
        os.environ["FMHA_CACHE_DIR"] = str(folder / "cache")

    def write(self, name: str, value: object) -> str:
        (self.folder / name).write_text(json.dumps(value))
        return str(self.folder / name)

    def tune(self, db: str, *flags: str, table: str | None = None) -> Run:
        command = [str(self.programs / "fmha-tune"), "--shapes", table or self.table, *flags]
        command += ["--db", str(self.folder / db), "--all", "--format", "json"]
        out, log = self.folder / "out", self.folder / "log"
        start = time.perf_counter()
        with out.open("w") as stdout, log.open("w") as stderr:
            child = subprocess.Popen(command, stdout=stdout, stderr=stderr)
            _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        if status != 0:
            sys.exit(f"{' '.join(command)} failed:\n{log.read_text()}")
        rows = json.loads(out.read_text())
        for row in rows:
            if row["status"] not in ("ok", "infeasible"):
                report(f"A point that is `{row['status']}`", row["reason"])
        points = [row for row in rows if row["status"] == "ok"]
        return Run(self.folder / db, points, seconds, usage.ru_maxrss / 1024, log.read_text())

    def db(self, *arguments: str) -> str:
        command = [str(self.programs / "fmha-db"), *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    def winners(self, run: Run) -> dict[str, Point]:
        rows = json.loads(self.db("export", "--db", str(run.db)))
        return {shape_of(row): point_of(row) for row in reversed(rows)}


def report(what: str, figure: str) -> None:
    print(f"| {what} | {figure} |", flush=True)


def race_at_length(lab: Lab, runs: list[Run]) -> dict[str, dict[Point, float]]:
    """For each shape, the times of the configs that came close in any run, taken pass by pass."""
    blocks = []
    for run in runs:
        best: dict[str, float] = {}
        for row in sorted(run.points, key=lambda row: row["median_us"]):
            if row["median_us"] <= CLOSE * best.setdefault(shape_of(row), row["median_us"]):
                blocks.append((shape_of(row), point_of(row)))
        blocks += lab.winners(run).items()
    space = [
        {"kernel": kernel, "when": json.loads(shape), **json.loads(config)}
        for shape, (kernel, config) in sorted(set(blocks))
    ]
    flags = ("--search", lab.write("close.json", space), "--repeat", str(RACE_SAMPLES))
    medians: dict[str, dict[Point, list[float]]] = defaultdict(lambda: defaultdict(list))
    for number in range(RACE_PASSES):
        for row in lab.tune(f"race{number}.db", *flags, "--warmup", "1").points:
            medians[shape_of(row)][point_of(row)].append(row["median_us"])
    return {
        shape: {point: statistics.median(times) for point, times in own.items()}
        for shape, own in medians.items()
    }


def check_choices(lab: Lab, first: Run) -> Run:
    """Returns a sweep that found the compile cache warm."""
    sweeps = [first, *(lab.tune(f"sweep{number}.db") for number in range(1, SWEEPS))]
    full = lab.tune("full.db", "--search", "full")
    times = race_at_length(lab, [*sweeps, full])
    in_default = {(shape_of(row), point_of(row)) for row in first.points}
    chosen = [pair for sweep in sweeps for pair in lab.winners(sweep).items()]
    behind = [
        times[shape][point] / min(t for p, t in times[shape].items() if (shape, p) in in_default)
        for shape, point in chosen
    ]
    good = sum(ratio <= 1.01 for ratio in behind)
    worst = f"the worst is {max(behind) - 1:.1%} behind"
    report(f"Choices of {SWEEPS} sweeps within 1% of the best", f"{good} of {len(behind)}; {worst}")
    of_full = lab.winners(full)
    gap = statistics.geometric_mean(times[s][p] / times[s][of_full[s]] for s, p in chosen)
    report(f"Winners' time over those of `full` ({len(full.points)} points)", f"{gap:.4f}")
    return sweeps[-1]


def check_selection_time(lab: Lab, warm: Run) -> None:
    ours = warm.seconds_spent("selecting") + warm.seconds_spent("measuring the winners")
    fixed = lab.tune("fixed.db", "--warmup", "25ms", "--repeat", "100ms").seconds_spent("selecting")
    report("Selecting and measuring the winners", f"{ours:.1f} s")
    report("Fixed sampling at 25 ms + 100 ms", f"{fixed:.1f} s, {fixed / ours:.1f} times as long")


def check_scaling(lab: Lab, warm: Run) -> None:
    report("A sweep with a warm compile cache", f"{warm.seconds:.1f} s, {warm.peak_mib:.0f} MiB")
    # Another scale makes another problem of the same size.
    scales = [0.1 + 0.001 * n for n in range(10)]
    shapes = [json.loads(shape) | {"scale": scales} for shape in lab.winners(warm)]
    large = lab.tune("large.db", table=lab.write("large.json", shapes))
    report("Ten times the table", f"{large.seconds:.1f} s, {large.peak_mib:.0f} MiB")
    # Copies of real rows, under other batch sizes, stand for the work of earlier runs. They come
    # last, because a child's peak memory starts from its parent's.
    copies = range(1, STORED_ROWS // len(warm.points) + 2)
    rows = [row | {"batch": row["batch"] + 100 * n} for n in copies for row in warm.points]
    lab.db("merge", "--db", str(lab.folder / "crowded.db"), lab.write("rows.json", rows))
    crowded = lab.tune("crowded.db")
    report(f"A sweep with {STORED_ROWS:,} rows stored", f"{crowded.seconds:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", default="survey", help="plain attention; default: %(default)s")
    built = Path(__file__).resolve().parent.parent / "build/bin"
    parser.add_argument("--bin", type=Path, default=built, help="the folder of the programs")
    options = parser.parse_args()
    if not (options.bin / "fmha-tune").is_file():
        parser.error(f"{options.bin} has no fmha-tune; build the project or give --bin")

    with tempfile.TemporaryDirectory() as folder:
        lab = Lab(options.bin, Path(folder), options.shapes)
        first = lab.tune("sweep0.db")
        print(f"{first.points[0]['device']}, {len(os.sched_getaffinity(0))} cores\n")
        print("| What | Measured |\n|---|---|")
        report(
            f"From an empty compile cache ({len(first.points)} points)", f"{first.seconds:.1f} s"
        )
        report("The same command again", f"{lab.tune('sweep0.db').seconds:.2f} s")
        warm = check_choices(lab, first)
        check_selection_time(lab, warm)
        check_scaling(lab, warm)


if __name__ == "__main__":
    main()
