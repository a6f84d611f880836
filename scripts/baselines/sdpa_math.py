"""PyTorch's math back end."""

from typing import Any

import torch
from plain_sdpa import settings_of
from torch.nn.attention import SDPBackend, sdpa_kernel

features = ["window"]


def prepare(t: Any, shape: Any, config: Any) -> dict[str, Any]:
    return settings_of(t, shape, t.q.dtype)


def run(t: Any, shape: Any, config: Any) -> torch.Tensor:
    with sdpa_kernel(SDPBackend.MATH):
        return torch.nn.functional.scaled_dot_product_attention(t.q, t.k, t.v, **t.state)
