"""A plan: the tuned kernel for one kind of call."""

import ctypes
import os
import weakref
from typing import Literal, get_args

import torch

from fmha._library import LAYOUT_THD, RAGGED_K, RAGGED_Q, Options, Problem, Tensors, check, library
from fmha._tensors import (
    DEVICES,
    DTYPES,
    SideTensors,
    is_bshd,
    output_for,
    signature_of,
    strides_of,
)

Mask = Literal["none", "causal", "causal_top_left"]
MASKS = get_args(Mask)


def _given(name: str, value: float | None) -> float:
    """The library reads 0 as "not given", and ctypes wraps whole numbers that are too large."""
    if value is not None and not 0 < value < 2**63:
        raise ValueError(f"{name} ({value}) must be positive and finite, or None")
    return value or 0


def capacity_of(name: str, longest: int | None, tensor: torch.Tensor) -> int:
    """For a packed tensor, a power of two that no sequence is longer than; for another, 0."""
    if tensor.dim() == 4:
        return 0
    return 1 << (int(_given(name, longest) or len(tensor)) - 1).bit_length()


class Plan:
    """The tuned kernel for tensors of the shape, dtype and device of q, k and v.

    Tensors are (batch, heads, length, head_dim), with any strides. Keep the plan for as long as a
    CUDA graph that captured it is in use. `db` is None for $FMHA_DB or fmha.db, and "" for no
    database. `kernel` limits the choice to one family; `flush_cache` and `sustained` prefer the
    config tuned under those flags. A plan for packed tensors takes any number of tokens, in
    sequences of up to `max_seqlen_q` and `max_seqlen_k`. attention() has the other arguments.
    """

    def __init__(
        self,
        q: torch.Tensor,
        k: torch.Tensor,
        v: torch.Tensor,
        *,
        mask: Mask = "none",
        scale: float | None = None,
        window: int | None = None,
        softcap: float | None = None,
        window_right: int | None = None,
        deterministic: bool = False,
        max_seqlen_q: int | None = None,
        max_seqlen_k: int | None = None,
        sinks: torch.Tensor | None = None,
        lse: torch.Tensor | None = None,
        seqlens_q: torch.Tensor | None = None,
        seqlens_k: torch.Tensor | None = None,
        page_table: torch.Tensor | None = None,
        alibi: torch.Tensor | None = None,
        cu_seqlens_q: torch.Tensor | None = None,
        cu_seqlens_k: torch.Tensor | None = None,
        db: str | os.PathLike[str] | None = None,
        kernel: str | None = None,
        flush_cache: bool = False,
        sustained: bool = False,
    ) -> None:
        sides = SideTensors(
            sinks, lse, seqlens_q, seqlens_k, page_table, alibi, cu_seqlens_q, cu_seqlens_k
        )
        self._signature = signature_of(q, k, v, sides)
        if mask not in MASKS:
            raise ValueError(f"mask ({mask!r}) must be one of {', '.join(MASKS)}")
        if window_right == 0 and mask == "none":
            mask = "causal"
        batch, heads, queries, head_dim = self._signature.q
        _, kv_heads, keys, head_dim_v = self._signature.v
        capacity = (
            capacity_of("max_seqlen_q", max_seqlen_q, q),
            capacity_of("max_seqlen_k", max_seqlen_k, k),
        )
        problem = Problem(
            size=ctypes.sizeof(Problem),
            dtype=DTYPES.index(q.dtype),
            mask=MASKS.index(mask),
            layout=is_bshd(q) or is_bshd(k) if cu_seqlens_q is None else LAYOUT_THD,
            sinks=sinks is not None,
            batch=batch,
            heads=heads,
            kv_heads=kv_heads,
            seqlen_q=queries or capacity[0],
            seqlen_k=keys * (1 if page_table is None else page_table.shape[1]) or capacity[1],
            head_dim=head_dim,
            head_dim_v=head_dim_v,
            window=_given("window", window),
            scale=_given("scale", scale),
            softcap=_given("softcap", softcap),
            page_size=0 if page_table is None else k.shape[2],
            ragged=RAGGED_Q * (seqlens_q is not None) | RAGGED_K * (seqlens_k is not None),
            lse=lse is not None,
            window_right=_given("window_right", window_right or None),
            alibi=alibi is not None,
            deterministic=deterministic,
        )
        options = Options(
            size=ctypes.sizeof(Options),
            device=DEVICES.index(q.device.type),
            device_index=q.device.index or 0,
            database=None if db is None else os.fsencode(db),
            kernel=None if kernel is None else kernel.encode(),
            flush_cache=flush_cache,
            sustained=sustained,
        )
        self._handle = ctypes.c_void_p()
        check(library().fmha_plan_create(problem, options, ctypes.byref(self._handle)))
        # At exit another thread may still be inside the plan, and the system frees it anyway.
        weakref.finalize(self, library().fmha_plan_destroy, self._handle).atexit = False
        self._description: str = library().fmha_plan_describe(self._handle).decode()

    def __str__(self) -> str:
        """The family, its config, and where that came from."""
        return self._description

    def __reduce__(self) -> str:
        raise TypeError("a Plan cannot be copied or pickled; make another")

    def __call__(
        self,
        q: torch.Tensor,
        k: torch.Tensor,
        v: torch.Tensor,
        *,
        sinks: torch.Tensor | None = None,
        lse: torch.Tensor | None = None,
        seqlens_q: torch.Tensor | None = None,
        seqlens_k: torch.Tensor | None = None,
        page_table: torch.Tensor | None = None,
        alibi: torch.Tensor | None = None,
        cu_seqlens_q: torch.Tensor | None = None,
        cu_seqlens_k: torch.Tensor | None = None,
        out: torch.Tensor | None = None,
    ) -> torch.Tensor:
        """Runs on the current stream. `out` must not overlap an input."""
        sides = SideTensors(
            sinks, lse, seqlens_q, seqlens_k, page_table, alibi, cu_seqlens_q, cu_seqlens_k
        )
        signature = signature_of(q, k, v, sides)
        if signature != self._signature:
            raise ValueError(f"the plan is for {self._signature}, not for {signature}")
        if torch.is_grad_enabled() and any(
            x is not None and x.requires_grad for x in (q, k, v, *sides)
        ):
            raise ValueError("a tensor requires grad, but there is no backward pass; use no_grad()")
        return self._run(q, k, v, sides, out)

    def _run(
        self,
        q: torch.Tensor,
        k: torch.Tensor,
        v: torch.Tensor,
        sides: SideTensors,
        out: torch.Tensor | None,
    ) -> torch.Tensor:
        out = output_for(q, v, out)
        pointers = [None if tensor is None else tensor.data_ptr() for tensor in sides]
        tensors = Tensors(
            ctypes.sizeof(Tensors),
            *[tensor.data_ptr() for tensor in (q, k, v, out)],
            *[strides_of(tensor) for tensor in (q, k, v, out)],
            *pointers[:5],
            *((0, 0) if sides.page_table is None else (sides.page_table.stride(0), len(k))),
            *pointers[5:],
            0 if sides.cu_seqlens_q is None else len(q),
            0 if sides.cu_seqlens_k is None else len(k),
        )
        stream = torch.cuda.current_stream(q.device).cuda_stream if q.is_cuda else None
        check(library().fmha_plan_run(self._handle, tensors, stream))
        return out
