"""Writes pytorch_float64.json: small attention problems, solved by PyTorch in float64.

Inputs are multiples of 1/8, which fp16 and bf16 hold exactly, and are stored as whole numbers.
"""

import json
import math
from dataclasses import dataclass
from pathlib import Path

import torch
from torch.nn.functional import scaled_dot_product_attention


@dataclass(frozen=True)
class Case:
    """The fields are shape keys."""

    batch: int = 1
    heads: int = 2
    kv_heads: int = 1
    seqlen_q: int = 4
    seqlen_k: int = 7
    head_dim: int = 8
    head_dim_v: int = 4
    dtype: str = "fp16"
    mask: str = "none"
    window: int | None = None
    scale: float | None = None
    softcap: float | None = None
    sinks: bool = False
    layout: str = "bhsd"


CASES = [
    Case(),
    Case(batch=2, heads=4, kv_heads=2, seqlen_q=3, head_dim=5, head_dim_v=3, layout="bshd"),
    Case(mask="causal", dtype="bf16", scale=0.9),
    Case(mask="causal_top_left", seqlen_q=9, window=4),
    Case(mask="causal", window=3, sinks=True),
    Case(softcap=1.5, sinks=True),
    Case(seqlen_q=1, seqlen_k=300, head_dim=2, head_dim_v=2),
]


def mask_bias(case: Case) -> torch.Tensor:
    diagonal = case.seqlen_k - case.seqlen_q if case.mask == "causal" else 0
    visible = torch.ones(case.seqlen_q, case.seqlen_k, dtype=torch.bool)
    if case.mask != "none":
        visible = visible.tril(diagonal)
    if case.window is not None:
        visible = visible.triu(diagonal - case.window + 1)
    return visible.double().log()


def attend(
    case: Case, q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, sinks: torch.Tensor
) -> torch.Tensor:
    """PyTorch has no softcap and no sinks: the first goes in as a bias, the second as a key."""
    bias = mask_bias(case).expand(case.batch, case.heads, -1, -1)
    if case.softcap is not None:
        keys = k.repeat_interleave(case.heads // case.kv_heads, dim=1)
        scores = q @ keys.mT * (case.scale or 1 / math.sqrt(case.head_dim))
        bias = bias + case.softcap * torch.tanh(scores / case.softcap) - scores
    if case.sinks:
        column = sinks.view(1, -1, 1, 1).expand(case.batch, -1, case.seqlen_q, 1)
        bias = torch.cat([bias, column], dim=3)
        k, v = (torch.cat([x, torch.zeros_like(x[:, :, :1])], dim=2) for x in (k, v))
    return scaled_dot_product_attention(q, k, v, bias, scale=case.scale, enable_gqa=True)


def solve(case: Case) -> dict[str, object]:
    def stored(x: torch.Tensor) -> list[float]:
        return (x.transpose(1, 2) if case.layout == "bshd" else x).flatten().tolist()

    q = torch.randint(-16, 17, (case.batch, case.heads, case.seqlen_q, case.head_dim))
    k = torch.randint(-16, 17, (case.batch, case.kv_heads, case.seqlen_k, case.head_dim))
    v = torch.randint(-16, 17, (case.batch, case.kv_heads, case.seqlen_k, case.head_dim_v))
    sinks = torch.randint(-16, 17, (case.heads,))
    o = attend(case, *(x.double() / 8 for x in (q, k, v, sinks)))
    keys = (f"{key}={value}".lower() for key, value in vars(case).items() if value)
    return {
        "shape": ",".join(keys),
        "q": stored(q),
        "k": stored(k),
        "v": stored(v),
        "sinks": sinks.tolist(),
        "o": [round(x, 9) for x in stored(o)],
    }


def main() -> None:
    torch.manual_seed(0)
    lines = ",\n".join(json.dumps(solve(case), separators=(",", ":")) for case in CASES)
    Path(__file__).with_name("pytorch_float64.json").write_text(f"[\n{lines}\n]\n")


if __name__ == "__main__":
    main()
