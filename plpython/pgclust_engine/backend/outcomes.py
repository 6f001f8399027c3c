"""Errors of the functions that run once per row.

A wrapper that raises them would cost every row. These functions return the type pgclust.outcome instead, whose
check raises the pending failure when it sees `FAILED`.
"""

import math
from typing import Any

from pgclust_engine.backend import failures
from pgclust_engine.runtime.errors import RaggedArray

FAILED = -1

_pending: list[str] = []


def failed(error: Exception) -> int:
    """Keep an error for the check to raise, and return `FAILED`."""
    _pending[:] = [failures.describe(error)]
    return FAILED


def take_failure() -> str | None:
    """Return the kept error, once."""
    return _pending.pop() if _pending else None


def flat_point(point: list[Any]) -> list[float]:
    """Return a point's values with NaN for NULL, unless it has several dimensions."""
    if point and isinstance(point[0], list):
        raise RaggedArray("a point must be a one-dimensional array")
    return [math.nan if value is None else value for value in point]
