"""PyTorch's attention in fp32. Converting the inputs and the output counts in its time."""

from typing import Any

import torch
from plain_sdpa import settings_of

features = ["window"]


def prepare(t: Any, shape: Any, config: Any) -> dict[str, Any]:
    return settings_of(t, shape, torch.float32)


def run(t: Any, shape: Any, config: Any) -> torch.Tensor:
    inputs = (x.float() for x in (t.q, t.k, t.v))
    return torch.nn.functional.scaled_dot_product_attention(*inputs, **t.state)
