"""What the C library cannot see through a pointer: sizes, dtypes and devices."""

from typing import NamedTuple

import torch

DTYPES = (torch.float16, torch.bfloat16)
DEVICES = ("cpu", "cuda")
SIDES = {
    "sinks": (torch.float32, ("heads",)),
    "lse": (torch.float32, ("batch", "heads", "length")),
    "seqlens_q": (torch.int32, ("batch",)),
    "seqlens_k": (torch.int32, ("batch",)),
    "page_table": (torch.int32, ("batch", "pages")),
}


class SideTensors(NamedTuple):
    """In the order of fmha_tensors."""

    sinks: torch.Tensor | None
    lse: torch.Tensor | None
    seqlens_q: torch.Tensor | None
    seqlens_k: torch.Tensor | None
    page_table: torch.Tensor | None


class Signature(NamedTuple):
    """What all calls of one plan have in common."""

    q: tuple[int, ...]
    k: tuple[int, ...]
    v: tuple[int, ...]
    dtype: torch.dtype
    device: torch.device
    sides: tuple[tuple[str, tuple[int, ...]], ...]


def check_tensor(
    name: str,
    tensor: torch.Tensor,
    dtype: torch.dtype,
    device: torch.device,
    axes: tuple[str, ...] = ("batch", "heads", "length", "head_dim"),
) -> None:
    if tensor.dim() != len(axes):
        wanted = f"({', '.join(axes)})"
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


def check_side_tensor(name: str, tensor: torch.Tensor, q: torch.Tensor) -> None:
    dtype, axes = SIDES[name]
    check_tensor(name, tensor, dtype, q.device, axes)
    of_q = dict(zip(("batch", "heads", "length"), q.shape, strict=False))
    for axis, size in zip(axes, tensor.shape, strict=True):
        if size != of_q.get(axis, size):
            raise ValueError(f"{name} has {size} values along {axis}, but q has {of_q[axis]}")
    if name == "lse" and not tensor.is_contiguous():
        raise ValueError("lse must be contiguous")
    if name == "page_table" and len(tensor) > 1 and tensor.stride(0) == 0:
        raise ValueError("page_table repeats one row; pass page_table.contiguous()")


def signature_of(
    q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, sides: SideTensors
) -> Signature:
    """Raises ValueError unless the tensors belong together."""
    dtype, device = q.dtype, q.device
    if dtype not in DTYPES:
        raise ValueError(f"q is {dtype}, but must be torch.float16 or torch.bfloat16")
    if device.type not in DEVICES:
        raise ValueError(f"q is on {device}, but must be on the CPU or a CUDA device")
    for name, tensor in (("q", q), ("k", k), ("v", v)):
        check_tensor(name, tensor, dtype, device)
    given = [(name, x) for name, x in zip(SIDES, sides, strict=True) if x is not None]
    for name, tensor in given:
        check_side_tensor(name, tensor, q)
    shapes = tuple((name, tuple(tensor.shape)) for name, tensor in given)
    found = Signature(tuple(q.shape), tuple(k.shape), tuple(v.shape), dtype, device, shapes)
    if found.q[3] != found.k[3] or (sides.page_table is None and found.q[0] != found.k[0]):
        raise ValueError(f"q {found.q} and k {found.k} must agree in batch and head_dim")
    if found.k[:3] != found.v[:3]:
        raise ValueError(f"k {found.k} and v {found.v} must agree in batch, heads and length")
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
