"""Attention in plain PyTorch, a block of queries at a time. It runs on a CPU or a GPU.

fmha-tune --kernel examples/python/torch_attention.py --shape heads=4,seqlen=256,head_dim=64
"""

from typing import Any

import torch

parameters = {"tile_m": [32, 128, 512]}
features = ["window"]


def prepare(t: Any, shape: Any, config: Any) -> torch.Tensor:
    """Which keys each query must not see."""
    sees = torch.ones(shape.seqlen_q, shape.seqlen_k, dtype=torch.bool, device=t.q.device)
    diagonal = shape.seqlen_k - shape.seqlen_q if shape.mask == "causal" else 0
    if shape.mask != "none":
        sees = sees.tril(diagonal)
    if shape.window:
        sees = sees.triu(diagonal - shape.window + 1)
    return ~sees


def run(t: Any, shape: Any, config: Any) -> None:
    k, v = (x.float().repeat_interleave(shape.heads // shape.kv_heads, 1) for x in (t.k, t.v))
    for first in range(0, shape.seqlen_q, config.tile_m):
        rows = slice(first, first + config.tile_m)
        scores = t.q[:, :, rows].float() @ k.mT * shape.scale
        weights = scores.masked_fill(t.state[rows], -torch.inf).softmax(-1)
        t.o[:, :, rows] = weights.nan_to_num() @ v  # A row that sees no key gives zeros.
