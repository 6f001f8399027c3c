"""Points as pgclust.point_bytes() gives them, and reading them as the rows of a source.

Each is the stored form of an array without its length word: of the point itself if it is an array, and else of an
array that holds just the point. So one function of SQL takes any type, also of an extension that is installed later.
"""

import math
from collections.abc import Generator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgclust_engine.backend import codec
from pgclust_engine.database.call import Call
from pgclust_engine.database.catalog import Column, describe_columns
from pgclust_engine.database.reading.features import Features, RowName
from pgclust_engine.database.reading.geometry import SpatialPoints
from pgclust_engine.database.reading.plan import ReadPlan
from pgclust_engine.database.reading.reader import Reader
from pgclust_engine.database.session import Batch, Field, Form, Points, Value
from pgclust_engine.database.source import Source
from pgclust_engine.kernels.arrays import Floats, Ints, Matrix
from pgclust_engine.pipeline import sizes
from pgclust_engine.pipeline.schema import MAX_DIMS
from pgclust_engine.runtime.errors import InvalidParameter, LimitExceeded, RaggedArray, WrongType

# Points of one length lie side by side, under that length.
PointsByLength = Mapping[int, bytearray]

COLUMN = "point"
HEADER_BYTES = codec.HEADER.size
# The header and the bitmap of an array whose one element is NULL.
_NULL_BYTES = 28
_CUBE_IS_POINT = 2**31


class Numbers(NamedTuple):
    """Where a point's coordinates start, and their NumPy type."""

    start: int
    type: str


_NUMBERS = {
    "vector": Numbers(28, "f4"),
    "halfvec": Numbers(28, "f2"),
    "cube": Numbers(28, "f8"),
    # If it is a plain point, without a box.
    "geometry": Numbers(36, "f8"),
    "geography": Numbers(36, "f8"),
}


def numbers_of(column: Column) -> Numbers:
    """Tell where points of a column's type have their coordinates."""
    return _NUMBERS.get(column.type, Numbers(HEADER_BYTES, "f8"))


def is_list(column: Column) -> bool:
    """Tell whether points of a column's type come as a float8[], as all numbers and arrays of them do."""
    return column.type != "point" and column.type not in _NUMBERS


def is_null(length: int, column: Column) -> bool:
    """Tell whether points of so many bytes are NULL, or empty arrays."""
    return length < HEADER_BYTES or (length <= _NULL_BYTES and not is_list(column))


def element_type(point: bytes) -> int:
    """Return the OID of a point's type, which for a list of numbers is that of float8."""
    return int(codec.HEADER.unpack_from(point.ljust(HEADER_BYTES, b"\0"))[2])


def source_of_points(call: Call, point_type: int) -> Source:
    """Describe points of a type as a source with one column."""
    if not call.session.value("SELECT true FROM pg_type WHERE oid = $1", Value("oid", point_type)):
        raise WrongType(f"type {point_type} does not exist")
    return Source(call.session, "", describe_columns(call.session, [COLUMN], [point_type]))


