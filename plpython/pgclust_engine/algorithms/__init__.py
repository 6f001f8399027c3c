"""The algorithms. Each is one module or package, which defines `ALGORITHM`: arrays in, labels out."""

import importlib
import pkgutil
from functools import cache
from typing import Any

from pgclust_engine.common.contract import Algorithm
from pgclust_engine.runtime.errors import unrecognized


@cache
def algorithm_names() -> tuple[str, ...]:
    """List the algorithms without importing any, as a call needs only one."""
    return tuple(module.name for module in pkgutil.iter_modules(__path__))


def find_algorithm(name: str) -> Algorithm[Any]:
    """Import an algorithm. The name only selects among the modules that ship with the engine."""
    if name not in algorithm_names():
        raise unrecognized("algorithm", name, algorithm_names())
    algorithm: Algorithm[Any] = importlib.import_module(f"{__name__}.{name}").ALGORITHM
    return algorithm
