#!/usr/bin/env python3
"""Sets the error of each FP8 kernel beside those of the installed peers, and prints Markdown.

The error is |output - exact| / |exact| over the whole output, in percent. All get the same
quantised inputs, from which the exact output is worked out in float64. Q, K and V have a standard
deviation of 1, and V also comes with a mean of 1, which shows a long sum that keeps too few bits.
"""

import argparse
import importlib
import importlib.util
import itertools
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch

import fmha
from races import print_row

Tensor = torch.Tensor
FP8 = torch.float8_e4m3fn
HEADS, KV_HEADS, HEAD_DIM, PAGE = 32, 8, 128, 16
FAMILIES = {
    "cuda": ["cuda/hopper", "cuda/serving", "cuda/decode", "cuda/mma"],
    "cpu": ["cpu/flash"],
}
# A peer's package and module, and its parameters for prefill and for decoding.
PEERS: dict[str, tuple[str, str, dict[str, int], dict[str, int]]] = {
    "FA3": ("flash_attn_interface", "fa3_peer", {"splits": 1}, {"splits": 0}),
    "cuDNN": ("cudnn", "cudnn_frontend_peer", {"plan": 0, "output": 1}, {}),
    "FlashInfer": ("flashinfer", "flashinfer_peer", {"method": 1}, {"method": 6}),
}


def make_case(device: str, is_prefill: bool, keys: int, mean: int) -> tuple[Any, Any, Tensor]:
    """The shape and the tensors as a Python kernel gets them, and the exact output."""
    queries, dtype = (256, FP8) if is_prefill else (1, torch.bfloat16)
    q = torch.randn(1, queries, HEADS, HEAD_DIM, device=device).to(dtype).transpose(1, 2)
    k, v = (
        (torch.randn(1, keys, KV_HEADS, HEAD_DIM, device=device) + x).to(FP8) for x in (0, mean)
    )
    scores = q.double().reshape(KV_HEADS, -1, HEAD_DIM) @ k[0].double().permute(1, 2, 0)
    exact = (scores * HEAD_DIM**-0.5).softmax(-1) @ v[0].double().transpose(0, 1)

    page = None if is_prefill else PAGE
    shape = SimpleNamespace(op="attention", batch=1, heads=HEADS, kv_heads=KV_HEADS, layout="bshd")
    vars(shape).update(seqlen_q=queries, seqlen_k=keys, head_dim=HEAD_DIM, head_dim_v=HEAD_DIM)
    vars(shape).update(dtype="fp8" if is_prefill else "bf16", kv_dtype="fp8", page_size=page)
    vars(shape).update(mask="none", scale=HEAD_DIM**-0.5, shared_kv=False)
    vars(shape).update(dict.fromkeys(("window", "window_right", "softcap", "seqlens_k")))

    one = torch.ones(1, KV_HEADS, device=device)
    t = SimpleNamespace(
        q=q, o=torch.empty_like(q, dtype=torch.bfloat16), k_descale=one, v_descale=one
    )
    t.k, t.v = (x.view(-1, page or keys, KV_HEADS, HEAD_DIM).transpose(1, 2) for x in (k, v))
    t.q_descale = one if is_prefill else None
    t.page_table = None if is_prefill else torch.arange(len(t.k), device=device).int()[None]
    t.sinks = t.seqlens_k = t.cu_seqlens_q = None
    return shape, t, exact.view(q.shape)


def run_ours(family: str, shape: Any, t: Any) -> Tensor | None:
    sides = {
        "page_table": t.page_table,
        "seqlens_k": t.k_descale.new_tensor([shape.seqlen_k]).int(),
    }
    try:
        plan = fmha.Plan(t.q, t.k, t.v, kernel=family, db="", **sides)
    except fmha.UnsupportedError:
        return None
    return plan(t.q, t.k, t.v, **sides)


def run_peer(name: str, shape: Any, t: Any) -> Tensor | None:
    _, module, for_prefill, for_decoding = PEERS[name]
    parameters = for_prefill if shape.dtype == "fp8" else for_decoding
    if not parameters:
        return None
    peer, config = importlib.import_module(module), SimpleNamespace(bshd=1, packed=0, **parameters)
    t.state = peer.prepare(t, shape, config)
    output: Tensor = (peer.run(t, shape, config) or [t.o])[0]
    return output


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=FAMILIES, default="cuda")
    parser.add_argument("--keys", type=int, nargs="+", default=[1024, 16384, 131072])
    options = parser.parse_args()
    if any(keys < 1 or keys % PAGE != 0 for keys in options.keys):
        parser.error(f"--keys must be positive multiples of {PAGE}")
    sys.path.append(str(Path(__file__).resolve().parent.parent / "kernels/peers"))
    kernels: dict[str, Callable[[Any, Any], Tensor | None]] = {
        f"`{family}`": partial(run_ours, family) for family in FAMILIES[options.device]
    }
    for name, (package, *_) in PEERS.items():
        if options.device == "cuda" and importlib.util.find_spec(package):
            kernels[name] = partial(run_peer, name)

    torch.manual_seed(0)
    print_row("Form", "Keys", "V's mean", *kernels)
    print("|---|" + "---:|" * (2 + len(kernels)))
    for is_prefill, mean, keys in itertools.product((True, False), (0, 1), options.keys):
        shape, t, exact = make_case(options.device, is_prefill, keys, mean)
        outputs = (run(shape, t) for run in kernels.values())
        errors = (
            "-" if x is None else f"{100 * (x - exact).norm() / exact.norm():.2f}" for x in outputs
        )
        print_row("`dtype`" if is_prefill else "`kv_dtype`", str(keys), str(mean), *errors)


if __name__ == "__main__":
    main()
