"""FlashAttention-3, through its own Python package."""

from typing import Any

from flash_attn_interface import flash_attn_func, flash_attn_with_kvcache
from peer_support import Tensor, diagonal_of, finish, keys_in_use, refusal_of_flash, window_of

# With 0 splits it makes its own choice. Split keys always have their heads packed.
parameters = {"bshd": [False, True], "splits": [1, 0, 2, 4, 8, 16, 32], "packed": [False, True]}
features = ["window", "softcap", "sinks", "lse", "seqlens_k", "page_size"]

TILE = 128
ENOUGH_BLOCKS = 512


def supports(shape: Any, config: Any) -> bool | str:
    if shape.device != "cuda":
        return "it needs a Hopper GPU"
    if shape.head_dim % 8 != 0 or shape.head_dim_v % 8 != 0 or shape.head_dim > 256:
        return "head_dim and head_dim_v must be multiples of 8, and head_dim 256 at most"
    if reason := refusal_of_flash(shape):
        return reason
    if config.packed and (config.splits > 1 or shape.heads == shape.kv_heads):
        return "packing would change nothing"
    rows = shape.heads // shape.kv_heads * shape.seqlen_q
    blocks = shape.batch * shape.kv_heads * -(-rows // TILE)
    keys = min(shape.seqlen_k, (shape.window or shape.seqlen_k) + shape.seqlen_q)
    if config.splits > 1 and (
        config.splits * TILE > keys or config.splits * blocks > ENOUGH_BLOCKS
    ):
        return "so many splits would leave each too little work, or the GPU is full without them"
    return True


def run(t: Any, shape: Any, config: Any) -> tuple[Tensor, Tensor]:
    is_cache = t.seqlens_k is not None or t.page_table is not None
    window = shape.window if is_cache else window_of(shape)
    settings = {
        "softmax_scale": shape.scale,
        "causal": diagonal_of(shape) is not None or bool(window),
        "window_size": (window - 1, 0) if window else (-1, -1),
        "softcap": shape.softcap or 0.0,
        "num_splits": config.splits,
        "pack_gqa": config.packed or (None if config.splits != 1 or is_cache else False),
    }
    inputs = (
        x.transpose(1, 2) for x in (t.q, *((t.k, t.v) if is_cache else keys_in_use(t, shape)))
    )
    if is_cache:
        lengths = t.seqlens_k if t.seqlens_k is not None else t.state
        output, lse, *_ = flash_attn_with_kvcache(
            *inputs,
            cache_seqlens=lengths,
            page_table=t.page_table,
            return_softmax_lse=True,
            **settings,
        )
    else:
        output, lse = flash_attn_func(*inputs, return_attn_probs=True, **settings)
    return finish(t, output.transpose(1, 2), lse)


def prepare(t: Any, shape: Any, config: Any) -> Tensor | None:
    """The lengths of a paged batch that has none of its own."""
    return None if t.page_table is None else t.page_table.new_full((shape.batch,), shape.seqlen_k)
