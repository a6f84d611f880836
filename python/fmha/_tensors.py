"""What the C library cannot see through a pointer: sizes, dtypes and devices."""

from typing import NamedTuple

import torch

DTYPES = (torch.float16, torch.bfloat16)
DEVICES = ("cpu", "cuda")


class Signature(NamedTuple):
    """What all calls of one plan have in common."""

    q: tuple[int, ...]
    k: tuple[int, ...]
    v: tuple[int, ...]
    dtype: torch.dtype
    device: torch.device
    sinks: bool


def check_tensor(
    name: str, tensor: torch.Tensor, dtype: torch.dtype, device: torch.device, dimensions: int = 4
) -> None:
    if tensor.dim() != dimensions:
        wanted = "(batch, heads, length, head_dim)" if dimensions == 4 else "(heads,)"
        raise ValueError(f"{name} has shape {tuple(tensor.shape)}, but must be {wanted}")
    if tensor.dtype != dtype:
        raise ValueError(f"{name} is {tensor.dtype}, but must be {dtype}")
    if tensor.device != device:
        raise ValueError(f"{name} is on {tensor.device}, but q is on {device}")
    if tensor.numel() == 0:
        raise ValueError(f"{name} is empty: its shape is {tuple(tensor.shape)}")
    if tensor.stride(-1) != 1 and tensor.shape[-1] != 1:
        raise ValueError(f"{name}: the last stride must be 1; pass {name}.contiguous()")
    if tensor.requires_grad and torch.is_grad_enabled():
        raise ValueError(f"{name} requires grad, but there is no backward pass; use no_grad()")


def signature_of(
    q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, sinks: torch.Tensor | None
) -> Signature:
    """Raises ValueError unless the tensors belong together."""
    dtype, device = q.dtype, q.device
    if dtype not in DTYPES:
        raise ValueError(f"q is {dtype}, but must be torch.float16 or torch.bfloat16")
    if device.type not in DEVICES:
        raise ValueError(f"q is on {device}, but must be on the CPU or a CUDA device")
    for name, tensor in (("q", q), ("k", k), ("v", v)):
        check_tensor(name, tensor, dtype, device)
    found = Signature(
        tuple(q.shape), tuple(k.shape), tuple(v.shape), dtype, device, sinks is not None
    )
    if (found.q[0], found.q[3]) != (found.k[0], found.k[3]):
        raise ValueError(f"q {found.q} and k {found.k} must agree in batch and head_dim")
    if found.k[:3] != found.v[:3]:
        raise ValueError(f"k {found.k} and v {found.v} must agree in batch, heads and length")
    if sinks is not None:
        check_tensor("sinks", sinks, torch.float32, device, dimensions=1)
        if len(sinks) != found.q[1]:
            raise ValueError(f"sinks has {len(sinks)} values, but q has {found.q[1]} heads")
    return found


def is_bshd(tensor: torch.Tensor) -> bool:
    """Whether a position's heads lie together, as in a transposed (batch, length, heads) tensor."""
    return bool(min(tensor.shape[1:3]) > 1 and tensor.stride(1) < tensor.stride(2))


def output_for(q: torch.Tensor, v: torch.Tensor, out: torch.Tensor | None) -> torch.Tensor:
    """`out` once it is checked, else a new tensor in the layout of q."""
    batch, heads, length, width = shape = (*q.shape[:3], v.shape[3])
    if out is None and is_bshd(q):
        return q.new_empty((batch, length, heads, width)).transpose(1, 2)
    if out is None:
        return q.new_empty(shape)
    check_tensor("out", out, q.dtype, q.device)
    if out.shape != shape:
        raise ValueError(f"out has shape {tuple(out.shape)}, but must have {shape}")
    return out
