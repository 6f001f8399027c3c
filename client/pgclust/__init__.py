"""Clustering for PostgreSQL. Start with `pgclust.connect()`, or for a data frame with `pgclust.dbscan(frame, ...)`."""

import importlib
import importlib.util
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pgclust.api import (
        Client,
        ClientEngineWarning,
        FrameError,
        Model,
        NotInstalledError,
        Result,
        ServerWarning,
        Summary,
        connect,
    )

__all__ = [
    "Client",
    "ClientEngineWarning",
    "FrameError",
    "Model",
    "NotInstalledError",
    "Result",
    "ServerWarning",
    "Summary",
    "connect",
]


# On first use, so that commands which need neither NumPy nor psycopg start without them.
def __getattr__(name: str) -> Any:
    if name == "plot":
        return importlib.import_module("pgclust.plot")
    if name in __all__:
        return getattr(importlib.import_module("pgclust.api"), name)
    if not name.isidentifier() or name.startswith("_") or importlib.util.find_spec(f"pgclust.{name}"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module("pgclust.api.client").frame_function(name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__, *importlib.import_module("pgclust.api.in_client").frame_functions()})
