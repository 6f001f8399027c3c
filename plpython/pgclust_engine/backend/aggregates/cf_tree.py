"""The aggregates cf_tree and cf_merge. Each returns its handle, or `FAILED`, which the handle's type raises."""

from array import array
from typing import Any

import numpy as np

from pgclust_engine.algorithms.birch import report_threshold
from pgclust_engine.algorithms.birch.storage import deserialize, serialize
from pgclust_engine.algorithms.birch.summary import parse_settings
from pgclust_engine.algorithms.birch.tree import CFTree
from pgclust_engine.backend import failures, statement
from pgclust_engine.backend.aggregates import states
from pgclust_engine.backend.aggregates.states import by_handle
from pgclust_engine.backend.outcomes import failed, flat_point
from pgclust_engine.common.arguments import Arguments, parse_json, show
from pgclust_engine.runtime.errors import InvalidParameter, NullValue, RaggedArray
from pgclust_engine.runtime.job import Job

# The buffer starts small, as a query may have very many groups.
_FIRST_BUFFER_VALUES, _BUFFER_VALUES = 64, 16_384
_STATE_BYTES = 2048


class PendingTree:
    """The state of cf_tree. Points wait in a buffer, so that a row costs no more than appending to it."""

    def __init__(self, threshold: float | None, options: str | None, job: Job) -> None:
        self.threshold, self.options = threshold, options
        arguments = Arguments({"threshold": threshold, "options": parse_json(options, "options")})
        self._settings = parse_settings(arguments, arguments.options)
        self._strict = arguments.options.choice("missing", ("skip", "error"), "skip") == "error"
        self._weighted = arguments.options.boolean("weighted", False)
        arguments.options.reject_unknown()
        # The length of a point, once one has been seen.
        self.width = -1
        self.buffer, self.capacity = array("d"), _FIRST_BUFFER_VALUES
        self._tree: CFTree | None = None
        self._skipped = 0
        self._job = job
        self._memory = job.reserve(_STATE_BYTES, "CF-trees")

    def add(self, point: list[Any], threshold: float | None, options: str | None) -> None:
        """Check and buffer a point. Only the first row, and any with something amiss, comes this slow way."""
        if threshold != self.threshold or options != self.options:
            raise InvalidParameter(
                "threshold and options of cf_tree must be the same for all rows of a group"
            )
        values = flat_point(point)
        if not values:
            self._skip(1)
            return
        if self.width < 0:
            if len(values) == self._weighted:
                raise InvalidParameter("a weighted point needs a coordinate before its weight")
            self._settings.room(len(values) - self._weighted)
            self._memory.grow(8 * len(values))
            self.width = len(values)
        if len(values) != self.width:
            raise RaggedArray(f"points must be of one length, but have {self.width} and {len(values)} values")
        self.buffer.fromlist(values)

    def make_room(self) -> None:
        """Enlarge the full buffer, or insert its points into the tree."""
        if self.capacity < _BUFFER_VALUES:
            # An array keeps an eighth to spare.
            self._memory.grow(9 * 3 * self.capacity)
            self.capacity *= 4
        else:
            self._flush()

    def finish(self) -> bytes | None:
        """Return the stored form of the tree, or None without a point."""
        self._flush()
        if self._skipped:
            message = f"cf_tree skipped {self._skipped} row{'s' * (self._skipped > 1)} with a missing value"
            detail = "A point is missing if it is empty or holds NULL, NaN or an infinity."
            self._job.host.warn(message, detail, None)
        if not self._tree:
            return None
        if self._tree.threshold != self._settings.threshold:
            report_threshold(self._tree, self._settings, self._job)
        return serialize(self._tree.summary())

    def close(self) -> None:
        self._memory.release()
        if self._tree is not None:
            self._tree.close()

    def _flush(self) -> None:
        if not self.buffer:
            return
        points, weights = np.frombuffer(self.buffer).reshape(-1, self.width), None
        self.buffer = array("d")
        if not np.isfinite(points).all():
            whole = np.isfinite(points).all(axis=1)
            self._skip(len(points) - int(whole.sum()))
            points = points[whole]
        if self._weighted:
            points, weights = points[:, :-1], points[:, -1]
            if weights.min(initial=0) < 0:
                raise InvalidParameter(f"a weight must not be negative, but one is {show(weights.min())}")
        if self._tree is None:
            self._tree = CFTree(points.shape[1], self._settings, self._job)
        self._tree.insert(points, weights)

    def _skip(self, count: int) -> None:
        if self._strict:
            raise NullValue(
                "a point of cf_tree has a missing value",
                hint="""Use '{"missing": "skip"}' to leave such rows out.""",
            )
        self._skipped += count


def add_point(
    handle: int | None, point: list[Any] | None, threshold: float | None = None, options: str | None = None
) -> int | None:
    """Add one row to the state of cf_tree."""
    if point is None:
        return handle
    state = by_handle.get(handle)
    try:
        if type(state) is not PendingTree:
            if handle is not None:
                states.find(handle, PendingTree)
            state = PendingTree(threshold, options, statement.current().job)
            handle = states.register(state)
        if len(point) == state.width and threshold == state.threshold and options == state.options:
            try:
                state.buffer.fromlist(point)
            except TypeError:
                state.add(point, threshold, options)
        else:
            state.add(point, threshold, options)
        if len(state.buffer) >= state.capacity:
            state.make_room()
        return handle
    except Exception as error:
        return failed(error)


def add_tree(handle: int | None, stored: bytes | None) -> int | None:
    """Add one row to the state of cf_merge."""
    if stored is None:
        return handle
    try:
        other = deserialize(stored)
        if handle is None:
            handle = states.register(CFTree(other.dims, other.settings, statement.current().job))
        states.find(handle, CFTree).merge(other)
        return handle
    except Exception as error:
        return failed(error)


def finish(handle: int) -> tuple[bytes | None, str | None]:
    """End an aggregate's state, and return its tree or its failure."""
    try:
        state = states.find(handle, PendingTree, CFTree)
        stored = state.finish() if isinstance(state, PendingTree) else serialize(state.summary())
        states.release(handle)
        return stored, None
    except Exception as error:
        return None, failures.describe(error)
