"""The attention that PyTorch and FlashAttention-3 offer."""

import importlib
import importlib.util
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.attention.bias import causal_lower_right
from torch.nn.attention.flex_attention import create_block_mask, flex_attention
from torch.nn.functional import scaled_dot_product_attention

from gpu_answer import DTYPES, Shape, additive_mask, diagonal_of, sinks_of

Attend = Callable[[torch.Tensor, torch.Tensor, torch.Tensor], torch.Tensor]

BACKENDS = {
    "cudnn": SDPBackend.CUDNN_ATTENTION,
    "flash": SDPBackend.FLASH_ATTENTION,
    "math": SDPBackend.MATH,
}
PEERS = ("cudnn", "fa3", "flash", "flex", "math")
LAYOUTS = ("bhsd", "bshd")


@dataclass(frozen=True)
class Variant:
    """One way to run a shape. `attend` raises RuntimeError if the peer cannot."""

    name: str
    setting: str
    layout: str
    attend: Attend


def is_installed(peer: str) -> bool:
    return peer != "fa3" or importlib.util.find_spec("flash_attn_interface") is not None


@cache
def compiled(function: Callable[..., torch.Tensor]) -> Callable[..., torch.Tensor]:
    """Compiled anew for each shape, however many there are."""
    torch._dynamo.config.recompile_limit = torch._dynamo.config.accumulated_recompile_limit = 10**6
    return torch.compile(function, dynamic=False, fullgraph=True)


def add_sinks(output: torch.Tensor, lse: torch.Tensor, sinks: torch.Tensor) -> torch.Tensor:
    """Gives each row's sink its share. A group's heads may be packed as queries."""
    share = torch.sigmoid(lse.reshape(output.shape[:3]) - sinks.view(output.shape[1], -1))
    return (output * share[..., None]).to(output.dtype)


