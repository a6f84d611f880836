"""One config of a Python kernel, loaded for one shape."""

import ctypes
import itertools
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace
from typing import Any

import torch

from .definition import Definition
from .failures import KernelError
from .tensors import DTYPES, Spec, Tensors, borrowed

# Pairs of an output of the harness's, and the tensor that run() returned for it.
Returned = list[tuple[torch.Tensor, torch.Tensor]]


@contextmanager
def relaxed_capture() -> Iterator[None]:
    """Lets a stream outside a CUDA graph allocate, so that the checks can refuse its work."""
    exchange = ctypes.CDLL("libcuda.so.1").cuThreadExchangeStreamCaptureMode
    mode = ctypes.c_int(2)
    exchange(ctypes.byref(mode))
    try:
        yield
    finally:
        exchange(ctypes.byref(mode))


class Kernel:
    def __init__(self, definition: Definition, request: dict[str, Any], pool: Any) -> None:
        """`pool` holds what is allocated while a graph is captured; it is None on a CPU."""
        self._module = definition.module
        self._shape = SimpleNamespace(**request["shape"])
        self._config = definition.config_of(request["config"])
        if reason := definition.refusal(self._shape, self._config):
            raise KernelError(reason, "infeasible")
        self._pool = pool
        self._device = torch.device("cpu" if pool is None else f"cuda:{request['index']}")
        self._specs = {
            one["name"]: Spec(
                tuple(one["sizes"]), tuple(one["strides"]), DTYPES[one["dtype"]], self._device
            )
            for one in request["tensors"]
        }
        self._absent = dict.fromkeys(request["tensor_names"])
        self._outputs = [one["name"] for one in request["tensors"] if one["is_output"]]
        self._state: Any = None
        self.is_capturing = False
        self._views: dict[int, Tensors] = {}
        # By the address of a call's first output.
        self._returned: dict[int, Returned] = {}
        self._returned_in_graphs: dict[int, Returned] = {}

    def launch(self, key: int, addresses: Sequence[int], stream: int | None) -> bool:
        """Returns whether there are outputs to deliver."""
        if self._pool is not None:
            torch.cuda.set_stream(torch.cuda.ExternalStream(stream or 0, self._device))
            self.is_capturing = torch.cuda.is_current_stream_capturing()
        t = self._views.get(key) or self._view(key, addresses)
        self._returned.pop(key, None)  # So that this call can have the same memory.
        if self.is_capturing:
            mode = relaxed_capture() if self._shape.device == "cuda" else nullcontext()
            with torch.cuda.use_mem_pool(self._pool), mode:
                returned = self._run(t)
        else:
            returned = self._run(t)
        if returned:
            self._returned[key] = returned
        return bool(returned)

    def deliver(self, graph: int) -> None:
        """Copies what run() returned to the harness's outputs, after direct calls or a replay."""
        returned = [pair for pairs in self._returned.values() for pair in pairs]
        self._returned.clear()
        if graph and self._shape.device == "cuda":
            # The pool keeps the memory, and nothing else runs between a replay and this.
            if returned:
                self._returned_in_graphs[graph] = [(to, borrowed(own)) for to, own in returned]
            else:
                returned = self._returned_in_graphs.get(graph, [])
        for to, own in returned:
            to.copy_(own)

    def compile(self) -> None:
        """Makes one call on zeros, which fills the compilers' caches on disk."""
        tensors = {name: spec.filled(0) for name, spec in self._specs.items()}
        shape = vars(self._shape)
        for name, tensor in tensors.items():
            if "seqlens_" in name:
                lengths = (
                    shape[f"seqlens_{name[-1]}"] or [shape[f"seqlen_{name[-1]}"]] * shape["batch"]
                )
                offsets = itertools.accumulate(lengths, initial=0)
                tensor.copy_(torch.tensor(list(offsets) if name.startswith("cu_") else lengths))
        self._prepare(tensors)
        self._run(Tensors(self._absent | tensors, self._state))

    def _view(self, key: int, addresses: Sequence[int]) -> Tensors:
        tensors = {
            name: spec.at(addresses[i]) for i, (name, spec) in enumerate(self._specs.items())
        }
        if not self._views:
            self._prepare(tensors)
        self._views[key] = Tensors(self._absent | tensors, self._state)
        return self._views[key]

    def _prepare(self, tensors: dict[str, torch.Tensor]) -> None:
        if not hasattr(self._module, "prepare"):
            return
        stand_ins = {
            name: spec.filled(math.nan) if spec.dtype.is_floating_point else tensors[name].clone()
            for name, spec in self._specs.items()
        }
        t = Tensors(self._absent | stand_ins, None)
        self._state = self._module.prepare(t, self._shape, self._config)
        if self._pool is not None:
            torch.cuda.synchronize()

    def _run(self, t: Tensors) -> Returned:
        result = self._module.run(t, self._shape, self._config)
        if result is None:
            return []
        results = result if type(result) in (tuple, list) else [result]
        returned = []
        for name, own in zip(self._outputs, results, strict=False):
            to = getattr(t, name)
            if own is None or own is to:
                continue
            self._check(name, own, to)
            if own.dtype != to.dtype or own.is_neg():
                to.copy_(own)  # That is work, so it is timed.
            elif own.data_ptr() != to.data_ptr() or own.stride() != to.stride():
                returned.append((to, own))
        return returned

    @staticmethod
    def _check(name: str, own: Any, to: torch.Tensor) -> None:
        if type(own) is not torch.Tensor or own.layout != torch.strided:
            raise KernelError(
                f"run() returned a {type(own).__name__} for {name}, which could be lazy and leave "
                "its work out of the time; return a plain torch.Tensor, or None",
                "wrong_result",
            )
        if own.shape != to.shape or own.device != to.device:
            raise KernelError(
                f"run() returned {name} as {tuple(own.shape)} on {own.device}, "
                f"not {tuple(to.shape)} on {to.device}",
                "wrong_result",
            )
