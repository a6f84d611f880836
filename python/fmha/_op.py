"""attention(), and the PyTorch operator that stands for it when it is traced or differentiated."""

from typing import Any, NamedTuple, cast

import torch

from fmha._library import UnsupportedError
from fmha._plan import Mask, Plan, capacity_of
from fmha._tensors import SideTensors, is_bshd, lse_for, output_for, signature_of

Tensor = torch.Tensor


class Rules(NamedTuple):
    mask: Mask
    scale: float | None
    window: int | None
    softcap: float | None
    window_right: int | None
    deterministic: bool


# Never emptied: a captured graph may refer to any of them.
_plans: dict[object, Plan] = {}


def _run(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    sides: SideTensors,
    rules: Rules,
    longest: tuple[int | None, int | None],
    out: Tensor | None,
) -> Tensor:
    signature = signature_of(q, k, v, sides)
    capacity = (
        capacity_of("max_seqlen_q", longest[0], q),
        capacity_of("max_seqlen_k", longest[1], k),
    )
    key = (signature, is_bshd(q) or is_bshd(k), capacity, rules)
    plan = _plans.get(key)
    if plan is None:
        settings = rules._asdict() | sides._asdict()
        made = Plan(q, k, v, max_seqlen_q=longest[0], max_seqlen_k=longest[1], **settings)
        plan = _plans.setdefault(key, made)
    return plan._run(q, k, v, sides, out)


def _new_lse(q: Tensor, is_wanted: bool) -> Tensor:
    return lse_for(q) if is_wanted else q.new_empty((0,), dtype=torch.float32)


@torch.library.custom_op("fmha::attention", mutates_args=())
def _attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    sinks: Tensor | None,
    seqlens_q: Tensor | None,
    seqlens_k: Tensor | None,
    page_table: Tensor | None,
    alibi: Tensor | None,
    cu_seqlens_q: Tensor | None,
    cu_seqlens_k: Tensor | None,
    mask: str,
    scale: float | None,
    window: int | None,
    softcap: float | None,
    window_right: int | None,
    deterministic: bool,
    max_seqlen_q: int | None,
    max_seqlen_k: int | None,
    wants_lse: bool,
) -> tuple[Tensor, Tensor]:
    lse = _new_lse(q, wants_lse)
    tables = (seqlens_q, seqlens_k, page_table, alibi, cu_seqlens_q, cu_seqlens_k)
    sides = SideTensors(sinks, lse if wants_lse else None, *tables)
    rules = Rules(cast(Mask, mask), scale, window, softcap, window_right, deterministic)
    return _run(q, k, v, sides, rules, (max_seqlen_q, max_seqlen_k), None), lse


@_attention.register_fake
def _(q: Tensor, _k: Tensor, v: Tensor, *rest: Any) -> tuple[Tensor, Tensor]:
    return output_for(q, v, None), _new_lse(q, rest[-1])


# An operator, so that a compiled forward pass is not refused for a gradient that nobody takes.
@torch.library.custom_op("fmha::refuse_gradient", mutates_args=())
def _refuse_gradient(gradient: Tensor, like: Tensor) -> Tensor:
    raise UnsupportedError("there is no backward pass")


@_refuse_gradient.register_fake
def _(_gradient: Tensor, like: Tensor) -> Tensor:
    return torch.empty_like(like)


def _keep_inputs(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
    ctx.save_for_backward(*inputs[:10])


def _backward(ctx: Any, gradient: Tensor, _of_lse: Tensor) -> tuple[Tensor | None, ...]:
    return tuple(
        _refuse_gradient(gradient, ctx.saved_tensors[i]) if is_needed else None
        for i, is_needed in enumerate(ctx.needs_input_grad)
    )


_attention.register_autograd(_backward, setup_context=_keep_inputs)


def attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    *,
    mask: Mask = "none",
    scale: float | None = None,
    window: int | None = None,
    softcap: float | None = None,
    window_right: int | None = None,
    deterministic: bool = False,
    max_seqlen_q: int | None = None,
    max_seqlen_k: int | None = None,
    sinks: Tensor | None = None,
    lse: Tensor | None = None,
    seqlens_q: Tensor | None = None,
    seqlens_k: Tensor | None = None,
    page_table: Tensor | None = None,
    alibi: Tensor | None = None,
    cu_seqlens_q: Tensor | None = None,
    cu_seqlens_k: Tensor | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """softmax(scale q k^T) v, on the current stream, through a Plan kept for each kind of call.

    Tensors are (batch, heads, length, head_dim), with any strides; k and v may have fewer heads.
    "causal" aligns the last query with the last key, "causal_top_left" the first with the first.

    `seqlens_q` and `seqlens_k` hold each sequence's length, and are read when the kernel runs. With
    a `page_table`, k and v are (pages, heads, page_size, head_dim). `lse` is written, as `out` is.

    With the offsets `cu_seqlens_q`, q is packed as (tokens, heads, head_dim) and `lse` is (heads,
    tokens). Then k and v are packed by `cu_seqlens_k`, or paged with `seqlens_k`. No sequence may
    be longer than `max_seqlen_q` and `max_seqlen_k`, which default to all the tokens.

    `alibi` has a slope for each head. With `deterministic`, a sequence's bits do not depend on the
    rest of its batch.

    It can be compiled and exported. A gradient through it raises UnsupportedError.
    """
    tables = (seqlens_q, seqlens_k, page_table, alibi, cu_seqlens_q, cu_seqlens_k)
    rules = (mask, scale, window, softcap, window_right, deterministic)
    is_recorded = torch.is_grad_enabled() and any(
        x is not None and x.requires_grad for x in (q, k, v, sinks, alibi)
    )
    # The dispatcher costs more than the rest of a call.
    if not is_recorded and not torch.compiler.is_compiling():
        sides = SideTensors(sinks, lse, *tables)
        return _run(q, k, v, sides, Rules(*rules), (max_seqlen_q, max_seqlen_k), out)
    results = _attention(
        q, k, v, sinks, *tables, *rules, max_seqlen_q, max_seqlen_k, lse is not None
    )
    if lse is not None:
        lse.copy_(results[1])
    return cast(Tensor, results[0] if out is None else out.copy_(results[0]))
