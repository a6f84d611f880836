"""What the peers' files share. Each is a Python kernel, as docs/python-kernels.md describes.

A peer's parameter `bshd` is the harness's: it lays the tensors out that way beforehand.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch

Tensor = torch.Tensor


def diagonal_of(shape: Any) -> int | None:
    """Query i sees the keys up to i + this. None if it sees all that follow."""
    if shape.mask == "none" or (shape.mask == "causal" and shape.seqlen_q == 1):
        return None
    return int(shape.seqlen_k - shape.seqlen_q) if shape.mask == "causal" else 0


def ends_are_aligned(shape: Any) -> bool:
    return shape.mask != "causal_top_left" or bool(shape.seqlen_q == shape.seqlen_k)


def window_of(shape: Any) -> int | None:
    """The window that is left to apply to keys_in_use()."""
    return shape.window if diagonal_of(shape) is not None else None


def keys_in_use(t: Any, shape: Any) -> tuple[Tensor, Tensor]:
    """K and V. One query under a window needs no mask, only the last keys."""
    if shape.window and diagonal_of(shape) is None:
        return t.k[:, :, -shape.window :], t.v[:, :, -shape.window :]
    return t.k, t.v


def visible(shape: Any, device: torch.device) -> Tensor:
    """Which keys each query sees, for a shape with a diagonal."""
    diagonal = diagonal_of(shape) or 0
    mask = torch.ones(shape.seqlen_q, shape.seqlen_k, dtype=torch.bool, device=device)
    mask = mask.tril(diagonal)
    return mask.triu(diagonal - shape.window + 1) if shape.window else mask


@cache
def compiled(function: Callable[..., Any], mode: str = "default") -> Callable[..., Any]:
    return torch.compile(function, mode=mode, dynamic=False, fullgraph=True)


def add_sinks(output: Tensor, lse: Tensor, sinks: Tensor) -> Tensor:
    """Gives each row's sink its share. A group's heads may be packed as queries."""
    share = torch.sigmoid(lse.reshape(output.shape[:3]) - sinks.view(output.shape[1], -1))
    return (output * share[..., None]).to(output.dtype)


def finish(t: Any, output: Tensor, lse: Tensor) -> tuple[Tensor, Tensor]:
    """For a peer that takes no sinks: a second kernel applies them."""
    if t.sinks is not None:
        output = compiled(add_sinks)(output, lse, t.sinks)
    return output, lse


def refusal_of_flash(shape: Any) -> str | None:
    """What FlashAttention's kernels cannot do."""
    if not ends_are_aligned(shape):
        return "its causal mask is aligned bottom-right only"
    if shape.sinks and shape.lse:
        return "sinks and lse are not supported together"
    return None
