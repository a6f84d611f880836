"""Attention over one key, which is a copy: it shows the memory's bandwidth."""

from typing import Any


def supports(shape: Any, config: Any) -> bool | str:
    return shape.seqlen_k == 1 or "it takes one key"


def run(t: Any, shape: Any, config: Any) -> None:
    t.o.copy_(t.v)
