"""PyTorch's flash back end, which on a GPU is FlashAttention-2."""

from typing import Any

import torch
from peer_support import Tensor, diagonal_of, finish, keys_in_use, refusal_of_flash, window_of

parameters = {"bshd": [False, True]}
features = ["window", "sinks", "lse"]
compiles = False


def supports(shape: Any, config: Any) -> bool | str:
    if shape.head_dim != shape.head_dim_v:
        return "head_dim_v different from head_dim is not supported"
    if shape.device == "cpu":
        is_plain = not (diagonal_of(shape) or window_of(shape) or shape.sinks)
        return is_plain or "on a CPU it takes a mask that is aligned top-left, and no more"
    if shape.head_dim % 8 != 0 or shape.head_dim > 256:
        return "head_dim must be a multiple of 8, up to 256"
    return refusal_of_flash(shape) or True


def run(t: Any, shape: Any, config: Any) -> tuple[Tensor, Tensor]:
    k, v = keys_in_use(t, shape)
    is_causal = diagonal_of(shape) is not None
    if shape.device == "cpu":
        output, lse = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu(
            t.q, k, v, is_causal=is_causal, scale=shape.scale
        )
        return output, lse
    window = window_of(shape)
    edges = {"window_size_left": window - 1, "window_size_right": 0} if window else {}
    inputs = (x.transpose(1, 2) for x in (t.q, k, v))
    lengths = (None, None, shape.seqlen_q, k.shape[2])
    output, lse, *_ = torch.ops.aten._flash_attention_forward(
        *inputs, *lengths, 0.0, is_causal, False, scale=shape.scale, **edges
    )
    return finish(t, output.transpose(1, 2), lse)
