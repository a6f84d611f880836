#!/usr/bin/env python3
"""Races the fused CUDA kernels against their separate form, torch.compile and a plain copy.

fmha-bench verifies our kernels and names their configs. This script then loads the same binaries
and times all contenders interleaved, in one process. It prints a Markdown table, and exits with
status 1 if an output is wrong.
"""

import argparse
import json
import multiprocessing
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch.nn import functional

from compare_cpu import print_row
from fused_binary import Binary
from gpu_answer import DTYPES, Inputs, Shape
from gpu_peers import Variant
from gpu_timing import Replay, Rotation, copies, race_us

Row = dict[str, Any]
PEER = "torch.compile"


def in_pytorch(shape: Shape, a: torch.Tensor, b: torch.Tensor, gamma: torch.Tensor) -> torch.Tensor:
    if shape["op"] == "swiglu":
        return functional.silu(a) * b
    if shape["op"] == "geglu":
        return functional.gelu(a, approximate="tanh" if shape["gelu"] == "tanh" else "none") * b
    return functional.rms_norm(a + b, gamma.shape, gamma, shape["eps"])


def random_inputs(shape: Shape) -> Inputs:
    normal = partial(torch.randn, dtype=DTYPES[shape["dtype"]], device="cuda")
    size = (shape["rows"], shape["features"])
    return normal(size), normal(size), normal(shape["features"])


def compiled(shape: Shape, mode: str) -> Callable[..., torch.Tensor]:
    """Specialised for the shape alone."""
    torch.compiler.reset()
    return torch.compile(partial(in_pytorch, shape), mode=mode, dynamic=False, fullgraph=True)


def fill_compile_cache(mode: str, shape: Shape) -> None:
    with torch.no_grad():
        compiled(shape, mode)(*random_inputs(shape))


def bench(options: argparse.Namespace, *arguments: str) -> list[Row]:
    command = [str(options.bench), "--device", "cuda", "--format", "json", *arguments]
    command += ["--db", options.db] if options.db else []
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(done.stderr)
    rows: list[Row] = json.loads(done.stdout)
    # Each row gets the folder that --dump announced for it, in the same order.
    for row, folder in zip(
        rows, re.findall(r"^Kept \S+ in (.*)$", done.stderr, re.M), strict=False
    ):
        row["folder"] = Path(folder)
    return rows


def measure(options: argparse.Namespace, fused: Row, separate: Row) -> dict[str, float]:
    inputs = random_inputs(fused)
    rotation = Rotation(inputs, fused["bytes"], cold=False)
    contenders = [
        Variant("fused", "", "bhsd", Binary(fused)),
        Variant("separate", "", "bhsd", Binary(separate)),
        Variant(PEER, options.mode, "bhsd", compiled(fused, options.mode)),
    ]
    expected = in_pytorch(fused, *(one.float() for one in inputs))
    # fmha-bench has applied the strict rule. This guards against launching the wrong thing.
    allowed = 3 * torch.finfo(inputs[0].dtype).eps * expected.abs().amax(-1, keepdim=True)
    for one in contenders:
        if not ((one.attend(*inputs) - expected).abs() <= allowed).all():
            sys.exit(f"{fused['op']}, {fused['rows']} rows: the output of {one.name} is wrong")
    pilots = [Replay(one, rotation, calls=1) for one in contenders + copies(fused["bytes"])]
    times = race_us(pilots, rotation, options.rounds, sustained=False)
    return {variant.name: time_us for variant, time_us in times.items()}


def compare(options: argparse.Namespace, rows: list[Row]) -> None:
    print(
        f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}. Medians in microseconds.\n"
    )
    ratios: dict[str, list[float]] = {"separate": [], PEER: []}
    over = [f"over {name}" for name in ratios]
    print_row("op", "rows x features", "fused", *ratios, *over, "GB/s", "copy GB/s", "% of copy")
    print_row("---", *["---:"] * 9)
    for fused, separate in zip(rows[::2], rows[1::2], strict=True):
        times = measure(options, fused, separate)
        for name, values in ratios.items():
            values.append(times[name] / times["fused"])
        print_row(
            fused["op"],
            f"{fused['rows']} x {fused['features']}",
            *(f"{times[name]:.2f}" for name in ("fused", *ratios)),
            *(f"{values[-1]:.2f}x" for values in ratios.values()),
            *(f"{fused['bytes'] / 1e3 / times[name]:.0f}" for name in ("fused", "copy")),
            f"{100 * times['copy'] / times['fused']:.1f}",
        )
    for name, values in ratios.items():
        mean = statistics.geometric_mean(values)
        print(f"\nOver {name}: geometric mean **{mean:.3f}x**, lowest {min(values):.3f}x.")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    built = Path(__file__).resolve().parent.parent / "build/bin/fmha-bench"
    add = parser.add_argument
    add("--shapes", default="fused", metavar="TABLE")
    add("--db", help="the tuned configs; default: as for fmha-bench")
    add("--mode", default="default", choices=("default", "max-autotune-no-cudagraphs"))
    add("--rounds", type=int, default=15, help="samples of each contender")
    add("--bench", type=Path, default=built, help="the fmha-bench program")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be 1 or more")
    if not options.bench.is_file():
        parser.error(f"{options.bench} does not exist; build it or give --bench")
    return options


def main() -> None:
    options = parse_options()
    shapes = bench(options, "--shapes", options.shapes, "--list-shapes")
    if any(one["op"] == "attention" or one.get("write_residual") for one in shapes):
        sys.exit(f"{options.shapes}: give fused ops only, without write_residual")
    # A shape takes seconds to compile, so each gets a process. They start up while fmha-bench runs.
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    processes = min(len(shapes), os.cpu_count() or 1)
    with tempfile.TemporaryDirectory() as folder:
        with multiprocessing.get_context("spawn").Pool(processes) as pool:
            rows = bench(options, "--shapes", options.shapes, "--dump", folder)
            if failed := [row["reason"] for row in rows if row["status"] != "ok"]:
                sys.exit(failed[0])
            pool.map(partial(fill_compile_cache, options.mode), shapes, chunksize=1)
        with torch.no_grad(), torch.cuda.stream(torch.cuda.Stream()):
            compare(options, rows)


if __name__ == "__main__":
    main()
