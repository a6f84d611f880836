#!/usr/bin/env python3
"""Times cpu/flash beside PyTorch's CPU attention, on the same threads, and prints a table.

Run fmha-tune on the same shapes, database and threads first, or the default config is timed.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch.nn.functional import scaled_dot_product_attention

Row = dict[str, Any]

SIZE_KEYS = ("batch", "heads", "kv_heads", "seqlen_q", "seqlen_k", "head_dim", "head_dim_v")
OTHER_KEYS = ("dtype", "mask", "window", "scale", "layout")
KEYS_PYTORCH_LACKS = ("softcap", "sinks", "seqlens_q", "seqlens_k", "page_size", "lse")
DTYPES = {"fp16": torch.float16, "bf16": torch.bfloat16}

# Small shapes are repeated until a round holds about this much work.
FLOPS_PER_ROUND = 20e9
MOST_REPEATS = 20


def fmha_bench(options: argparse.Namespace, *arguments: str) -> list[Row]:
    command = [str(options.bench), *arguments, "--format", "json"]
    environment = os.environ | {"OMP_NUM_THREADS": str(options.threads)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(command)} failed:\n{done.stderr}{done.stdout}")
    rows: list[Row] = json.loads(done.stdout)
    return rows


def shape_argument(shape: Row) -> str:
    keys = (key for key in SIZE_KEYS + OTHER_KEYS if shape.get(key) is not None)
    return ",".join(f"{key}={shape[key]}" for key in keys)


def time_ours_us(options: argparse.Namespace, shape: Row, repeats: int) -> float:
    where = ("--device", "cpu", "--shape", shape_argument(shape), "--db", options.db)
    (result,) = fmha_bench(options, *where, "--warmup", "1", "--repeat", str(repeats))
    return float(result["median_us"])


def pytorch_mask(shape: Row, dtype: torch.dtype) -> dict[str, Any]:
    """`is_causal` wherever it means the same, because with it PyTorch skips the masked tiles."""
    if shape["mask"] == "none":
        return {}
    diagonal = shape["seqlen_k"] - shape["seqlen_q"] if shape["mask"] == "causal" else 0
    if diagonal == 0 and not shape.get("window"):
        return {"is_causal": True}
    visible = torch.ones(shape["seqlen_q"], shape["seqlen_k"], dtype=torch.bool).tril(diagonal)
    if shape.get("window"):
        visible = visible.triu(diagonal - shape["window"] + 1)
    return {} if visible.all() else {"attn_mask": visible.to(dtype).log()}


def pytorch_call(shape: Row, dtype: torch.dtype) -> Callable[[], object]:
    """A warm call with everything made beforehand, in PyTorch's own layout."""
    batch, heads, kv_heads, seqlen_q, seqlen_k, head_dim, head_dim_v = (shape[k] for k in SIZE_KEYS)
    q = torch.randn(batch, heads, seqlen_q, head_dim).to(dtype)
    k = torch.randn(batch, kv_heads, seqlen_k, head_dim).to(dtype)
    v = torch.randn(batch, kv_heads, seqlen_k, head_dim_v).to(dtype)
    settings = pytorch_mask(shape, dtype)
    settings |= {"scale": shape.get("scale"), "enable_gqa": heads != kv_heads}

    def call() -> object:
        return scaled_dot_product_attention(q, k, v, **settings)

    call()
    return call


def time_call_us(call: Callable[[], object], repeats: int) -> float:
    samples = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        samples.append((time.perf_counter() - start) * 1e6)
    return statistics.median(samples)


def race(options: argparse.Namespace, shape: Row) -> list[float]:
    """Median times of ours, PyTorch on the shape's dtype, and PyTorch on fp32, taken in turns."""
    repeats = max(1, min(round(FLOPS_PER_ROUND / max(shape["flops"], 1)), MOST_REPEATS))
    calls = [pytorch_call(shape, dtype) for dtype in (DTYPES[shape["dtype"]], torch.float32)]
    rounds = [
        [time_ours_us(options, shape, repeats), *(time_call_us(call, repeats) for call in calls)]
        for _ in range(options.rounds)
    ]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def describe(shape: Row) -> str:
    sizes = "{batch} x {heads}/{kv_heads} x {seqlen_q}/{seqlen_k} x {head_dim}".format_map(shape)
    mask = "" if shape["mask"] == "none" else f" {shape['mask']}"
    window = f" window {shape['window']}" if shape.get("window") else ""
    return f"{sizes} {shape['dtype']}{mask}{window}"


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def parse_options() -> argparse.Namespace:
    built = Path(__file__).resolve().parent.parent / "build/bin/fmha-bench"
    threads = os.environ.get("OMP_NUM_THREADS", len(os.sched_getaffinity(0)))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", required=True, help="a shape table")
    parser.add_argument("--db", required=True, help="the database that holds the tuned configs")
    parser.add_argument("--bench", type=Path, default=built, help="the fmha-bench program")
    parser.add_argument("--threads", type=int, default=threads, help="default: %(default)s")
    parser.add_argument("--rounds", type=int, default=3, help="default: %(default)s")
    options = parser.parse_args()
    if not options.bench.is_file():
        parser.error(f"{options.bench} does not exist; build the project or give --bench")
    if min(options.threads, options.rounds) < 1:
        parser.error("--threads and --rounds must be 1 or more")
    return options


def main() -> None:
    options = parse_options()
    torch.set_num_threads(options.threads)
    shapes = fmha_bench(options, "--shapes", options.shapes, "--list-shapes")
    for shape in shapes:
        if shape["op"] != "attention" or any(shape.get(key) for key in KEYS_PYTORCH_LACKS):
            lacking = ", ".join(KEYS_PYTORCH_LACKS)
            sys.exit(f"{options.shapes}: give attention shapes only, without {lacking}")

    print(f"PyTorch {torch.__version__}, {options.threads} threads; times in ms.\n")
    ours_columns = ("batch x heads x length x head_dim", "cpu/flash", "GFLOPS")
    print_row(*ours_columns, "PyTorch", "speed-up", "PyTorch fp32", "speed-up")
    print_row("---", *["---:"] * 6)
    speedups = []
    for shape in shapes:
        with torch.inference_mode():
            ours, *peers = race(options, shape)
        speedups.append([peer / ours for peer in peers])
        cells = [cell for peer in peers for cell in (f"{peer / 1e3:.2f}", f"{peer / ours:.2f}")]
        print_row(
            describe(shape), f"{ours / 1e3:.2f}", f"{shape['flops'] / ours / 1e3:.0f}", *cells
        )
    same, fp32 = (statistics.geometric_mean(column) for column in zip(*speedups, strict=True))
    print_row("geometric mean", "", "", "", f"**{same:.2f}**", "", f"**{fp32:.2f}**")


if __name__ == "__main__":
    main()
