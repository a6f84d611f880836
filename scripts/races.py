"""What the compare scripts share: they run fmha-bench, which checks and times, and print tables."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

Row = dict[str, Any]

BUILT = Path(__file__).resolve().parent.parent / "build/bin"
# Baselines that only these scripts offer.
EXTRAS = Path(__file__).resolve().parent / "baselines"
# With one key, attention is a copy of V: here 256 MiB.
COPY_SHAPE = "batch=4096,heads=128,seqlen=1,head_dim=8,head_dim_v=256"


def environment() -> dict[str, str]:
    """Has the peers come from this Python, cuDNN included, unless the caller chose otherwise."""
    defaults = {"FMHA_PYTHON": sys.executable}
    nvidia = importlib.util.find_spec("nvidia")
    for folder in nvidia.submodule_search_locations or [] if nvidia else []:
        if (cudnn := Path(folder, "cudnn/lib/libcudnn.so.9")).is_file():
            defaults["FMHA_CUDNN"] = str(cudnn)
    return defaults | os.environ


def run(program: Path, *arguments: object, **variables: str) -> list[Row]:
    """The rows that a program prints. Exits as it does on bad input."""
    command = [str(program), *map(str, arguments), "--format", "json"]
    done = subprocess.run(
        command, env=environment() | variables, stdout=subprocess.PIPE, check=False
    )
    if done.returncode not in (0, 1):
        sys.exit(2)
    rows: list[Row] = json.loads(done.stdout)
    return rows


def bench(program: Path, db: str | None, *arguments: object, **variables: str) -> list[Row]:
    """Works on a copy of the database, and so leaves it as it is."""
    source = Path(db or os.environ.get("FMHA_DB") or "fmha.db")
    if db and not source.is_file():
        sys.exit(f"--db: there is no file {db}")
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "fmha.db")
        if source.is_file():
            shutil.copyfile(source, copy)
        return run(program, "--db", copy, *arguments, **variables)


def by_shape(rows: list[Row]) -> list[tuple[Row, dict[str, Row]]]:
    """Each shape's own row, with its baselines' by their names."""
    races: list[tuple[Row, dict[str, Row]]] = []
    for row in rows:
        if row["baseline"]:
            races[-1][1][row["kernel"].removeprefix("user/")] = row
        else:
            races.append((row, {}))
    return races


def copy_gbps(program: Path, *arguments: object) -> float:
    """The rate at which a large copy reads and writes."""
    kernel = ("--kernel", EXTRAS / "copy_values.py", "--shape", COPY_SHAPE)
    (row,) = bench(program, None, "--device", "cuda", *kernel, *arguments, FMHA_DB="")
    if row["status"] != "ok":
        sys.exit(row["reason"])
    return float(4e-3 * row["batch"] * row["heads"] * row["head_dim_v"] / row["median_us"])


def time_cell(row: Row | None, unit_us: float = 1) -> str:
    if row is None or row.get("median_us") is None:
        return "wrong" if row and row["status"] == "wrong_result" else "-"
    return f"{row['median_us'] / unit_us:.2f}" + ("" if row["status"] == "ok" else "†")


def describe(shape: Row) -> str:
    sizes = "{batch} x {heads}/{kv_heads} x {seqlen_q}/{seqlen_k} x {head_dim}".format_map(shape)
    mask = "" if shape["mask"] == "none" else f" {shape['mask']}"
    window = f" window {shape['window']}" if shape.get("window") else ""
    return f"{sizes} {shape['dtype']}{mask}{window}"


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)
