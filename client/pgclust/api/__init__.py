"""The Python API: the extension's SQL functions, called by name."""

from pgclust.api.catalog import NotInstalledError
from pgclust.api.client import Client, Model, ServerWarning, Summary, connect
from pgclust.api.result import Result

__all__ = ["Client", "Model", "NotInstalledError", "Result", "ServerWarning", "Summary", "connect"]
