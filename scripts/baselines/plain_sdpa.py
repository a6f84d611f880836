"""The arguments of PyTorch's attention, with the mask in its cheapest form."""

from typing import Any

import torch


def settings_of(t: Any, shape: Any, dtype: torch.dtype) -> dict[str, Any]:
    settings = {"scale": shape.scale, "enable_gqa": shape.heads != shape.kv_heads}
    diagonal = shape.seqlen_k - shape.seqlen_q if shape.mask == "causal" else 0
    if shape.mask == "none" or (diagonal == 0 and not shape.window):
        return settings | {"is_causal": shape.mask != "none"}
    sees = torch.ones(shape.seqlen_q, shape.seqlen_k, dtype=dtype, device=t.q.device).tril(diagonal)
    sees = sees.triu(diagonal - shape.window + 1) if shape.window else sees
    return settings if sees.all() else settings | {"attn_mask": sees.log()}
