#!/usr/bin/env python3
"""Writes the manual's tables of races from results/races.

A table stands between `<!-- KIND ARGUMENT… -->` and `<!-- end -->`. `race NAME` lists a race's
shapes, and `means NAME…` gives a line for each race. `NAME:KERNEL,KERNEL` leaves other kernels out.
A shape that ran on another card than its race's first names the card.
`untuned NAME` sums up, by label, a race whose baselines include our own families, which are tuned.
"""

import argparse
import csv
import json
import re
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path

from races import Row

ROOT = Path(__file__).resolve().parent.parent
RACES = ROOT / "results/races"
BLOCK = re.compile(r"(<!-- (race|means|untuned) (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)
TITLES = {
    "cudnn": "cuDNN",
    "fa3": "FA3",
    "flashinfer": "FlashInfer",
    "cudnn_paged": "cuDNN",
    "cudnn_frontend": "cuDNN frontend",
    "flashmla": "FlashMLA",
}
# Operations a byte, under which a rate is given in GB/s.
BOUND_BY_MEMORY = 20


def describe(row: Row) -> str:
    def pair(first: str, second: str) -> str:
        return str(row[first]) if row[first] == row[second] else f"{row[first]}/{row[second]}"

    if not row["op"].startswith("attention"):
        return f"`{row['op']}` {row['rows']} × {row['features']}"
    sizes = pair("heads", "kv_heads"), pair("seqlen_q", "seqlen_k"), pair("head_dim", "head_dim_v")
    words = [" × ".join((str(row["batch"]), *sizes))]
    if row["layout"] != "thd":
        words += [row[key] for key in ("dtype", "mask") if row[key] not in ("fp16", "none")]
        words += [f"window {row['window']}"] * bool(row["window"]) + ["sinks"] * row["sinks"]
    return (f"{row['label']}: " if row["label"] else "") + ", ".join(words)


def add(name: str, rows: list[Row]) -> None:
    """Keeps each family's best on each shape, from the JSON of fmha-tune or fmha-bench."""
    compilers = {row["kernel"]: row["compiler"] for row in rows if row["compiler"]}
    lines = [
        {"shape": describe(row), "kernel": one["kernel"].removeprefix("user/")}
        | {"baseline": int(one["baseline"]), "status": one["status"]}
        | {"median_us": f"{one['median_us']:.5g}" if one["median_us"] else ""}
        | {"config": " ".join(f"{key}={value}" for key, value in one["config"].items())}
        | {key: row[key] for key in ("flops", "bytes", "device", "measured_at")}
        | {"compiler": compilers.get(one["kernel"], row["compiler"])}
        for row in rows
        if not row["baseline"]
        for one in row.get("race", [row])
    ]
    with (RACES / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(lines[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(lines)


@dataclass
class Shape:
    ours: Row
    peers: dict[str, Row]

    @property
    def ratio(self) -> float:
        return min(map(time_of, self.peers.values())) / time_of(self.ours)


def time_of(row: Row) -> float:
    return float(row["median_us"])


def read(race: str) -> list[Shape]:
    name, _, kernels = race.partition(":")
    by_shape: dict[str, list[Row]] = {}
    with (RACES / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            if row["median_us"] and (not kernels or row["kernel"] in kernels.split(",")):
                by_shape.setdefault(row["shape"], []).append(row)
    return [
        Shape(
            min((row for row in rows if row["baseline"] == "0"), key=time_of),
            {row["kernel"]: row for row in rows if row["baseline"] == "1"},
        )
        for rows in by_shape.values()
    ]


def figure(value: float) -> str:
    return f"{value:.{0 if value >= 99.95 else 1 if value >= 9.995 else 2}f}"


def table(head: list[str], rows: list[list[str]]) -> str:
    lines = ["| " + " | ".join(row) + " |\n" for row in (head, *rows)]
    return "".join([lines[0], "|---|" + "---:|" * (len(head) - 1) + "\n", *lines[1:]])


def race_table(race: str) -> str:
    shapes = read(race)
    peers = list(dict.fromkeys(peer for shape in shapes for peer in shape.peers))
    reads = all(int(s.ours["flops"]) < BOUND_BY_MEMORY * int(s.ours["bytes"]) for s in shapes)

    def cell(row: Row | None) -> str:
        return "-" if row is None else figure(time_of(row)) + "†" * (row["status"] != "ok")

    def line(shape: Shape) -> list[str]:
        work = int(shape.ours["bytes"]) / 1e3 if reads else int(shape.ours["flops"]) / 1e6
        times = map(cell, (shape.ours, *map(shape.peers.get, peers)))
        card = shape.ours["device"]
        return [
            shape.ours["shape"] + f" ({card.split()[1]})" * (card != shapes[0].ours["device"]),
            *times,
            f"{shape.ratio:.2f}",
            figure(work / time_of(shape.ours)),
        ]

    head = ["Shape", "Ours", *(TITLES.get(peer, f"`{peer}`") for peer in peers), "Ratio"]
    return table([*head, "GB/s" if reads else "TFLOPS"], list(map(line, shapes)))


def means_table(races: str) -> str:
    def line(race: str) -> list[str]:
        ratios = [shape.ratio for shape in read(race)]
        name, _, kernels = race.partition(":")
        ours, *peers = (f"`{kernel}`" for kernel in kernels.split(","))
        title = f"`{name}`" + (f": {ours} against {' and '.join(peers)}" if kernels else "")
        figures = (statistics.geometric_mean(ratios), min(ratios), max(ratios))
        return [title, str(len(ratios)), *(f"{one:.2f}" for one in figures)]

    return table(
        ["Race", "Shapes", "Geometric mean", "Lowest", "Highest"], list(map(line, races.split()))
    )


def untuned_table(race: str) -> str:
    def line(label: str, shapes: list[Shape]) -> list[str]:
        over_tuned, leads = [], []
        for shape in shapes:
            times = {name: time_of(row) for name, row in shape.peers.items()}
            tuned = min(times.pop(name) for name in list(times) if name.startswith("cuda/"))
            over_tuned.append(time_of(shape.ours) / tuned)
            leads.append(min(times.values()) / time_of(shape.ours))
        mean = statistics.geometric_mean
        figures = mean(over_tuned), max(over_tuned), mean(leads), min(leads)
        return [label, str(len(shapes)), *(f"{one:.2f}" for one in figures)]

    shapes = read(race)
    by_label: dict[str, list[Shape]] = {}
    for shape in shapes:
        by_label.setdefault(shape.ours["shape"].partition(":")[0], []).append(shape)
    head = ["Kind", "Shapes", "Untuned over tuned", "Highest", "Peer over untuned", "Lowest"]
    return table(head, [line(*group) for group in (by_label | {"all": shapes}).items()])


def filled(block: re.Match[str]) -> str:
    make = {"race": race_table, "means": means_table, "untuned": untuned_table}[block[2]]
    return f"{block[1]}{make(block[3])}{block[4]}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--add", nargs=2, metavar=("NAME", "JSON"), help="first store this race")
    parser.add_argument(
        "--check", action="store_true", help="write nothing; fail if a table is stale"
    )
    options = parser.parse_args()
    if options.add:
        add(options.add[0], json.loads(Path(options.add[1]).read_bytes()))
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))):
        old = page.read_text(encoding="utf-8")
        if (new := BLOCK.sub(filled, old)) == old:
            continue
        if options.check:
            sys.exit(f"{page.name} does not show results/races; run scripts/write_tables.py")
        page.write_text(new, encoding="utf-8")
    return 0


if __name__ == "__main__":
    sys.exit(main())
