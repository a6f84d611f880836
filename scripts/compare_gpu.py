#!/usr/bin/env python3
"""Races the tuned GPU kernels against PyTorch's attention back ends and FlashAttention-3.

Prints a Markdown table for each shape table. The ratio is the fastest peer's time over ours.
Exits with status 1 if our output is wrong or a shape has no ratio.
"""

import argparse
import json
import math
import statistics
import subprocess
import sys
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import torch

# So that the package need not be installed.
sys.path.append(str(Path(__file__).resolve().parent.parent / "python"))

import fmha
from compare_cpu import describe, print_row
from gpu_answer import Answer, Shape, random_inputs, sinks_of
from gpu_peers import PEERS, Variant, is_installed, variants_of
from gpu_timing import Replay, Rotation, copy_gbps, race_us

Row = dict[str, Any]
OURS = "ours"


def list_shapes(program: Path, table: str) -> list[Shape]:
    command = [str(program), "--shapes", table, "--list-shapes", "--format", "json"]
    listed = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if listed.returncode != 0:
        sys.exit(2)
    shapes: list[Shape] = json.loads(listed.stdout)
    lacking = ("seqlens_q", "seqlens_k", "page_size", "lse")
    if any(one["op"] != "attention" or any(map(one.get, lacking)) for one in shapes):
        sys.exit(f"{table}: give attention shapes only, without {', '.join(lacking)}")
    return shapes


def measure(options: argparse.Namespace, shape: Shape, cold: bool) -> Row:
    """For each contender, its time and setting or why it has none; and the ratio."""
    inputs = random_inputs(shape, "cuda", options.score_std)
    answer = Answer(shape, inputs)
    rotation = Rotation(inputs, shape["bytes"], cold)
    results: Row = {name: {"status": "unsupported"} for name in (OURS, *options.peers)}
    variants = [one for peer in options.peers for one in variants_of(peer, shape, "cuda")]
    sinks = sinks_of(shape, "cuda")
    try:
        plan = fmha.Plan(
            *rotation.sets(shape["layout"])[0],
            mask=shape["mask"],
            scale=shape.get("scale"),
            window=shape.get("window"),
            softcap=shape.get("softcap"),
            sinks=sinks,
            db=options.db,
            kernel=options.kernel,
            flush_cache=cold,
            sustained=options.sustained,
        )
        variants.insert(0, Variant(OURS, str(plan), shape["layout"], partial(plan, sinks=sinks)))
    except fmha.UnsupportedError as error:
        results[OURS]["reason"] = str(error)

    pilots, inexact = [], set()
    for variant in variants:
        try:
            variant.attend(*rotation.sets(variant.layout)[0])
            pilot = Replay(variant, rotation, calls=1)
        except RuntimeError as error:
            results[variant.name]["reason"] = str(error)
            continue
        pilot.run_us()
        if not all(map(answer.accepts, pilot.outputs.values())):
            inexact.add(variant)
        # A peer's time counts even so: leaving it out could only flatter us.
        if variant.name == OURS and variant in inexact:
            results[OURS] = {"status": "wrong_result"}
        else:
            pilots.append(pilot)

    times = race_us(pilots, rotation, options.rounds, options.sustained) if pilots else {}
    for variant, time_us in times.items():
        status = "wrong_result" if variant in inexact else "ok"
        results[variant.name] = {"status": status, "median_us": time_us, "setting": variant.setting}
    peer_times = [time_us for variant, time_us in times.items() if variant.name != OURS]
    ours_us = results[OURS].get("median_us")
    ratio = min(peer_times) / ours_us if peer_times and ours_us else None
    return {"shape": shape, "results": results, "ratio": ratio}


def cell_of(result: Row) -> str:
    is_wrong = result["status"] == "wrong_result"
    if "median_us" not in result:
        return "wrong" if is_wrong else "-"
    return f"{result['median_us']:.2f}" + ("†" if is_wrong else "")


def print_result(row: Row) -> None:
    shape, results = row["shape"], row["results"]
    times = map(cell_of, results.values())
    ours = results[OURS]
    rates = ["-", "-"]
    if ours["status"] == "ok":
        tflops, gbps = shape["flops"] / 1e6, shape["bytes"] / 1e3
        rates = [f"{amount / ours['median_us']:.0f}" for amount in (tflops, gbps)]
    ratio = f"{row['ratio']:.3f}" if row["ratio"] else "-"
    name = f"{shape['label']}: {describe(shape)}" if shape.get("label") else describe(shape)
    print_row(name, *times, ratio, *rates, ours.get("setting", ours.get("reason", "")))


