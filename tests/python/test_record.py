"""From a program's shapes, through fmha-tune, back to the program."""

import json
import os
import subprocess
from pathlib import Path

import pytest
import torch
from test_attention import GPU

import fmha

TUNE = Path(os.environ.get("FMHA_BUILD_DIR", "build")).resolve() / "bin/fmha-tune"


def ones(*sizes):
    return torch.ones(sizes, dtype=torch.float16)


def test_a_long_generation_gives_a_short_table_whose_winners_then_run(tmp_path, monkeypatch):
    table, db = tmp_path / "shapes.yaml", tmp_path / "tuned.db"
    monkeypatch.setenv("FMHA_RECORD", str(table))
    dense = (ones(1, 2, 9, 8),) * 3
    fmha.Plan(*dense, scale=0.25)(*dense)
    packed = ones(3, 2, 8), ones(300, 2, 8), ones(300, 2, 8)
    queries, keys = torch.tensor([[0, 1, 1, 3], [0, 0, 0, 0]], dtype=torch.int32)
    offsets = {"cu_seqlens_q": queries, "cu_seqlens_k": keys}
    plan = fmha.Plan(*packed, mask="causal", **offsets)
    for length in range(20, 100):
        keys[1:] = torch.tensor([length, 100, 100 + length])
        plan(*packed, **offsets)
    monkeypatch.delenv("FMHA_RECORD")

    command = [TUNE, "--device", "cpu", "--repeat", "1", "--shapes", table, "--db", db]
    rows = json.loads(subprocess.check_output([*command, "--format", "json"]))
    assert (rows[0]["seqlen_q"], rows[0]["scale"]) == (9, 0.25)
    assert [row["seqlens_k"] for row in rows[1:]] == [[20, 20], [33, 33], [65, 65]]
    assert all(row["seqlens_q"] == [1, 2] for row in rows[1:])
    assert str(fmha.Plan(*dense, scale=0.25, db=db)).endswith(": tuned")
    assert "tuned for a nearby" in str(fmha.Plan(*packed, mask="causal", db=db, **offsets))


def test_a_file_that_holds_something_else_is_left_alone(tmp_path, monkeypatch):
    (mine := tmp_path / "mine.yaml").write_text("shapes: []")
    for file, cause in (mine, "holds something else"), (tmp_path / "no/file", "cannot be written"):
        monkeypatch.setenv("FMHA_RECORD", str(file))
        with pytest.raises(ValueError, match=cause):
            fmha.Plan(*(ones(1, 1, 1, 8),) * 3)
    assert mine.read_text() == "shapes: []"


@pytest.mark.parametrize("device", ["cpu", GPU])
def test_the_lengths_of_a_padded_batch_are_read_on_its_device(tmp_path, monkeypatch, device):
    monkeypatch.setenv("FMHA_RECORD", str(tmp_path / "shapes.yaml"))
    tensors = ones(2, 1, 1, 8).to(device), *(ones(2, 1, 64, 8).to(device),) * 2
    lengths = torch.tensor([5, 40], dtype=torch.int32, device=device)
    fmha.Plan(*tensors, seqlens_k=lengths)(*tensors, seqlens_k=lengths)
    assert "seqlens_k: [5,40]" in (tmp_path / "shapes.yaml").read_text()
