"""PyTorch's scaled_dot_product_attention."""

from contextlib import nullcontext
from typing import Any

import torch
from peer_support import Tensor, diagonal_of, finish, keys_in_use, visible, window_of
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.attention.bias import causal_lower_right
from torch.nn.functional import scaled_dot_product_attention

# `packed` makes a group's heads the queries of one head, so that K and V are read once. `cudnn`
# forces that back end, where PyTorch would otherwise choose.
parameters = {"bshd": [False, True], "packed": [False, True], "cudnn": [False, True]}
features = ["window", "sinks"]
compiles = False


def supports(shape: Any, config: Any) -> bool | str:
    if shape.sinks and (shape.device != "cuda" or window_of(shape) or diagonal_of(shape)):
        return "sinks need cuDNN's back end, no window in a prefill, and a top-left mask"
    if config.cudnn != shape.sinks and (shape.sinks or shape.device != "cuda"):
        return "cuDNN's back end needs CUDA, and sinks need it"
    can_pack = shape.seqlen_q == 1 and diagonal_of(shape) is None and shape.heads > shape.kv_heads
    return can_pack or not config.packed or "only the heads of a lone query are packed"


def prepare(t: Any, shape: Any, config: Any) -> dict[str, Any]:
    diagonal = diagonal_of(shape)
    if diagonal is None or (diagonal == 0 and not shape.window):
        return {"is_causal": diagonal == 0}
    if shape.device != "cpu" and not shape.window and not config.cudnn and diagonal > 0:
        return {"attn_mask": causal_lower_right(shape.seqlen_q, shape.seqlen_k)}
    return {"attn_mask": visible(shape, t.q.device).to(t.q.dtype).log()}


def run(t: Any, shape: Any, config: Any) -> Tensor:
    k, v = keys_in_use(t, shape)
    q = t.q.view(*k.shape[:2], -1, shape.head_dim) if config.packed else t.q
    settings = t.state | {"scale": shape.scale}
    if shape.sinks:
        attend = torch.ops.aten._scaled_dot_product_cudnn_attention
        output, _ = finish(t, *attend(q, k, v, None, True, **settings)[:2])
        return output.reshape(t.o.shape)
    try:
        with sdpa_kernel(SDPBackend.CUDNN_ATTENTION) if config.cudnn else nullcontext():
            is_grouped = q.shape[1] != k.shape[1]
            output = scaled_dot_product_attention(q, k, v, enable_gqa=is_grouped, **settings)
    except RuntimeError as error:
        if "No available kernel" in str(error):
            raise NotImplementedError("the back end refuses the shape") from None
        raise
    return output.reshape(t.o.shape) if config.packed else output
