#!/usr/bin/env python3
"""Sets fmha-bench's kernel times beside those that CUPTI, through PyTorch's profiler, reports.

Both run the tuned config with a warm cache, in bursts of the same length. Prints a Markdown table.
"""

import argparse
import json
import math
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import torch
from torch.profiler import ProfilerActivity, profile

# So that the package need not be installed.
sys.path.append(str(Path(__file__).resolve().parent.parent / "python"))

import fmha
from races import describe, print_row

DTYPES = {"fp16": torch.float16, "bf16": torch.bfloat16}
BURSTS = 10
# As in a sample of fmha-bench.
BURST_US = 500
MOST_CALLS = 128


def profiled_us(row: dict[str, Any], db: str) -> float:
    def random(heads: str, length: str) -> torch.Tensor:
        sizes = (row["batch"], row[heads], row[length], row["head_dim"])
        return torch.randn(sizes, device="cuda", dtype=DTYPES[row["dtype"]])

    q, k, v = (random("heads", "seqlen_q"), *(random("kv_heads", "seqlen_k") for _ in "kv"))
    plan = fmha.Plan(q, k, v, mask=row["mask"], db=db)
    out = plan(q, k, v)
    calls = 1 + min(math.ceil(BURST_US / row["median_us"]), MOST_CALLS)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(calls):
            plan(q, k, v, out=out)
    with profile(activities=[ProfilerActivity.CUDA]) as profiler:
        for _ in range(BURSTS):
            graph.replay()
            torch.cuda.synchronize()
            time.sleep(2e-6 * calls * row["median_us"])  # Keeps the power cap out.
    kernels = [event for event in profiler.events() or [] if event.name == "attention"]
    return float(statistics.median(event.device_time for event in kernels))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    built = Path(__file__).resolve().parent.parent / "build/bin/fmha-bench"
    parser.add_argument("--shapes", nargs="+", required=True, help="tables of plain attention")
    parser.add_argument("--db", required=True, help="the database that holds the tuned configs")
    parser.add_argument("--bench", type=Path, default=built, help="the fmha-bench program")
    options = parser.parse_args()
    command = [str(options.bench), "--db", options.db, "--format", "json", "--shapes"]
    done = subprocess.run([*command, *options.shapes], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(done.stderr)

    print_row("shape", "fmha-bench, us", "CUPTI, us", "difference, us", "%")
    print_row("---", *["---:"] * 4)
    for row in json.loads(done.stdout):
        ours, theirs = row["median_us"], profiled_us(row, options.db)
        figures = (ours, theirs, ours - theirs, 100 * (ours / theirs - 1))
        print_row(describe(row), *(f"{figure:.2f}" for figure in figures))


if __name__ == "__main__":
    main()
