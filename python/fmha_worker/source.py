"""Imports a kernel's file."""

import sys
from pathlib import Path
from types import ModuleType

from .failures import KernelError
from .imports import digest_of


class Folders:
    """Gives the kernels of each folder their own local modules, so that two may have a `utils`."""

    def __init__(self) -> None:
        self._base_path = sys.path[:]
        self._current = ""
        self._paths: dict[str, list[str]] = {}
        self._modules: dict[str, dict[str, ModuleType]] = {}
        self._module_count = 0

    def own(self) -> list[str]:
        """The current folder, and those that its files have added to the path."""
        return [entry for entry in sys.path if entry not in self._base_path] or [self._current]

    def enter(self, folder: str) -> None:
        if folder == self._current:
            return
        if self._current:
            self._leave()
        self._current = folder
        sys.path[:] = self._paths.get(folder, [folder, *self._base_path])
        sys.modules.update(self._modules.setdefault(folder, {}))
        self._module_count = len(sys.modules)

    def _leave(self) -> None:
        modules = self._modules[self._current]
        if len(sys.modules) != self._module_count:
            modules.update(self._own_modules())
        for name in modules:
            sys.modules.pop(name, None)
        self._paths[self._current] = sys.path[:]

    def _own_modules(self) -> dict[str, ModuleType]:
        def is_own(name: str, module: ModuleType) -> bool:
            spec = getattr(module, "__dict__", {}).get("__spec__")
            places = [*(spec.submodule_search_locations or []), spec.origin] if spec else []
            return any(
                str(place).startswith(f"{own}/{name}") for place in places for own in folders
            )

        folders = self.own()
        loaded = dict(sys.modules)
        tops = {name for name in loaded if "." not in name and is_own(name, loaded[name])}
        return {name: loaded[name] for name in loaded if name.partition(".")[0] in tops}


def require_unchanged(digests: dict[str, str]) -> None:
    for file, digest in digests.items():
        if digest_of(file) != digest:
            raise KernelError(f"{file} has changed since this run began; run it again")


def import_file(path: str, name: str) -> ModuleType:
    """As a module of that name. It leaves no bytecode, which could outlive a quick edit."""
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = path
    kept, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        exec(compile(Path(path).read_bytes(), path, "exec", dont_inherit=True), vars(module))
    finally:
        sys.dont_write_bytecode = kept
    return module
