"""The attention that PyTorch and FlashAttention-3 offer, and the answer that all must give."""

import importlib
import importlib.util
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.attention.bias import causal_lower_right
from torch.nn.functional import scaled_dot_product_attention

Shape = dict[str, Any]
# Tensors are indexed (batch, heads, length, head_dim), whichever way they lie in memory.
Inputs = tuple[torch.Tensor, torch.Tensor, torch.Tensor]
Attend = Callable[[torch.Tensor, torch.Tensor, torch.Tensor], torch.Tensor]

BACKENDS = {
    "cudnn": SDPBackend.CUDNN_ATTENTION,
    "flash": SDPBackend.FLASH_ATTENTION,
    "math": SDPBackend.MATH,
}
PEERS = ("cudnn", "fa3", "flash", "math")
LAYOUTS = ("bhsd", "bshd")
DTYPES = {"fp16": torch.float16, "bf16": torch.bfloat16}


@dataclass(frozen=True)
class Variant:
    """One way to run a shape. `attend` raises RuntimeError if the peer cannot."""

    name: str
    setting: str
    layout: str
    attend: Attend


def is_installed(peer: str) -> bool:
    return peer != "fa3" or importlib.util.find_spec("flash_attn_interface") is not None


def diagonal_of(shape: Shape) -> int | None:
    """Query i sees the keys up to i + diagonal. None if every query sees every key."""
    diagonal: int = shape["seqlen_k"] - shape["seqlen_q"] if shape["mask"] == "causal" else 0
    return None if shape["mask"] == "none" or diagonal >= shape["seqlen_k"] - 1 else diagonal


def additive_mask(shape: Shape, diagonal: int, dtype: torch.dtype, device: str) -> torch.Tensor:
    size = (shape["seqlen_q"], shape["seqlen_k"])
    return torch.full(size, -torch.inf, dtype=dtype, device=device).triu(diagonal + 1)


def pytorch_variants(peer: str, shape: Shape, device: str) -> Iterator[Variant]:
    settings: dict[str, Any] = {"scale": shape.get("scale")}
    diagonal = diagonal_of(shape)
    if diagonal == 0:
        settings["is_causal"] = True
    elif diagonal is not None and peer == "flash":
        settings["attn_mask"] = causal_lower_right(shape["seqlen_q"], shape["seqlen_k"])
    elif diagonal is not None:
        settings["attn_mask"] = additive_mask(shape, diagonal, DTYPES[shape["dtype"]], device)

    def attend(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
        with sdpa_kernel(BACKENDS[peer]):
            grouped = q.shape[1] != k.shape[1]
            return scaled_dot_product_attention(q, k, v, enable_gqa=grouped, **settings)

    def attend_packed(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
        """A group's heads as the queries of one head, so that K and V are read once."""
        return attend(q.view(*k.shape[:2], -1, q.shape[3]), k, v)

    for layout in LAYOUTS[:1] if peer == "math" else LAYOUTS:
        yield Variant(peer, layout, layout, attend)
        if shape["seqlen_q"] == 1 and shape["heads"] != shape["kv_heads"] and diagonal is None:
            yield Variant(peer, f"{layout}, heads packed", layout, attend_packed)


def fa3_variants(shape: Shape) -> Iterator[Variant]:
    diagonal = diagonal_of(shape)
    if diagonal not in (None, shape["seqlen_k"] - shape["seqlen_q"]):
        return
    function = importlib.import_module("flash_attn_interface").flash_attn_func
    settings = {"softmax_scale": shape.get("scale"), "causal": diagonal is not None}

    def attend(splits: int, *inputs: torch.Tensor) -> torch.Tensor:
        result = function(*(x.transpose(1, 2) for x in inputs), num_splits=splits, **settings)
        # Some releases return the log-sum-exp too.
        output: torch.Tensor = result[0] if isinstance(result, tuple) else result
        return output.transpose(1, 2)

    for layout in LAYOUTS:
        yield Variant("fa3", layout, layout, partial(attend, 1))
        yield Variant("fa3", f"{layout}, its choice of splits", layout, partial(attend, 0))


def variants_of(peer: str, shape: Shape, device: str) -> Iterator[Variant]:
    return fa3_variants(shape) if peer == "fa3" else pytorch_variants(peer, shape, device)


def random_inputs(shape: Shape, device: str) -> Inputs:
    def normal(heads: str, length: str, width: str) -> torch.Tensor:
        size = [shape[key] for key in ("batch", heads, length, width)]
        return torch.randn(size, dtype=DTYPES[shape["dtype"]], device=device)

    return (
        normal("heads", "seqlen_q", "head_dim"),
        normal("kv_heads", "seqlen_k", "head_dim"),
        normal("kv_heads", "seqlen_k", "head_dim_v"),
    )


def laid_out(inputs: Inputs, layout: str) -> Inputs:
    if layout == "bhsd":
        return inputs
    q, k, v = (x.transpose(1, 2).contiguous().transpose(1, 2) for x in inputs)
    return q, k, v


class Answer:
    """Attention in fp32, with the tolerance that docs/verification.md states."""

    MOST_SCORES = 1 << 28

    def __init__(self, shape: Shape, inputs: Inputs) -> None:
        q, k, v = (x.flatten(0, 1) for x in inputs)
        dtype = q.dtype
        q = q.view(len(k), -1, *q.shape[1:])  # A KV head, and the heads of its group.
        scale = shape.get("scale") or shape["head_dim"] ** -0.5
        diagonal = diagonal_of(shape)
        mask = 0 if diagonal is None else additive_mask(shape, diagonal, dtype, str(q.device))
        step = max(self.MOST_SCORES // (q.shape[1] * q.shape[2] * k.shape[1]), 1)
        exact, rounded = [], []
        for queries, keys, values in zip(*(x.split(step) for x in (q, k, v)), strict=True):
            scores = queries.flatten(1, 2).float() @ keys.float().mT
            scores = scores.view(*queries.shape[:3], -1).mul_(scale).add_(mask).flatten(1, 2)
            # The clamps make a row with no visible key come out as zeros.
            weights = scores.sub_(scores.amax(-1, keepdim=True).clamp(min=-1e30)).exp_()
            total = weights.sum(-1, keepdim=True).clamp(min=1)
            exact.append(weights @ values.float() / total)
            rounded.append((weights.to(dtype).float() @ values.float() / total).to(dtype))
        self.values = torch.cat(exact)
        error = (torch.cat(rounded) - self.values).abs().amax(-1, keepdim=True)
        largest = self.values.abs().amax(-1, keepdim=True).clamp(min=torch.finfo(dtype).tiny)
        self.tolerance = 2 * error + largest.log2().floor().exp2() * torch.finfo(dtype).eps

    def accepts(self, output: torch.Tensor) -> bool:
        error = (output.reshape(self.values.shape) - self.values).abs()
        return bool((error <= self.tolerance).all())
