"""The process in which fmha-tune and fmha-bench run Python kernels. It is no public interface.

It loads the programs' own worker as a library, which checks and times every kernel, and calls back
here for whatever concerns a Python one. src/user/python.cpp is the other side.
"""

import ctypes
import faulthandler
import json
import sys

from .host import Host

Ask = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p)
Launch = ctypes.CFUNCTYPE(
    ctypes.c_int, ctypes.c_int, ctypes.c_void_p, ctypes.POINTER(ctypes.c_void_p), ctypes.c_void_p
)


def main() -> None:
    library = ctypes.CDLL(sys.argv[2])
    # Neither this package's folder nor the working folder is a place to import from.
    sys.path[:] = [entry for entry in sys.path[1:] if entry]
    del sys.argv[1:]
    faulthandler.enable()
    host = Host()
    reply = ctypes.create_string_buffer(0)

    def ask(request: bytes) -> int:
        nonlocal reply
        reply = ctypes.create_string_buffer(json.dumps(host.answer(json.loads(request))).encode())
        return ctypes.addressof(reply)

    library.fmha_worker_serve(Ask(ask), Launch(host.launch))
