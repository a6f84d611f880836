"""The ctypes structs against fmha/attention.h."""

import ctypes
import subprocess
from pathlib import Path

import pytest

from fmha import _library


@pytest.mark.parametrize("name", ["Problem", "Options", "Tensors"])
def test_a_struct_has_the_members_of_its_c_struct(name):
    struct, c_name = getattr(_library, name), f"fmha_{name.lower()}"
    claims = [f"sizeof({c_name}) == {ctypes.sizeof(struct)}"]
    for member, kind in struct._fields_:
        claims.append(f"offsetof({c_name}, {member}) == {getattr(struct, member).offset}")
        claims.append(f"sizeof((({c_name}*)0)->{member}) == {ctypes.sizeof(kind)}")
    source = "#include <fmha/attention.h>\n"
    source += "".join(f'_Static_assert({claim}, "{claim}");\n' for claim in claims)
    headers = Path(__file__).parents[2] / "src/api"
    command = ["cc", "-fsyntax-only", f"-I{headers}", "-xc", "-"]
    done = subprocess.run(command, input=source, text=True, capture_output=True, check=False)
    assert done.returncode == 0, done.stderr
