"""Starts the wheel's programs. It is no part of `fmha`, whose import of PyTorch takes seconds."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    """Python kernels and peers come from this environment, unless the caller chose otherwise."""
    packages = Path(__file__).parent.parent
    os.environ.setdefault("FMHA_PYTHON", sys.executable)
    if (cudnn := packages / "nvidia/cudnn/lib/libcudnn.so.9").is_file():
        os.environ.setdefault("FMHA_CUDNN", str(cudnn))
    # Python ignores it, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    program = str(packages / "fmha/_native/bin" / Path(sys.argv[0]).name)
    os.execv(program, [program, *sys.argv[1:]])