def attend_directly(peer: str, shape: Shape, device: str) -> Attend:
    """Through the operators behind PyTorch's attention, which take a window and give the lse."""
    diagonal, scale, window = diagonal_of(shape), shape.get("scale"), shape.get("window")
    sinks = sinks_of(shape, device)
    needs_bias = peer == "cudnn" and (window or diagonal not in (None, 0))
    bias = additive_mask(shape, DTYPES[shape["dtype"]], device) if needs_bias else None
    causal = diagonal is not None and bias is None

    def attend(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
        output: torch.Tensor
        if peer == "cudnn":
            output, lse, *_ = torch.ops.aten._scaled_dot_product_cudnn_attention(
                q, k, v, bias, sinks is not None, is_causal=causal, scale=scale
            )
        else:
            inputs = (*(x.transpose(1, 2) for x in (q, k, v)), None, None, q.shape[2], k.shape[2])
            edges = {"window_size_left": window - 1, "window_size_right": 0} if window else {}
            output, lse, *_ = torch.ops.aten._flash_attention_forward(
                *inputs, 0.0, causal, False, scale=scale, **edges
            )
            output = output.transpose(1, 2)
        return output if sinks is None else compiled(add_sinks)(output, lse, sinks)

    return attend


def attend_through_sdpa(peer: str, shape: Shape, device: str) -> Attend:
    settings: dict[str, Any] = {"scale": shape.get("scale")}
    diagonal = diagonal_of(shape)
    if diagonal == 0 and not shape.get("window"):
        settings["is_causal"] = True
    elif diagonal is not None and peer == "flash":
        settings["attn_mask"] = causal_lower_right(shape["seqlen_q"], shape["seqlen_k"])
    elif diagonal is not None:
        settings["attn_mask"] = additive_mask(shape, DTYPES[shape["dtype"]], device)

    def attend(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
        with sdpa_kernel(BACKENDS[peer]):
            grouped = q.shape[1] != k.shape[1]
            return scaled_dot_product_attention(q, k, v, enable_gqa=grouped, **settings)

    return attend


def ends_are_aligned(shape: Shape) -> bool:
    return diagonal_of(shape) in (None, shape["seqlen_k"] - shape["seqlen_q"])


def pytorch_variants(peer: str, shape: Shape, device: str) -> Iterator[Variant]:
    is_direct = shape.get("sinks") or (peer == "flash" and shape.get("window"))
    lacks_route = peer == "math" or (peer == "flash" and not ends_are_aligned(shape))
    if shape.get("softcap") or (is_direct and lacks_route):
        return
    attend = (attend_directly if is_direct else attend_through_sdpa)(peer, shape, device)

    def attend_packed(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
        """A group's heads as the queries of one head, so that K and V are read once."""
        return attend(q.view(*k.shape[:2], -1, q.shape[3]), k, v)

    decodes = shape["seqlen_q"] == 1 and diagonal_of(shape) is None
    for layout in LAYOUTS[:1] if peer == "math" else LAYOUTS:
        yield Variant(peer, layout, layout, attend)
        if decodes and shape["heads"] != shape["kv_heads"]:
            yield Variant(peer, f"{layout}, heads packed", layout, attend_packed)


def fa3_variants(shape: Shape, device: str) -> Iterator[Variant]:
    if not ends_are_aligned(shape):
        return
    function = importlib.import_module("flash_attn_interface").flash_attn_func
    sinks = sinks_of(shape, device)
    settings = {"softmax_scale": shape.get("scale"), "causal": diagonal_of(shape) is not None}
    if shape.get("window"):
        settings["window_size"] = (shape["window"] - 1, 0)
    if shape.get("softcap"):
        settings["softcap"] = shape["softcap"]
    if sinks is not None:
        settings["return_attn_probs"] = True  # Despite its name, this gives the log-sum-exp.

    def attend(choice: dict[str, int], *inputs: torch.Tensor) -> torch.Tensor:
        result = function(*(x.transpose(1, 2) for x in inputs), **choice, **settings)
        # Some releases always return the log-sum-exp.
        output: torch.Tensor = (result[0] if isinstance(result, tuple) else result).transpose(1, 2)
        return output if sinks is None else compiled(add_sinks)(output, result[1], sinks)

    choices = {"": {"num_splits": 1}, ", its choice of splits": {"num_splits": 0}}
    if shape["heads"] != shape["kv_heads"]:
        choices[", heads packed"] = {"num_splits": 1, "pack_gqa": True}
    for layout in LAYOUTS:
        for name, choice in choices.items():
            yield Variant("fa3", layout + name, layout, partial(attend, choice))


def flex(sinks: torch.Tensor | None, *inputs: torch.Tensor, **settings: Any) -> torch.Tensor:
    q, k, v = inputs
    result: Any = flex_attention(q, k, v, enable_gqa=True, return_lse=sinks is not None, **settings)
    output: torch.Tensor = result if sinks is None else add_sinks(result[0], result[1], sinks)
    return output


def flex_variants(shape: Shape, device: str) -> Iterator[Variant]:
    """Compiling is slow, so it is left out where the fused back ends have every feature."""
    window, cap, diagonal = shape.get("window"), shape.get("softcap"), diagonal_of(shape)
    if not (window or cap or shape.get("sinks") or shape["head_dim"] != shape["head_dim_v"]):
        return

    def is_visible(_batch: Any, _head: Any, query: Any, key: Any) -> Any:
        age = query + diagonal - key
        return (age >= 0) & (age < window) if window else age >= 0

    settings: dict[str, Any] = {"scale": shape.get("scale")}
    if diagonal is not None:
        lengths = shape["seqlen_q"], shape["seqlen_k"]
        settings["block_mask"] = create_block_mask(is_visible, None, None, *lengths, device=device)
    if cap:
        settings["score_mod"] = lambda score, _b, _h, _query, _key: cap * torch.tanh(score / cap)
    attend = partial(compiled(flex), sinks_of(shape, device), **settings)
    yield Variant("flex", "bhsd", "bhsd", attend)


def variants_of(peer: str, shape: Shape, device: str) -> Iterator[Variant]:
    window = shape.get("window")
    if window and shape["seqlen_q"] == 1 and shape["mask"] == "causal":
        # One query under a window needs no mask, only the last keys.
        def on_last_keys(attend: Attend, q: torch.Tensor, *kv: torch.Tensor) -> torch.Tensor:
            return attend(q, *(x[:, :, -window:] for x in kv))

        rest = shape | {"window": None, "seqlen_k": min(window, shape["seqlen_k"])}
        for variant in variants_of(peer, rest, device):
            yield replace(variant, attend=partial(on_last_keys, variant.attend))
    elif peer == "fa3":
        yield from fa3_variants(shape, device)
    elif peer == "flex":
        yield from flex_variants(shape, device)
    else:
        yield from pytorch_variants(peer, shape, device)
