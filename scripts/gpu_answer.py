"""A shape's inputs, and the answer that every contender must give."""

from typing import Any

import torch

Shape = dict[str, Any]
# Tensors are indexed (batch, heads, length, head_dim), whichever way they lie in memory.
Inputs = tuple[torch.Tensor, torch.Tensor, torch.Tensor]

DTYPES = {"fp16": torch.float16, "bf16": torch.bfloat16}


def diagonal_of(shape: Shape) -> int | None:
    """Query i sees the keys up to i + diagonal. None if every query sees every key."""
    diagonal: int = shape["seqlen_k"] - shape["seqlen_q"] if shape["mask"] == "causal" else 0
    hides_keys = diagonal < shape["seqlen_k"] - 1 or shape.get("window")
    return diagonal if shape["mask"] != "none" and hides_keys else None


def additive_mask(shape: Shape, dtype: torch.dtype, device: str) -> torch.Tensor:
    visible = torch.ones(shape["seqlen_q"], shape["seqlen_k"], dtype=dtype, device=device)
    if (diagonal := diagonal_of(shape)) is not None:
        visible = visible.tril(diagonal)
        if shape.get("window"):
            visible = visible.triu(diagonal + 1 - shape["window"])
    return visible.log()


def sinks_of(shape: Shape, device: str) -> torch.Tensor | None:
    """From the weight of one key to that of thousands."""
    return torch.linspace(0, 8, shape["heads"], device=device) if shape.get("sinks") else None


def scale_of(shape: Shape) -> float:
    return float(shape.get("scale") or shape["head_dim"] ** -0.5)


def random_inputs(shape: Shape, device: str, score_std: float | None = None) -> Inputs:
    """Standard normal, except that Q is stretched if the scaled scores are to have `score_std`."""

    def normal(heads: str, length: str, width: str) -> torch.Tensor:
        size = [shape[key] for key in ("batch", heads, length, width)]
        return torch.randn(size, dtype=DTYPES[shape["dtype"]], device=device)

    stretch = score_std / (scale_of(shape) * shape["head_dim"] ** 0.5) if score_std else 1
    return (
        normal("heads", "seqlen_q", "head_dim").mul_(stretch),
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
        scale = scale_of(shape)
        mask = additive_mask(shape, dtype, str(q.device))
        sinks = sinks_of(shape, str(q.device))
        if sinks is None:
            # Far below any score, and finite, so that a row with no visible key comes out as zeros.
            sinks = torch.full((shape["heads"],), -1e30, device=q.device)
        sinks = sinks.repeat(shape["batch"]).repeat_interleave(q.shape[2]).view(len(k), -1, 1)
        step = max(self.MOST_SCORES // (q.shape[1] * q.shape[2] * k.shape[1]), 1)
        exact, rounded = [], []
        parts = (x.split(step) for x in (q, k, v, sinks))
        for queries, keys, values, sink in zip(*parts, strict=True):
            scores = (queries.flatten(1, 2).float() @ keys.float().mT).mul_(scale)
            if cap := shape.get("softcap"):
                scores.div_(cap).tanh_().mul_(cap)
            scores = scores.view(*queries.shape[:3], -1).add_(mask).flatten(1, 2)
            peak = scores.amax(-1, keepdim=True).maximum(sink)
            weights = scores.sub_(peak).exp_()
            total = weights.sum(-1, keepdim=True) + (sink - peak).exp()
            exact.append(weights @ values.float() / total)
            rounded.append((weights.to(dtype).float() @ values.float() / total).to(dtype))
        self.values = torch.cat(exact)
        error = (torch.cat(rounded) - self.values).abs().amax(-1, keepdim=True)
        largest = self.values.abs().amax(-1, keepdim=True).clamp(min=torch.finfo(dtype).tiny)
        self.tolerance = 2 * error + largest.log2().floor().exp2() * torch.finfo(dtype).eps

    def accepts(self, output: torch.Tensor) -> bool:
        error = (output.reshape(self.values.shape) - self.values).abs()
        return bool((error <= self.tolerance).all())
