#!/usr/bin/env python3
"""Races cpu/flash against PyTorch's CPU attention, through fmha-bench, and prints a table.

Run fmha-tune on the same shapes, database and threads first, or the default config is timed.
"""

import argparse
import os
import statistics
import sys
from pathlib import Path

import races
from races import print_row

PEERS = ("sdpa", "sdpa_fp32")


def parse_options() -> argparse.Namespace:
    threads = os.environ.get("OMP_NUM_THREADS", len(os.sched_getaffinity(0)))
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--shapes", required=True, help="a shape table")
    add("--db", required=True, help="the database that holds the tuned configs")
    add("--bench", type=Path, default=races.BUILT / "fmha-bench", help="the fmha-bench program")
    add("--threads", type=int, default=threads, help="default: %(default)s")
    add("--rounds", type=int, default=3, help="samples of each kernel; default: %(default)s")
    options = parser.parse_args()
    if not options.bench.is_file():
        parser.error(f"{options.bench} does not exist; build the project or give --bench")
    if min(options.threads, options.rounds) < 1:
        parser.error("--threads and --rounds must be 1 or more")
    return options


def main() -> None:
    options = parse_options()
    flags = ["--device", "cpu", "--shapes", options.shapes, "--db", options.db]
    flags += ["--baseline", "sdpa", "--baseline", races.EXTRAS / "sdpa_fp32.py"]
    flags += ["--warmup", 1, "--repeat", options.rounds]
    rows = races.run(options.bench, *flags, OMP_NUM_THREADS=str(options.threads))
    if failed := [row for row in rows if not row["median_us"]]:
        sys.exit(f"{options.shapes}: {failed[0]['kernel']}: {failed[0]['reason']}")

    print(f"{rows[1]['compiler']}, {options.threads} threads; times in ms.\n")
    ours_columns = ("batch x heads x length x head_dim", "cpu/flash", "GFLOPS")
    print_row(*ours_columns, "PyTorch", "speed-up", "PyTorch fp32", "speed-up")
    print_row("---", *["---:"] * 6)
    speedups: dict[str, list[float]] = {peer: [] for peer in PEERS}
    for own, peers in races.by_shape(rows):
        cells = []
        for peer, ratios in speedups.items():
            ratios.append(peers[peer]["median_us"] / own["median_us"])
            cells += [races.time_cell(peers[peer], 1e3), f"{ratios[-1]:.2f}"]
        gflops = f"{1e3 * own['tflops']:.0f}"
        print_row(races.describe(own), races.time_cell(own, 1e3), gflops, *cells)
    same, fp32 = map(statistics.geometric_mean, speedups.values())
    print_row("geometric mean", "", "", "", f"**{same:.2f}**", "", f"**{fp32:.2f}**")


if __name__ == "__main__":
    main()
