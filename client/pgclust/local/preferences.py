"""How the caller wants calls to run."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Preferences:
    """A limit that is None comes from the connection's setting, or else is the default."""

    max_memory: str | None = None
    threads: int | None = None
    # A call in this process gives it texts such as "pgclust dbscan: reading 40%".
    show_progress: Callable[[str], None] = lambda activity: None
