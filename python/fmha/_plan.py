"""Plans, and the function that keeps one for each kind of call."""

import ctypes
import os
import weakref
from typing import Literal, get_args

import torch

from fmha._library import RAGGED_K, RAGGED_Q, Options, Problem, Tensors, check, library
from fmha._tensors import DEVICES, DTYPES, SideTensors, is_bshd, output_for, signature_of

Mask = Literal["none", "causal", "causal_top_left"]
MASKS = get_args(Mask)


def _given(name: str, value: float | None) -> float:
    """The library reads 0 as "not given", and ctypes wraps whole numbers that are too large."""
    if value is not None and not 0 < value < 2**63:
        raise ValueError(f"{name} ({value}) must be positive and finite, or None")
    return value or 0


class Plan:
    """The tuned kernel for tensors of the shape, dtype and device of q, k and v.

    Tensors are (batch, heads, length, head_dim), with any strides. Keep the plan for as long as a
    CUDA graph that captured it is in use. `db` is None for $FMHA_DB or fmha.db, and "" for no
    database. `kernel` limits the choice to one family; `flush_cache` and `sustained` prefer the
    config tuned under those flags.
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
        sinks: torch.Tensor | None = None,
        lse: torch.Tensor | None = None,
        seqlens_q: torch.Tensor | None = None,
        seqlens_k: torch.Tensor | None = None,
        page_table: torch.Tensor | None = None,
        db: str | os.PathLike[str] | None = None,
        kernel: str | None = None,
        flush_cache: bool = False,
        sustained: bool = False,
    ) -> None:
        sides = SideTensors(sinks, lse, seqlens_q, seqlens_k, page_table)
        self._signature = signature_of(q, k, v, sides)
        if mask not in MASKS:
            raise ValueError(f"mask ({mask!r}) must be one of {', '.join(MASKS)}")
        problem = Problem(
            size=ctypes.sizeof(Problem),
            dtype=DTYPES.index(q.dtype),
            mask=MASKS.index(mask),
            layout=is_bshd(q) or is_bshd(k),
            sinks=sinks is not None,
            batch=q.shape[0],
            heads=q.shape[1],
            kv_heads=k.shape[1],
            seqlen_q=q.shape[2],
            seqlen_k=k.shape[2] * (1 if page_table is None else page_table.shape[1]),
            head_dim=q.shape[3],
            head_dim_v=v.shape[3],
            window=_given("window", window),
            scale=_given("scale", scale),
            softcap=_given("softcap", softcap),
            page_size=0 if page_table is None else k.shape[2],
            ragged=RAGGED_Q * (seqlens_q is not None) | RAGGED_K * (seqlens_k is not None),
            lse=lse is not None,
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
        out: torch.Tensor | None = None,
    ) -> torch.Tensor:
        """Runs on the current stream. `out` must not overlap an input."""
        sides = SideTensors(sinks, lse, seqlens_q, seqlens_k, page_table)
        signature = signature_of(q, k, v, sides)
        if signature != self._signature:
            raise ValueError(f"the plan is for {self._signature}, not for {signature}")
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
        tensors = Tensors(
            ctypes.sizeof(Tensors),
            *[tensor.data_ptr() for tensor in (q, k, v, out)],
            *[tensor.stride()[:3] for tensor in (q, k, v, out)],
            *[None if tensor is None else tensor.data_ptr() for tensor in sides],
            *((0, 0) if sides.page_table is None else (sides.page_table.stride(0), len(k))),
        )
        stream = torch.cuda.current_stream(q.device).cuda_stream if q.is_cuda else None
        check(library().fmha_plan_run(self._handle, tensors, stream))
        return out


# Never emptied: a captured graph may refer to any of them.
_plans: dict[object, Plan] = {}


def attention(
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    *,
    mask: Mask = "none",
    scale: float | None = None,
    window: int | None = None,
    softcap: float | None = None,
    sinks: torch.Tensor | None = None,
    lse: torch.Tensor | None = None,
    seqlens_q: torch.Tensor | None = None,
    seqlens_k: torch.Tensor | None = None,
    page_table: torch.Tensor | None = None,
    out: torch.Tensor | None = None,
) -> torch.Tensor:
    """softmax(scale q k^T) v, on the current stream, through a Plan kept for each kind of call.

    Tensors are (batch, heads, length, head_dim), with any strides; k and v may have fewer heads.
    "causal" aligns the last query with the last key, "causal_top_left" the first with the first.

    `seqlens_q` and `seqlens_k` hold each sequence's length, and are read when the kernel runs. With
    a `page_table`, k and v are (pages, heads, page_size, head_dim). `lse` is written, as `out` is.
    """
    sides = SideTensors(sinks, lse, seqlens_q, seqlens_k, page_table)
    key = (signature_of(q, k, v, sides), is_bshd(q) or is_bshd(k), mask, scale, window, softcap)
    plan = _plans.get(key)
    if plan is None:
        made = Plan(
            q, k, v, mask=mask, scale=scale, window=window, softcap=softcap, **sides._asdict()
        )
        plan = _plans.setdefault(key, made)
    return plan._run(q, k, v, sides, out)
