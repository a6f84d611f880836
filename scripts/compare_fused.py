#!/usr/bin/env python3
"""Races the fused CUDA kernels against their separate form and torch.compile, through fmha-bench.

It prints a Markdown table, and exits with status 1 if an output of ours is wrong.
"""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path

import races
from races import Row, print_row

COLUMNS = {"cuda/separate": "separate", "compile": "torch.compile"}
DEFAULT_SPACE = Path(__file__).resolve().parent.parent / "search/default.yaml"


def measure(options: argparse.Namespace) -> list[Row]:
    mode = {"kernel": "compile", "max_autotune": int(options.mode != "default")}
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as space:
        print(f"{DEFAULT_SPACE.read_text()}  - {json.dumps(mode)}", file=space, flush=True)
        flags = ["--device", "cuda", "--shapes", options.shapes, "--repeat", options.rounds]
        flags += ["--baseline", "compile", "--search", space.name]
        return races.bench(options.bench, options.db, *flags)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--shapes", default="fused", metavar="TABLE")
    add("--db", help="the tuned configs; default: as for fmha-bench")
    add("--mode", default="default", choices=("default", "max-autotune-no-cudagraphs"))
    add("--rounds", type=int, default=15, help="samples of each kernel")
    add("--bench", type=Path, default=races.BUILT / "fmha-bench", help="the fmha-bench program")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be 1 or more")
    if not options.bench.is_file():
        parser.error(f"{options.bench} does not exist; build it or give --bench")
    return options


def main() -> None:
    options = parse_options()
    shapes = races.run(options.bench, "--shapes", options.shapes, "--list-shapes")
    if any(one["op"] == "attention" for one in shapes):
        sys.exit(f"{options.shapes}: give fused ops only")
    rows = measure(options)
    if failed := [row for row in rows if not row["median_us"]]:
        sys.exit(failed[0]["reason"])
    copy_gbps = races.copy_gbps(options.bench, "--repeat", options.rounds)

    print(f"{rows[0]['device']}, {rows[1]['compiler']}. Medians in microseconds.\n")
    over = [f"over {name}" for name in COLUMNS.values()]
    rates = ("GB/s", "copy GB/s", "% of copy")
    print_row("op", "rows x features", "fused", *COLUMNS.values(), *over, *rates)
    print_row("---", *["---:"] * 9)
    ratios: dict[str, list[float]] = {name: [] for name in COLUMNS}
    for own, others in races.by_shape(rows):
        for name, values in ratios.items():
            values.append(others[name]["median_us"] / own["median_us"])
        print_row(
            own["op"],
            f"{own['rows']} x {own['features']}",
            *map(races.time_cell, (own, *map(others.get, COLUMNS))),
            *(f"{values[-1]:.2f}x" for values in ratios.values()),
            *(f"{rate:.0f}" for rate in (own["gbps"], copy_gbps)),
            f"{100 * own['gbps'] / copy_gbps:.1f}",
        )
    for name, values in ratios.items():
        mean = statistics.geometric_mean(values)
        print(f"\nOver {COLUMNS[name]}: geometric mean **{mean:.3f}x**, lowest {min(values):.3f}x.")


if __name__ == "__main__":
    main()
