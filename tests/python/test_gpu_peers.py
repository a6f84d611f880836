"""The parts of scripts/compare_gpu.py that decide what a peer computes and whether it is right."""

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


def test_sinks_can_be_added_to_an_output_through_its_lse():
    shape = shape_of("none", 5) | {"sinks": True}
    inputs = random_inputs(shape, "cpu")
    lse = torch.empty(2, 4, 5)
    output = fmha.attention(*inputs, lse=lse)
    assert Answer(shape, inputs).accepts(add_sinks(output, lse, sinks_of(shape, "cpu")))


def test_the_answer_refuses_a_dropped_key_zeros_and_nan():
    shape = shape_of("none", 50)
    q, k, v = inputs = random_inputs(shape, "cpu")
    answer = Answer(shape, inputs)
    assert not answer.accepts(fmha.attention(q, k[:, :, 1:], v[:, :, 1:]))
    assert not answer.accepts(torch.zeros_like(q))
    assert not answer.accepts(torch.full_like(q, torch.nan))
