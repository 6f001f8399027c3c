"""The algorithms by name. A name only ever selects among the modules that ship with the engine."""

import importlib
from pathlib import Path
from typing import Any

from pgclust_engine.common.arguments import Arguments
from pgclust_engine.common.contract import Algorithm
from pgclust_engine.runtime.errors import unrecognized

_FOLDER = Path(__file__).parent


def _modules() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("[!_]*"))


def _defined_in(module: str) -> Algorithm[Any] | None:
    return getattr(importlib.import_module(f"{__package__}.{module}"), "ALGORITHM", None)


def algorithm_names() -> list[str]:
    return [module for module in _modules() if _defined_in(module)]


def find_algorithm(name: str) -> Algorithm[Any]:
    algorithm = _defined_in(name) if name in _modules() else None
    if algorithm is None:
        raise unrecognized("algorithm", name, algorithm_names())
    return algorithm


def check_dimensions(name: str, dims: int, arguments: Arguments) -> None:
    """An algorithm that has a limit of its own defines `check_dimensions(dims, parameters)` beside `ALGORITHM`."""
    module = importlib.import_module(f"{__package__}.{name}") if name in _modules() else None
    if module is not None and hasattr(module, "check_dimensions"):
        module.check_dimensions(dims, module.ALGORITHM.parse(arguments))
