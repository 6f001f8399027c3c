"""Clustering that runs inside PostgreSQL. Start with `pgclust.connect()`."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pgclust.api import Client, Model, NotInstalledError, Result, ServerWarning, Summary, connect

__all__ = ["Client", "Model", "NotInstalledError", "Result", "ServerWarning", "Summary", "connect"]


# On first use, so that commands which need neither NumPy nor psycopg start without them.
def __getattr__(name: str) -> object:
    if name == "plot":
        return importlib.import_module("pgclust.plot")
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module("pgclust.api"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
