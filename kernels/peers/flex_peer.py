"""PyTorch's FlexAttention, compiled for each shape."""

from typing import Any

import torch
from peer_support import Tensor, add_sinks, compiled, diagonal_of, keys_in_use
from torch.nn.attention.flex_attention import create_block_mask, flex_attention

parameters = {"bshd": [False, True]}
features = ["window", "softcap", "sinks"]


def supports(shape: Any, config: Any) -> bool | str:
    if shape.device == "cpu":
        return not shape.sinks or "on a CPU it gives no log-sum-exp, which sinks need"
    return min(shape.head_dim, shape.head_dim_v) >= 16 or "head_dim must be 16 or more"


def prepare(t: Any, shape: Any, config: Any) -> dict[str, Any]:
    diagonal, window, cap = diagonal_of(shape), shape.window, shape.softcap

    def is_visible(_batch: Any, _head: Any, query: Any, key: Any) -> Any:
        age = query + diagonal - key
        return (age >= 0) & (age < window) if window else age >= 0

    settings: dict[str, Any] = {"scale": shape.scale, "enable_gqa": True}
    if diagonal is not None:
        lengths = shape.seqlen_q, shape.seqlen_k
        settings["block_mask"] = create_block_mask(is_visible, None, None, *lengths, t.q.device)
    if cap:
        settings["score_mod"] = lambda score, _b, _h, _query, _key: cap * torch.tanh(score / cap)
    return settings


def attend(q: Tensor, k: Tensor, v: Tensor, sinks: Tensor | None, **settings: Any) -> Any:
    result: Any = flex_attention(q, k, v, return_lse=sinks is not None, **settings)
    return result if sinks is None else add_sinks(result[0], result[1], sinks)


def run(t: Any, shape: Any, config: Any) -> Any:
    return compiled(attend)(t.q, *keys_in_use(t, shape), t.sinks, **t.state)
