"""The parts of scripts/compare_gpu.py that decide what a peer computes and whether it is right."""

import sys
from types import SimpleNamespace

import pytest
import torch

import fmha
from gpu_answer import Answer, laid_out, random_inputs, sinks_of
from gpu_peers import add_sinks, variants_of


def shape_of(mask, queries):
    sizes = {"batch": 2, "heads": 4, "kv_heads": 2, "head_dim": 64, "head_dim_v": 64}
    return sizes | {"seqlen_q": queries, "seqlen_k": 200, "dtype": "fp16", "mask": mask}


@pytest.mark.parametrize("mask", ["none", "causal", "causal_top_left"])
@pytest.mark.parametrize("queries", [1, 50, 200, 230])
def test_the_answer_accepts_our_kernel_and_each_variant_of_a_peer(mask, queries):
    torch.manual_seed(0)
    shape = shape_of(mask, queries)
    inputs = random_inputs(shape, "cpu")
    answer = Answer(shape, inputs)
    assert answer.accepts(fmha.attention(*laid_out(inputs, "bshd"), mask=mask))
    for variant in variants_of("math", shape, "cpu"):
        assert answer.accepts(variant.attend(*inputs)), variant.setting


@pytest.mark.parametrize("queries", [1, 50, 200])
@pytest.mark.parametrize("feature", [{"window": 30}, {"softcap": 2.0}, {"sinks": True}])
def test_the_answer_and_the_peers_follow_each_feature(feature, queries):
    torch.manual_seed(0)
    shape = shape_of("causal", queries) | feature
    inputs = random_inputs(shape, "cpu")
    answer = Answer(shape, inputs)
    settings = feature | {"sinks": sinks_of(shape, "cpu")}
    assert answer.accepts(fmha.attention(*inputs, mask="causal", **settings))
    assert not answer.accepts(fmha.attention(*inputs, mask="causal"))
    for variant in variants_of("math", shape, "cpu"):
        assert answer.accepts(variant.attend(*inputs)), variant.setting


@pytest.mark.parametrize("scale", [None, 0.5])
def test_inputs_can_be_stretched_to_a_spread_of_scores(scale):
    torch.manual_seed(0)
    q, k, _ = random_inputs(shape_of("none", 50) | {"scale": scale}, "cpu", score_std=12)
    scores = q[:, ::2].float() @ k.float().mT * (scale or 1 / 8)
    assert scores.std().item() == pytest.approx(12, rel=0.03)


def test_sinks_can_be_added_to_an_output_through_its_lse():
    shape = shape_of("none", 5) | {"sinks": True}
    inputs = random_inputs(shape, "cpu")
    lse = torch.empty(2, 4, 5)
    output = fmha.attention(*inputs, lse=lse)
    assert Answer(shape, inputs).accepts(add_sinks(output, lse, sinks_of(shape, "cpu")))


def flash_attn_func(q, k, v, causal, window_size=(-1, -1), return_attn_probs=False, **_):
    """FlashAttention-3's interface over our CPU kernel."""
    q, k, v = (x.transpose(1, 2) for x in (q, k, v))
    lse = torch.empty(q.shape[:3])
    mask, window = "causal" if causal else "none", window_size[0] + 1 or None
    output = fmha.attention(q, k, v, mask=mask, window=window, lse=lse).transpose(1, 2)
    return (output, lse) if return_attn_probs else output


@pytest.mark.parametrize("queries", [1, 50])
@pytest.mark.parametrize("features", [{}, {"sinks": True}, {"sinks": True, "window": 30}])
def test_flash_attention_3_gets_sinks_windows_and_packed_heads(monkeypatch, features, queries):
    interface = SimpleNamespace(flash_attn_func=flash_attn_func)
    monkeypatch.setitem(sys.modules, "flash_attn_interface", interface)
    monkeypatch.setattr("gpu_peers.compiled", lambda function: function)
    torch.manual_seed(0)
    shape = shape_of("causal", queries) | features
    inputs = random_inputs(shape, "cpu")
    answer = Answer(shape, inputs)
    variants = list(variants_of("fa3", shape, "cpu"))
    assert "bshd, heads packed" in [variant.setting for variant in variants]
    for variant in variants:
        assert answer.accepts(variant.attend(*laid_out(inputs, variant.layout))), variant.setting


def test_the_answer_refuses_a_dropped_key_zeros_and_nan():
    shape = shape_of("none", 50)
    q, k, v = inputs = random_inputs(shape, "cpu")
    answer = Answer(shape, inputs)
    assert not answer.accepts(fmha.attention(q, k[:, :, 1:], v[:, :, 1:]))
    assert not answer.accepts(torch.zeros_like(q))
    assert not answer.accepts(torch.full_like(q, torch.nan))
