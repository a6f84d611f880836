"""Flash attention in Triton, with 120 configs to search.

fmha-tune --kernel examples/python/triton_attention.py --shapes survey --baseline cudnn
"""

import math
from typing import Any

import triton
import triton.language as tl

parameters = {
    "tile_m": [128, 64, 32, 256],
    "tile_n": [64, 32, 128],
    "num_warps": [4, 8],
    "num_stages": [3, 1, 2, 4, 5],
}


@triton.jit
def attention(
    q: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    o: tl.tensor,
    q_strides: tl.tuple,
    kv_strides: tl.tuple,
    seqlen_q: int,
    seqlen_k: int,
    group: int,
    diagonal: int,
    scale_log2: float,
    causal: tl.constexpr,
    head_dim: tl.constexpr,
    tile_m: tl.constexpr,
    tile_n: tl.constexpr,
) -> None:
    # The last queries have the most keys under a causal mask, so they start first.
    first_row = (tl.num_programs(0) - 1 - tl.program_id(0)) * tile_m
    head, batch = tl.program_id(1).to(tl.int64), tl.program_id(2).to(tl.int64)
    rows, features = first_row + tl.arange(0, tile_m), tl.arange(0, head_dim)
    q_start = batch * q_strides[0] + head * q_strides[1]
    q_offsets = rows[:, None] * q_strides[2] + features
    kv_start = batch * kv_strides[0] + head // group * kv_strides[1]
    k, v = k + kv_start, v + kv_start
    queries = tl.load(q + q_start + q_offsets, rows[:, None] < seqlen_q, 0.0)

    # Every row sees all of the tiles before `edge`, so those need no mask.
    edge, end = seqlen_k, seqlen_k
    if causal:
        edge = tl.maximum(tl.minimum(first_row + diagonal + 1, seqlen_k), 0)
        end = tl.minimum(first_row + tile_m + diagonal, seqlen_k)
    edge = edge // tile_n * tile_n

    largest = tl.full([tile_m], -1e30, tl.float32)  # Finite, because -inf - -inf is NaN.
    total = tl.zeros([tile_m], tl.float32)
    output = tl.zeros([tile_m, head_dim], tl.float32)
    for on_edge in tl.static_range(2):
        for first_key in range(edge if on_edge else 0, end if on_edge else edge, tile_n):
            columns = first_key + tl.arange(0, tile_n)
            offsets = columns[:, None] * kv_strides[2] + features
            if on_edge:
                keys = tl.load(k + offsets, columns[:, None] < seqlen_k, 0.0)
                values = tl.load(v + offsets, columns[:, None] < seqlen_k, 0.0)
            else:
                keys, values = tl.load(k + offsets), tl.load(v + offsets)
            scores = tl.dot(queries, keys.T)
            if on_edge:
                is_seen = columns[None, :] < seqlen_k
                if causal:
                    is_seen = is_seen & (columns[None, :] <= rows[:, None] + diagonal)
                scores = tl.where(is_seen, scores, -math.inf)
            raised = tl.maximum(largest, tl.max(scores, 1) * scale_log2)
            weights = tl.exp2(scores * scale_log2 - raised[:, None])
            shrink = tl.exp2(largest - raised)
            total = total * shrink + tl.sum(weights, 1)
            output = tl.dot(weights.to(values.dtype), values, output * shrink[:, None])
            largest = raised

    output = output / tl.where(total == 0, 1.0, total)[:, None]
    tl.store(o + q_start + q_offsets, output.to(queries.dtype), rows[:, None] < seqlen_q)


def supports(shape: Any, config: Any) -> bool | str:
    if shape.device == "cpu" and not triton.knobs.runtime.interpret:
        return "Triton needs a GPU, or TRITON_INTERPRET=1"
    is_usual = shape.head_dim == shape.head_dim_v and shape.head_dim in (16, 32, 64, 128, 256)
    return is_usual or "head_dim must be a power of two from 16 to 256, and head_dim_v the same"


def arguments_of(t: Any, shape: Any) -> tuple[Any, ...]:
    diagonal = shape.seqlen_k - shape.seqlen_q if shape.mask == "causal" else 0
    return (
        *(t.q, t.k, t.v, t.o, t.q.stride()[:3], t.k.stride()[:3]),
        *(shape.seqlen_q, shape.seqlen_k, shape.heads // shape.kv_heads, diagonal),
        *(shape.scale * math.log2(math.e), shape.mask != "none", shape.head_dim),
    )


def run(t: Any, shape: Any, config: Any) -> None:
    grid = (triton.cdiv(shape.seqlen_q, config.tile_m), shape.heads, shape.batch)
    attention[grid](*arguments_of(t, shape), **vars(config))