class PointReader(Reader):
    """Reads points that are in memory, with all the checks that a table's rows get. Ids count them from 1."""

    def __init__(self, plan: ReadPlan, points: PointsByLength) -> None:
        (self.column,) = plan.features.columns
        is_spatial = isinstance(plan.features, SpatialPoints)
        super().__init__(plan if is_spatial else replace(plan, features=_StoredNumbers([self.column])))
        self._points = points

    def coordinates(self, point: bytes) -> Matrix:
        """Decode one of the points that have been read, as a matrix with one row."""
        return self.features.decode(self._batch(np.frombuffer(point, np.uint8)[None], 0), str)

    def _raw_batches(self) -> Generator[tuple[Batch, float | None], None, None]:
        total, done = sum(len(data) // length for length, data in self._points.items()), 0
        for length, data in self._points.items():
            points = np.frombuffer(data, np.uint8).reshape(-1, length)
            step = sizes.reading_rows(self.job, length // 8 + 1, 0, False)
            for start in range(0, len(points), step):
                batch = self._batch(points[start : start + step], done)
                done += batch.count
                yield batch, done / total

    def _batch(self, points: NDArray[np.uint8], before: int) -> Batch:
        decoded = _spatial(points) if isinstance(self.features, SpatialPoints) else points
        return Batch(len(points), {"id": np.arange(len(points)) + before + 1, COLUMN: decoded}, set())


def _spatial(points: NDArray[np.uint8]) -> Points | None:
    count, length = points.shape
    if length <= _NULL_BYTES:
        nothing = np.full((count, 3), math.nan)
        return Points(nothing[:, :2].copy(), nothing[:, 2], np.full(count, -1), False, False, False)
    _require((length - HEADER_BYTES) % 8 == 0)
    array = codec.HEADER.pack(1, 0, 0, count, 1) + points[:, HEADER_BYTES:].tobytes()
    found: Points | None = codec.decode([Field(COLUMN, "", "", Form.POINTS)], count, {COLUMN: array})[COLUMN]
    return found


class _StoredNumbers(Features):
    """Points of any type but PostGIS's. A batch holds their bytes, a row for each."""

    def fields(self) -> list[Field]:
        return []

    def dimension(self, axis: int, alias: str = "") -> str:
        return f"{COLUMN}[{axis + 1}]"

    def decode(self, batch: Batch, row_name: RowName) -> NDArray[Any]:
        points, column = batch[COLUMN], self.columns[0]
        if is_null(points.shape[1], column):
            return np.full((batch.count, self.dims or 0), math.nan)
        lengths = self._lengths(points)
        if lengths.max() > MAX_DIMS:
            raise LimitExceeded(f"a point has {lengths.max()} dimensions, more than the limit of {MAX_DIMS}")
        _require(lengths.min() > 0)
        self.dims = self.dims or int(lengths[0])
        if (odd := lengths != self.dims).any():
            raise RaggedArray(
                f"points must be of one length, but have {self.dims} and {lengths[odd][0]} values"
            )
        start, kind = numbers_of(column)
        if is_list(column) and _values(points, 4, "i4", 1).any():
            return np.array([_with_nulls(point.tobytes(), self.dims) for point in points])
        matrix = _values(points, start, kind, self.dims).astype(np.float64)
        if column.type == "cube" and (boxes := _values(points, 24, "u4", 1)[:, 0] < _CUBE_IS_POINT).any():
            # A point may be stored with both its corners.
            corners = _values(points[boxes], start + 8 * self.dims, kind, self.dims)
            if (corners != matrix[boxes]).any():
                raise InvalidParameter("a cube is not a point")
        return matrix

    def _lengths(self, points: NDArray[np.uint8]) -> Ints:
        column = self.columns[0]
        if column.type == "point":
            return np.full(len(points), 2)
        if not is_list(column):
            counts = _values(points, 24, "u4" if column.type == "cube" else "u2", 1)[:, 0]
            return counts.astype(np.int64) % _CUBE_IS_POINT
        header = _values(points, 0, "i4", 4)
        if (header[:, 0] > 1).any():
            raise RaggedArray("a point must be a one-dimensional array")
        return header[:, 3].astype(np.int64)


def _values(points: NDArray[np.uint8], start: int, kind: str, count: int) -> NDArray[Any]:
    """So many numbers of each point, from a byte on."""
    end = start + count * np.dtype(kind).itemsize
    _require(end <= points.shape[1])
    return np.ascontiguousarray(points[:, start:end]).view(kind)


def _with_nulls(array: bytes, dims: int) -> Floats:
    try:
        values: Floats = codec.decode([Field(COLUMN, "", "pg_catalog.float8")], dims, {COLUMN: array})[COLUMN]
        return values.reshape(dims)
    except ValueError:
        raise _forged() from None


def _require(is_well_formed: bool | np.bool_) -> None:
    if not is_well_formed:
        raise _forged()


def _forged() -> InvalidParameter:
    return InvalidParameter("these bytes are not a point of pgclust.point_bytes()")
