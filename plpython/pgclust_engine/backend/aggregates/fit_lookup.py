"""A finished fit, and cluster_of() for it, which runs once per row."""

import numpy as np

from pgclust_engine.backend import codec, process
from pgclust_engine.backend.aggregates.states import by_handle
from pgclust_engine.backend.outcomes import failed
from pgclust_engine.backend.points.method import Method, Settings
from pgclust_engine.backend.points.prediction import NO_CLUSTER, cluster_in
from pgclust_engine.backend.points.stored import PointsByLength, element_type, is_list, is_null
from pgclust_engine.kernels.arrays import Ints
from pgclust_engine.pipeline.models.opened import OpenModel
from pgclust_engine.runtime.budget import Reservation
from pgclust_engine.runtime.errors import WrongState

# What Python takes for each point of a dictionary, beside its bytes.
_ENTRY_BYTES = 160
_LARGE_BYTES = 2**24
_NO_POINTS, _NO_NUMBERS = bytearray(), np.empty(0, np.int64)


class Fit:
    """The cluster of each point of a group. Any other point is labelled as a stored model would label it.

    Points are mostly of one length, and asked for in the order in which they came. So `next` follows them through
    those `common` ones, and a dictionary is built only for points that come out of turn.
    """

    __slots__ = (
        *("_by_point", "_memory", "_model", "_numbers", "_points", "_settings"),
        *("common", "common_numbers", "length", "method", "next"),
    )

    def __init__(
        self,
        method: Method,
        settings: Settings,
        points: PointsByLength,
        numbers: dict[int, Ints],
        memory: Reservation,
    ) -> None:
        self.method, self._settings, self._memory = method, settings, memory
        self._points, self._numbers, self.next, self.length = points, numbers, 0, 0
        self.common, common_numbers = _NO_POINTS, _NO_NUMBERS
        for length, own in numbers.items():
            if len(points[length]) > len(self.common):
                self.length, self.common, common_numbers = length, points[length], own
        self.common_numbers = common_numbers.data
        self._by_point: dict[int, dict[bytes, int]] = {}
        self._model: OpenModel | None = None

    def close(self) -> None:
        self._memory.release()
        if len(self.common) > _LARGE_BYTES:
            self.common, self._points, self._by_point, self._model = _NO_POINTS, {}, {}, None
            process.return_free_memory()

    def find(self, point: bytes) -> int | None:
        """Return the cluster of one of the group's points, whatever its turn, or -1. None for any other point."""
        length = len(point)
        if length not in self._numbers:
            return None
        if self.next and self.common.startswith(point, (self.next - 1) * self.length):
            return self.common_numbers[self.next - 1]
        if length not in self._by_point:
            points, numbers = np.frombuffer(self._points[length], f"V{length}"), self._numbers[length]
            self._memory.grow(len(numbers) * (_ENTRY_BYTES + length))
            by_point: dict[bytes, int] = {}
            for rows in self.method.statement.new_job().slices(len(numbers), length):
                by_point.update(zip(points[rows].tolist(), numbers[rows].tolist(), strict=True))
            self._by_point[length] = by_point
        return self._by_point[length].get(point)

    def predict(self, point: bytes) -> int:
        """Label a point that is not one of the group's."""
        method, point_type = self.method, element_type(point)
        if point_type == codec.FLOAT8_OID and is_list(method.column):
            point_type = method.point_type
        size = self._model.size if self._model else 0
        self._model = self._model or method.model(self._points, self._settings)
        cluster = cluster_in(self._model, point, point_type)
        self._memory.grow(self._model.size - size)
        return cluster


def cluster_of(handle: int | None, point: bytes | None) -> int:
    """Return the point's cluster, or `NO_CLUSTER`."""
    fit = by_handle.get(handle)
    # A point's header holds its length, so no point starts with another.
    if type(fit) is Fit and point and fit.common.startswith(point, (row := fit.next) * fit.length):
        fit.next, cluster = row + 1, fit.common_numbers[row]
        return cluster if cluster >= 0 else NO_CLUSTER
    try:
        return _search(handle, point)
    except Exception as error:
        return failed(error)


def _search(handle: int | None, point: bytes | None) -> int:
    if handle is None or not point:
        return NO_CLUSTER
    fit = by_handle.get(handle)
    if type(fit) is not Fit:
        raise WrongState(
            "this fit has ended with the statement that made it",
            hint="Call cluster_of in that statement, or store a model with cluster_fit and give cluster_of its name.",
        )
    if (cluster := fit.find(point)) is not None:
        return cluster if cluster >= 0 else NO_CLUSTER
    if is_null(len(point), fit.method.column):
        return NO_CLUSTER
    return fit.predict(point)
