"""The aggregates dbscan_fit, hdbscan_fit and kmeans_fit.

A call of Python costs more than the rest of a row, so the aggregate's state in SQL gathers points of one length, and
hands them over now and then. sql/functions/points.sql describes that state.
"""

import struct
from functools import lru_cache

from pgclust_engine.backend import lifetimes, statement
from pgclust_engine.backend.aggregates import states
from pgclust_engine.backend.aggregates.fit_lookup import Fit
from pgclust_engine.backend.aggregates.frames import moving_frame, require_first_row
from pgclust_engine.backend.outcomes import failed
from pgclust_engine.backend.points.method import Method
from pgclust_engine.runtime.errors import InvalidParameter, NullValue

_HEAD = struct.Struct(">qi")
# What Python takes for a group, then for its fit.
_STATE_BYTES = 1536

_method = lru_cache(16)(Method)


class PendingFit:
    """The points of a group so far."""

    __slots__ = ("arguments", "memory", "method", "points", "settings")

    def __init__(self, method: Method, numbers: list[float | None], arguments: bytes) -> None:
        self.method, self.settings, self.arguments = method, method.settings(numbers), arguments
        self.points: dict[int, bytearray] = {}
        self.memory = method.statement.job.reserve(_STATE_BYTES + len(arguments), "the fits of the statement")

    def close(self) -> None:
        self.memory.release()


def start(
    algorithm: str | None,
    numbers: list[float | None] | None,
    options: str | None,
    point_type: int | None,
    arguments: bytes | None,
) -> int:
    """Check a group's arguments at its first row, and return its handle. `arguments` are their bytes."""
    try:
        if algorithm is None or numbers is None or point_type is None or arguments is None:
            raise NullValue("the arguments of a fit must not be null")
        method = _method(statement.current(), algorithm, options, point_type)
        return states.register(PendingFit(method, numbers, arguments))
    except Exception as error:
        return failed(error)


def add(state: bytes, arguments: bytes) -> int:
    """Take over the points that SQL has gathered. `arguments` are those of the row that comes next."""
    try:
        handle, pending = _take_points(state)
        if arguments != pending.arguments:
            raise InvalidParameter(
                f"the arguments of {pending.method.name} must be the same for all rows of a partition",
                detail="Only the point may differ from row to row.",
                hint="Add what they depend on to PARTITION BY or GROUP BY.",
            )
        return handle
    except Exception as error:
        return failed(error)


def finish(state: bytes, is_window: bool) -> int:
    """Cluster a group, and keep the result under the same handle for as long as the query runs."""
    try:
        handle, pending = _take_points(state)
        method, points, row = pending.method, pending.points, lifetimes.calling_row()
        if is_window:
            require_first_row(method.name, row)
        numbers = method.cluster(points, pending.settings) if points else {}
        states.keep_for_query(handle, Fit(method, pending.settings, points, numbers, pending.memory), row)
        return handle
    except Exception as error:
        return failed(error)


def _take_points(state: bytes) -> tuple[int, PendingFit]:
    handle, length = _HEAD.unpack_from(state) if len(state) >= _HEAD.size else (0, 0)
    pending = states.find(handle, PendingFit, Fit)
    if type(pending) is Fit:
        # A frame that grows goes on from a finished state.
        raise moving_frame(pending.method.name)
    points = memoryview(state)[_HEAD.size + len(pending.arguments) :]
    if length <= 0 or len(points) % length:
        raise InvalidParameter("these bytes are not the state of a fit")
    if points:
        # A bytearray keeps an eighth to spare, and each point gets a number.
        pending.memory.grow(len(points) * 9 // 8 + 8 * (len(points) // length))
        pending.points.setdefault(length, bytearray()).extend(points)
    return handle, pending
