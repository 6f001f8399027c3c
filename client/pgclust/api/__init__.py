"""The Python API: pgclust's functions, called by name."""

from pgclust.api.client import Client, Model, Summary, connect
from pgclust.api.errors import ClientEngineWarning, FrameError, NotInstalledError, ServerWarning
from pgclust.api.result import Result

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
