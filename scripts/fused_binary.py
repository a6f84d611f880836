"""Launches a kernel of cuda/fused or cuda/separate that fmha-bench --dump has kept."""

import ctypes
import math
from typing import Any

import torch

NORM_SHARED_BYTES = 128


class Operands(ctypes.Structure):
    """As in kernels/fused/operands.hpp."""

    _fields_ = (
        *((name, ctypes.c_void_p) for name in ("a", "b", "gamma", "o", "sum")),
        ("elements", ctypes.c_longlong),
        ("eps", ctypes.c_float),
    )


def launches_of(row: dict[str, Any]) -> list[tuple[bytes, int, int]]:
    """Each kernel's name, blocks and threads, as in kernels/fused/gpu/blocks.cpp."""
    config = row["config"]
    vectors = row["rows"] * row["features"] / config["vector"]
    rows = row["rows"] if row["op"] == "rmsnorm_residual" else vectors / config["threads"]
    last = (math.ceil(rows / config["rows_per_block"]), config["threads"])
    if "first_threads" not in config:
        return [(b"whole", *last)]
    blocks = math.ceil(vectors / config["first_threads"] / config["first_rows"])
    return [(b"first", blocks, config["first_threads"]), (b"second", *last)]


class Binary:
    """`row` is a result of fmha-bench, with the `folder` of its dump. The GPU must be open."""

    def __init__(self, row: dict[str, Any]) -> None:
        self._driver = ctypes.CDLL("libcuda.so.1")
        self._eps = row.get("eps") or 0.0
        self._shared_bytes = NORM_SHARED_BYTES if row["op"] == "rmsnorm_residual" else 0
        module = ctypes.c_void_p()
        image = (row["folder"] / "kernel.cubin").read_bytes()
        self._call("cuModuleLoadData", ctypes.byref(module), image)
        self._launches = []
        for name, blocks, threads in launches_of(row):
            function = ctypes.c_void_p()
            self._call("cuModuleGetFunction", ctypes.byref(function), module, name)
            self._launches.append((function, blocks, 1, 1, threads, 1, 1))

    def _call(self, name: str, *arguments: Any) -> None:
        if error := self._driver[name](*arguments):
            raise RuntimeError(f"{name} failed with CUDA error {error}")

    def __call__(self, a: torch.Tensor, b: torch.Tensor, gamma: torch.Tensor) -> torch.Tensor:
        o = torch.empty_like(a)
        pointers = (tensor.data_ptr() for tensor in (a, b, gamma, o))
        operands = Operands(*pointers, None, a.numel(), self._eps)
        parameters = (ctypes.c_void_p * 1)(ctypes.addressof(operands))
        stream = ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)
        for launch in self._launches:
            self._call("cuLaunchKernel", *launch, self._shared_bytes, stream, parameters, None)
        return o
