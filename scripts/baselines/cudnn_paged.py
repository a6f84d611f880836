"""cuDNN on a packed batch with pages, through FlashInfer's calls of cudnn-frontend."""

from typing import Any

import torch
from flashinfer.cudnn import cudnn_batch_decode_with_kv_cache, cudnn_batch_prefill_with_kv_cache

parameters = {"decodes": [False, True]}
features = ["layout", "page_size"]
compiles = False


def supports(shape: Any, config: Any) -> bool | str:
    if shape.layout != "thd" or not shape.page_size or shape.mask != "causal":
        return "it takes layout thd, a page_size and mask causal"
    return not (config.decodes and shape.seqlens_q) or "decoding needs one seqlen_q for all"


def prepare(t: Any, shape: Any, config: Any) -> dict[str, Any]:
    settings = {
        "workspace_buffer": t.q.new_empty(256 << 20, dtype=torch.uint8),
        "max_sequence_kv": t.page_table.shape[1] * shape.page_size,
        "actual_seq_lens_kv": t.seqlens_k.view(-1, 1, 1, 1),
        "block_tables": t.page_table.clamp(min=0),
        "is_cuda_graph_compatible": True,
    }
    if config.decodes:
        return settings | {"q_len_per_req": shape.seqlen_q}
    return settings | {
        "max_token_per_sequence": shape.seqlen_q,
        "actual_seq_lens_q": t.cu_seqlens_q.diff().view(-1, 1, 1, 1),
        "batch_offsets_q": t.cu_seqlens_q * t.q.stride(0),
        "batch_offsets_o": t.cu_seqlens_q * t.o.stride(0),
        "causal": True,
        "return_lse": False,
    }


def run(t: Any, shape: Any, config: Any) -> None:
    attend = (
        cudnn_batch_decode_with_kv_cache if config.decodes else cudnn_batch_prefill_with_kv_cache
    )
    attend(t.q, t.k, t.v, shape.scale, out=t.o, **t.state)