def compare(options: argparse.Namespace, table: str, shapes: list[Shape]) -> Row:
    cold = options.flush_cache == [] or table in (options.flush_cache or [])
    conditions = {"cache": "cold" if cold else "warm"}
    conditions["load"] = "sustained" if options.sustained else "burst"
    scores = f", scores of standard deviation {options.score_std:g}" if options.score_std else ""
    print(f"\n### {table}: {conditions['cache']} cache, {conditions['load']} load{scores}\n")
    first = "batch x heads x length x head_dim"
    print_row(first, OURS, *options.peers, "ratio", "TFLOPS", "GB/s", "our kernel")
    print_row("---", *["---:"] * (len(options.peers) + 4), "---")
    rows = []
    for shape in shapes:
        rows.append(measure(options, shape, cold))
        print_result(rows[-1])
        torch.cuda.empty_cache()
    ratios = [row["ratio"] for row in rows if row["ratio"]]
    mean = statistics.geometric_mean(ratios) if ratios else None
    if mean:
        print(f"\nGeometric mean **{mean:.3f}** over {len(ratios)} of {len(rows)} shapes;", end=" ")
        print(f"lowest {min(ratios):.3f}.", flush=True)
    return {"table": table, **conditions, "geometric_mean": mean, "rows": rows}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    built = Path(__file__).resolve().parent.parent / "build/bin/fmha-tune"
    add = parser.add_argument
    add("--shapes", nargs="+", action="extend", required=True, metavar="TABLE")
    add("--db", help="the tuned configs; default: $FMHA_DB, else fmha.db, else the shipped ones")
    add("--kernel", help="limit ours to one family")
    add("--peers", nargs="+", choices=PEERS, help="default: all that are installed")
    add("--flush-cache", nargs="*", metavar="TABLE", help="cold cache, for these tables or for all")
    add("--sustained", action="store_true", help="measure under steady load")
    add("--score-std", type=float, metavar="X", help="stretch Q to this spread of scaled scores")
    add("--rounds", type=int, help="samples of each contender; default: 15, or 5 if sustained")
    add("--json", type=Path, metavar="FILE", help="also write the results here")
    add("--tune", type=Path, default=built, help="the fmha-tune program")
    options = parser.parse_args()
    options.peers = list(dict.fromkeys(options.peers or filter(is_installed, PEERS)))
    if options.rounds is None:
        options.rounds = 5 if options.sustained else 15
    has_spread = options.score_std is None or 0 < options.score_std < math.inf
    for is_bad, message in (
        (not has_spread, "--score-std must be positive and finite"),
        (options.rounds < 1, "--rounds must be 1 or more"),
        (set(options.flush_cache or []) - set(options.shapes), "--flush-cache: not in --shapes"),
        (not all(map(is_installed, options.peers)), "fa3: flash_attn_interface is not installed"),
        (not options.tune.is_file(), f"{options.tune} does not exist; build it or give --tune"),
        (options.json and not options.json.parent.is_dir(), "--json: the folder does not exist"),
        (not torch.cuda.is_available(), "PyTorch finds no CUDA device"),
    ):
        if is_bad:
            parser.error(message)
    return options


def main() -> int:
    options = parse_options()
    tables = {table: list_shapes(options.tune, table) for table in options.shapes}
    warnings.simplefilter("ignore", UserWarning)  # PyTorch's reasons for refusing a back end.
    torch.manual_seed(0)
    gpu, cudnn = torch.cuda.get_device_name(), torch.backends.cudnn.version()
    report: Row = {"gpu": gpu, "pytorch": torch.__version__, "cudnn": cudnn}
    report |= {"score_std": options.score_std, "tables": []}
    print(f"{gpu}, PyTorch {torch.__version__}, cuDNN {cudnn}. Median times in microseconds;")
    print("the ratio is the fastest peer's time over ours; - marks a shape that one cannot run,")
    print("and † a peer whose output is outside the tolerance.")
    with torch.no_grad(), torch.cuda.stream(torch.cuda.Stream()):
        report["copy_gbps"] = copy_gbps(options.rounds, options.sustained)
        print(f"A large copy reads and writes {report['copy_gbps']:.0f} GB/s.")
        torch.cuda.empty_cache()
        for table, shapes in tables.items():
            report["tables"].append(compare(options, table, shapes))
            if options.json:
                options.json.write_text(json.dumps(report, indent=1) + "\n")
    rows = [row for table in report["tables"] for row in table["rows"]]
    return int(not all(row["ratio"] for row in rows))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (fmha.Error, ValueError) as error:
        sys.exit(str(error))
