"""The Python package's calls, and the flags of the scripts that need PyTorch."""

import inspect
import re
import runpy
import sys
import typing
from pathlib import Path

import pytest

torch = pytest.importorskip("torch")

import fmha  # noqa: E402

KEYS = {"mask": "none", "scale": None, "window": None, "softcap": None}
TENSORS = dict.fromkeys(["sinks", "lse", "seqlens_q", "seqlens_k", "page_table"])
CHOICE = {"db": None, "kernel": None, "flush_cache": False, "sustained": False}


def inputs(dtype=torch.float16):
    torch.manual_seed(0)
    sizes = [(2, 4, 5, 16), (2, 2, 12, 16), (2, 2, 12, 8)]
    return [torch.randn(size).to(dtype) for size in sizes]


def expected(q, k, v, visible=True, scale=0.25, softcap=None, sinks=None):
    """The output and the log-sum-exp."""
    q, k, v = q.float(), k.float().repeat_interleave(2, 1), v.float().repeat_interleave(2, 1)
    scores = scale * q @ k.mT
    if softcap:
        scores = softcap * (scores / softcap).tanh()
    scores = scores.where(torch.as_tensor(visible), -torch.inf)
    lse = scores.logsumexp(-1)
    if sinks is not None:
        lse = lse.logaddexp(sinks[:, None])
    return (scores - lse[..., None]).exp() @ v, lse


def assert_close(found, wanted):
    torch.testing.assert_close(found.float(), wanted, atol=0.02, rtol=0.02)


@pytest.mark.parametrize(
    ("function", "keywords"),
    [
        (fmha.attention, KEYS | TENSORS | {"out": None}),
        (fmha.Plan, KEYS | TENSORS | CHOICE),
        (fmha.Plan.__call__, TENSORS | {"out": None}),
    ],
)
def test_arguments_keep_their_names_and_defaults(function, keywords):
    parameters = inspect.signature(function).parameters
    required = [name for name, found in parameters.items() if found.default is found.empty]
    assert [name for name in required if name != "self"] == ["q", "k", "v"]
    assert {name: parameters[name].default for name in keywords} == keywords


def test_the_package_keeps_its_names():
    assert {"Error", "Mask", "Plan", "UnsupportedError", "attention"} <= set(fmha.__all__)
    assert {"none", "causal", "causal_top_left"} <= set(typing.get_args(fmha.Mask))
    assert issubclass(fmha.UnsupportedError, fmha.Error)
    assert issubclass(fmha.Error, RuntimeError)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize(
    ("mask", "diagonal"), [("none", 12), ("causal", 7), ("causal_top_left", 0)]
)
def test_attention_returns_a_tensor_like_q(dtype, mask, diagonal):
    q, k, v = inputs(dtype)
    o = fmha.attention(q.transpose(1, 2).contiguous().transpose(1, 2), k, v, mask=mask)
    assert o.dtype == dtype
    assert o.transpose(1, 2).is_contiguous()
    assert_close(o, expected(q, k, v, torch.ones(5, 12).tril(diagonal).bool())[0])


def test_a_plan_writes_the_outputs_that_it_is_given():
    q, k, v = inputs()
    scores = {"scale": 0.5, "softcap": 2.0}
    sides = {"sinks": torch.arange(4.0), "lse": torch.empty(2, 4, 5)}
    choice = {"db": "", "kernel": "cpu/flash", "flush_cache": True, "sustained": True}
    plan = fmha.Plan(q, k, v, mask="causal", window=3, **scores, **sides, **choice)
    out = q.new_empty(2, 4, 5, 8)
    assert plan(q, k, v, **sides, out=out) is out
    assert str(plan).startswith("cpu/flash ")
    o, lse = expected(
        q, k, v, torch.ones(5, 12).tril(7).triu(5).bool(), **scores, sinks=sides["sinks"]
    )
    assert_close(out, o)
    assert_close(sides["lse"], lse)


def test_lengths_and_pages_are_read_at_each_call():
    q, k, v = inputs()
    pools = [x.unflatten(2, (3, 4)).transpose(1, 2).flatten(0, 1).flip(0) for x in (k, v)]
    table = torch.tensor([[5, 4, 3], [2, 1, 0]], dtype=torch.int32)
    queries, keys = torch.tensor([[5, 3], [3, 10]], dtype=torch.int32)
    for _ in range(2):
        keys += 1
        o = fmha.attention(q, *pools, seqlens_q=queries, seqlens_k=keys, page_table=table)
        wanted = expected(q, k, v, torch.arange(12) < keys.view(2, 1, 1, 1))[0]
        wanted[1, :, 3:] = 0
        assert_close(o, wanted)


def test_each_failure_keeps_its_exception(tmp_path):
    q, k, v = inputs()
    for bad in [{"mask": "upper"}, {"scale": -1.0}, {"out": q}, {"sinks": torch.zeros(3)}]:
        with pytest.raises(ValueError):
            fmha.attention(q, k, v, **bad)
    with pytest.raises(ValueError):
        fmha.Plan(q, k, v)(q, k, k)
    with pytest.raises(fmha.UnsupportedError):
        fmha.attention(*torch.zeros(3, 1, 1, 1, 65536, dtype=torch.float16))
    with pytest.raises(fmha.Error):
        fmha.Plan(q, k, v, db=tmp_path / "absent.db")


SCRIPTS = {
    "compare_cpu.py": "--shapes --db --bench --threads --rounds",
    "compare_fused.py": "--shapes --db --mode --rounds --bench",
    "compare_gpu.py": "--shapes --db --kernel --peers --flush-cache --sustained --rounds "
    "--json --tune",
    "compare_profiler.py": "--shapes --db --bench",
}


@pytest.mark.parametrize("script", SCRIPTS)
def test_a_script_keeps_its_flags(script, monkeypatch, capsys):
    path = str(Path(__file__).parents[3] / "scripts" / script)
    monkeypatch.setattr(sys, "argv", [path, "--help"])
    with pytest.raises(SystemExit, match="0"):
        runpy.run_path(path, run_name="__main__")
    assert set(SCRIPTS[script].split()) <= set(re.findall("--[a-z-]+", capsys.readouterr().out))
