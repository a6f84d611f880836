"""FlashInfer, by each of its ways to compute attention. Its planning is not timed."""

from collections.abc import Callable
from enum import IntEnum
from functools import cache
from typing import Any

import flashinfer
import torch
from peer_support import Tensor, ends_are_aligned


class Method(IntEnum):
    PAGED_FA2 = 0
    PAGED_FA3 = 1
    RAGGED_FA3 = 2
    DECODE = 3
    DECODE_ON_TENSOR_CORES = 4
    BATCH_ATTENTION = 5
    XQA = 6


parameters = {"bshd": [True, False], "method": list(Method)}
features = ["window", "softcap", "sinks", "seqlens_k", "page_size", "layout"]
compiles = False  # It builds a few modules, each on all cores.

XQA_PAGES = (128, 64, 32, 16)
XQA_TOKENS = 8
WORKSPACE_BYTES = 256 << 20


def page_size_of(shape: Any, config: Any) -> int:
    """A dense cache is one page a sequence, unless it can be cut into pages that XQA takes."""
    if shape.page_size or config.method != Method.XQA or not config.bshd:
        return int(shape.page_size or shape.seqlen_k)
    return int(next((size for size in XQA_PAGES if shape.seqlen_k % size == 0), shape.seqlen_k))


def supports(shape: Any, config: Any) -> bool | str:
    dims, method = (shape.head_dim, shape.head_dim_v), config.method
    if shape.device != "cuda":
        return "it needs an NVIDIA GPU"
    if dims not in ((64, 64), (128, 128), (256, 256), (192, 128)):
        return "head_dim must be 64, 128 or 256, or 192 with a head_dim_v of 128"
    if not ends_are_aligned(shape):
        return "its causal mask is aligned bottom-right only"
    if shape.sinks and shape.seqlen_q > 1:
        return "sinks are given only to XQA, which decodes"
    if shape.layout == "thd" and not (config.bshd and shape.page_size):
        return "a packed batch is given to it with pages, as it is laid out"
    is_even = dims[0] == dims[1] and min(shape.seqlens_q or [shape.seqlen_q]) == shape.seqlen_q
    decodes = is_even and shape.seqlen_q == 1
    speculates = is_even and shape.seqlen_q <= XQA_TOKENS and shape.mask == "causal"
    group, is_cache = shape.heads // shape.kv_heads, shape.page_size or shape.seqlens_k
    suits = {
        # These two neither pack a group's heads nor split the keys, so they are no way to decode.
        Method.PAGED_FA3: shape.seqlen_q > 1,
        Method.RAGGED_FA3: shape.seqlen_q > 1 and config.bshd and not is_cache,
        Method.DECODE: decodes and group in (1, 2, 3, 4, 8),
        Method.DECODE_ON_TENSOR_CORES: decodes,
        Method.BATCH_ATTENTION: not shape.window and dims[0] == dims[1],
        Method.XQA: (decodes or speculates)
        and not shape.softcap
        and page_size_of(shape, config) in XQA_PAGES,
    }
    takes_queries = config.bshd or shape.seqlen_q == 1
    takes_sinks = method == Method.XQA or not shape.sinks
    is_able = takes_queries and takes_sinks and suits.get(method, True)
    return bool(is_able) or f"{Method(method).name} does not take this shape in this layout"


@cache
def scratch(device: torch.device, size: int = WORKSPACE_BYTES) -> Tensor:
    """Calls never overlap, so they share it."""
    return torch.empty(size, dtype=torch.uint8, device=device)


