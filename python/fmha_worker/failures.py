"""From an exception to a row's status and reason."""

import traceback
from collections.abc import Container
from typing import Any

LONGEST_MESSAGE = 2000

# By the names of classes, so that Triton need not be imported.
INFEASIBLE = {"NotImplementedError", "OutOfResources", "CompileTimeAssertionFailure"}
COMPILE_ERRORS = {"SyntaxError", "CompilationError", "PTXASError", "BackendCompilerFailed"}


class KernelError(Exception):
    """A fault that the worker finds in a kernel. The message is complete as it is."""

    def __init__(self, reason: str, status: str = "crashed") -> None:
        super().__init__(reason)
        self.status = status


def causes_of(error: BaseException) -> list[BaseException]:
    chain = [error]
    while (cause := chain[-1].__cause__) is not None and cause not in chain:
        chain.append(cause)
    return chain


def status_of(error: BaseException) -> str:
    if isinstance(error, KernelError):
        return error.status
    kinds = {kind.__name__ for cause in causes_of(error) for kind in type(cause).__mro__}
    if kinds & INFEASIBLE:
        return "infeasible"
    return "compile_error" if kinds & COMPILE_ERRORS else "crashed"


def reason_of(error: BaseException, own_files: Container[str]) -> str:
    """Starts with the last line of the user's that the exception passed through."""
    if isinstance(error, KernelError):
        return str(error)
    if isinstance(error, SyntaxError) and error.filename:
        return f"{error.filename}:{error.lineno}: SyntaxError: {error.msg}"
    places = [
        f"{frame.f_code.co_filename}:{line}: "
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_code.co_filename in own_files
    ]
    causes = (f"{type(cause).__name__}: {cause}".strip() for cause in causes_of(error))
    return "".join(places[-1:]) + "\n".join(causes)[:LONGEST_MESSAGE]


def failure_of(error: BaseException, own_files: Container[str]) -> dict[str, Any]:
    reason = reason_of(error, own_files).encode(errors="replace").decode()
    return {"status": status_of(error), "reason": reason}
