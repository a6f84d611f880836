"""What a kernel's file imports, which decides when its results go stale."""

import ast
import hashlib
import importlib.metadata
import platform
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any


def is_local(file: str) -> bool:
    """Whether a file is the user's own, and no part of Python or of an installed package."""
    path = Path(file)
    is_installed = bool({"site-packages", "dist-packages"} & set(path.parts))
    return not is_installed and not path.is_relative_to(sysconfig.get_path("stdlib"))


def digest_of(file: str) -> str:
    return hashlib.sha256(Path(file).read_bytes()).hexdigest()


@contextmanager
def executed_files() -> Iterator[set[str]]:
    """Collects the local files that run meanwhile, however they are loaded."""
    names: set[str] = set()
    files: set[str] = set()

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "exec":
            names.add(getattr(arguments[0], "co_filename", ""))

    sys.addaudithook(note)
    yield files
    files.update(name for name in tuple(names) if is_local(name) and Path(name).is_file())


def imports_in(file: Path) -> Iterator[tuple[int, list[str]]]:
    """The level and the parts of each name that a file imports, also inside its functions."""
    with suppress(SyntaxError, ValueError):  # It is reported if it is ever imported.
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((0, alias.name.split(".")) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                parts = node.module.split(".") if node.module else []
                yield from ((node.level, [*parts, alias.name]) for alias in node.names)


def files_of(parts: list[str], folders: Iterable[Path]) -> list[Path]:
    """A module and the packages above it, from the first folder that has any."""
    for folder in folders:
        stems = [folder.joinpath(*parts[: i + 1]) for i in range(len(parts))]
        files = [file for stem in stems for file in (stem / "__init__.py", stem.with_suffix(".py"))]
        if found := [file for file in files if file.is_file()]:
            return found
    return []


@cache
def distributions() -> dict[str, list[str]]:
    return dict(importlib.metadata.packages_distributions())


def follow_imports(files: Iterable[str], own_folders: list[str]) -> tuple[set[str], set[str]]:
    """The local files that these lead to, and the installed packages that they name."""
    local: set[str] = set()
    packages = {"torch"}
    other_folders = [Path(folder) for folder in sys.path if is_local(folder)]
    waiting = [Path(file) for file in files]
    while waiting:
        file = waiting.pop()
        if str(file) in local:
            continue
        local.add(str(file))
        for level, parts in imports_in(file):
            folders = file.parents[level - 1 : level] if level else map(Path, own_folders)
            if (found := files_of(parts, folders)) or level:
                waiting += found
            elif parts[0] in distributions():
                packages.update(distributions()[parts[0]])
            else:
                waiting += files_of(parts, other_folders)
    return local, packages


def is_in_package(file: str, own_folders: list[str]) -> bool:
    """Whether a local file belongs to a package that is installed outside the usual places."""
    path = Path(file)
    return any(
        path.relative_to(folder).parts[0].removesuffix(".py") in distributions()
        for folder in sys.path
        if folder not in own_folders and path.is_relative_to(folder)
    )


def versions_of(packages: set[str]) -> str:
    versions = (f"{name} {importlib.metadata.version(name)}" for name in sorted(packages))
    return ", ".join([f"Python {platform.python_version()}", *versions])
