"""What a kernel's module declares."""

import itertools
import operator
from collections.abc import Iterable, Iterator, Mapping
from types import ModuleType, SimpleNamespace
from typing import Any

from .failures import KernelError


def list_of(values: object) -> list[Any]:
    return (
        list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    )


class Definition:
    def __init__(self, module: ModuleType) -> None:
        if not callable(getattr(module, "run", None)):
            raise KernelError("it must define run(t, shape, config)")
        for name in ("supports", "prepare"):
            if not callable(getattr(module, name, len)):
                raise KernelError(f"{name} must be a function")
        parameters = getattr(module, "parameters", {})
        if not isinstance(parameters, Mapping):
            raise KernelError('parameters must be a dict, such as {"tile_m": [64, 128]}')
        self.module = module
        self.parameters = {str(name): list_of(values) for name, values in parameters.items()}

    def describe(self) -> dict[str, Any]:
        features = getattr(self.module, "features", [])
        if not isinstance(features, Mapping):
            features = {key: [] for key in list_of(features)}
        return {
            "parameters": [
                {"name": name, "values": [self._whole(name, value) for value in values]}
                for name, values in self.parameters.items()
            ],
            "features": {str(key): list(map(str, list_of(features[key]))) for key in features},
            "input_range": str(getattr(self.module, "input_range", "wide")),
            "compiles": bool(getattr(self.module, "compiles", True)),
        }

    @staticmethod
    def _whole(name: str, value: Any) -> int:
        if hasattr(value, "__index__") and abs(operator.index(value)) < 2**63:
            return int(operator.index(value))
        raise KernelError(f"the parameter {name} has the value {value!r}; give whole numbers")

    def configs(self) -> Iterator[dict[str, int]]:
        for values in itertools.product(*self.parameters.values()):
            yield dict(zip(map(str.lower, self.parameters), map(int, values), strict=True))

    def config_of(self, values: dict[str, int]) -> SimpleNamespace:
        """With the module's own spellings, and its True and False."""
        config = {}
        for name, own in self.parameters.items():
            value = values[name.lower()]
            config[name] = bool(value) if all(isinstance(one, bool) for one in own) else value
        return SimpleNamespace(**config)

    def refusal(self, shape: SimpleNamespace, config: SimpleNamespace) -> str | None:
        answer = self.module.supports(shape, config) if hasattr(self.module, "supports") else True
        if isinstance(answer, str):
            return answer or "supports() refuses, and gives no reason"
        return None if answer is None or answer else f"supports() returned {answer}"
