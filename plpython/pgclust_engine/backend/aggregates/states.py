"""The states of aggregates.

A state lives in Python, and its aggregate carries only a random handle. One that is never finished, because its query
fails or stops early, ends with its statement or savepoint.
"""

import os
from typing import Any

from pgclust_engine.backend import lifetimes
from pgclust_engine.runtime.errors import WrongState

# A state has a method `close`, which releases its memory and runs no SQL.
by_handle: dict[int | None, Any] = {}


def register(state: Any) -> int:
    """Keep a new state, and return its handle."""
    handle = (int.from_bytes(os.urandom(8)) >> 2) + 1
    by_handle[handle] = state
    lifetimes.after_statement(handle, _end)
    lifetimes.after_rollback(handle, _end)
    return handle


def keep_for_query(handle: int, result: Any, row_context: int) -> None:
    """Put an aggregate's result in the place of its state, to end with the query of a `calling_row`."""
    lifetimes.cancel(handle)
    by_handle[handle] = result
    lifetimes.after_query(handle, _end, row_context)


def find(handle: int | None, *kinds: type) -> Any:
    """Return the state of a handle, which must be of one of these classes."""
    if not isinstance(by_handle.get(handle), kinds):
        raise WrongState(
            "the state of this aggregate does not exist",
            detail="A state ends with the statement or savepoint that it was started in.",
            hint="Call pgclust's aggregates only as such, and read a cursor over them before a rollback.",
        )
    return by_handle[handle]


def release(handle: int) -> None:
    """End a state."""
    lifetimes.cancel(handle)
    _end(handle)


def _end(handle: int) -> None:
    by_handle.pop(handle).close()