def prepare(t: Any, shape: Any, config: Any) -> Callable[..., Any]:
    """Gives a function of the queries, K and V, the sinks and the output."""
    device, method, page_size = t.q.device, config.method, page_size_of(shape, config)
    layout = "NHD" if config.bshd else "HND"
    counting = torch.arange(shape.batch + 1, dtype=torch.int32, device=device)
    lengths = counting.new_tensor(shape.seqlens_k or [shape.seqlen_k] * shape.batch)
    table = t.page_table
    if table is None:
        pages = shape.batch * (shape.seqlen_k // page_size)
        table = torch.arange(pages, dtype=torch.int32, device=device).view(shape.batch, -1)
    window_left = shape.window - 1 if shape.window else -1
    if method == Method.XQA:
        zeroed = torch.zeros(WORKSPACE_BYTES, dtype=torch.uint8, device=device)
        place = (zeroed, table.clamp(min=0), lengths.to(torch.uint32), shape.seqlen_k, shape.scale)
        options = {"window_left": window_left, "kv_layout": layout}
        if shape.seqlen_q > 1:
            # A bit for each of the new tokens that one of them sees.
            causal = [[[2 ** (token + 1) - 1, 0] for token in range(shape.seqlen_q)]] * shape.batch
            options |= {
                "q_len_per_req": shape.seqlen_q,
                "mask": torch.tensor(causal, dtype=torch.uint16, device=device),
            }
        tokens = (shape.batch, *[shape.seqlen_q] * (shape.seqlen_q > 1), shape.heads, -1)
        return lambda q, kv, sinks, o: flashinfer.decode.xqa_batch_decode_with_kv_cache(
            q, kv, *place, out=o.view(tokens), sinks=sinks, **options
        )

    counts = (lengths + page_size - 1) // page_size
    starts = torch.cat([counting[:1], counts.cumsum(0).int()])
    indices = table.clamp(min=0)[torch.arange(table.shape[1], device=device) < counts[:, None]]
    pages_in_use = (starts, indices, lengths - (counts - 1) * page_size)
    queries = counting * shape.seqlen_q if t.cu_seqlens_q is None else t.cu_seqlens_q
    heads = (shape.heads, shape.kv_heads, shape.head_dim)
    settings = {"sm_scale": shape.scale, "logits_soft_cap": shape.softcap}
    settings |= {"q_data_type": t.q.dtype, "kv_data_type": t.q.dtype}
    prefill = settings | {"causal": shape.mask != "none", "head_dim_vo": shape.head_dim_v}
    if method == Method.BATCH_ATTENTION:
        plan = flashinfer.BatchAttention(layout, device)
        # Its own workspace is too small for more than 8 KV heads.
        plan.float_workspace_buffer = scratch(device, shape.kv_heads * shape.head_dim * 384 << 10)
        plan.plan(queries, starts, indices, lengths, *heads, page_size=page_size, **prefill)
        cap = shape.softcap or 0.0
        return lambda q, kv, _, o: plan.run(q, kv, out=o, logits_soft_cap=cap)
    if method == Method.RAGGED_FA3:
        plan = flashinfer.BatchPrefillWithRaggedKVCacheWrapper(scratch(device), backend="fa3")
        plan.plan(queries, counting * shape.seqlen_k, *heads, window_left=window_left, **prefill)
        return lambda q, kv, _, o: plan.run(q, *(x.flatten(0, 1) for x in kv), out=o)
    if method in (Method.PAGED_FA2, Method.PAGED_FA3):
        backend = "fa2" if method == Method.PAGED_FA2 else "fa3"
        plan = flashinfer.BatchPrefillWithPagedKVCacheWrapper(
            scratch(device), layout, backend=backend
        )
        plan.plan(queries, *pages_in_use, *heads, page_size, window_left=window_left, **prefill)
    else:
        plan = flashinfer.BatchDecodeWithPagedKVCacheWrapper(
            scratch(device), layout, use_tensor_cores=method != Method.DECODE, backend="fa2"
        )
        plan.plan(*pages_in_use, *heads, page_size, window_left=window_left, **settings)
    return lambda q, kv, _, o: plan.run(q, kv, out=o)


def run(t: Any, shape: Any, config: Any) -> None:
    q, o = (
        x if x.dim() == 3 else x.transpose(1, 2).view(-1, shape.heads, x.shape[3])
        for x in (t.q, t.o)
    )
    kv = (t.k, t.v)
    if config.bshd:
        page = (page_size_of(shape, config), shape.kv_heads)
        k, v = (x.transpose(1, 2).view(-1, *page, x.shape[3]) for x in kv)
        kv = (k, v)
    t.state(q, kv, t.sinks, o)
