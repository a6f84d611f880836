#!/usr/bin/env bash
# pip builds what is committed, and the wheel runs the main job and a model in a fresh environment.
# shellcheck source=tests/system/common.sh
source "$(dirname "$0")/common.sh"
need git python3
[[ -e $source_folder/.git ]] || skip "$source_folder is not a git checkout"
others=$("$build_folder/venv/bin/python" -c 'import transformers as t; print(t.__path__[0] + "/..")') ||
  skip "build/venv has no transformers"
unset FMHA_LIBRARY FMHA_PYTHON PYTHONPATH
# Under these names the compiler cache has the objects.
export CC=cc CXX=c++

"$source_folder/scripts/build_wheel.sh" dist "git+file://$source_folder"
"$build_folder/venv/bin/python" -m venv fresh
fresh/bin/pip install --quiet --disable-pip-version-check --no-deps dist/*.whl
packages=$(echo fresh/lib/python3*/site-packages)
# PyTorch is borrowed, as it is gigabytes.
echo "$others" >"$packages/others.pth"
ln -s "$others/nvidia" "$packages/"

expect "libraries from the system" "" "$(ldd "$packages"/fmha/_native/{bin,lib,libexec}/* |
  grep ' => ' | grep -Ev 'site-packages|lib(c|m|stdc\+\+|gcc_s|z)\.so' || true)"
run_main_job fresh/bin
fresh/bin/fmha-tune --compile-only --arch sm_90 --kernel cuda/decode --shape h=2,s=1,d=64
fresh/bin/fmha-bench --device cpu --shape h=2,s=96,d=64 --baseline sdpa --repeat 1
fresh/bin/python -W 'error:fmha:' - <<'PYTHON'
import fmha.transformers, torch, transformers

sizes = {"hidden_size": 64, "intermediate_size": 64, "num_attention_heads": 4, "vocab_size": 99}
config = transformers.LlamaConfig(num_hidden_layers=1, **sizes)
model = transformers.AutoModel.from_config(config, attn_implementation="fmha").half().eval()
tokens = torch.arange(20)[None]
ours = model(tokens)[0]
model.set_attn_implementation("sdpa")
assert torch.allclose(ours, model(tokens)[0], atol=0.02)
PYTHON
