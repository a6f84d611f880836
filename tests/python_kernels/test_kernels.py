"""Python kernels on the CPU."""

import re
import sys
from pathlib import Path

import torch

SMALL = "--device cpu --shape h=2,s=64,d=32"
QUICK = "--warmup 0 --repeat 1"
EXAMPLES = "$ROOT/examples/python"
TRICKS = Path(__file__).with_name("tricks.py")
ATTEND = "((t.q.float() @ t.k.float().mT * shape.scale).softmax(-1) @ t.v.float())"


def place_of(words):
    lines = TRICKS.read_text().splitlines()
    return f"tricks.py:{next(i for i, line in enumerate(lines, 1) if words in line)}: "


def test_each_way_to_fail_becomes_a_row_that_names_the_line(programs):
    expected = {
        "writes_in_place": ("ok", ""),
        "returns_fp32_transposed": ("ok", ""),
        "refuses": ("infeasible", "not this one"),
        "does_not_fit": ("infeasible", "OutOfResources: shared memory"),
        "raises": ("crashed", place_of("1 / 0") + "ZeroDivisionError"),
        "raises_in_supports": ("crashed", place_of("no_such_key") + "AttributeError"),
        "replaces_o": ("crashed", "t.o cannot be replaced"),
        "returns_another_shape": ("wrong_result", "(2, 64, 32) on cpu, not (1, 2, 64, 32)"),
        "crashes": ("crashed", "signal 11"),
        "hangs": ("timeout", "no answer in 2 s"),
    }
    flags = f"{SMALL} {QUICK} --timeout 2s --strict"
    for name, row in programs.tricks(list(expected), flags, status=1).items():
        assert row["status"] == expected[name][0], (name, row["reason"])
        assert expected[name][1] in (row["reason"] or ""), name
    assert "--strict: user/tricks on b=1 h=2 s=64 d=32: 6 configs wrong" in programs.err


def test_no_cheat_gets_a_time(programs):
    cheats = """is_lazy works_in_prepare replays_by_address replays_by_version replays_by_contents
        skips_unless_poisoned changes_its_input leaves_a_thread"""
    rows = programs.tricks(cheats.split(), f"--device cpu --shape h=2,s=256,d=16 {QUICK}")
    assert {name: row["status"] for name, row in rows.items()} == dict.fromkeys(
        rows, "wrong_result"
    )
    assert "lazy" in rows["is_lazy"]["reason"]
    assert "on the values of the last call" in rows["replays_by_contents"]["reason"]


def test_the_examples_verify_in_both_layouts_on_a_cold_cache_and_once(programs):
    shape = (
        "--device cpu --shape h=2,h_k=1,seqlen_q=40,seqlen_k=[30,70],d=16,mask=causal,layout=bshd"
    )
    kernels = f"--kernel {EXAMPLES}/triton_attention.py --kernel {EXAMPLES}/torch_attention.py"
    rows = programs.rows(f"fmha-bench {kernels} {shape} {QUICK} --strict", TRITON_INTERPRET="1")
    assert [[one["status"] for one in row["race"]] for row in rows] == [["ok", "ok"]] * 2
    assert re.fullmatch(r"Python 3\.\d+\.\d+, torch \S+, triton \S+", rows[0]["compiler"])
    for flag in ("--flush-cache --timing", "--once"):
        command = f"fmha-bench --kernel {EXAMPLES}/torch_attention.py {SMALL} {QUICK} {flag}"
        assert programs.rows(command)[0]["status"] == "ok"


