"""FP8 and absorbed MLA on the CPU, against PyTorch's attention in float64."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import fmha
from fmha.flash_attn import flash_attn_func, flash_attn_varlen_func, flash_attn_with_kvcache

Tensor = torch.Tensor
FP8 = torch.float8_e4m3fn


@pytest.fixture(autouse=True)
def _seeded() -> None:
    torch.manual_seed(0)


def normal(dtype: torch.dtype, *sizes: int) -> Tensor:
    return torch.randn(sizes).to(dtype)


def ints(*values: int) -> Tensor:
    return torch.tensor(values, dtype=torch.int32)


def assert_attends(o: Tensor, inputs: list[Tensor], descales: dict[str, Tensor]) -> None:
    """Tensors are (batch, heads, length, head_dim)."""
    batch, kv_heads = inputs[1].shape[:2]
    values = []
    for name, x in zip("qkv", inputs, strict=True):
        descale = descales.get(f"{name}_descale", torch.ones(())).expand(batch, kv_heads)
        scaled = x.double() * descale.repeat_interleave(x.shape[1] // kv_heads, 1)[..., None, None]
        values.append(scaled)
    expected = torch.nn.functional.scaled_dot_product_attention(*values, enable_gqa=True)
    assert o.dtype == (torch.bfloat16 if inputs[0].dtype == FP8 else inputs[0].dtype)
    ulp = torch.finfo(o.dtype).eps * expected.abs().amax(-1, keepdim=True)
    assert ((o - expected).abs() <= ulp).all()


@pytest.mark.parametrize("dtype", [FP8, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("sizes", [None, (), (2,), (3, 1), (3, 2)])
def test_descales_broadcast(dtype: torch.dtype, sizes: tuple[int, ...] | None) -> None:
    inputs = [normal(dtype, 3, 4, 5, 24), normal(FP8, 3, 2, 70, 24), normal(FP8, 3, 2, 70, 40)]
    names = "" if sizes is None else "qkv" if dtype == FP8 else "kv"
    descales = {f"{name}_descale": torch.rand(sizes) + 0.5 for name in names}
    assert_attends(fmha.attention(*inputs, **descales), inputs, descales)
    assert_attends(fmha.Plan(*inputs)(*inputs, **descales), inputs, descales)
    o = flash_attn_func(*(x.transpose(1, 2) for x in inputs), **descales)
    assert_attends(o.transpose(1, 2), inputs, descales)


def test_every_fp8_number_is_read_as_pytorch_reads_it() -> None:
    v = torch.arange(256, dtype=torch.uint8).view(FP8).view(1, 1, 1, 256)
    o = fmha.attention(normal(FP8, 1, 1, 1, 8), normal(FP8, 1, 1, 1, 8), v)
    torch.testing.assert_close(o, v.bfloat16(), rtol=0, atol=0, equal_nan=True)


def test_fp8_can_be_compiled() -> None:
    inputs = [normal(FP8, 2, 2, 9, 16) for _ in "qkv"]
    descales = {"k_descale": torch.rand(2, 2) + 0.5}
    compiled = torch.compile(fmha.attention, backend="aot_eager", fullgraph=True)
    assert_attends(compiled(*inputs, **descales), inputs, descales)


def test_packed_sequences_keep_their_descales() -> None:
    q, k, v = normal(FP8, 6, 2, 16), normal(FP8, 20, 2, 16), normal(FP8, 20, 2, 16)
    descales = {"v_descale": torch.rand(2, 2) + 0.5}
    bounds = ints(0, 3, 6), ints(0, 10, 20), 3, 10
    o = flash_attn_varlen_func(q, k, v, *bounds, seqused_k=ints(8, 8), **descales)
    o, q, k, v = (x.unflatten(0, (2, -1)).transpose(1, 2) for x in (o, q, k, v))
    assert_attends(o, [q, k[:, :, :8], v[:, :, :8]], descales)


def test_new_keys_are_appended_to_an_fp8_cache() -> None:
    q, caches = normal(torch.bfloat16, 2, 1, 2, 16), [normal(FP8, 2, 9, 2, 16) for _ in "kv"]
    new = [normal(FP8, 2, 1, 2, 16) for _ in "kv"]
    descales = {"k_descale": torch.tensor(0.5).expand(2, 2)}
    o = flash_attn_with_kvcache(q, *caches, *new, cache_seqlens=8, **descales)
    assert torch.equal(caches[0][:, 8:].float(), new[0].float())
    assert_attends(o.transpose(1, 2), [x.transpose(1, 2) for x in (q, *caches)], descales)


def test_mistakes_about_fp8_are_named() -> None:
    q, k = normal(torch.bfloat16, 2, 2, 3, 8), normal(FP8, 2, 2, 3, 8)
    for words, inputs, descales in [
        ("q_descale is given, but q is not", (q, k, k), {"q_descale": torch.ones(())}),
        (r"k_descale has shape \(3,\)", (q, k, k), {"k_descale": torch.ones(3)}),
        ("v_descale is torch.float64", (q, k, k), {"v_descale": torch.ones(()).double()}),
        ("v is torch.bfloat16, but must be", (q, k, q), {}),
        ("k is torch.bfloat16, but must be", (k, q, q), {}),
    ]:
        with pytest.raises(ValueError, match=words):
            fmha.attention(*inputs, **descales)
    with pytest.raises(fmha.UnsupportedError, match="no backward pass in FP8"):
        fmha.attention(q.requires_grad_(), k, k)


@pytest.mark.parametrize("dtype", [torch.bfloat16, FP8])
@pytest.mark.parametrize("width", [576, 512])
def test_a_wide_v_may_lie_in_k_or_be_its_own(dtype: torch.dtype, width: int) -> None:
    q, k = normal(torch.bfloat16, 2, 16, 2, width), normal(dtype, 2, 1, 90, width)
    for v in k[..., :512], normal(dtype, 2, 1, 90, width)[..., :512]:
        assert_attends(fmha.attention(q, k, v), [q, k, v], {})
    with pytest.raises(ValueError, match="shared_kv=True"):
        fmha.Plan(q, k, k[..., :512])(q, k, v)


def test_a_v_in_k_is_found_whatever_the_stride_of_its_lone_head() -> None:
    q, cache = normal(torch.bfloat16, 2, 4, 1, 576), normal(torch.bfloat16, 2, 30, 576)
    k, v = (x.unsqueeze(2).transpose(1, 2) for x in (cache, cache[..., :512]))
    assert k.stride() != v.stride()
    assert_attends(fmha.Plan(q, k, k[..., :512])(q, k, v), [q, k, v], {})


def absorbed(q: Tensor, k: Tensor, v: Tensor, qv: Tensor) -> Tensor:
    """As FlashAttention-3 defines it, for one KV head."""
    q, k, v, qv = (x.double().transpose(1, 2) for x in (q, k, v, qv))
    scores = (q @ k.mT + qv @ v.mT) / (q.shape[-1] + qv.shape[-1]) ** 0.5
    return (scores.softmax(-1) @ v).transpose(1, 2)


def assert_rounds_to(o: Tensor, expected: Tensor) -> None:
    torch.testing.assert_close(o.double(), expected, rtol=2**-7, atol=1e-5)


@pytest.mark.parametrize("width_v", [512, 64])
def test_qv_is_scored_against_v(width_v: int) -> None:
    q, qv = (normal(torch.bfloat16, 2, 3, 4, width) for width in (64, width_v))
    k, v = (normal(torch.bfloat16, 2, 20, 1, width) for width in (64, width_v))
    expected = absorbed(q, k, v, qv)
    assert_rounds_to(flash_attn_func(q, k, v, qv=qv), expected)
    compiled = torch.compile(flash_attn_func, backend="aot_eager", fullgraph=True)
    assert_rounds_to(compiled(q, k, v, qv=qv), expected)
    q, k, v, qv = (x.flatten(0, 1) for x in (q, k, v, qv))
    o = flash_attn_varlen_func(q, k, v, ints(0, 3, 6), ints(0, 20, 40), 3, 20, qv=qv)
    assert_rounds_to(o, expected.flatten(0, 1))


def test_qv_reads_a_paged_latent_cache_in_place(monkeypatch: pytest.MonkeyPatch) -> None:
    cache, table = normal(torch.bfloat16, 4, 8, 576), ints(2, 0, 3, 1).view(2, 2)
    k, v = cache[..., 512:].unsqueeze(-2), cache[..., :512].unsqueeze(-2)
    qv, q = normal(torch.bfloat16, 2, 1, 4, 576).split([512, 64], -1)
    new = normal(torch.bfloat16, 2, 1, 1, 576)
    with monkeypatch.context() as patch:
        patch.delattr(torch, "cat")
        o = flash_attn_with_kvcache(
            q, k, v, new[..., 512:], new[..., :512], qv, cache_seqlens=12, page_table=table
        )
    k, v = (x[table].flatten(1, 2)[:, :13] for x in (k, v))
    assert torch.equal(v[:, 12:], new[..., :512])
    assert_rounds_to(o, absorbed(q, k, v, qv))


def test_mistakes_about_qv_and_new_keys_are_named() -> None:
    q, k = normal(torch.bfloat16, 1, 2, 2, 16), normal(FP8, 1, 9, 2, 16)
    with pytest.raises(ValueError, match=r"qv has .*\(1, 2, 2, 8\).*must have \(\(1, 2, 2, 16\)"):
        flash_attn_func(q, q, q, qv=q[..., :8])
    with pytest.raises(fmha.UnsupportedError, match="qv is not supported with FP8"):
        flash_attn_func(q, k, k, qv=q)
    with pytest.raises(ValueError, match=r"are torch\.bfloat16, but their cache is torch\.float8"):
        flash_attn_with_kvcache(q, k, k, q, q, cache_seqlens=1)


def test_the_table_of_errors_shows_only_the_rounding_of_an_exact_kernels_output() -> None:
    script = Path(__file__).parents[2] / "scripts/compare_fp8_error.py"
    command = [sys.executable, script, "--device", "cpu", "--keys", "64"]
    environment = os.environ | {"PYTHONPATH": str(Path(fmha.__file__).parents[1])}
    done = subprocess.run(command, capture_output=True, text=True, check=True, env=environment)
    percents = [float(line.split("|")[4]) for line in done.stdout.splitlines()[2:]]
    # Rounding to bf16 moves a number by 2^-8 of itself at most.
    assert len(percents) == 4
    assert all(0.05 < percent < 100 / 256 for percent in percents)