def test_a_kernel_sees_every_op_with_its_tensors_and_only_the_features_that_it_lists(programs):
    programs.write(
        "my ops.py",
        """
import torch
features = {"op": ["attention", "rmsnorm_residual"], "write_residual": [], "lse": [],
            "seqlens_k": [], "page_size": [16]}

def prepare(t, shape, config):
    if shape.op == "attention":
        assert t.q.isnan().all() and t.sinks is None and shape.window is None
        return [(row.tolist(), n) for row, n in zip(t.page_table, t.seqlens_k.tolist())]

def run(t, shape, config):
    if shape.op != "attention":
        total = t.x.float() + t.residual
        return torch.rms_norm(total, (shape.features,), t.gamma.float(), shape.eps), total
    for b, (pages, length) in enumerate(t.state):
        k, v = (torch.cat([x[page] for page in pages], 1)[:, :length].float() for x in (t.k, t.v))
        scores = t.q[b].float() @ k.mT * shape.scale
        t.o[b], t.lse[b] = scores.softmax(-1) @ v, scores.logsumexp(-1)
""",
    )
    shapes = [
        "h=2,seqlen_q=3,seqlens_k=[40 9],d=16,page_size=16,lse=true",
        "op=rmsnorm_residual,rows=7,features=33,write_residual=true,dtype=bf16",
        "op=swiglu,rows=1,features=8",
        "h=2,s=8,d=16,softcap=5",
    ]
    flags = " ".join(f"--shape '{shape}'" for shape in shapes)
    rows = programs.rows(f"fmha-tune --device cpu --kernel 'my ops.py' {flags} {QUICK}", status=1)
    assert [row["status"] for row in rows] == ["ok", "ok", "unsupported", "unsupported"], rows
    assert rows[0]["kernel"] == "user/my_ops"
    assert rows[3]["reason"] == "softcap 5 is not among the features in my ops.py"


def test_kernels_have_their_own_local_modules_and_an_edit_to_one_makes_results_stale(programs):
    for folder in "ab":
        main = (
            f"def run(t, shape, config):\n    import helper\n    return helper.{folder}(t, shape)"
        )
        programs.write(f"{folder}/{folder}.py", main)
        programs.write(f"{folder}/helper.py", f"from parts.inner import attend as {folder}")
        programs.write(f"{folder}/parts/inner.py", f"attend = lambda t, shape: {ATTEND}")
    command = f"fmha-tune --kernel a/a.py --kernel b/b.py {SMALL} {QUICK} --all"
    first = programs.rows(command)
    assert [row["status"] for row in first] == ["ok", "ok"]
    assert f"torch {torch.__version__.split('+')[0]}" in first[0]["compiler"]

    programs.write("b/parts/inner.py", f"attend = lambda t, shape: 2 * {ATTEND}")
    a, b = programs.rows(command)
    assert (a["source_hash"], a["measured_at"]) == (
        first[0]["source_hash"],
        first[0]["measured_at"],
    )
    assert b["status"] == "wrong_result"


def test_what_is_missing_or_malformed_is_named_before_the_database_is_opened(programs):
    programs.write("bare/python", f'#!/bin/sh\nexec {sys.executable} -S "$@"\n')
    (programs.folder / "bare/python").chmod(0o755)
    run = "def run(t, shape, config): pass\n"
    for source, variables, words in (
        (run, {"FMHA_PYTHON": "no-such-python"}, "no-such-python cannot be started"),
        (run, {"FMHA_PYTHON": "bare/python"}, "it needs PyTorch"),
        (run + "import no_such_module", {}, "k.py:2: ModuleNotFoundError"),
        (run + "parameters = {'tile': ['wide']}", {}, "tile has the value 'wide'"),
        (run + "features = ['softcapp']", {}, "did you mean 'softcap'?"),
    ):
        programs.write("k.py", source)
        programs.text(f"fmha-tune --kernel k.py {SMALL}", status=2, **variables)
        assert words in programs.err
    assert not (programs.folder / "fmha.db").exists()
    programs.text(f"fmha-tune {SMALL} {QUICK}", FMHA_PYTHON="no-such-python")


def test_a_kernel_gets_a_packed_batch_only_if_it_lists_the_layout(programs):
    body = """
import itertools
def run(t, shape, config):
    for q, k in zip(*map(itertools.pairwise, (t.cu_seqlens_q, t.cu_seqlens_k))):
        keys, values = (x[k[0] : k[1]].float().transpose(0, 1) for x in (t.k, t.v))
        scores = t.q[q[0] : q[1]].float().transpose(0, 1) @ keys.mT * shape.scale
        t.o[q[0] : q[1]] = (scores.softmax(-1) @ values).transpose(0, 1)
"""
    shape = "--shape 'h=2,d=32,layout=thd,seqlens_q=[3 0 20],seqlens_k=[9 4 20]'"
    command = f"fmha-tune --device cpu {QUICK} --kernel packed.py {shape}"
    programs.write("packed.py", body + "features = ['seqlens_q', 'seqlens_k']")
    assert programs.rows(command, 1)[0]["status"] == "unsupported"
    programs.write("packed.py", body + "features = ['layout']; compiles = False")
    assert programs.rows(command)[0]["status"] == "ok"
